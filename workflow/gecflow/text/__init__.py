"""Tokens, edits, the M2 format, ERRANT, and voting on edits."""
