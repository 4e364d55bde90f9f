"""The live counterpart of a node. Subclass it to add a type of node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from thinkwheel_client.ui import layout
from thinkwheel_client.ui import props as kinds
from thinkwheel_client.ui.bindings import Scope
from thinkwheel_client.ui.draw import WHITE, Color, Command, Rect, Shape
from thinkwheel_client.ui.geometry import IDENTITY, Box, Matrix, Point, enclose, insets, unapply
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.materials import parse_color
from thinkwheel_client.ui.reconcile import adopt, refresh
from thinkwheel_protocol.ui.node import Node

if TYPE_CHECKING:
    from thinkwheel_client.ui.canvas import Canvas
    from thinkwheel_client.ui.raycast import Buckets
    from thinkwheel_client.ui.tree import UiTree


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

    tree: UiTree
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
        *("_identity", "_index", "_watched", "_depth", "_removed", "_space", "_layer", "_position"),
        *("_needs", "_stale", "_shift", "_shade", "_matrix", "_clip", "_inner_clip", "_opacity"),
        *("_brightness", "_reversed", "_stencil", "_culled", "_mesh", "_painted", "_drawn"),
        *("_bounds", "_buckets"),
    )

    def __init_subclass__(cls) -> None:
        cls._has_listeners = any(name.startswith("on_") for name in dir(cls))

    def __init__(self, tree: UiTree, parent: Widget | None, node: Node, scope: Scope) -> None:
        self.tree, self.parent, self.node = tree, parent, node
        self.props, self.children, self.size = {}, [], [0, 0]
        self.visible, self.enabled = False, True
        self._scope = scope
        self._identity = ""
        self._index = 0  # among its siblings; for a root, the order in which it was shown
        self._watched: list[tuple[int, str]] = []
        self._depth: int = parent._depth + 1 if parent else 0
        self._removed = False
        # Layout
        self._position: list[float] = [0, 0]  # of the top left corner, from the parent's
        self._needs: list[Need | None] = [None, None]
        self._stale = [True, True]
        # Placement. After setting `_shift` or `_shade`, call `_invalidate_placement`.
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
        self._painted: list[Shape] | None = None
        self._drawn: list[Command] | None = None  # with its descendants
        self._bounds: Box | None = None  # with its descendants
        self._buckets: Buckets | None = None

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
        return enclose(self._space.to_screen, enclose(self._matrix, self._local_box()))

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
        colors = self.tree._colors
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
        fill: list[Shape] = [self._rect(self.color("color"))] if "color" in self.props else []
        return fill + self._border()

    def tick(self, seconds: float) -> bool:
        """Override it to advance what `tree.animate` started. Return whether that goes on."""
        return False

    def take_key(self, key: str, shift: bool, ctrl: bool) -> bool:
        """Override it to hear keys, in lower case, while it has the focus. True keeps the key."""
        return False

    def invalidate(self) -> None:
        """Have `compose`, `content_size` and `shapes` asked again, after a change of its state."""
        refresh(self)
        self._invalidate_layout()
        self._invalidate_vertices()

    # What the built-in types also override

    _controls_children: ClassVar[bool] = False
    _default_anchor: ClassVar[str | None] = None

    def _adopt(self, nodes: Sequence[Node]) -> None:
        adopt(self, nodes)

    def _arrange(self, axis: int) -> None:
        """Place the children that `_flow` returns."""
        for child in self._flow():
            layout.anchor(child, self, axis)

    def _laid_out(self) -> None:
        """React to a new layout of this widget and all inside it."""

    def _alpha_at(self, x: float, y: float) -> float:
        """Return how opaque it is at a point, for `alpha_threshold`."""
        return 1

    def _hears(self, event: str) -> bool:
        return f"on_{event}" in self.props or hasattr(self, f"on_{event}")

    def _take_move(self, x: int, y: int) -> bool:
        """Return True to use an arrow key, which otherwise moves the focus."""
        return False

    def _reveal(self, descendant: Widget) -> None:
        """Bring a descendant that took the focus into view."""

    @property
    def _solid(self) -> bool:
        """Does it stop the pointer, if `raycast` does not say?"""
        props = self.props
        if self._has_listeners or self.selectable or "color" in props or "drag_data" in props:
            return True
        return any(name[:3] == "on_" for name in props)

    @property
    def _hugs(self) -> bool:
        """Can a change of size inside it matter to it?"""
        return layout.given_size(self.props, 0) is None or layout.given_size(self.props, 1) is None

    @property
    def _stretches(self) -> bool:
        """May a Column widen it?"""
        return "width" not in self.props and "max_width" not in self.props

    @property
    def _confines(self) -> bool:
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

    def _flow(self) -> list[Widget]:
        return [child for child in self.children if child._flows]

    def _put(self, axis: int, position: float, size: float) -> None:
        if size != self.size[axis]:
            self.size[axis] = size
            self._stale[axis] = True
            self._invalidate_vertices()
            self._invalidate_bounds()
        elif position == self._position[axis]:
            return
        self._position[axis] = position
        self._invalidate_placement()

    @property
    def _live(self) -> bool:
        return self.visible and self.enabled

    def _local_box(self, padding: str = "") -> Box:
        left, top, right, bottom = insets(self.props.get(padding, 0))
        return left, top, self.size[0] - right, self.size[1] - bottom

    def _rect(self, color: Color, border: float = 0) -> Rect:
        width, height = self.size
        radius = max(0, min(self.props.get("radius", 0), width / 2, height / 2))
        return Rect(0, 0, width, height, color, radius, border)

    def _border(self) -> list[Shape]:
        width = self.props.get("border", 0)
        return [self._rect(self.color("border_color", "line"), width)] if width > 0 else []

    def _lineage(self) -> Iterator[Widget]:
        """Yield it and its ancestors."""
        widget: Widget | None = self
        while widget:
            yield widget
            widget = widget.parent

    # Dirtying

    def _invalidate_layout(self) -> None:
        self.tree._rebuilder.queue_layout(self)

    def _invalidate_placement(self) -> None:
        self.tree._rebuilder.placements[self] = None

    def _invalidate_vertices(self) -> None:
        self._mesh = None
        self._invalidate_material()

    def _invalidate_material(self) -> None:
        self._painted = None
        self.tree._rebuilder.graphics[self] = None

    # An ancestor's cache is built from its children's, so climbing can stop at one that has none.

    def _invalidate_drawn(self) -> None:
        self.tree._scene.dirty = True
        widget = self
        widget._drawn = None
        while widget.parent and widget._layer is not widget and widget.parent._drawn is not None:
            widget = widget.parent
            widget._drawn = None

    def _invalidate_bounds(self) -> None:
        widget = self
        widget._bounds = widget._buckets = None
        while widget.parent and widget._layer is not widget and widget.parent._bounds is not None:
            widget = widget.parent
            widget._bounds = widget._buckets = None
