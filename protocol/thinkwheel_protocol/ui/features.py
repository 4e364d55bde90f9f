"""The parts of a tree that not every client has, and the feature that each of them needs.

To add one, add its feature to `Feature` and to the browser's `FEATURES`, and a line here.
"""

from collections.abc import Iterable
from typing import Any

from thinkwheel_protocol.handler import FunctionHandler, placeholders_of
from thinkwheel_protocol.ui.keys import BUTTONS, PLACES
from thinkwheel_protocol.ui.node import (
    ACTIONS,
    CHART,
    CONTROLLER,
    CURSOR,
    OURS,
    POINTS,
    START_HIDDEN,
    STICK,
    TILES,
    TOOLTIP,
    TOUCH_ONLY,
    Node,
)
from thinkwheel_protocol.ui.values import Binding, Cell, Grant
from thinkwheel_protocol.wire.messages import Feature, Need

NODES: dict[str, Need] = {
    OURS + "Sound": Need(Feature.SOUND, is_decoration=True),
    OURS + "Flash": Need(Feature.EMIT, is_decoration=True),
    STICK: Need(Feature.CONTROLS),
    CONTROLLER: Need(Feature.PREDICTION),
    POINTS: Need(Feature.SWARMS),
    CHART: Need(Feature.CHARTS),
    TILES: Need(Feature.HEAT_MAPS),
}
"""By type, which starts with OURS."""

PROPERTIES: dict[str, Need] = {
    "Image.region": Need(Feature.SHEETS),
    "Image.frame_size": Need(Feature.SHEETS),
    "Image.frame": Need(Feature.SHEETS),
    "Image.animations": Need(Feature.SHEETS),
    "Image.animation": Need(Feature.SHEETS),
    "Image.flip_x": Need(Feature.SHEETS),
    "Image.flip_y": Need(Feature.SHEETS),
    "Image.crisp": Need(Feature.SHEETS, is_decoration=True),
    ACTIONS: Need(Feature.ACTIONS),
    START_HIDDEN: Need(Feature.ACTIONS),
    TOUCH_ONLY: Need(Feature.CONTROLS, is_decoration=True),
    CURSOR: Need(Feature.HINTS, is_decoration=True),
    TOOLTIP: Need(Feature.HINTS, is_decoration=True),
    "List.lazy": Need(Feature.LAZY, is_decoration=True),
    "Camera.fog": Need(Feature.TILES, is_decoration=True),
}
"""By name, as TOOLTIP for every type of node or "Image.region" for one."""

KEYS = {name.lower(): Need(Feature.CONTROLS) for name in (*PLACES, *BUTTONS)}
"""The names that `ui.Key` takes, in lower case."""

_FIRST_TYPES = frozenset({
    "Box", "Button", "Camera", "Canvas", "Column", "Dropdown", "Grid", "Image", "InputField", "Key",
    "List", "Modal", "Panel", "ProgressBar", "Row", "ScrollView", "Scrollbar", "Slider", "Spacer",
    "Text", "Toggle", "ToggleGroup",
})  # fmt: skip


def needs_of_node(node: Node) -> list[Need]:
    """What a whole node needs. A Sound that lost its `on` would loop."""
    if node.type not in NODES:
        return []
    return [NODES[node.type], *([NODES[OURS + "Flash"]] if "on" in node.props else [])]


def needs_of(node: Node, name: str, value: Any) -> list[Need]:
    """What one property needs. A Custom node's own data needs nothing, whatever it is called."""
    if any(isinstance(each, Cell) for each in _placeholders(value)):
        return [Need(Feature.TILES)]
    if not (node.type in _FIRST_TYPES or node.type.startswith(OURS) or name.startswith(OURS)):
        return []
    needs = [PROPERTIES.get(name), PROPERTIES.get(f"{node.type}.{name}")]
    if (node.type, name) == ("Key", "keys"):
        needs += [KEYS.get(key.lower()) for key in value]
    if (node.type, name, value) == ("Camera", "bounds", "map"):
        needs.append(Need(Feature.TILES, is_decoration=True))
    if (node.type, name) == ("Camera", "pan") and "secondary" in _literals(value):
        needs.append(Need(Feature.SWARMS, is_decoration=True))  # or it would pan while it paints
    return [need for need in needs if need]


def _literals(value: object) -> list[object]:
    if isinstance(value, Binding):
        return [value.default, *(pick for _, pick in value.table or ())]
    return [value]


def _placeholders(value: object) -> Iterable[object]:
    if isinstance(value, Grant):
        return value.fill.values()
    return placeholders_of(value).values() if isinstance(value, FunctionHandler) else ()
