"""The Python SDK for Thinkwheel. It needs none of a game's server code."""

# isort: skip_file

from thinkwheel_protocol import (
    ClientInterface,
    CloseCode,
    ErrorCode,
    FunctionHandler,
    HandlerError,
    RpcError,
)
from thinkwheel_protocol.wire.messages import Listing, WorldInfo

from .client import Client
from .connecting import Connecting, connect
from .errors import ConnectionClosed
from .listing import list_worlds
from .motion.clock import WorldClock
from .polling import Polled
from .replica.entities import Entities
from .replica.entity import Entity, TileMap as TileMap
from .replica.tiles import TileLayer as TileLayer
from .session import Status

# `import *` gives only release 0.1's names, since a later one could hide a program's own.
__all__ = [
    "Client",
    "ClientInterface",
    "CloseCode",
    "Connecting",
    "ConnectionClosed",
    "Entities",
    "Entity",
    "ErrorCode",
    "FunctionHandler",
    "HandlerError",
    "Listing",
    "Polled",
    "RpcError",
    "Status",
    "WorldClock",
    "WorldInfo",
    "connect",
    "list_worlds",
]
_LATER = ["TileLayer", "TileMap"]
