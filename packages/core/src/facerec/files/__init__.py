"""Paths and bytes to images and arrays: folders, zips, tables and matrices."""
