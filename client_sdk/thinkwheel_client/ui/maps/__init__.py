"""The world's tile map, as commands of the draw list."""
