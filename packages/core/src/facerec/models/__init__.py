"""Trained recognisers and their files."""
