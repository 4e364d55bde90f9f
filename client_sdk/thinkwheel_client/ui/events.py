"""Events, and how they reach handlers."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.maps.cells import as_layer
from thinkwheel_client.ui.reconcile import refresh
from thinkwheel_client.ui.widget import Widget, lineage
from thinkwheel_protocol.handler import FunctionHandler, placeholders_of
from thinkwheel_protocol.ui import values
from thinkwheel_protocol.ui.node import ACTIONS, TILES
from thinkwheel_protocol.values.plain import Placeholder

logger = logging.getLogger("thinkwheel_client")

# Hovering, and the end of whatever has begun, reach a widget even if it is hidden or disabled.
_ALWAYS = frozenset({"enter", "exit", "up", "drag_end", "deselect"})
_ENDINGS = frozenset({*values.ENDS.values(), "release"})  # they are sent from off the map too


@dataclass(slots=True)
class Event:
    """What a callable handler is given."""

    type: str
    """The name of the handler's property, without `on_`."""
    x: float = 0
    """The pointer, on the screen."""
    y: float = 0
    """The pointer, on the screen."""
    button: int = 0
    """0 for left or a finger, 1 for middle, 2 for right."""
    pointer: int = 0
    """0 for the mouse. Each finger has its own number."""
    touch: bool = False
    """Whether the pointer is a finger."""
    clicks: int = 0
    """The number of quick presses in a row: 2 for a double click."""
    delta: Point = (0, 0)
    """Pixels moved or scrolled, or the direction of an arrow key."""
    start: Point = (0, 0)
    """Where the press was, on the screen."""
    key: str = ""
    """The key of a `ui.Key`, in lower case."""
    dragged: Widget | None = None
    """The widget with `drag_data` that is being dragged."""
    immediate: bool = False
    """Set it in `on_drag_ready` to drag without the usual threshold."""
    member: int | None = field(default=None, init=False)
    """In a click on `ui.Points`, the id of the member that was pressed."""
    target: Widget = field(init=False)
    """The widget whose handler is running."""
    _declined: bool = field(default=False, init=False, repr=False)

    def decline(self) -> None:
        """In `on_drag_start`, leave the drag to an ancestor."""
        self._declined = True

    @property
    def value(self) -> Any:
        """The target's value."""
        return self.target.value

    @property
    def item(self) -> Any:
        """The element of the List row that the target is in. For a dict, its key."""
        return self.target._scope.handle

    @property
    def point(self) -> Point:
        """The pointer in the world if the target is there, else from the target's top left."""
        return (self.target._space.camera or self.target).to_local(self.x, self.y)

    @property
    def cell(self) -> tuple[int, int] | None:
        """The column and row under the pointer, of a Tiles or else of the map. None if off it."""
        cell, is_under = _nearest_cell(self)
        return cell if is_under else None


def _nearest_cell(event: Event) -> tuple[tuple[int, int], bool]:
    """Return the cell that is nearest to the pointer, and whether it is under it."""
    target, tile_map = event.target, event.target.tree._context.scene.map
    if target.node.type == TILES:
        layer, (width, height) = as_layer(target.props.get("cells")), target.size
        if not (layer and width and height):
            return (0, 0), False
        (x, y), columns, rows = target.to_local(event.x, event.y), layer.columns, layer.rows
        column, row = math.floor(x * columns / width), math.floor(y * rows / height)
    elif tile_map:
        columns, rows = tile_map.data.columns, tile_map.data.rows
        column, row = tile_map.data.cell_at(*target.tree.screen_to_world(event.x, event.y))
    else:
        return (0, 0), False
    cell = int(clamp(column, 0, columns - 1)), int(clamp(row, 0, rows - 1))
    return cell, cell == (column, row)


def route(widget: Widget | None) -> Iterator[Widget]:
    """Yield a widget and all that its events bubble to. From the world, that is the camera."""
    while widget:
        yield widget
        if widget.node.type == "Camera":
            return
        widget = widget._space.camera if widget._is_space else widget.parent


def find_handler(widget: Widget | None, *events: str) -> Widget | None:
    """Return the nearest widget on the route that hears any of the events."""
    return next((w for w in route(widget) if w.visible and any(map(w._hears, events))), None)


def execute_hierarchy(widget: Widget | None, event: Event) -> Widget | None:
    """Execute on the nearest widget that hears the event, and return that widget."""
    receiver = find_handler(widget, event.type)
    execute(receiver, event)
    return receiver


