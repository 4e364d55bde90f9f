"""What happened in a world, written to files and read back. It is imported only when used."""
