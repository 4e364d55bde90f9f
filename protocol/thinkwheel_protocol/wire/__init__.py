"""What travels over a connection."""
