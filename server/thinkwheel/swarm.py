"""Swarms: one entity whose members are rows in NumPy columns. They need the extra `swarm`."""

try:
    import numpy as _numpy  # noqa: F401
except ImportError as error:
    raise ImportError('swarms need NumPy: pip install "thinkwheel[swarm]"') from error

from .model.swarm import PerMember, Swarm

__all__ = ["PerMember", "Swarm"]
