"""Testing a game in virtual time, with the tools that Thinkwheel's own tests use."""

from .network import Network
from .simulation import Simulation
from .store import SimulatedStore

__all__ = ["Network", "SimulatedStore", "Simulation"]
