"""The UI of one client: nodes and input go in, a draw list and handler calls come out."""

from collections.abc import Mapping
from typing import Self

from thinkwheel_client.ui import dirty
from thinkwheel_client.ui.accessibility import Accessible, describe
from thinkwheel_client.ui.content import Content
from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.controller import Controllers
from thinkwheel_client.ui.controls.input_field import EditedField, InputField
from thinkwheel_client.ui.controls.points import without_points
from thinkwheel_client.ui.draw import OPTIONAL, WHITE, Color, Command
from thinkwheel_client.ui.focus import Focus
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.hints import Tooltips, cursor_over
from thinkwheel_client.ui.host import Host
from thinkwheel_client.ui.keyboard import Keyboard
from thinkwheel_client.ui.looks import Looks
from thinkwheel_client.ui.maps.cells import MapData
from thinkwheel_client.ui.maps.view import MapView
from thinkwheel_client.ui.materials import parse_color
from thinkwheel_client.ui.pointers import Pointers
from thinkwheel_client.ui.rebuild import Rebuilder, Work
from thinkwheel_client.ui.reconcile import refresh, relocate
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.sounds import Sounds, Voice
from thinkwheel_client.ui.sticks import Sticks
from thinkwheel_client.ui.text import FixedMetrics, Metrics
from thinkwheel_client.ui.widget import Widget
from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.ui.node import TOUCH_ONLY, Node

_LONGEST_FRAME = 0.1  # seconds; after a pause, animations go on from where they were


