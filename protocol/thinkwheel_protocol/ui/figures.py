"""The nodes that picture a simulation's numbers: a chart of lists, and a heat map of a layer."""

from collections.abc import Iterable, Mapping, Sequence, Set
from sys import float_info
from typing import Annotated, Any, Literal, Unpack

from msgspec import Meta

from thinkwheel_protocol.ui.build import build
from thinkwheel_protocol.ui.node import CHART, TILES, Node
from thinkwheel_protocol.ui.props import Color, Common, Number, Pair, Positive
from thinkwheel_protocol.ui.values import Binding, Item, bind
from thinkwheel_protocol.values.plain import Layer, unboxed

MAX_SERIES = 16
SERIES = tuple(f"series{index}" for index in range(MAX_SERIES))
"""A binding is never nested in a value, so each of a Chart's `names` has a property of its own."""

Palette = Annotated[Sequence[Color], Meta(min_length=1)]
Limits = tuple[Number | None, Number | None]
"""The ends of an axis. One that is None follows the data."""
Numbers = Iterable[float | None]


class ChartProps(Common, total=False):
    kind: Literal["line", "bar"]
    x_values: Sequence[float | str | None]
    x_range: Limits
    y_range: Limits
    title: str
    x_title: str
    y_title: str
    legend: bool
    palette: Palette
    font_size: Positive


class TilesProps(Common, total=False):
    palette: Palette
    range: Pair
    tile_size: Positive


def Chart(series: Numbers | Mapping[str, Numbers], **props: Unpack[ChartProps]) -> Node:
    """Lines or bars of a list of numbers, or of several by name. It follows fields and bindings."""
    given: dict[str, Any] = dict(props)
    if given.get("x_values") is not None:
        given["x_values"] = _listed("x_values", given["x_values"], str)
    series = _followed(series)
    if not isinstance(series, Mapping):
        lists = {"series": _listed("series", series)}
    elif len(series) > MAX_SERIES:
        raise ValueError(f"ui.Chart takes at most {MAX_SERIES} series, not {len(series)}")
    else:
        lists = {"names": [str(name) for name in series]}
        for stored, (name, values) in zip(SERIES, series.items(), strict=False):
            lists[stored] = _listed(f"series {name!r}", values)
    chart = build(CHART, ChartProps, given, None, **lists)
    for name in ("x_range", "y_range"):
        _check_rises(f"ui.Chart: {name}", chart.props.get(name))
    return chart


def Tiles(layer: Any, **props: Unpack[TilesProps]) -> Node:
    """A heat map of the TileLayer in a field. In its handlers, `ui.cell` is the layer's cell."""
    if isinstance(layer, Layer):
        layer = _followed(layer)
    if not isinstance(layer, Binding):
        raise TypeError(
            "ui.Tiles takes a TileLayer that is in a field, or a binding to one, "
            f'as in ui.bind(world, "grass"), not {layer!r}'
        )
    tiles = build(TILES, TilesProps, props, cells=layer)
    _check_rises("ui.Tiles: range", tiles.props.get("range"))
    return tiles


def _followed(value: Any) -> Any:
    """A binding in place of a layer, a list or a dict that knows its field."""
    place = hasattr(type(value), "__field_path__") and value.__field_path__()
    return Binding(bind(place[0]).source, place[1]) if place else value


def _listed(title: str, values: object, *others: type) -> Any:
    values = _followed(values)
    if isinstance(values, Binding | Item):
        return values
    if not isinstance(values, Iterable) or isinstance(values, str | bytes | Mapping | Set):
        is_count = isinstance(unboxed(values), int | float)
        advice = "; for a bar each, give the numbers as a list and their names as x_values"
        problem = f"must be a list or a binding to one, not {values!r}{advice * is_count}"
        raise TypeError(f"ui.Chart: {title} {problem}")
    listed = [unboxed(value) for value in values]
    for value in listed:
        if not (value is None or isinstance(value, (int, float, *others))):
            advice = ""
            if isinstance(value, Binding | Iterable) and not isinstance(value, str):
                advice = '; give several series by name, as {"Sheep": ...}, and each x in x_values'
            raise TypeError(f"ui.Chart: {title} holds {value!r}, which is not a number{advice}")
    return [_sendable(value) for value in listed]


def _sendable(value: object) -> object:
    """Python's whole numbers grow without end, as a model's may. The wire's have 64 bits."""
    if isinstance(value, int) and abs(value) >= 2**63:
        return float(value) if abs(value) <= float_info.max else None
    return value


def _check_rises(title: str, ends: object) -> None:
    if isinstance(ends, list) and None not in ends and ends[0] >= ends[1]:
        raise ValueError(f"{title} must go from a lower number to a higher one, not {tuple(ends)}")
