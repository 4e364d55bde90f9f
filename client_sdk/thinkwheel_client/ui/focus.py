"""The selection: how it moves between controls, into dialogs and back, and what it carries."""

from collections.abc import Callable, Iterator

from thinkwheel_client.ui import dirty
from thinkwheel_client.ui.events import Event, execute, execute_hierarchy, route
from thinkwheel_client.ui.geometry import apply
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.widget import Widget, lineage

_EXPLICIT = {(-1, 0): "nav_left", (1, 0): "nav_right", (0, -1): "nav_up", (0, 1): "nav_down"}
_PAGING = ("pageup", "pagedown", "home", "end")
_LIFT = 8  # how far a carried node is drawn from the middle of the selection


class Focus:
    def __init__(
        self, scene: Scene, roots: Callable[[], list[Widget]], rebuild: Callable[[], None]
    ) -> None:
        self.selected: Widget | None = None
        self.visible = False  # the keyboard put it there, so a ring shows it
        self.carried: Widget | None = None  # what the keyboard is dragging
        self._scene, self._roots, self._rebuild = scene, roots, rebuild
        self._last: Widget | None = None
        self._pressed: Widget | None = None
        self._changing = False
        self._dialog: Widget | None = None
        self._openers: dict[Widget, tuple[Widget | None, bool]] = {}  # the focus before each dialog
        self._handover: tuple[Widget | None, bool] | None = None  # due since the dialog changed

    def select(self, widget: Widget | None) -> None:
        if widget is self.selected or self._changing:
            return
        self._changing = True
        before, self.selected = self.selected, widget
        self._last = widget or before
        for each in filter(None, (before, widget)):
            dirty.vertices(each)
        execute(before, Event("deselect"))
        execute(widget, Event("select"))
        self._changing = False

    def leave(self) -> None:
        """The player is done with the selection. If it was clicked, the game has the keys back."""
        if not self.visible:
            for dialog, (opener, _) in self._openers.items():
                if opener is self.selected:
                    self._openers[dialog] = None, False
            self.select(None)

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

    def enter(self, holder: Widget | None) -> None:
        """Select the first control in a widget, for `ui.focus`. None gives the game the keys."""
        self._rebuild()
        inside = filter(self.reachable, holder.walk() if holder else ())
        target = next(filter(_takes_focus, inside), None)
        self.select(None)
        # A field with no ring hands the keys back when its editing ends.
        self.show_ring(target is not None and target.role != "textbox")
        if target:
            self.select(target)
            self.reveal(target)

    def reveal(self, widget: Widget) -> None:
        for ancestor in lineage(widget):
            self._rebuild()
            ancestor._reveal(widget)
            if ancestor._layer is ancestor:
                break

    def pressed(self, hit: Widget | None, button: int) -> None:
        self.drop(None)
        self.show_ring(False)
        self._pressed = hit
        found = next(filter(_takes_focus, route(hit)), None)
        if found is not self.selected:
            selects = found and (button == 0 or found.role == "textbox")  # to paste into it
            wanted = found and selects and found.props.get("navigation") != "none"
            self.select(found if wanted and self.reachable(found) else None)

    def update(self) -> None:
        """Follow the tree: its dialogs, `autofocus`, and a selection that is out of reach."""
        scene = self._scene
        self._follow_dialogs()
        self._follow_carried()
        selected = self.selected
        is_behind = selected is not None and selected._live and not self.reachable(selected)
        if selected and is_behind and selected._is_mid_sentence():
            return
        wanted, scene.autofocus = scene.autofocus, None
        handover, self._handover = self._handover, None
        if wanted and self.reachable(wanted):
            self.select(wanted)
        elif not self.reachable(selected):
            if handover:
                self._hand_to(*handover)
            else:
                self.select(None)

    def reachable(self, widget: Widget | None) -> bool:
        trap = self._scene.trap
        if widget is None or not widget._live:
            return False
        return trap is None or trap in lineage(widget)

    def resume(self) -> None:
        """With nothing selected, go back to the last selection, or start at the first control."""
        candidates = self._candidates()
        self.jump(self._last if self._last in candidates else next(iter(candidates), None))

    def tab(self, step: int) -> None:
        candidates = self._candidates()
        if self.selected is None or self.selected not in candidates:
            self.resume()
        else:
            self.jump(candidates[(candidates.index(self.selected) + step) % len(candidates)])

    def move(self, x: int, y: int) -> None:
        current = self.selected
        if current is None or current is self._dialog:
            self.resume()
            return
        self.show_ring(True)
        execute(current, Event("move", delta=(x, y)))
        if self.selected is not current or (not self.carried and current._take_move(x, y)):
            return
        if neighbor := self._neighbor(current, x, y):
            self.jump(neighbor)
        else:  # there may still be text to read
            any(view._take_move(x, y) for view in self._around(current) if _is_scroller(view))

    def page(self, key: str) -> bool:
        """Offer a key that jumps to the selection and all around it, or else to a scroll view."""
        if key not in _PAGING:
            return False
        takers = self._around(self.selected or self._pressed)
        if not any(map(_is_scroller, takers)):
            takers += [each for each in self._within_reach() if _is_scroller(each)][:1]
        return any(each._take_page(key) for each in takers)

    def submit(self, key: str) -> None:
        """Enter or Space. A button that can be dragged is clicked by Enter and lifted by Space."""
        selected = self.selected
        if self.carried:
            self.drop(selected)
        elif (
            selected
            and self.visible
            and "drag_data" in selected.props
            and (key == "space" or not selected._hears("submit"))
        ):
            self._pick_up(selected)
        else:
            execute(selected, Event("submit"))

    def activate(self, widget: Widget) -> None:
        if self.carried:
            self.drop(widget)
        elif "drag_data" in widget.props and not widget._hears("click"):
            self._pick_up(widget)
        else:
            execute(widget, Event("click", *widget.screen_center))

    # Dialogs

    def is_shut_out(self, widget: Widget) -> bool:
        """Is it behind a dialog that has ended the grants there?"""
        is_exclusive = any(dialog.props.get("exclusive") for dialog in self._openers)
        return is_exclusive and not self.reachable(widget)

    def _follow_dialogs(self) -> None:
        trap = self._scene.trap
        dialog = trap and next((each for each in lineage(trap) if each.role == "dialog"), None)
        if dialog is self._dialog:
            return
        self._dialog, self._handover = dialog, (self.selected, self.visible)
        for closed in [each for each in reversed(self._openers) if not each.visible]:
            self._handover = self._openers.pop(closed)
        if dialog:
            self._openers.setdefault(dialog, self._handover)

    def _hand_to(self, widget: Widget | None, has_ring: bool) -> None:
        """Go back to what had the focus before a dialog, or else into the dialog that is open."""
        if widget and self.reachable(widget):
            self.show_ring(has_ring)
            self.select(widget)
            widget._refocused()
            return
        # A key that is meant for the game, or for one of the dialog's own, must press no button.
        has_keys = any(map(self.reachable, self._scene.keys))
        navigates = self._dialog and widget and has_ring and not has_keys
        first = next(iter(self._candidates()), None) if navigates else None
        self.show_ring(first is not None)
        self.select(first or self._dialog)

    # Dragging

    def drop(self, target: Widget | None) -> None:
        """Put down what is carried, if anything is. With no target, the drag is called off."""
        carried, self.carried = self.carried, None
        if carried is None:
            return
        self._scene.drag_offsets.pop(carried, None)
        self._scene.dirty = True
        at = (target or carried).screen_center
        execute_hierarchy(target, Event("drop", *at, dragged=carried))
        execute(carried, Event("drag_end", *at, dragged=carried))
        if self.selected and self.reachable(carried):
            self.select(carried)

    def _pick_up(self, widget: Widget) -> None:
        self.jump(widget)
        start = Event("drag_start", *widget.screen_center, dragged=widget)
        execute(widget, start)
        if not start._declined:
            self.carried = widget

    def _follow_carried(self) -> None:
        carried, selected = self.carried, self.selected
        if carried and selected and self.reachable(carried):
            (x, y), (from_x, from_y) = selected.screen_center, carried.screen_center
            lift = _LIFT * carried.tree.density
            offset = x - from_x + lift, y - from_y - lift
            self._scene.dirty |= offset != self._scene.drag_offsets.get(carried)
            self._scene.drag_offsets[carried] = offset
        else:
            self.drop(None)

    # Where it can go

    def _around(self, widget: Widget | None) -> list[Widget]:
        return list(filter(self.reachable, lineage(widget))) if widget else []

    def _within_reach(self) -> Iterator[Widget]:
        return filter(self.reachable, (each for root in self._roots() for each in root.walk()))

    def _candidates(self) -> list[Widget]:
        """Return all that the keyboard can reach, in tab order."""
        stops: list[Widget] = []
        for widget in filter(self._is_stop, self._within_reach()):
            # A scroll view is a stop only if nothing in it is.
            if stops and not self._is_target(stops[-1]) and stops[-1] in lineage(widget):
                stops.pop()
            stops.append(widget)
        return stops

    def _is_stop(self, widget: Widget) -> bool:
        is_wanted = self._is_target(widget) or _is_scroller(widget)
        return is_wanted and widget.props.get("navigation") != "none"

    def _is_target(self, widget: Widget) -> bool:
        if self.carried:
            return widget is self.carried or (
                widget._hears("drop") and widget.node.type != "Camera"
            )
        return _takes_focus(widget) or "drag_data" in widget.props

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


def _is_scroller(widget: Widget) -> bool:
    return widget._scrolls(0) or widget._scrolls(1)
