"""Comparing methods on the same splits, and repeating the experiments of papers."""
