"""The UI trees on a player's screen, and the grants in them."""
