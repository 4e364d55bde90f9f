"""One process among many: placing worlds, holding their lease, and handing them on."""
