"""Running the own character's steps ahead of the server."""
