"""The live counterpart of a node. Subclass it to add a type of node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from thinkwheel_client.ui import dirty, layout
from thinkwheel_client.ui import props as kinds
from thinkwheel_client.ui.bindings import Scope
from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.draw import WHITE, Color, Command, Rect, Shape
from thinkwheel_client.ui.geometry import (
    IDENTITY,
    Box,
    Buckets,
    Matrix,
    Point,
    enclose,
    multiply,
    unapply,
)
from thinkwheel_client.ui.layout import Need, flow, local_box
from thinkwheel_client.ui.materials import Material, paint, parse_color
from thinkwheel_client.ui.reconcile import adopt, refresh
from thinkwheel_client.ui.text import Metrics
from thinkwheel_protocol.ui.node import START_HIDDEN, Node

if TYPE_CHECKING:
    from thinkwheel_client.ui.canvas import Canvas


class Widget:
    """A node as it is shown. Subclass it to add a type of node.

    On its own it is a Box: it stacks its children, and draws a background if it has a `color`.
    A subclass hears an event through a method with its handler's name, such as `on_click(event)`.
    The members with an underscore belong to the modules beside this one.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    """The properties that a node of this type has unless it says otherwise."""
    role: ClassVar[str | None] = None
    """An ARIA role, for screen readers."""
    selectable: ClassVar[bool] = False
    """Whether it takes the focus."""

    tree: Tree
    """The tree that shows it."""
    parent: Widget | None
    """The widget that it is in, or None for a root."""
    children: list[Widget]
    """The widgets of the nodes that `compose` gave."""
    node: Node
    """The node that it shows."""
    props: dict[str, Any]
    """The defaults, then the node's own properties, with bindings evaluated."""
    size: list[float]
    """Its width and height, in units of layout."""
    visible: bool
    """Whether it is in the tree, and neither it nor an ancestor has `visible=False`."""
    enabled: bool
    """Whether neither it nor an ancestor has `enabled=False`."""

    _space: Canvas  # the canvas whose coordinates `_matrix` leads to
    _layer: Widget  # the root of the subtree that is sorted, drawn and hit as one
    _redrawn_by: ClassVar[frozenset[str]] = kinds.VERTICES  # properties that need no layout
    _has_listeners: ClassVar[bool] = False

    # Slots keep attribute reads fast: CPython stops sharing dict keys at 30 attributes.
    __slots__ = (
        *("tree", "parent", "children", "node", "props", "size", "visible", "enabled", "_scope"),
        *("_identity", "_index", "_depth", "_removed", "_space", "_layer", "_position"),
        *("_needs", "_stale", "_shift", "_shade", "_matrix", "_clip", "_inner_clip", "_opacity"),
        *("_brightness", "_reversed", "_stencil", "_culled", "_mesh", "_painted", "_drawn"),
        *("_bounds", "_buckets", "_hidden", "_is_custom"),
    )

    def __init_subclass__(cls) -> None:
        cls._has_listeners = any(name.startswith("on_") for name in dir(cls))

    def __init__(self, tree: Tree, parent: Widget | None, node: Node, scope: Scope) -> None:
        self.tree, self.parent, self.node = tree, parent, node
        self.props, self.children, self.size = {}, [], [0, 0]
        self.visible, self.enabled = False, True
        self._scope = scope
        self._identity = ""
        self._index = 0  # among its siblings; for a root, the order in which it was shown
        self._depth: int = parent._depth + 1 if parent else 0
        self._removed = False
        self._is_custom = False  # of a type that was registered
        self._hidden = bool(node.props.get(START_HIDDEN))  # by an action
        # Layout
        self._position: list[float] = [0, 0]  # of the top left corner, from the parent's
        self._needs: list[Need | None] = [None, None]
        self._stale = [True, True]
        # Placement
        self._shift: Point = (0, 0)
        self._shade: float = 1
        self._matrix: Matrix = IDENTITY
        self._clip: Box | None = None
        self._inner_clip: Box | None = None  # what its children are clipped to
        self._opacity: float = 1
        self._brightness: float = 1
        self._reversed = False
        self._stencil = 0
        self._culled = False
        # Caches. None is dirty.
        self._mesh: list[Shape] | None = None
        self._painted: Sequence[Command] | None = None
        self._drawn: list[Command] | None = None  # with its descendants
        self._bounds: Box | None = None  # with its descendants
        self._buckets: Buckets[Widget] | None = None

    def __repr__(self) -> str:
        return f"<{self.node.type} {self.name!r}>" if self.name else f"<{self.node.type}>"

    # Reading

    @property
    def name(self) -> str | None:
        """Its `name` property."""
        return self.props.get("name")

    @property
    def text(self) -> str:
        """The visible texts in it, joined by spaces. For a field, what has been typed."""
        return " ".join(w.text for w in self.walk() if w.node.type == "Text" and w.visible)

    @property
    def screen_box(self) -> Box:
        """Left, top, right and bottom on the screen, as of the tree's last update or query."""
        return enclose(self._space.to_screen, enclose(self._matrix, local_box(self)))

    @property
    def screen_center(self) -> Point:
        """The middle of `screen_box`."""
        left, top, right, bottom = self.screen_box
        return (left + right) / 2, (top + bottom) / 2

    def to_local(self, x: float, y: float) -> Point:
        """Return a point of the screen as measured from the widget's top left corner."""
        return unapply(self._matrix, *self._space.from_screen(x, y)) or (0, 0)

    def color(self, name: str, otherwise: str = "white") -> Color:
        """Return the color that a property holds, or else `otherwise`, for use in a shape."""
        colors = self.tree._context.colors
        return parse_color(self.props.get(name), colors) or parse_color(otherwise, colors) or WHITE

    def walk(self) -> Iterator[Widget]:
        """Yield it and its descendants, in drawing order."""
        stack = [self]
        while stack:
            widget = stack.pop()
            yield widget
            stack += reversed(widget.children)

    def find(self, name: str) -> Widget | None:
        """Return the first widget of that name in `walk`, or None."""
        return next((widget for widget in self.walk() if widget.props.get("name") == name), None)

    # For a subclass

    @property
    def value(self) -> Any:
        """What `ui.value()` and `event.value` give."""
        return self.props.get("value")

    def changed(self, before: Mapping[str, Any]) -> None:
        """Override it to react to new `props`. The first time, `before` is empty."""

    def compose(self) -> Sequence[Node]:
        """Override it to give the nodes inside this one."""
        return self.node.children

    def content_size(self, axis: int) -> Need:
        """Override it to give the width (axis 0) or height (axis 1) that the content needs."""
        return layout.stack_size(self, axis)

    def shapes(self) -> list[Shape]:
        """Override it to give what to draw, from the widget's top left corner."""
        fill: list[Shape] = [own_rect(self, self.color("color"))] if "color" in self.props else []
        return fill + border_shapes(self)

    def tick(self, seconds: float) -> bool:
        """Override it to advance what `tree.animate` started. Return whether that goes on."""
        return False

    def take_key(self, key: str, shift: bool, ctrl: bool) -> bool:
        """Override it to hear keys, in lower case, while it has the focus. True keeps the key."""
        return False

    def invalidate(self) -> None:
        """Have `compose`, `content_size` and `shapes` asked again, after a change of its state."""
        refresh(self)
        dirty.layout(self)
        dirty.vertices(self)

    # What the built-in types also override. Without the underscore they would be public API.

    _controls_children: ClassVar[bool] = False
    _watches_view: ClassVar[bool] = False
    _default_anchor: ClassVar[str | None] = None

    def _adopt(self, nodes: Sequence[Node]) -> None:
        adopt(self, nodes)

    def _arrange(self, axis: int) -> None:
        """Place the children that `flow` returns."""
        for child in flow(self):
            layout.anchor(child, self, axis)

    def _laid_out(self) -> None:
        """React to a new layout of this widget and all inside it."""

    def _view_moved(self) -> None:
        """If it `_watches_view`, react to what may be a new `shown_part`."""

    def _paint(self, mesh: Sequence[Shape], material: Material) -> Sequence[Command]:
        """Return the commands that draw its shapes."""
        return paint(mesh, self._matrix, material) if mesh else []

    def _covers(self, x: float, y: float) -> bool:
        """Is it at this point of its space, which lies inside its box?"""
        return True

    def _member_at(self, at: Point) -> int | None:
        """Return what `ui.member` is for a press at this point of the screen."""
        return None

    def _keeps(self, event: Any) -> bool:
        """Has its own method used up the event, so that its node's handler must not run?"""
        return False

    def _alpha_at(self, x: float, y: float) -> float:
        """Return how opaque it is at a point, for `alpha_threshold`."""
        return 1

    def _hears(self, event: str) -> bool:
        return f"on_{event}" in self.props or hasattr(self, f"on_{event}")

    def _take_move(self, x: int, y: int) -> bool:
        """Return True to use an arrow key, which otherwise moves the focus."""
        return False

    def _take_page(self, key: str) -> bool:
        """Return True to use PageUp, PageDown, Home or End, which otherwise go to its parent."""
        return False

    def _scrolls(self, axis: int) -> bool:
        """Is it a window onto more than it shows?"""
        return False

    def _is_mid_sentence(self) -> bool:
        """Should it keep the focus from a dialog that opens?"""
        return False

    def _refocused(self) -> None:
        """React to having the focus back from a dialog."""

    def _reveal(self, descendant: Widget) -> None:
        """Bring a descendant that took the focus into view."""

    @property
    def _problem(self) -> str:
        """Why its value cannot be sent, if it cannot."""
        return ""

    @property
    def _has_ring(self) -> bool:
        """Does a ring show that the keyboard has selected it?"""
        return True

    @property
    def _blocks_pointer(self) -> bool:
        """Does it stop the pointer, if `raycast` does not say?"""
        props = self.props
        if self._has_listeners or self.selectable or "color" in props or "drag_data" in props:
            return True
        return any(name[:3] == "on_" for name in props)

    @property
    def _depends_on_content(self) -> bool:
        """Can a change of size inside it matter to it?"""
        return layout.given_size(self.props, 0) is None or layout.given_size(self.props, 1) is None

    @property
    def _stretches(self) -> bool:
        """May a Column widen it?"""
        return "width" not in self.props and "max_width" not in self.props

    @property
    def _shrinks_children(self) -> bool:
        """Do children that fit their content shrink to stay inside it?"""
        return True

    @property
    def _is_space(self) -> bool:
        """Does it have coordinates of its own, free of its parent's?"""
        return False

    @property
    def _is_screen(self) -> bool:
        return False

    @property
    def _is_layer(self) -> bool:
        return not self.props.get("maskable", True)

    @property
    def _child_margin(self) -> float:
        return 0

    # For the other modules

    @property
    def _flows(self) -> bool:
        return self.visible and not self._is_space and not self.props.get("ignore_layout")

    def _put(self, axis: int, position: float, size: float) -> None:
        if size != self.size[axis]:
            self.size[axis] = size
            self._stale[axis] = True
            dirty.vertices(self)
            dirty.bounds(self)
        elif position == self._position[axis]:
            return
        self._position[axis] = position
        dirty.placement(self)

    @property
    def _live(self) -> bool:
        return self.visible and self.enabled


