"""What a property can hold besides plain data: bindings, grants and placeholders."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NoReturn, Protocol

import msgspec

from thinkwheel_protocol.values.plain import Placeholder, unboxed

# Text around one field: {} {:,} {:03d} {:.1f} {:,.2f} {:.0%} {:clock}
FORMAT = re.compile(r"([^{}]*)\{(?::(clock|,|0[1-9]d|,?\.[0-6][f%]))?\}([^{}]*)")


class Value(Placeholder, frozen=True, tag="value", tag_field="$", omit_defaults=True):
    """The value of the control called `control`, or of the one that holds the handler."""

    control: str | None = None


class Item(Placeholder, frozen=True, tag="item", tag_field="$"):
    """The element that a row of a `List` shows. For a dict, its key."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"ui.item has no parts; to show one, use ui.bind(ui.item, {name!r})")


class Dragged(Placeholder, frozen=True, tag="dragged", tag_field="$"):
    """The `drag_data` of the node that is being dragged."""


class This(Placeholder, frozen=True, tag="this", tag_field="$"):
    """The entity that a look belongs to."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"ui.this has no parts; to show one, use ui.bind(ui.this, {name!r})")


class Point(Placeholder, frozen=True, tag="point", tag_field="$", omit_defaults=True):
    """The pointer as (x, y): in the world for a camera, look or world canvas, else in the node."""

    axis: Literal[0, 1] | None = None

    @property
    def x(self) -> "Point":
        return Point(0)

    @property
    def y(self) -> "Point":
        return Point(1)


class Cell(Placeholder, frozen=True, tag="cell", tag_field="$", omit_defaults=True):
    """The cell under the pointer, as (column, row): of a Tiles' layer, or else of the map."""

    axis: Literal[0, 1] | None = None

    @property
    def column(self) -> "Cell":
        return Cell(0)

    @property
    def row(self) -> "Cell":
        return Cell(1)


class Member(Placeholder, frozen=True, tag="member", tag_field="$"):
    """The id of the swarm's member that was clicked."""


class Axis(Placeholder, frozen=True, tag="axis", tag_field="$", omit_defaults=True):
    """A number from -1 to 1. Each of `sticks` is a name with ".x" or ".y"."""

    negative: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    sticks: tuple[str, ...] = ()


class Held(Placeholder, frozen=True, tag="held", tag_field="$"):
    """Whether any of these is down."""

    controls: tuple[str, ...]


class Aim(Placeholder, frozen=True, tag="aim", tag_field="$", omit_defaults=True):
    """The angle from an entity to the pointer, or along a stick."""

    entity: int
    sticks: tuple[str, ...] = ()


AnyPlaceholder = Value | Item | Dragged | This | Point | Cell | Member | Axis | Held | Aim

item: Any = Item()
"""The element that a row of a `List` shows. In a handler, a dict's row gives its key."""
dragged: Any = Dragged()
"""In a handler, the `drag_data` of the node that is being dragged."""
this: Any = This()
"""The entity that a look belongs to."""
point: Any = Point()
"""In a handler, the pointer as (x, y). `point.x` and `point.y` are its halves."""
cell: Any = Cell()
"""In a handler, the cell under the pointer. `cell.column` and `cell.row` are its halves."""
member: Any = Member()
"""In a handler of `ui.Points`, the id of the member that was clicked. It may have died since."""


def value(control: str | None = None) -> Any:
    """Stand for this control's value in a handler, or for that of the control with this name."""
    return Value(control)


class Grant(msgspec.Struct, frozen=True, tag="grant", tag_field="$", omit_defaults=True):
    """A server's handler as the client sees it: a token, and the parameters left to fill in."""

    token: int | str
    fill: dict[str, AnyPlaceholder] = {}
    owed: bool = False
    """It ends what another began: the server takes it from a node that has gone, too."""


ENDS = {"down": "up", "drag_start": "drag_end", "enter": "exit", "select": "deselect"}
"""The events of any node that begin something, and those that end it."""


class Binding(msgspec.Struct, frozen=True, tag="bind", tag_field="$", omit_defaults=True):
    """A property that follows a replicated field. The steps apply in the order of the fields."""

    source: int | Literal["this", "item"]
    path: tuple[str, ...] = ()
    countdown: bool = False
    scale: float | None = None
    table: tuple[tuple[Any, Any], ...] | None = None
    format: str | None = None
    default: Any = None


class LooseBinding(Binding, frozen=True):
    """What `bind` gives, until a node takes it. It must not pass for the value it names."""

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(
            "a binding has no value on the server, so give it whole to a property; "
            'use format="HP {}" for text, and table={True: ..., False: ...} to choose or negate'
        )

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __format__ = __str__ = __add__ = __radd__ = __mul__ = __truediv__ = _refuse

    def __len__(self) -> int:
        raise TypeError("a binding has no length; keep the number in a field, and bind to that")


class Source(Protocol):
    """The type of what `bind` reads from: an entity, a world, `ui.this` or `ui.item`."""

    @property
    def id(self) -> int:
        """The id of the entity or the world."""


def bind(
    source: Source,
    path: str = "",
    *,
    countdown: bool = False,
    scale: float | None = None,
    table: Mapping[Any, Any] | None = None,
    format: str | None = None,
    default: object = None,
) -> Any:
    """Tie a property to a field of an entity, a world, `ui.this` or `ui.item`.

    `path` is dotted, and may pass through Structs, references, dict keys and list indexes.
    `countdown` turns a world time into the seconds left, `scale` multiplies, `table` picks by
    value and `format` makes text. `default` stands in when the path or the table gives nothing.
    """
    if format is not None and not FORMAT.fullmatch(format):
        raise ValueError(
            f"ui.bind: format {format!r} must hold exactly one field, written like "
            "{}, {:,}, {:03d}, {:.1f}, {:,.2f}, {:.0%} or {:clock}"
        )
    steps = tuple(path.split(".")) if path else ()
    if any(not step or step.startswith("_") for step in steps):
        raise ValueError(f"ui.bind: {path!r} is not a dotted path of public names")
    pairs = None
    if table is not None:
        pairs = tuple((plain(key), plain(choice)) for key, choice in table.items())
    countdown, scale, format = map(unboxed, (countdown, scale, format))
    return LooseBinding(_source(source), steps, countdown, scale, pairs, format, plain(default))


def _source(source: object) -> int | Literal["this", "item"]:
    if isinstance(source, This):
        return "this"
    if isinstance(source, Item):
        return "item"
    identity = getattr(source, "id", None)
    if not isinstance(identity, int):
        raise TypeError(
            f"ui.bind needs a spawned entity, a world, ui.this or ui.item, not {source!r}"
        )
    return identity


def plain(data: object) -> Any:
    """Return `data` as it reads after a trip through JSON. An entity becomes its id."""
    return msgspec.json.decode(msgspec.json.encode(data, enc_hook=_encodable))


def _encodable(value: object) -> Any:
    scalar = unboxed(value)
    return _source(value) if scalar is value else scalar
