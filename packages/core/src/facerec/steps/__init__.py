"""Core's own steps."""
