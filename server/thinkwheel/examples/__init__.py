"""Games to run and to read."""
