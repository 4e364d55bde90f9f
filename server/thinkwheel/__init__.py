"""An authoritative multiplayer simulation server."""

import importlib
import typing

from thinkwheel_protocol import (
    F32,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    BadValue,
    ClientInterface,
    CloseCode,
    ErrorCode,
    FunctionHandler,
    HandlerError,
    HandlerFileError,
    OwnerOnly,
    Prompts,
    RpcError,
    ServerOnly,
    Smooth,
    Transient,
    fixed_point,
    load_handlers,
    ui,
    wraps_at,
)
from thinkwheel_protocol.space.shapes import Circle, Contact, Hit, Rectangle, Shape

from .classes.rpc import rpc, server_only
from .model.address import WorldAddress
from .model.entity import Entity, Spatial
from .model.player import Player
from .model.script import Script
from .model.spectator import Spectator, Spectators
from .model.world import GUEST, Entities, World
from .saves.format import SaveError
from .serving.asgi import AsgiApp, asgi
from .serving.server import Server, serve
from .sessions.limits import Limits
from .storage.database import StoreError

_ON_FIRST_USE = {
    "Flow": ".space.paths",
    "MapObject": ".maps.map_data",
    "Recording": ".recordings.recording",
    "RecordingError": ".recordings.format",
    "Team": ".model.team",
    "TileLayer": ".classes.tiles",
    "TileMap": ".maps.tile_map",
}

if typing.TYPE_CHECKING:
    from .classes.tiles import TileLayer
    from .maps.map_data import MapObject
    from .maps.tile_map import TileMap
    from .model.team import Team
    from .recordings.format import RecordingError
    from .recordings.recording import Recording
    from .space.paths import Flow
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_ON_FIRST_USE[name], __name__), name)

    def __dir__() -> list[str]:
        return [*globals(), *_ON_FIRST_USE]


__all__ = [
    "F32",
    "GUEST",
    "I8",
    "I16",
    "I32",
    "I64",
    "U8",
    "U16",
    "U32",
    "U64",
    "AsgiApp",
    "BadValue",
    "Circle",
    "ClientInterface",
    "CloseCode",
    "Contact",
    "Entities",
    "Entity",
    "ErrorCode",
    "Flow",
    "FunctionHandler",
    "HandlerError",
    "HandlerFileError",
    "Hit",
    "Limits",
    "MapObject",
    "OwnerOnly",
    "Player",
    "Prompts",
    "Recording",
    "RecordingError",
    "Rectangle",
    "RpcError",
    "SaveError",
    "Script",
    "Server",
    "ServerOnly",
    "Shape",
    "Smooth",
    "Spatial",
    "Spectator",
    "Spectators",
    "StoreError",
    "Team",
    "TileLayer",
    "TileMap",
    "Transient",
    "World",
    "WorldAddress",
    "asgi",
    "fixed_point",
    "load_handlers",
    "rpc",
    "serve",
    "server_only",
    "ui",
    "wraps_at",
]
