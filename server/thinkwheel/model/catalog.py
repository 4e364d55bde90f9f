"""The classes that one world uses, numbered in the order that clients hear of them."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, cast

from thinkwheel_protocol import ClientInterface, FunctionHandler
from thinkwheel_protocol.handler import method_of
from thinkwheel_protocol.interface import declared_functions, interface_of
from thinkwheel_protocol.wire.messages import Schema
from thinkwheel_protocol.wire.rows import Op, varint
from thinkwheel_protocol.wire.schema import ClassSchema, FieldSchema, InterfaceSchema

from ..classes.fields import Field
from ..classes.layout import layout_of
from ..speedups import shared_with_c
from ..trees.features import Lacking, class_without
from ..trees.looks import look_for_clients
from .actor import Actor
from .entity import Entity

if TYPE_CHECKING:
    from ..prediction.step import PredictedMethod


@shared_with_c
class Catalog:
    """It starts with the classes in the world's own module, and learns others on first use.

    Listing them up front also keeps a class's arrival from telling clients of a hidden spawn.
    """

    __slots__ = ("_functions", "_world_class", "by_name", "enter_headers", "entries", "steps")

    def __init__(self, world_class: type[Actor], player_class: type[Actor]) -> None:
        self.by_name: dict[str, type] = {}
        self.enter_headers: dict[type, bytes] = {}
        self.entries: list[ClassSchema | InterfaceSchema] = []
        self.steps: dict[type, PredictedMethod] = {}
        """Of the classes that have a predicted method."""
        self._world_class = world_class
        self._functions: set[tuple[str, str]] = set()
        self.declare(world_class)
        self.declare(player_class)
        for member in list(
            getattr(sys.modules.get(world_class.__module__), "__dict__", {}).values()
        ):
            if isinstance(member, type) and issubclass(member, Entity):
                is_only_imported = vars(member).get("_thinkwheel_on_first_use")  # one of ours
                if not is_only_imported and self._can_predict(member):
                    self.declare(member)
            elif isinstance(member, type) and issubclass(member, ClientInterface):
                self._declare_interface(member)

    def declare(self, cls: type[Actor]) -> None:
        if cls not in self.enter_headers:
            schema = schema_of(cls)
            if self.steps or layout_of(cls).step:
                from ..prediction.step import with_prediction

                classes = [*self.enter_headers, cls]
                schema = with_prediction(schema, classes, self._world_class, self.steps)
            self.entries.append(schema)
            self.enter_headers[cls] = bytes([0, Op.ENTER]) + varint(len(self.enter_headers))
            self.by_name[cls.__name__] = cls

    def declare_function(self, handler: FunctionHandler[Any]) -> bool:
        """Make sure that clients know of a handler's function. False if it is not for them."""
        key = (handler.target_class, handler.function)
        if key not in self._functions and (interface := interface_of(method_of(handler))):
            self._declare_interface(interface)
        return key in self._functions

    def schema(self, start: int, lacks: Lacking) -> Schema:
        """For a client that has the first `start` entries. Raises Refusal if it is too old."""
        entries = self.entries[start:]
        return Schema(
            [class_without(lacks, entry) for entry in entries if isinstance(entry, ClassSchema)],
            [entry for entry in entries if isinstance(entry, InterfaceSchema)],
        )

    def _can_predict(self, cls: type[Actor]) -> bool:
        """If not, its step is for another world of the module, or `check_worlds` will refuse it."""
        if layout_of(cls).step is None:
            return True
        from ..prediction.step import fault_in

        return fault_in(cls, self._world_class) is None

    def _declare_interface(self, interface: type[ClientInterface]) -> None:
        for base in interface.__mro__:  # a handler names the base that declares its function
            if issubclass(base, ClientInterface) and (functions := declared_functions(base)):
                keys = {(base.__name__, name) for name in functions}
                if not keys <= self._functions:
                    self._functions |= keys
                    self.entries.append(InterfaceSchema(base.__name__, functions))
                    self.by_name[base.__name__] = base


def schema_of(cls: type[Actor]) -> ClassSchema:
    """A class as clients hear of it."""
    layout = layout_of(cls)
    layout.schema = layout.schema or ClassSchema(
        name=cls.__name__,
        bases=tuple(sorted(cls._kinds - {cls.__name__})),
        fields=tuple(map(_field_schema, layout.sent)),
        rpcs={name: rpc.signature for name, rpc in layout.rpcs.items()},
        latest=tuple(name for name, rpc in layout.rpcs.items() if rpc.latest),
        look=look_for_clients(cls),
        is_map=layout.is_map,
        columns=tuple(_field_schema(f) for f in layout.columns[1:] if f.visibility != "server"),
        send_rate=float(cast("Any", cls).send_rate) if layout.columns else 0,
    )
    return layout.schema


def _field_schema(f: Field) -> FieldSchema:
    return FieldSchema(f.name, f.type, f.visibility == "owner", f.smooth, f.wraps_at, bool(f.layer))
