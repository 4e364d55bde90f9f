"""What a game is made of: worlds, entities, players and their fields."""
