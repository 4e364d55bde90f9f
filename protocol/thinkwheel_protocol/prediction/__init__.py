"""What the server and its clients share of prediction."""
