"""Talking to the server: calls both ways, and staying connected."""
