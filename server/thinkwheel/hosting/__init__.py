"""Running a world, and seating clients in it."""
