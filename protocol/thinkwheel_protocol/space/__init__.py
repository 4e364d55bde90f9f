"""What the server and its clients both know of shapes and tiles."""