class UiTree:
    """Shows trees of nodes: input goes in, and a draw list and handler calls come out.

    Coordinates are pixels of the frontend's surface, from its top left corner.
    """

    screen: Point
    """The width and height that `resize` last gave."""
    density: float
    """The density that `resize` last gave."""

    def __init__(self, *, metrics: Metrics | None = None) -> None:
        self.screen, self.density = (800, 600), 1
        self._content = Content(self)
        self._scene = scene = Scene()
        self._focus = focus = Focus(scene, self._roots, self._rebuild)
        self._context = Context(
            scene,
            focus,
            self._content.create,
            self._rebuild,
            lambda pointer: self._pointers.position(pointer),
            lambda key: self._keyboard.is_held(key),
        )
        self._keyboard: Keyboard = Keyboard(self._context, scene, focus)
        self._sounds = Sounds(self._context, scene)
        self._pointers: Pointers = Pointers(self, scene, focus, self._keyboard, self._hit)
        self._sticks = Sticks(scene, focus, self._keyboard)
        self._controllers = Controllers(
            self._context, scene, focus, self._keyboard, self._pointers, self._sticks
        )
        self._tooltips = Tooltips(self._context, focus, self._pointers)
        self._rebuilder = Rebuilder(self._context)
        self._metrics: Metrics = metrics or FixedMetrics()
        self._animating: dict[Widget, None] = {}
        self._drawn: list[Command] = []
        self._updated_at: float | None = None
        self._rebuilding = False
        self._looks = Looks(self._context, scene)

    def _attach(self, host: Host) -> Self:
        self._context.host = host
        return self

    # Content

    def show(self, key: str, node: Node) -> None:
        """Show a tree. What it shares with the one already under `key` keeps its state."""
        self._content.show(key, node)
        self._controllers.follow()

    def hide(self, key: str) -> None:
        """Remove the tree under `key`, if there is one."""
        self._content.hide(key)
        self._controllers.follow()

    def register(self, type_name: str, kind: type[Widget]) -> None:
        """Give `ui.Custom(type_name)` nodes their behaviour, those already shown too."""
        self._content.register(type_name, kind, self._roots())

    # Frames

    def resize(
        self, width: float, height: float, density: float = 1, dpi: float | None = None
    ) -> None:
        """Set the surface's size. `density` is pixels to a unit of layout: 2 on a typical phone."""
        if not (width >= 0 and height >= 0 and density > 0 and (dpi is None or dpi > 0)):
            raise ValueError(f"cannot resize to {width} x {height} at density {density}, dpi {dpi}")
        metrics = (width, height), density, dpi or 96 * density
        if metrics != (self.screen, self.density, self._context.dpi):
            self.screen, self.density, self._context.dpi = metrics
            self._scene.dirty = True
            for overlay in self._scene.overlays():
                dirty.layout(overlay)
            if self._field:  # a phone's keyboard may have taken the room where it was
                self._focus.reveal(self._field)

    @property
    def metrics(self) -> Metrics:
        """What measures text and images. Setting it rebuilds everything."""
        return self._metrics

    @metrics.setter
    def metrics(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self.invalidate()

    def accept_commands(self, *names: str) -> None:
        """Say which optional commands the frontend draws.

        Without "Tiles", a map comes as a Sprite or a Rect for each tile. Without "Shade", there
        is no fog. Without "Points", a swarm comes as a Rect for each member. Without "Line", a
        chart's lines are staircases of Rects.
        """
        for name in names:
            if name not in OPTIONAL:
                raise ValueError(f"{name!r} is not one of the optional commands, {OPTIONAL}")
        self._context.accepted = names
        self.invalidate()

    @property
    def shows_map(self) -> bool:
        """Whether the draw list has the map's tiles. Turn it off if you draw them yourself."""
        return self._scene.shows_map

    @shows_map.setter
    def shows_map(self, is_shown: bool) -> None:
        self._scene.shows_map, self._scene.dirty = is_shown, True

    def set_colors(self, colors: Mapping[str, str]) -> None:
        """Change some of the theme's named colors."""
        known = self._context.colors
        for name, color in colors.items():
            if name not in known or parse_color(color, {}) is None:
                raise ValueError(f"{name}={color!r}: give a hex color for one of {[*known]}")
        known.update(colors)
        self.invalidate()

    @property
    def background(self) -> Color:
        """What a renderer clears the screen to."""
        return parse_color("background", self._context.colors) or WHITE

    def invalidate(self) -> None:
        """Rebuild everything, as when a font or an image has loaded."""
        wanted = self._scene.autofocus
        for root in self._roots():
            relocate(root)
        self._scene.autofocus = wanted
        if self._scene.map:
            self._show_map(self._scene.map.data)

    def _show_map(self, data: MapData | None) -> None:
        accepted = self._context.accepted
        self._scene.map = None if data is None else MapView(data, self._metrics, accepted)
        self._scene.dirty = True

    def update(self) -> list[Command]:
        """Run one frame and return the draw list: the very same list if nothing has changed."""
        now = self._context.host.local_time()
        seconds = 0 if self._updated_at is None else now - self._updated_at
        self._updated_at = now
        self._scene.move(self._context.host.positions())
        self._context.bindings.time_passed()
        self._rebuild()
        self._keyboard.tick()
        self._sticks.update()
        animating, self._animating = self._animating, {}
        for widget in animating:
            if not widget._removed and widget.tick(clamp(seconds, 0, _LONGEST_FRAME)):
                self._animating[widget] = None
        self._rebuild()
        if self._scene.dirty:
            self._pointers.rehover()
            self._rebuild()
        self._tooltips.update()
        self._controllers.update()
        if self._scene.map and self._scene.map.expire(self._context.host.world_time()):
            self._scene.dirty = True
        if self._scene.dirty:
            self._drawn = self._scene.draw(*self.screen)
            if self._scene.swarms and "Points" not in self._context.accepted:
                self._drawn = without_points(self._drawn, self.screen)
        return self._drawn

    def play_sound(
        self, name: str, volume: float = 1, at: Point | None = None, reach: float | None = None
    ) -> None:
        """Have a sound play once. `at` is a place in the world, and `reach` how far it carries."""
        self._sounds.play(name, volume, at, reach)

    def take_voices(self) -> list[Voice]:
        """Return the loops that can be heard now, and the other sounds since the last call."""
        self._rebuild()
        return self._sounds.take(self.screen)

    def _rebuild(self) -> None:
        """Bring geometry up to date. Every method that needs it calls this."""
        if self._rebuilding:
            return
        self._rebuilding = True
        try:
            self._rebuilder.run()
            self._scene.update()
            self._focus.update()
            self._rebuilder.run()
            self._scene.update()
        finally:
            self._rebuilding = False

    def _take_work(self) -> Work:
        """Return how much has been rebuilt since the last call."""
        work, self._rebuilder.work = self._rebuilder.work, Work()
        return work

    # Queries

    def find(self, name: str, entity: int | None = None) -> Widget:
        """Return the first widget of that name, in any tree or in the look of one entity id."""
        self._rebuild()
        for root in self._roots():
            if entity in (None, root._scope.entity) and (found := root.find(name)):
                return found
        names = {widget.name for root in self._roots() for widget in root.walk() if widget.name}
        raise LookupError(f"no UI node is named {name!r}{nearest(name, sorted(names - {name}))}")

    def find_all(self, name: str, entity: int | None = None) -> list[Widget]:
        """Return every widget that `find` could give, such as one for each row of a List."""
        self._rebuild()
        roots = (root for root in self._roots() if entity in (None, root._scope.entity))
        return [widget for root in roots for widget in root.walk() if widget.name == name]

    def raycast(self, x: float, y: float) -> list[Widget]:
        """Return all that is under a point, front to back."""
        self._rebuild()
        return list(self._scene.hits(x, y)) if self._on_screen(x, y) else []

    def _hit(self, x: float, y: float) -> Widget | None:
        """Return what gets the pointer: the frontmost hit, or on the ground the camera."""
        self._rebuild()
        return next(self._scene.hits(x, y), self._scene.camera) if self._on_screen(x, y) else None

    def screen_to_world(self, x: float, y: float) -> Point:
        """Return the point of the world that the main camera shows at a point of the screen."""
        self._rebuild()
        return self._scene.camera.to_local(x, y)

    def world_to_screen(self, x: float, y: float) -> Point:
        """Return where the main camera shows a point of the world."""
        self._rebuild()
        left, top, scale = self._scene.camera.view
        return left + x * scale, top + y * scale

    def controls(self) -> list[Accessible]:
        """List the shown trees for a screen reader. A dialog or an open list hides the rest."""
        self._rebuild()
        roots = [self._scene.trap] if self._scene.trap else self._content.shown.values()
        return [entry for root in roots for entry in describe(root)]

    @property
    def selected(self) -> Widget | None:
        """The widget that has the focus."""
        return self._focus.selected

    @property
    def cursor(self) -> str:
        """What the mouse should look like, as CSS names it."""
        return cursor_over(self._pointers)

    @property
    def editing(self) -> EditedField | None:
        """The field that typing goes to."""
        return self._field

    @property
    def _field(self) -> InputField | None:
        field = self._focus.selected
        return field if isinstance(field, InputField) and field.editing else None

    def _on_screen(self, x: float, y: float) -> bool:
        return 0 <= x < self.screen[0] and 0 <= y < self.screen[1]

    # Input

    def pointer_move(self, x: float, y: float, pointer: int = 0, touch: bool = False) -> None:
        """Move the mouse, which is pointer 0, or a finger. Each finger is its own pointer."""
        self._pointers.move(pointer, touch, (x, y))
        self._controllers.update()

    def pointer_down(
        self, x: float, y: float, button: int = 0, pointer: int = 0, touch: bool = False
    ) -> None:
        """Press a button. From 0 they are left or a finger, middle, right, back and forward."""
        self._expect_touch(touch)
        self._pointers.down(pointer, touch, (x, y), button)
        self._tooltips.dismiss()
        self._controllers.update()

    def _expect_touch(self, has_touch: bool) -> None:
        if has_touch != self._context.has_touch:
            self._context.has_touch = has_touch
            for widget in [w for root in self._roots() for w in root.walk()]:
                if TOUCH_ONLY in widget.props:
                    refresh(widget)

    def pointer_up(
        self, x: float, y: float, button: int = 0, pointer: int = 0, touch: bool = False
    ) -> None:
        """Release a button, or lift a finger."""
        self._pointers.up(pointer, touch, (x, y), button)
        self._controllers.update()

    def pointer_cancel(self, pointer: int = 0) -> None:
        """Forget a pointer: the system took a touch away, or the mouse left the surface."""
        self._pointers.cancel(pointer)
        self._controllers.update()

    def wheel(self, x: float, y: float, dx: float, dy: float) -> bool:
        """Scroll by so many pixels, right and down. Return whether the UI used it."""
        return self._pointers.wheel((x, y), (dx, dy))

    def key_down(
        self,
        key: str,
        shift: bool = False,
        ctrl: bool = False,
        code: str | None = None,
        alt: bool = False,
    ) -> bool:
        """Take a key, by a browser's `key` and `code` for it. Return whether the UI used it."""
        self._rebuild()
        if key.lower() == "escape":
            self._tooltips.dismiss()
        is_used = self._keyboard.down(key, code, shift, ctrl, alt)
        self._controllers.update()
        return is_used

    def key_up(self, key: str, code: str | None = None) -> None:
        """Release a key."""
        self._keyboard.up(key, code)
        self._controllers.update()

    def move_stick(self, side: str, x: float, y: float) -> None:
        """Report a gamepad's "left" or "right" stick, each axis from -1 to 1, whenever it moves."""
        self._rebuild()
        self._sticks.move(side, x, y)
        self._controllers.update()

    def move_trigger(self, side: str, amount: float) -> None:
        """Report a gamepad's "left" or "right" trigger, from 0 to 1. Half way, it is a key too."""
        self._rebuild()
        self._sticks.pull(side, amount)
        self._controllers.update()

    def navigate(self, x: float, y: float) -> None:
        """Move the focus as a stick does, whatever `ui.Stick`s there are."""
        self._rebuild()
        self._keyboard.navigate(x, y)

    def type_text(self, text: str) -> None:
        """Type or paste into the field that is being edited."""
        if field := self._field:
            field.insert(text)

    def set_text(self, text: str, anchor: int, caret: int) -> None:
        """Replace the edited field's text and selection, counted in code points."""
        if field := self._field:
            field.set_text(text, anchor, caret)

    def select(self, widget: Widget | None) -> None:
        """Move the focus, as a screen reader does."""
        self._rebuild()
        if widget is None:
            self._focus.select(None)
        elif self._focus.reachable(widget):
            self._focus.jump(widget)

    def activate(self, widget: Widget) -> None:
        """Click a widget without a pointer, pick up one that is dragged, or drop that on it."""
        self._rebuild()
        if self._focus.reachable(widget):
            self._focus.activate(widget)

    def blur(self) -> None:
        """Let go of every key and pointer, as when the window loses the focus."""
        self._pointers.cancel_all()
        self._keyboard.release_all()
        self._sticks.release_all()
        self._controllers.update()

    # For widgets

    def animate(self, widget: Widget) -> None:
        """Call the widget's `tick` on each frame, until it returns False."""
        self._animating[widget] = None

    def _roots(self) -> list[Widget]:
        return [*self._content.shown.values(), *self._looks.roots.values()]
