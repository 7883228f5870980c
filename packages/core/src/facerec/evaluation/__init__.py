"""Comparing methods by the papers' protocol."""
