"""Sockets: the only part of the server that does I/O."""
