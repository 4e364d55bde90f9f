"""What server and clients share: handlers, value types and messages. It needs no server."""

# isort: skip_file

from .errors import BadValue, ErrorCode, HandlerError, RpcError
from .handler import FunctionHandler
from .handler_files import HandlerFileError, load_handlers
from .interface import ClientInterface
from .prompts import Prompts
from .values.markers import (
    F32,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    OwnerOnly,
    ServerOnly,
    Smooth,
    Transient,
    fixed_point,
    wraps_at as wraps_at,
)
from .wire.messages import PROTOCOL_VERSION, CloseCode

# `import *` gives only release 0.1's names, since a later one could hide a program's own.
__all__ = [
    "F32",
    "I8",
    "I16",
    "I32",
    "I64",
    "PROTOCOL_VERSION",
    "U8",
    "U16",
    "U32",
    "U64",
    "BadValue",
    "ClientInterface",
    "CloseCode",
    "ErrorCode",
    "FunctionHandler",
    "HandlerError",
    "HandlerFileError",
    "OwnerOnly",
    "Prompts",
    "RpcError",
    "ServerOnly",
    "Smooth",
    "Transient",
    "fixed_point",
    "load_handlers",
]
_LATER = ["wraps_at"]
