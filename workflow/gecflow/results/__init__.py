"""Typed systems and their statistics, comparisons, tables, and the base class of a kind of experiment."""
