"""An authoritative multiplayer simulation server."""

# isort: skip_file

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
    wraps_at as wraps_at,
)
from thinkwheel_protocol.space.shapes import (
    Circle as Circle,
    Contact as Contact,
    Hit as Hit,
    Rectangle as Rectangle,
    Shape as Shape,
)

from .classes.rpc import rpc, server_only as server_only
from .model.address import WorldAddress
from .model.entity import Entity, Spatial
from .model.player import Player
from .model.script import Script as Script
from .model.spectator import Spectator as Spectator, Spectators as Spectators
from .model.world import GUEST, Entities, World
from .saves.format import SaveError
from .serving.asgi import AsgiApp, asgi
from .serving.server import Server, serve
from .sessions.limits import Limits
from .storage.database import StoreError

_ON_FIRST_USE = {
    "Flow": ".space.paths",
    "MapObject": ".maps.map_data",
    "PlayerLogFilter": ".operations.logs",
    "Recording": ".recordings.recording",
    "RecordingError": ".recordings.format",
    "Team": ".model.team",
    "TileLayer": ".classes.tiles",
    "TileMap": ".maps.tile_map",
}

if typing.TYPE_CHECKING:
    from .classes.tiles import TileLayer as TileLayer
    from .maps.map_data import MapObject as MapObject
    from .maps.tile_map import TileMap as TileMap
    from .model.team import Team as Team
    from .operations.logs import PlayerLogFilter as PlayerLogFilter
    from .recordings.format import RecordingError as RecordingError
    from .recordings.recording import Recording as Recording
    from .space.paths import Flow as Flow
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_ON_FIRST_USE[name], __name__), name)

    def __dir__() -> list[str]:
        return [*globals(), *_ON_FIRST_USE]


# `import *` gives only release 0.1's names, since a later one could hide a program's own.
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
    "ClientInterface",
    "CloseCode",
    "Entities",
    "Entity",
    "ErrorCode",
    "FunctionHandler",
    "HandlerError",
    "HandlerFileError",
    "Limits",
    "OwnerOnly",
    "Player",
    "Prompts",
    "RpcError",
    "SaveError",
    "Server",
    "ServerOnly",
    "Smooth",
    "Spatial",
    "StoreError",
    "Transient",
    "World",
    "WorldAddress",
    "asgi",
    "fixed_point",
    "load_handlers",
    "rpc",
    "serve",
    "ui",
]
_LATER = [
    "Circle",
    "Contact",
    "Hit",
    "Rectangle",
    "Script",
    "Shape",
    "Spectator",
    "Spectators",
    "server_only",
    "wraps_at",
    *_ON_FIRST_USE,
]