def execute(widget: Widget | None, event: Event) -> None:
    """Run a widget's own method, then the handler on its node. A failure of either is logged."""
    if widget is None:
        return
    live, name = widget._live, f"on_{event.type}"
    if not (live or event.type in _ALWAYS):
        return
    holds, props = widget.tree._context.holds, widget.props
    handler = props.get(name)
    if holds and (hold := holds.pop((widget, event.type, event.pointer, event.button), None)):
        handler = hold[1]
    elif not (live or callable(handler)):  # the server would refuse it
        handler = None
    end = values.ENDS.get(event.type)
    ending = props.get(f"on_{end}") if end and handler else None
    run(widget, getattr(widget, name, None), event)
    if widget._keeps(event):
        return
    if run(widget, handler, event):
        act(widget, props, event)
    if _is_owed(ending) and not event._declined:
        holds[widget, end, event.pointer, event.button] = event, ending


def act(widget: Widget, props: Mapping[str, Any], event: Event) -> None:
    """Run the actions, such as `ui.show`, that these properties have for an event."""
    for verb, name in props[ACTIONS].get(event.type, ()) if ACTIONS in props else ():
        run(widget, partial(_perform, verb, name), event)


def _perform(verb: str, name: str | None, event: Event) -> None:
    target = None if name is None else _control(event.target, name)
    if verb == "focus":
        event.target.tree._context.focus.enter(target)
    elif target:
        target._hidden = not target._hidden if verb == "toggle" else verb == "hide"
        refresh(target)


def renew_holds(context: Context) -> None:
    """Begin again what the server ended when the connection dropped."""
    holds, context.holds = context.holds, {}
    for key, (event, _) in holds.items():
        widget, end = key[:2]
        ending = widget.props.get(f"on_{end}")
        if widget._live and _is_owed(ending):
            run(widget, ending, event)  # it counts only if the start itself arrived after the drop
            run(widget, widget.props.get(f"on_{event.type}"), event)
            context.holds[key] = event, ending


def _is_owed(handler: object) -> bool:
    return isinstance(handler, values.Grant) and handler.owed


def run(widget: Widget, handler: Any, event: Event) -> bool:
    """Run one handler, or None, whatever has become of its widget. False if it was held back."""
    event.target = widget
    try:
        if isinstance(handler, values.Grant | FunctionHandler):
            return _send(handler, event)
        if handler is not None:
            handler(event)
    except Exception:
        logger.exception("on_%s of %r failed", event.type, widget)
    return True


def _send(handler: values.Grant | FunctionHandler[Any], event: Event) -> bool:
    widget = event.target
    placeholders: Mapping[str, Placeholder]
    placeholders = handler.fill if isinstance(handler, values.Grant) else placeholders_of(handler)
    if event.dragged is None and any(isinstance(p, values.Dragged) for p in placeholders.values()):
        return False  # what was dropped carries no data, so the handler is not meant for it
    takes_cell = any(isinstance(each, values.Cell) for each in placeholders.values())
    if takes_cell and event.cell is None and event.type not in _ENDINGS:
        return False
    if _is_refused(placeholders.values(), event):
        return False
    host = widget.tree._context.host
    filled = {name: _fill(placeholder, event) for name, placeholder in placeholders.items()}
    filled = msgspec.json.decode(msgspec.json.encode(filled, enc_hook=host.entity_id))
    if isinstance(handler, values.Grant):
        host.fire(handler.token, filled)
    else:
        target = widget._scope.entity if handler.target is None else handler.target
        parameters = handler.parameters | filled
        host.call(FunctionHandler(handler.target_class, handler.function, parameters, target))
    return True


def _is_refused(placeholders: Iterable[Placeholder], event: Event) -> bool:
    """An unclear number is not sent, even as None. A click leads to the field that holds it."""
    names = (each.control for each in placeholders if isinstance(each, values.Value))
    unclear = next((c for name in names if (c := _control(event.target, name))._problem), None)
    if unclear is None or event.type in ("release", "up"):  # the server is owed those
        return False
    if event.type in ("click", "submit") and unclear._live:
        focus = unclear.tree._context.focus
        focus.select(unclear)
        focus.reveal(unclear)
    return True


def _fill(placeholder: Placeholder, event: Event) -> Any:
    widget = event.target
    if isinstance(placeholder, values.Value):
        return _control(widget, placeholder.control).value
    if isinstance(placeholder, values.Point):
        return event.point if placeholder.axis is None else event.point[placeholder.axis]
    if isinstance(placeholder, values.Cell):
        cell, _ = _nearest_cell(event)
        return cell if placeholder.axis is None else cell[placeholder.axis]
    if isinstance(placeholder, values.Member):
        return event.member
    if isinstance(placeholder, values.Dragged) and event.dragged:
        if event.dragged.node.props["drag_data"] == values.Binding("item"):
            return event.dragged._scope.handle
        return event.dragged.props["drag_data"]
    return widget._scope.entity if isinstance(placeholder, values.This) else widget._scope.handle


def _control(widget: Widget, name: str | None) -> Widget:
    """Find the nearest control of that name, so that each row of a list has its own."""
    if name is None:
        return widget
    for ancestor in lineage(widget):
        if found := ancestor.find(name):
            return found
    raise LookupError(f"no node of this tree is named {name!r}")
