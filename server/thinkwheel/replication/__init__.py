"""Who sees what, and the rows that tell them."""
