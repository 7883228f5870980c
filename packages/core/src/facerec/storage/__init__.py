"""The model file: its schema, versions and migrations."""
