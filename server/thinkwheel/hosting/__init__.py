"""Running worlds and seating clients in them, with no I/O."""
