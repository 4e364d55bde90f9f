"""What every control shares: hover, press, focus, and a value that the player can change."""

from collections.abc import Mapping
from typing import Any

from thinkwheel_client.ui import dirty
from thinkwheel_client.ui.events import Event, execute
from thinkwheel_client.ui.reconcile import refresh
from thinkwheel_client.ui.widget import Widget, context_of
from thinkwheel_protocol.ui.values import Binding

_FADE = 0.1  # seconds
_PRESSED, _HOVERED = 0.8, 1.15  # brightness
_REVERT_AFTER = 1  # seconds that a bound control waits for its field to follow the player's change
_MOST_UNCONFIRMED = 200  # more than a drag makes in that time


class Selectable(Widget):
    selectable = True

    _hovering: frozenset[int] = frozenset()  # pointers
    _pressing: frozenset[int] = frozenset()
    _level: float = 1  # of brightness
    _fade_from: float = 1
    _faded: float = 1  # how much of the fade is done

    @property
    def hovered(self) -> bool:
        return bool(self._hovering)

    @property
    def pressed(self) -> bool:
        return bool(self._pressing)

    @property
    def focused(self) -> bool:
        return context_of(self).focus.selected is self

    @property
    def state(self) -> str:
        if not self.enabled:
            return "disabled"
        if self.pressed:
            return "pressed"
        return "selected" if self.focused else "highlighted" if self.hovered else "normal"

    def on_enter(self, event: Event) -> None:
        self._hovering |= {event.pointer}
        self._start_fade()

    def on_exit(self, event: Event) -> None:
        self._hovering -= {event.pointer}
        self._start_fade()

    def on_down(self, event: Event) -> None:
        if event.button == 0:
            self._pressing |= {event.pointer}
            self._start_fade()

    def on_up(self, event: Event) -> None:
        if event.button == 0:
            self._pressing -= {event.pointer}
            self._start_fade()

    def tick(self, seconds: float) -> bool:
        lit = self.hovered and self.visible and self.enabled
        goal = _PRESSED if self.pressed else _HOVERED if lit else 1
        self._faded = min(1, self._faded + seconds / _FADE + 1e-9)
        self._level = goal + (self._fade_from - goal) * (1 - self._faded)
        dirty.set_shade(self, self._level)
        return self._faded < 1

    def _start_fade(self) -> None:
        self._fade_from, self._faded = self._level, 0
        self.tree.animate(self)


class Control(Selectable):
    """Holds a value. The `value` property sets it whenever that property changes.

    The player's change shows at once, and the late echo of an earlier change does not undo it. If
    the property is bound and its field does not follow, because the server refused the change, the
    control goes back to the field's value.
    """

    _value: Any = None
    _revert_at: float | None = None  # by the clock, since a test may draw few frames
    _unconfirmed: tuple[Any, ...] = ()  # the player's changes that the property has yet to follow
    _skipped = False  # the property's last change was taken for an echo

    @property
    def value(self) -> Any:
        return self._value

    @property
    def engaged(self) -> bool:
        """Is the player in the middle of changing it?"""
        return False

    def normalize(self, value: Any) -> Any:
        """Return the nearest value that the control can hold."""
        raise NotImplementedError

    def changed(self, before: Mapping[str, Any]) -> None:
        given = self.props.get("value")
        if not before:
            self._value = given
        elif given != before.get("value"):
            self._skipped = self.is_echo(self.normalize(given), self.normalize(before.get("value")))
            if not (self._skipped or self.engaged):
                self._value, self._unconfirmed = given, ()
        self._value = self.normalize(self._value)

    def is_echo(self, given: Any, before: Any) -> bool:
        """Is the property only catching up with the player? It confirms what it has reached."""
        if given in self._unconfirmed:
            self._unconfirmed = self._unconfirmed[self._unconfirmed.index(given) + 1 :]
            return bool(self._unconfirmed)
        return False

    def assign(self, value: Any) -> None:
        """Change the value without an event."""
        self._value = value
        refresh(self)

    def edit(self, value: Any) -> bool:
        """Change the value as the player does. Return whether it differs."""
        if self.normalize(value) == self._value:
            return False
        self.assign(value)
        if "value" in self.node.props:
            self._unconfirmed = (*self._unconfirmed[-_MOST_UNCONFIRMED:], self._value)
        self.await_field()
        self.announce("change")
        return True

    def announce(self, event: str) -> None:
        """Fire an event that tells of its value."""
        execute(self, Event(event))

    @property
    def is_bound(self) -> bool:
        return isinstance(self.node.props.get("value"), Binding)

    def await_field(self) -> None:
        if "value" in self.node.props:
            self._revert_at = context_of(self).host.local_time() + _REVERT_AFTER
            self.tree.animate(self)

    def tick(self, seconds: float) -> bool:
        if self._revert_at is not None:
            now = context_of(self).host.local_time()
            if self.engaged:
                self._revert_at = now + _REVERT_AFTER
            elif now >= self._revert_at:
                if self.is_bound or self._skipped:
                    self.assign(self.props.get("value"))
                self._revert_at, self._unconfirmed, self._skipped = None, (), False
        return super().tick(seconds) or self._revert_at is not None
