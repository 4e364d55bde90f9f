"""Putting a host, its transport and its routes together, for a program to run."""
