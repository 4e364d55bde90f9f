"""The UI of one client: nodes and input go in, a draw list and handler calls come out."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from itertools import count

from thinkwheel_client.ui import theme
from thinkwheel_client.ui.bindings import Bindings, Scope
from thinkwheel_client.ui.camera import Camera
from thinkwheel_client.ui.canvas import Canvas
from thinkwheel_client.ui.controls.buttons import Button, Toggle, ToggleGroup
from thinkwheel_client.ui.controls.graphics import Image, ProgressBar, Text
from thinkwheel_client.ui.controls.groups import Column, Grid, List, Panel, Row, Spacer
from thinkwheel_client.ui.controls.input_field import InputField
from thinkwheel_client.ui.controls.popups import Dropdown, Modal
from thinkwheel_client.ui.controls.scroll_view import ScrollView
from thinkwheel_client.ui.controls.tracks import Scrollbar, Slider
from thinkwheel_client.ui.draw import WHITE, Color, Command, parse_color
from thinkwheel_client.ui.events import Event, execute
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.host import Host, NoHost
from thinkwheel_client.ui.keyboard import Key, Keyboard, key_name
from thinkwheel_client.ui.mirror import Accessible, describe
from thinkwheel_client.ui.pointers import Pointers
from thinkwheel_client.ui.rebuild import Rebuilder, Work
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.text import FixedMetrics, Metrics
from thinkwheel_client.ui.widget import Widget
from thinkwheel_protocol.ui import wire
from thinkwheel_protocol.ui.node import Node

logger = logging.getLogger("thinkwheel.ui")

_BUILT_IN: tuple[type[Widget], ...] = (
    *(Canvas, Row, Column, Panel, Grid, Spacer, List, Image, Text, ProgressBar, Button, Toggle),
    *(ToggleGroup, Slider, Scrollbar, ScrollView, Dropdown, InputField, Modal, Camera, Key),
)
_LONGEST_FRAME = 0.1  # seconds; after a pause, animations go on from where they were
_FREE_CAMERA = {"pan": True, "zoom_range": (0.25, 4)}


class UiTree:
    """Coordinates are pixels of the frontend's surface, from its top left corner."""

    def __init__(self, host: Host | None = None, *, metrics: Metrics | None = None) -> None:
        self.host: Host = host or NoHost()
        self.colors = dict(theme.COLORS)
        self.screen: Point = (800, 600)
        self.density: float = 1
        self.dpi: float = 96
        self.bindings = Bindings(self.host)
        self.rebuilder = Rebuilder(self.bindings)
        self.scene = Scene()
        self.focus = Focus(self)
        self.pointers = Pointers(self)
        self.keyboard = Keyboard(self)
        self._metrics: Metrics = metrics or FixedMetrics()
        self._types = {kind.__name__: kind for kind in _BUILT_IN}
        self._types["Box"] = Widget
        self._shown: dict[str, tuple[Node, Widget]] = {}
        self._looks: dict[int, Widget] = {}
        self._mine: dict[int, None] = {}
        self._serial = count()
        self._animating: dict[Widget, None] = {}
        self._drawn: list[Command] = []
        self._updated_at: float | None = None
        self._rebuilding = False
        holder = self.create(None, Node("Canvas", {}, (Node("Camera", _FREE_CAMERA),)), Scope())
        self.scene.use_by_default(holder.children[0])

    # Content

    def show(self, key: str, node: Node) -> None:
        """Show a tree. What it shares with the one already under `key` keeps its state."""
        root = node if node.type == "Canvas" else Node("Canvas", {}, (node,))
        if key in self._shown:
            widget = self._shown[key][1]
            widget.become(root)
        else:
            widget = self.create(None, root, Scope())
        self._shown[key] = node, widget

    def patch(self, key: str, changes: wire.Patch) -> None:
        self.show(key, wire.patch(self._shown[key][0], changes))

    def hide(self, key: str) -> None:
        if key in self._shown:
            self._shown.pop(key)[1].remove()

    def register(self, type_name: str, kind: type[Widget]) -> None:
        """Give `ui.Custom(type_name)` nodes their behaviour, those already shown too."""
        self._types[type_name] = kind
        for root in self.roots():
            for parent in list(root.walk()):
                outdated = [child for child in parent.children if child.node.type == type_name]
                if outdated and not parent.removed:
                    for child in outdated:
                        child.remove()
                        parent.children.remove(child)
                    parent.refresh()

    def entity_appeared(
        self, entity: int, look: Node | None = None, x: float = 0, y: float = 0, mine: bool = False
    ) -> None:
        """Note an entity that came into view, or whose look or owner changed.

        Until a Camera is shown, the view follows the first entity with a look that is `mine`.
        """
        at = self.scene.positions.setdefault(entity, [x, y])
        at[:] = x, y
        self.scene.dirty = True
        self.bindings.came_or_went(entity)
        self._set_mine(entity, mine and look is not None)
        if look is None:
            self._remove_look(entity)
            return
        is_canvas = look.type == "Canvas"
        props = {**look.props, "world": True} if is_canvas else {"world": True}
        root = Node("Canvas", props, look.children if is_canvas else (look,))
        if entity in self._looks:
            self._looks[entity].become(root)
        else:
            self._looks[entity] = self.create(None, root, Scope(entity))
            self._looks[entity].space.at = at

    def entity_changed(self, entity: int, fields: Iterable[str]) -> None:
        self.bindings.changed(entity, fields)

    def entity_left(self, entity: int) -> None:
        self.scene.positions.pop(entity, None)
        self.bindings.came_or_went(entity)
        self._set_mine(entity, False)
        self._remove_look(entity)

    def _remove_look(self, entity: int) -> None:
        if entity in self._looks:
            self._looks.pop(entity).remove()

    def _set_mine(self, entity: int, mine: bool) -> None:
        if mine:
            self._mine[entity] = None
        else:
            self._mine.pop(entity, None)
        camera, first = self.scene.default_camera, next(iter(self._mine), None)
        if first is not None and first != camera.props.get("follow"):
            camera.become(Node("Camera", {**_FREE_CAMERA, "follow": first}))

    # Frames

    def resize(
        self, width: float, height: float, density: float = 1, dpi: float | None = None
    ) -> None:
        """`density` is the number of pixels to a unit of layout: 2 on a typical phone."""
        if not (width >= 0 and height >= 0 and density > 0 and (dpi is None or dpi > 0)):
            raise ValueError(f"cannot resize to {width} x {height} at density {density}, dpi {dpi}")
        metrics = (width, height), density, dpi or 96 * density
        if metrics != (self.screen, self.density, self.dpi):
            self.screen, self.density, self.dpi = metrics
            self.scene.dirty = True
            for overlay in self.scene.overlays():
                overlay.invalidate_layout()

    @property
    def metrics(self) -> Metrics:
        return self._metrics

    @metrics.setter
    def metrics(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self.invalidate()

    def set_colors(self, colors: Mapping[str, str]) -> None:
        """Change some of the theme's named colors."""
        for name, color in colors.items():
            if name not in self.colors or parse_color(color, {}) is None:
                raise ValueError(f"{name}={color!r}: give a hex color for one of {[*self.colors]}")
        self.colors.update(colors)
        self.invalidate()

    @property
    def background(self) -> Color:
        """What a renderer clears the screen to."""
        return parse_color("background", self.colors) or WHITE

    def invalidate(self) -> None:
        """Rebuild everything, as when a font or an image has loaded."""
        wanted = self.scene.autofocus
        for root in self.roots():
            root.relocate()
        self.scene.autofocus = wanted

    def update(self) -> list[Command]:
        """Run one frame and return the draw list: the very same list if nothing has changed."""
        now = self.host.local_time()
        seconds = 0 if self._updated_at is None else now - self._updated_at
        self._updated_at = now
        self.scene.move(self.host.positions())
        self.bindings.time_passed()
        self.rebuild()
        self.keyboard.tick()
        animating, self._animating = self._animating, {}
        for widget in animating:
            if not widget.removed and widget.tick(clamp(seconds, 0, _LONGEST_FRAME)):
                self._animating[widget] = None
        self.rebuild()
        if self.scene.dirty:
            self.pointers.rehover()
            self.rebuild()
            self._drawn = self.scene.draw(*self.screen)
        return self._drawn

    def rebuild(self) -> None:
        """Bring geometry up to date. Every method that needs it calls this."""
        if self._rebuilding:
            return
        self._rebuilding = True
        try:
            self.rebuilder.run()
            self.scene.settle()
            self.focus.settle()
            self.rebuilder.run()
            self.scene.settle()
        finally:
            self._rebuilding = False

    def take_work(self) -> Work:
        """Return how much has been rebuilt since the last call."""
        work, self.rebuilder.work = self.rebuilder.work, Work()
        return work

    # Queries

    def find(self, name: str, entity: int | None = None) -> Widget:
        """Return the first widget of that name, or the one in the look of `entity`."""
        self.rebuild()
        for root in self.roots():
            if entity in (None, root.scope.entity) and (found := root.find(name)):
                return found
        raise LookupError(f"no UI node is named {name!r}")

    def raycast(self, x: float, y: float) -> list[Widget]:
        """Return all that is under a point, front to back."""
        self.rebuild()
        return list(self.scene.hits(x, y)) if self._on_screen(x, y) else []

    def hit(self, x: float, y: float) -> Widget | None:
        """Return what gets the pointer: the frontmost hit, or on the ground the camera."""
        self.rebuild()
        return next(self.scene.hits(x, y), self.scene.camera) if self._on_screen(x, y) else None

    def screen_to_world(self, x: float, y: float) -> Point:
        self.rebuild()
        return self.scene.camera.to_local(x, y)

    def world_to_screen(self, x: float, y: float) -> Point:
        self.rebuild()
        left, top, scale = self.scene.camera.view
        return left + x * scale, top + y * scale

    def controls(self) -> list[Accessible]:
        """List the shown trees for a screen reader. A dialog or an open list hides the rest."""
        self.rebuild()
        roots = [self.scene.trap] if self.scene.trap else [w for _, w in self._shown.values()]
        return [entry for root in roots for entry in describe(root)]

    @property
    def selected(self) -> Widget | None:
        return self.focus.selected

    @property
    def editing(self) -> InputField | None:
        """The field that typing goes to."""
        field = self.focus.selected
        return field if isinstance(field, InputField) and field.editing else None

    def _on_screen(self, x: float, y: float) -> bool:
        return 0 <= x < self.screen[0] and 0 <= y < self.screen[1]

    # Input

    def pointer_move(self, x: float, y: float, pointer: int = 0, touch: bool = False) -> None:
        self.pointers.move(pointer, touch, (x, y))

    def pointer_down(
        self, x: float, y: float, button: int = 0, pointer: int = 0, touch: bool = False
    ) -> None:
        """Buttons are 0 for left, 1 for middle and 2 for right. Each finger is its own pointer."""
        self.pointers.down(pointer, touch, (x, y), button)

    def pointer_up(
        self, x: float, y: float, button: int = 0, pointer: int = 0, touch: bool = False
    ) -> None:
        self.pointers.up(pointer, touch, (x, y), button)

    def pointer_cancel(self, pointer: int = 0) -> None:
        """The system took a touch away, or the mouse left the surface."""
        self.pointers.cancel(pointer)

    def wheel(self, x: float, y: float, dx: float, dy: float) -> None:
        """The distances are pixels. Positive scrolls right and down."""
        self.pointers.wheel((x, y), (dx, dy))

    def key_down(self, key: str, shift: bool = False, ctrl: bool = False) -> bool:
        """Take a key, named as a browser names it. Return whether the UI used it."""
        self.rebuild()
        return self.keyboard.down(key_name(key), shift, ctrl)

    def key_up(self, key: str) -> None:
        self.keyboard.up(key_name(key))

    def navigate(self, x: float, y: float) -> None:
        """Report a gamepad's stick, each axis from -1 to 1, whenever it moves."""
        self.rebuild()
        self.keyboard.navigate(x, y)

    def type_text(self, text: str) -> None:
        """Type or paste into the field that is being edited."""
        if field := self.editing:
            field.insert(text)

    def set_text(self, text: str, anchor: int, caret: int) -> None:
        """Replace the edited field's text and selection, counted in code points."""
        if field := self.editing:
            field.set_text(text, anchor, caret)

    def select(self, widget: Widget | None) -> None:
        """Move the focus, as a screen reader does."""
        self.rebuild()
        if widget is None:
            self.focus.select(None)
        elif self.focus.reachable(widget):
            self.focus.jump(widget)

    def activate(self, widget: Widget) -> None:
        """Click a widget without a pointer."""
        self.rebuild()
        if self.focus.reachable(widget):
            execute(widget, Event("click", *widget.screen_center))

    def blur(self) -> None:
        """The window lost the focus: let go of every key and pointer."""
        self.pointers.cancel_all()
        self.keyboard.release_all()

    # For widgets

    def animate(self, widget: Widget) -> None:
        """Call the widget's `tick` on each frame, until it returns False."""
        self._animating[widget] = None

    def roots(self) -> list[Widget]:
        return [*(widget for _, widget in self._shown.values()), *self._looks.values()]

    def create(self, parent: Widget | None, node: Node, scope: Scope) -> Widget:
        if node.type not in self._types:
            logger.warning("no widget is registered for %r nodes, so they are Boxes", node.type)
            self._types[node.type] = Widget
        widget = self._types[node.type](self, parent, node, scope)
        if parent is None:
            widget.index = next(self._serial)
        widget.refresh()
        return widget
