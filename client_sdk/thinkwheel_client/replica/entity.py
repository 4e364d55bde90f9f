"""An entity as a client holds it."""

from __future__ import annotations

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, ClassVar

from thinkwheel_protocol import ErrorCode, FunctionHandler, HandlerError, RpcError
from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.space.chunks import cell_at, center_of
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.wire import from_wire
from thinkwheel_protocol.values.plain import Referent, to_wire
from thinkwheel_protocol.values.readonly import read_only
from thinkwheel_protocol.values.scalars import AnyType, EntityType
from thinkwheel_protocol.wire.schema import ClassSchema, FieldSchema

from .swarms import no_members

if TYPE_CHECKING:
    from .replica import Replica


class Entity(Referent):
    """An entity or the world. Its fields, with `owner` and `parent`, are read-only attributes.

    An OwnerOnly field that is not ours to see is None. A collection is read-only, and is replaced
    when it changes, so a value once read stays as it is.
    """

    # A field hides a member of its name, so the SDK relies on none that is not in REPLICA_NAMES.
    __slots__ = ("_replica", "_values", "alive", "id")

    id: int
    """The same as on the server, and never reused."""
    class_name: ClassVar[str]
    """The name of its class on the server."""
    _schema: ClassVar[ClassSchema]
    _world_uid: ClassVar[str]
    _smooth: ClassVar[dict[str, float]]
    _look: ClassVar[Node | None]
    alive: bool
    """False once it has died or left the view. If it comes back, it is a new object."""

    def __init__(self, replica: Replica, entity_id: int) -> None:
        self._replica = replica
        self.id, self.alive = entity_id, True
        self._values: dict[str, Any] = {}  # a reference is held as its id

    def __repr__(self) -> str:
        return f"{self.class_name}#{self.id}"

    def __getattr__(self, name: str) -> Any:
        if name in self._schema.rpcs:
            raise AttributeError(f"{self.class_name}.{name} is an rpc: use .call({name!r}, ...)")
        known = [field.name for field in (*self._schema.fields, *self._schema.columns)]
        raise AttributeError(f"{self.class_name} has no field {name!r}{nearest(name, known)}")

    def is_a(self, kind: str | type) -> bool:
        """Whether its class, or a base class, has this name."""
        name = name_of(kind)
        return name == self.class_name or name in self._schema.bases

    def interpolated(self, name: str) -> Any:
        """A field as it should be drawn now. `x`, `y` and Smooth fields glide between frames.

        What a predicted step of ours writes is ahead of the server.
        """
        if self._schema.columns and name in ("x", "y"):
            return self._replica.host.interpolate_members(self, name)
        step = self._schema.step
        if name not in self._smooth and not (step and name in step.writes):
            return getattr(self, name)
        return self._replica.host.interpolate(self, name)

    def predict(self, /, **parameters: Any) -> bool:
        """Run one step of its predicted method now, and send the input. Call it once a tick.

        An axis or a button that is left out rests, and any other parameter stays as it was.
        False if no step ran: it is not ours, the link is down, or the call is ticks too early.
        """
        require_step(self)
        try:
            return self._replica.host.predict(self, parameters)
        except HandlerError as error:  # what the server would have said
            raise RpcError(str(error), error.code) from None

    def call(self, function: str, /, **parameters: Any) -> Coroutine[Any, Any, Any]:
        """Send a call now, and await its result. Raises RpcError.

        `timeout` is the call's time-out in seconds, unless the rpc has a parameter of that name.
        """
        signature = self._schema.rpcs.get(function)
        is_parameter = signature is not None and "timeout" in signature.types
        timeout = None if is_parameter else parameters.pop("timeout", None)
        return self._replica.host.call(self._handler(function, parameters), timeout)

    def send(self, function: str, /, **parameters: Any) -> None:
        """Send a call that wants no reply. Raises RpcError if its class has no such rpc."""
        handler = self._handler(function, parameters)
        if function not in (rpcs := self._schema.rpcs):  # the server's refusal would go unheard
            problem = f"{self.class_name} has no rpc {function!r}{nearest(function, rpcs)}"
            raise RpcError(problem, ErrorCode.UNKNOWN_FUNCTION)
        self._replica.host.send(handler)

    def _handler(self, function: str, parameters: dict[str, Any]) -> FunctionHandler[Any]:
        if self._world_uid != self._replica.world_uid:
            raise RpcError(f"{self!r} is in a world that we have left", ErrorCode.NO_TARGET)
        if (step := self._schema.step) and function == step.signature.name:
            title = f"{self.class_name}.{function}"
            problem = f"{title} is predicted: run it with client.steer or predict"
            raise RpcError(problem, ErrorCode.UNKNOWN_FUNCTION)
        try:
            return FunctionHandler(self.class_name, function, parameters, self.id)
        except HandlerError as error:  # what the server would have said
            raise RpcError(str(error), error.code) from None


class TileMap(Entity):
    """The world's map. Its fields are those of the server's TileMap, but for `objects`."""

    __slots__ = ()

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        """The (column, row) under a place, even one outside the map."""
        return cell_at(x, y, self.tile_size, self.tile_height)

    def center_of(self, cell: tuple[int, int]) -> tuple[float, float]:
        """The (x, y) of a cell's middle."""
        return center_of(cell, self.tile_size, self.tile_height)


# For the SDK's own use. As members, these would be public, and a field could hide them.


def stored_values(entity: Entity) -> dict[str, Any]:
    return entity._values


def smooth_fields(entity: Entity) -> dict[str, float]:
    """Each with what it wraps at, or 0."""
    return entity._smooth


def schema_of(entity: Entity) -> ClassSchema:
    return entity._schema


def require_step(entity: Entity) -> None:
    if entity._schema.step is None:
        raise RpcError(f"{entity.class_name} has no predicted method", ErrorCode.UNKNOWN_FUNCTION)


def look_of(entity: Entity) -> Node | None:
    return entity._look


def carrier_of(entity: Entity) -> Entity | None:
    """What it is attached to, if that is in view."""
    found: Entity | None = entity._replica.find(entity._replica.riders.carriers.get(entity, 0))
    return found


def name_of(kind: str | type) -> str:
    return kind if isinstance(kind, str) else kind.__name__


def entity_class(schema: ClassSchema, world_uid: str) -> type[Entity]:
    body = {field.name: _field_property(field) for field in schema.fields}
    for name in no_members(schema.columns) if schema.columns else ():
        body[name] = _field_property(FieldSchema(name, AnyType()))
    facts = {
        "__slots__": (),
        "class_name": schema.name,
        "_schema": schema,
        "_world_uid": world_uid,
        "_smooth": {field.name: field.wraps_at for field in schema.fields if field.smooth},
        "_look": schema.look and from_wire(schema.look),
    }
    if "World" in (schema.name, *schema.bases):
        facts["tile_map"] = property(lambda world: world._replica.tile_map if world.alive else None)
    return type(schema.name, (TileMap if schema.is_map else Entity,), facts | body)


def _field_property(field: FieldSchema) -> property:
    name, value_type = field.name, field.type

    def read(entity: Entity) -> Any:
        return entity._values[name]

    def read_with_references(entity: Entity) -> Any:
        value = entity._values[name]  # looked up on each read, since its entities come and go
        if value is None:
            return None
        return read_only(value_type.load(to_wire(value), entity._replica))

    return property(read_with_references if value_type.holds(EntityType) else read)
