"""Turning a world into bytes as it changes, and back into a world."""
