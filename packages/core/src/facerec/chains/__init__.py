"""Chains of steps, and their notation."""
