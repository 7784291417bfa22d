"""Intervals and comparisons, from the rows that a metric has kept."""
