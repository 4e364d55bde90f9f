"""Tile maps, and reading them from files."""
