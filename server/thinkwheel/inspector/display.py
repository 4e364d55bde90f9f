"""Any value as a tree of text for the page to show, at a cost that its size cannot raise."""

from __future__ import annotations

import json
import reprlib
from collections import deque
from collections.abc import Iterable, KeysView, Mapping, Set, Sized
from dataclasses import dataclass
from enum import Enum
from itertools import islice
from typing import Any

import msgspec

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import shown
from thinkwheel_protocol.handler import placeholders_of, title_of
from thinkwheel_protocol.values.plain import Layer

from ..model.actor import Actor

MAX_ITEMS = 100
MAX_NODES = 400
MAX_DEPTH = 8
MAX_TEXT = 500
LAYER_CORNER = 16
"""Of a layer, this many rows and columns are shown."""

Node = dict[str, Any]

_CONTAINERS: list[tuple[Any, str]] = [
    (list, "list"),
    (tuple, "tuple"),
    (Mapping, "dict"),
    (set | frozenset | KeysView, "set"),
    (deque, "deque"),
]


@dataclass
class _Cells:
    """The start of one row of a layer."""

    layer: Any
    row: int

    def __str__(self) -> str:
        values = (self.layer[n, self.row] for n in range(min(self.layer.columns, LAYER_CORNER)))
        texts = (f"{value:{'.6g' if isinstance(value, float) else 'd'}}" for value in values)
        return " ".join(texts) + (" …" if self.layer.columns > LAYER_CORNER else "")


@dataclass
class ColumnValues:
    """A swarm's column. To fetch it as a game does would wake its world."""

    values: Any


def display(value: object) -> Node:
    """`kind` and `text`; for a container `size` and its first `items`, as [label, node]."""
    root = outline(value)
    waiting: deque[tuple[object, Node, list[int] | None, int]] = deque([(value, root, [], 0)])
    room = MAX_NODES
    while waiting:  # level by level, so that one big item does not crowd out its neighbours
        value, node, path, depth = waiting.popleft()
        if isinstance(value, FunctionHandler) and not placeholders_of(value):
            node |= {"json": value.to_json(), "path": path}
        if "size" not in node or depth == MAX_DEPTH:
            continue
        node["items"] = []
        has_places = path is not None and not isinstance(value, Set | FunctionHandler)
        for index, (label, item) in enumerate(islice(items_of(value), min(room, MAX_ITEMS))):
            child = outline(item)
            node["items"].append([label, child])
            waiting.append((item, child, [*(path or ()), index] if has_places else None, depth + 1))
            room -= 1
    return root


def outline(value: Any) -> Node:
    """A value without what is inside it."""
    match value:
        case None | bool():
            return {"kind": "constant", "text": repr(value)}
        case Enum():
            return {"kind": "enum", "text": f"{type(value).__name__}.{value.name or value.value}"}
        case int():
            return {"kind": "number", "text": shown(value)}
        case float():
            return {"kind": "number", "text": repr(value)}
        case str():
            quoted = json.dumps(value[:MAX_TEXT], ensure_ascii=False)
            return {"kind": "text", "text": quoted + _rest(value, "characters")}
        case bytes() | bytearray():
            return {"kind": "text", "text": repr(value[:MAX_TEXT]) + _rest(value, "bytes")}
        case Actor():
            return {"kind": "entity", "text": repr(value), "id": value.id, "alive": value.alive}
        case _Cells():
            return {"kind": "number", "text": str(value)}
        case Layer():
            return {"kind": "struct", "text": repr(value), "size": value.rows}
        case ColumnValues():
            return {"kind": "collection", "text": "column", "size": len(value.values)}
        case FunctionHandler():
            text = title_of(value) + (f" on #{value.target}" if value.target else "")
            return {"kind": "handler", "text": text, "size": len(value.parameters)}
    if names := member_names(value):
        return {"kind": "struct", "text": type(value).__name__, "size": len(names)}
    for container, name in _CONTAINERS:
        if isinstance(value, container):
            return {"kind": "collection", "text": name, "size": len(value)}
    return {"kind": "other", "text": reprlib.repr(value)}


def member_names(value: object) -> tuple[str, ...]:
    """Of a Struct or a NamedTuple."""
    if isinstance(value, msgspec.Struct):
        return value.__struct_fields__
    return getattr(value, "_fields", ()) if isinstance(value, tuple) else ()


def items_of(value: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(value, FunctionHandler):
        return value.parameters.items()
    if isinstance(value, Layer):
        return ((f"row {row}", _Cells(value, row)) for row in range(min(value.rows, LAYER_CORNER)))
    if isinstance(value, ColumnValues):  # as text, a float32 has only the digits that it needs
        first = value.values[:MAX_ITEMS]
        items = map(float, first.astype(str)) if first.dtype.kind == "f" else first.tolist()
        return ((str(row), item) for row, item in enumerate(items))
    if names := member_names(value):
        return ((name, getattr(value, name)) for name in names)
    if isinstance(value, Mapping):
        return ((_key_text(key), item) for key, item in value.items())
    return (("" if isinstance(value, Set) else str(at), item) for at, item in enumerate(value))


def _key_text(key: object) -> str:
    node = outline(key)
    text: str = reprlib.repr(key) if "size" in node else node["text"]
    return text


def _rest(value: Sized, unit: str) -> str:
    return f"… {len(value):,} {unit}" if len(value) > MAX_TEXT else ""