class Tree(Protocol):
    """A UiTree as a widget sees it: without what only a frontend calls."""

    screen: Point
    density: float
    _context: Context

    @property
    def metrics(self) -> Metrics: ...
    @property
    def selected(self) -> Widget | None: ...
    @property
    def background(self) -> Color: ...
    def show(self, key: str, node: Node) -> None: ...
    def hide(self, key: str) -> None: ...
    def register(self, type_name: str, kind: type[Widget]) -> None: ...
    def set_colors(self, colors: Mapping[str, str]) -> None: ...
    def find(self, name: str, entity: int | None = None) -> Widget: ...
    def find_all(self, name: str, entity: int | None = None) -> list[Widget]: ...
    def raycast(self, x: float, y: float) -> list[Widget]: ...
    def screen_to_world(self, x: float, y: float) -> Point: ...
    def world_to_screen(self, x: float, y: float) -> Point: ...
    def select(self, widget: Widget | None) -> None: ...
    def activate(self, widget: Widget) -> None: ...
    def animate(self, widget: Widget) -> None: ...
    def invalidate(self) -> None: ...


# For the built-in types. As methods, these would be public API.


def context_of(widget: Widget) -> Context:
    return widget.tree._context


def space_of(widget: Widget) -> Canvas:
    """Return the canvas whose units it is laid out in."""
    return widget._space


