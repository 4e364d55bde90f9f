"""Smooth movement between frames: the world's clock, and the recent past of numbers."""
