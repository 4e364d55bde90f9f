"""The selection, and how it moves between controls."""

from collections.abc import Callable

from thinkwheel_client.ui import dirty
from thinkwheel_client.ui.events import Event, execute, route
from thinkwheel_client.ui.geometry import apply
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.widget import Widget, lineage

_EXPLICIT = {(-1, 0): "nav_left", (1, 0): "nav_right", (0, -1): "nav_up", (0, 1): "nav_down"}


class Focus:
    def __init__(
        self, scene: Scene, roots: Callable[[], list[Widget]], rebuild: Callable[[], None]
    ) -> None:
        self.selected: Widget | None = None
        self.visible = False  # the keyboard put it there, so a ring shows it
        self._scene, self._roots, self._rebuild = scene, roots, rebuild
        self._last: Widget | None = None
        self._changing = False

    def select(self, widget: Widget | None) -> None:
        if widget is self.selected or self._changing:
            return
        self._changing = True
        before, self.selected = self.selected, widget
        self._last = widget or before
        execute(before, Event("deselect"))
        execute(widget, Event("select"))
        self._changing = False

    def show_ring(self, visible: bool) -> None:
        if visible != self.visible and self.selected:
            dirty.vertices(self.selected)
        self.visible = visible

    def jump(self, widget: Widget | None) -> None:
        """Select from the keyboard, and scroll the widget into view."""
        if widget:
            self.show_ring(True)
            self.select(widget)
            self.reveal(widget)

    def reveal(self, widget: Widget) -> None:
        for ancestor in lineage(widget):
            self._rebuild()
            ancestor._reveal(widget)
            if ancestor._layer is ancestor:
                break

    def pressed(self, hit: Widget | None, button: int) -> None:
        self.show_ring(False)
        found = next(filter(_takes_focus, route(hit)), None)
        if found is not self.selected:
            wanted = found and button == 0 and found.props.get("navigation") != "none"
            self.select(found if wanted and self.reachable(found) else None)

    def update(self) -> None:
        """Follow the tree: drop a selection that is out of reach, and honour `autofocus`."""
        scene = self._scene
        wanted, scene.autofocus = scene.autofocus, None
        if wanted and self.reachable(wanted):
            self.select(wanted)
        elif self.selected and not self.reachable(self.selected):
            self.select(None)

    def reachable(self, widget: Widget | None) -> bool:
        trap = self._scene.trap
        if widget is None or not widget._live:
            return False
        return trap is None or trap in lineage(widget)

    def resume(self) -> None:
        """With nothing selected, go back to the last selection, or start at the first control."""
        if self.reachable(self._last):
            self.jump(self._last)
        else:
            self.jump(next(iter(self._candidates()), None))

    def tab(self, step: int) -> None:
        candidates = self._candidates()
        if self.selected is None or self.selected not in candidates:
            self.resume()
        else:
            self.jump(candidates[(candidates.index(self.selected) + step) % len(candidates)])

    def move(self, x: int, y: int) -> None:
        current = self.selected
        if current is None:
            self.resume()
            return
        self.show_ring(True)
        execute(current, Event("move", delta=(x, y)))
        if self.selected is current and not current._take_move(x, y):
            self.jump(self._neighbor(current, x, y))

    def _candidates(self) -> list[Widget]:
        return [
            widget
            for root in self._roots()
            for widget in root.walk()
            if _takes_focus(widget)
            and widget.props.get("navigation") != "none"
            and self.reachable(widget)
        ]

    def _neighbor(self, current: Widget, x: int, y: int) -> Widget | None:
        mode = current.props.get("navigation", "automatic")
        if mode == "explicit":
            name = current.props.get(_EXPLICIT[x, y])
            return next((w for w in self._candidates() if name and w.name == name), None)
        if mode not in ("automatic", "horizontal" if x else "vertical"):
            return None
        wraps = mode != "automatic" and current.props.get("navigation_wrap")
        edge = current.size[0] * (1 + x) / 2, current.size[1] * (1 + y) / 2
        from_x, from_y = apply(current._space.to_screen, *apply(current._matrix, *edge))
        best, best_score = None, (0, 0.0)
        for candidate in self._candidates():
            to_x, to_y = candidate.screen_center
            ahead = (to_x - from_x) * x + (to_y - from_y) * y
            squared = (to_x - from_x) ** 2 + (to_y - from_y) ** 2
            if candidate is current or ahead == 0 or (ahead < 0 and not wraps):
                continue
            score = (2, ahead / squared) if ahead > 0 else (1, -ahead * squared)
            if score > best_score:
                best, best_score = candidate, score
        return best


def _takes_focus(widget: Widget) -> bool:
    return widget.selectable or "on_select" in widget.props