def screen_matrix(widget: Widget) -> Matrix:
    """Return what takes its own units to the screen's pixels."""
    return multiply(widget._space.to_screen, widget._matrix)


def screen_scale(widget: Widget) -> float:
    """Return the pixels to a unit of its canvas."""
    return widget._space.to_screen[0]


def entity_of(widget: Widget) -> int | None:
    """Return the id of the entity whose look it is in."""
    return widget._scope.entity


def from_screen(widget: Widget, at: Point) -> Point:
    """Return a point of the screen in the units of its canvas."""
    return widget._space.from_screen(*at)


def shown_part(widget: Widget) -> Box:
    """Return what the clips around it let through, from its own top left corner."""
    if widget._clip is None:
        return local_box(widget)
    left, top, right, bottom = widget._clip
    corners = [(x, y) for x in (left, max(left, right)) for y in (top, max(top, bottom))]
    xs, ys = zip(*(unapply(widget._matrix, *each) or (0, 0) for each in corners), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def lineage(start: Widget) -> Iterator[Widget]:
    """Yield a widget and its ancestors."""
    widget: Widget | None = start
    while widget:
        yield widget
        widget = widget.parent


def scrolls_around(widget: Widget, axis: int) -> bool:
    return any(each._scrolls(axis) for each in lineage(widget))


def own_rect(widget: Widget, color: Color, border: float = 0) -> Rect:
    width, height = widget.size
    radius = max(0, min(widget.props.get("radius", 0), width / 2, height / 2))
    return Rect(0, 0, width, height, color, radius, border)


def border_shapes(widget: Widget) -> list[Shape]:
    width = widget.props.get("border", 0)
    return [own_rect(widget, widget.color("border_color", "line"), width)] if width > 0 else []
