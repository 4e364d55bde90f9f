"""Checking a UI tree before it is sent, as a look or as a screen."""
