"""Calls from clients, and to them."""
