"""The UI that a server shows: trees for one player, their grants, and entities' looks."""
