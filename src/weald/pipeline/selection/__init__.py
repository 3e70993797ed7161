"""Choosing columns from a table, by name, and checking the choice."""
