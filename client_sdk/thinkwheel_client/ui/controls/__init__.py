"""The built-in types of node."""
