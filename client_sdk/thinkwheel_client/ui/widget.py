"""The live counterpart of a node. Subclass it to add a type of node."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from thinkwheel_client.ui import layout
from thinkwheel_client.ui import props as kinds
from thinkwheel_client.ui.bindings import Scope
from thinkwheel_client.ui.draw import WHITE, Color, Command, Rect, Shape, parse_color
from thinkwheel_client.ui.geometry import IDENTITY, Box, Matrix, Point, enclose, insets, unapply
from thinkwheel_client.ui.layout import Need
from thinkwheel_protocol.ui.node import Node, identities
from thinkwheel_protocol.ui.values import Binding

if TYPE_CHECKING:
    from thinkwheel_client.ui.canvas import Canvas
    from thinkwheel_client.ui.raycast import Buckets
    from thinkwheel_client.ui.tree import UiTree


class Widget:
    """A Box: it stacks its children, and draws a background if it has a `color`.

    A subclass overrides `compose`, `content_size`, `shapes`, `changed` or `tick`, and hears an
    event through a method with the name of its handler, such as `on_click(event)`.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    role: ClassVar[str | None] = None  # an ARIA role, for screen readers
    selectable: ClassVar[bool] = False
    redrawn_by: ClassVar[frozenset[str]] = kinds.VERTICES  # properties that need no layout

    # Slots keep attribute reads fast: CPython stops sharing dict keys at 30 attributes.
    __slots__ = (
        *("tree", "parent", "scope", "node", "props", "children", "identity", "index", "watched"),
        *("depth", "active", "space", "layer", "position", "size", "needs", "stale", "shift"),
        *("shade", "matrix", "clip", "inner_clip", "opacity", "brightness", "interactable"),
        *("reversed", "stencil", "culled", "mesh", "painted", "drawn", "bounds", "buckets"),
        "removed",
    )

    space: Canvas  # the canvas whose coordinates `matrix` leads to
    layer: Widget  # the root of the subtree that is sorted, drawn and hit as one

    def __init__(self, tree: UiTree, parent: Widget | None, node: Node, scope: Scope) -> None:
        self.tree = tree
        self.parent = parent
        self.scope = scope
        self.node = node
        self.props: dict[str, Any] = {}  # defaults, then the node's own, with bindings evaluated
        self.children: list[Widget] = []
        self.identity = ""
        self.index = 0  # among its siblings; for a root, the order in which it was shown
        self.watched: list[tuple[int, str]] = []
        self.depth: int = parent.depth + 1 if parent else 0
        self.active = False  # it and all its ancestors are visible
        self.removed = False
        # Layout
        self.position: list[float] = [0, 0]  # of the top left corner, from the parent's
        self.size: list[float] = [0, 0]
        self.needs: list[Need | None] = [None, None]
        self.stale = [True, True]
        # Placement. A subclass may set `shift` and `shade`, and then call `invalidate_placement`.
        self.shift: Point = (0, 0)
        self.shade: float = 1
        self.matrix: Matrix = IDENTITY
        self.clip: Box | None = None
        self.inner_clip: Box | None = None  # what its children are clipped to
        self.opacity: float = 1
        self.brightness: float = 1
        self.interactable = True
        self.reversed = False
        self.stencil = 0
        self.culled = False
        # Caches. None is dirty.
        self.mesh: list[Shape] | None = None
        self.painted: list[Shape] | None = None
        self.drawn: list[Command] | None = None  # with its descendants
        self.bounds: Box | None = None  # with its descendants
        self.buckets: Buckets | None = None

    def __repr__(self) -> str:
        return f"<{self.node.type} {self.name!r}>" if self.name else f"<{self.node.type}>"

    # What a subclass overrides

    def changed(self, before: Mapping[str, Any]) -> None:
        """React to new `props`. The first time, `before` is empty."""

    def compose(self) -> Sequence[Node]:
        """Return the nodes inside this one. Call `refresh` to have it asked again."""
        return self.node.children

    def content_size(self, axis: int) -> Need:
        return layout.stack_size(self, axis)

    def arrange(self, axis: int) -> None:
        """Place the children that `flow` returns."""
        for child in self.flow():
            layout.anchor(child, self, axis)

    def laid_out(self) -> None:
        """React to a new layout of this widget and all inside it."""

    def shapes(self) -> list[Shape]:
        """Return what to draw, from the widget's top left corner."""
        props = self.props
        shapes: list[Shape] = [self.rect(self.color("color"))] if "color" in props else []
        if props.get("border", 0) > 0:
            shapes.append(self.rect(self.color("border_color", "line"), props["border"]))
        return shapes

    def alpha_at(self, x: float, y: float) -> float:
        """Return how opaque it is at a point, for `alpha_threshold`."""
        return 1

    def tick(self, seconds: float) -> bool:
        """Advance an animation that `tree.animate` started. Return whether it goes on."""
        return False

    def hears(self, event: str) -> bool:
        return f"on_{event}" in self.props or hasattr(self, f"on_{event}")

    def take_key(self, key: str, shift: bool, ctrl: bool) -> bool:
        """Return True to keep a key from bindings and navigation. Asked while it has the focus."""
        return False

    def take_move(self, x: int, y: int) -> bool:
        """Return True to use an arrow key, which otherwise moves the focus."""
        return False

    def reveal(self, descendant: Widget) -> None:
        """Bring a descendant that took the focus into view."""

    @property
    def value(self) -> Any:
        """What `ui.value()` gives."""
        return self.props.get("value")

    @property
    def solid(self) -> bool:
        """Does it stop the pointer, if `raycast` does not say?"""
        props = self.props
        return "color" in props or "drag_data" in props or any(n[:3] == "on_" for n in props)

    # How it takes part in layout and sorting

    controls_children: ClassVar[bool] = False
    default_anchor: ClassVar[str | None] = None

    @property
    def hugs(self) -> bool:
        """Can a change of size inside it matter to it?"""
        return layout.given_size(self.props, 0) is None or layout.given_size(self.props, 1) is None

    @property
    def stretches(self) -> bool:
        """May a Column widen it?"""
        return "width" not in self.props and "max_width" not in self.props

    @property
    def confines(self) -> bool:
        """Do children that fit their content shrink to stay inside it?"""
        return True

    @property
    def is_space(self) -> bool:
        """Does it have coordinates of its own, free of its parent's?"""
        return False

    @property
    def is_screen(self) -> bool:
        return False

    @property
    def is_layer(self) -> bool:
        return not self.props.get("maskable", True)

    @property
    def child_margin(self) -> float:
        return 0

    @property
    def flows(self) -> bool:
        return self.active and not self.is_space and not self.props.get("ignore_layout")

    def flow(self) -> list[Widget]:
        return [child for child in self.children if child.flows]

    def put(self, axis: int, position: float, size: float) -> None:
        if size != self.size[axis]:
            self.size[axis] = size
            self.stale[axis] = True
            self.invalidate_vertices()
            self.invalidate_bounds()
        elif position == self.position[axis]:
            return
        self.position[axis] = position
        self.invalidate_placement()

    # Reading

    @property
    def name(self) -> str | None:
        return self.props.get("name")

    @property
    def live(self) -> bool:
        """Is it shown and enabled?"""
        return self.active and self.interactable

    @property
    def screen_box(self) -> Box:
        """Left, top, right and bottom, as of the last rebuild."""
        return enclose(self.space.to_screen, enclose(self.matrix, self.local_box()))

    @property
    def screen_center(self) -> Point:
        left, top, right, bottom = self.screen_box
        return (left + right) / 2, (top + bottom) / 2

    def to_local(self, x: float, y: float) -> Point:
        """Return a point of the screen as measured from the widget's top left corner."""
        return unapply(self.matrix, *self.space.from_screen(x, y)) or (0, 0)

    def local_box(self, padding: str = "") -> Box:
        left, top, right, bottom = insets(self.props.get(padding, 0))
        return left, top, self.size[0] - right, self.size[1] - bottom

    def is_bound(self, name: str) -> bool:
        return isinstance(self.node.props.get(name), Binding)

    def color(self, name: str, otherwise: str = "white") -> Color:
        colors = self.tree.colors
        return parse_color(self.props.get(name), colors) or parse_color(otherwise, colors) or WHITE

    def rect(self, color: Color, border: float = 0) -> Rect:
        width, height = self.size
        radius = max(0, min(self.props.get("radius", 0), width / 2, height / 2))
        return Rect(0, 0, width, height, color, radius, border)

    def walk(self) -> Iterator[Widget]:
        """Yield it and its descendants, in drawing order."""
        stack = [self]
        while stack:
            widget = stack.pop()
            yield widget
            stack += reversed(widget.children)

    def lineage(self) -> Iterator[Widget]:
        """Yield it and its ancestors."""
        widget: Widget | None = self
        while widget:
            yield widget
            widget = widget.parent

    def find(self, name: str) -> Widget | None:
        return next((widget for widget in self.walk() if widget.props.get("name") == name), None)

    # Dirtying

    def invalidate_layout(self) -> None:
        self.tree.rebuilder.queue_layout(self)

    def invalidate_placement(self) -> None:
        self.tree.rebuilder.placements[self] = None

    def invalidate_vertices(self) -> None:
        self.mesh = None
        self.invalidate_material()

    def invalidate_material(self) -> None:
        self.painted = None
        self.tree.rebuilder.graphics[self] = None

    # An ancestor's cache is built from its children's, so climbing can stop at one that has none.

    def invalidate_drawn(self) -> None:
        self.tree.scene.dirty = True
        widget = self
        widget.drawn = None
        while widget.parent and widget.layer is not widget and widget.parent.drawn is not None:
            widget = widget.parent
            widget.drawn = None

    def invalidate_bounds(self) -> None:
        widget = self
        widget.bounds = widget.buckets = None
        while widget.parent and widget.layer is not widget and widget.parent.bounds is not None:
            widget = widget.parent
            widget.bounds = widget.buckets = None

    # Keeping up with the node

    def refresh(self) -> None:
        """Evaluate the properties and compose the children again, and dirty what has changed."""
        if self.removed:  # by the handler of the event that it is still dealing with
            return
        bindings = self.tree.bindings
        bindings.forget(self)
        before, props = self.props, dict(self.defaults)
        for name, value in self.node.props.items():
            if isinstance(value, Binding):
                value = kinds.accept(name, bindings.evaluate(self, value))
            if value is not None:
                props[name] = value
        self.props = props
        if hasattr(self, "layer"):
            self._dirty(before)
        else:
            self.locate()
        self.changed(before)
        self.adopt(self.compose())

    def _dirty(self, before: Mapping[str, Any]) -> None:
        if before.get("label") != self.props.get("label"):
            self.tree.scene.dirty = True  # a frontend mirrors it with the next list
        for name in {**before, **self.props}:
            if name in kinds.INERT or name.startswith("on_"):
                continue
            old, new = before.get(name), self.props.get(name)
            if old == new and type(old) is type(new):
                continue
            if name in kinds.STRUCTURE:
                self.relocate()
            elif name in kinds.MATERIAL:
                self.invalidate_material()
            elif name in self.redrawn_by:
                self.invalidate_vertices()
            elif name in kinds.PLACEMENT:
                self.invalidate_placement()
                self.invalidate_material()
                self.invalidate_bounds()
                if name == "scale" and self.parent and self.parent.props.get("use_scale"):
                    self.invalidate_layout()
            else:
                self.invalidate_layout()
                self.invalidate_placement()
                self.invalidate_vertices()

    def locate(self) -> None:
        """Work out where the widget belongs, and dirty it at every level."""
        parent = self.parent
        self.active = (parent is None or parent.active) and self.props.get("visible", True)
        self.space = self if self.is_space or not parent else parent.space  # type: ignore[assignment]
        self.layer = self if self.is_layer or not parent else parent.layer
        self.needs, self.stale = [None, None], [True, True]
        self.drawn = self.bounds = self.buckets = None
        self.tree.scene.enrol(self)
        if self.is_space:
            self.invalidate_layout()
        self.invalidate_placement()
        self.invalidate_vertices()

    def relocate(self) -> None:
        for widget in self.walk():
            widget.locate()
        if self.parent:
            self.parent.invalidate_layout()
            self.parent.invalidate_drawn()
            self.parent.invalidate_bounds()

    def adopt(self, nodes: Sequence[Node]) -> None:
        """Make the children match `nodes`. A child that stays keeps its state."""
        children = self.children
        if len(nodes) == len(children) and all(map(_in_place, children, nodes)):
            for child, node in zip(children, nodes, strict=True):
                child.become(node)
        else:
            self.reconcile(identities(nodes), nodes, lambda index, child: self.scope)

    def reconcile(
        self,
        names: Sequence[str],
        nodes: Sequence[Node],
        scope_for: Callable[[int, Widget | None], Scope],
    ) -> None:
        before = self.children
        spare = {child.identity: child for child in before}
        children = []
        for index, (name, node) in enumerate(zip(names, nodes, strict=True)):
            child = spare.pop(name, None)
            scope = scope_for(index, child)
            if child is None:
                child = self.tree.create(self, node, scope)
                child.identity = name
            else:
                child.become(node)
            child.index = index
            children.append(child)
        self.children = children
        for child in spare.values():
            child.remove()
        if children != before:
            self.invalidate_layout()
            self.invalidate_drawn()
            self.invalidate_bounds()
            self.tree.scene.reordered()

    def become(self, node: Node) -> None:
        if node is not self.node:
            self.node = node
            self.refresh()

    def remove(self) -> None:
        for widget in self.walk():
            widget.active, widget.removed = False, True
            self.tree.bindings.forget(widget)
            self.tree.scene.enrol(widget)


def _in_place(child: Widget, node: Node) -> bool:
    old = child.node
    return old is node or (
        old.type == node.type
        and all(old.props.get(n) == node.props.get(n) for n in ("key", "name"))
    )
