"""What follows from a game's class: its fields, their setters and encoders, and its rpcs."""
