"""Blobs compete for a dish. Start reading at `life.py`, then `dish.py`."""

from .dish import Dish
from .life import Cell, Core

__all__ = ["Cell", "Core", "Dish"]
