"""The Python SDK for Thinkwheel. It needs none of a game's server code."""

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
from .connecting import connect, list_worlds
from .motion.clock import WorldClock
from .network.line import ConnectionClosed
from .polling import Polled
from .replica.entity import Entity
from .replica.replica import Entities

__all__ = [
    "Client",
    "ClientInterface",
    "CloseCode",
    "ConnectionClosed",
    "Entities",
    "Entity",
    "ErrorCode",
    "FunctionHandler",
    "HandlerError",
    "Listing",
    "Polled",
    "RpcError",
    "WorldClock",
    "WorldInfo",
    "connect",
    "list_worlds",
]
