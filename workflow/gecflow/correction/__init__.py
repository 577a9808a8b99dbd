"""Prose in, corrected prose out, with explained edits."""
