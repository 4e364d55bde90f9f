"""Geometry and searches on a grid. Nothing here knows of entities."""
