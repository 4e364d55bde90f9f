"""Testing a game in virtual time, with the tools that Thinkwheel's own tests use."""

from .network import Network
from .simulation import Simulation

__all__ = ["Network", "Simulation"]
