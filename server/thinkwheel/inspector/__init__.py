"""A web page that looks into this process's worlds, and runs handlers in them."""
