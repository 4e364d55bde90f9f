"""Controls with a handle that slides along a track."""

from collections.abc import Sequence
from typing import Any

from thinkwheel_client.ui import theme
from thinkwheel_client.ui.controls.selectable import Control
from thinkwheel_client.ui.events import Event, execute
from thinkwheel_client.ui.geometry import clamp, nearest
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.widget import context_of, scrolls_around
from thinkwheel_protocol.ui.formatting import is_number
from thinkwheel_protocol.ui.node import Node

_KNOB = 18
_PAGE = 0.2  # of a slider's track


class Track(Control):
    """A share is the handle's place along the track: 0 at the left or top, 1 at the other end."""

    thickness: float

    _holder: int | None = None  # a pointer
    _grab: float = 0  # from the handle's start to where it is held
    _held_value: Any = None
    _undecided = False  # a finger holds it, and may yet turn out to be scrolling

    @property
    def axis(self) -> int:
        return 1 if self.props.get("vertical") else 0

    @property
    def engaged(self) -> bool:
        return self._holder is not None

    @property
    def _depends_on_content(self) -> bool:
        return False

    @property
    def _stretches(self) -> bool:
        return super()._stretches and self.axis == 0

    def share(self) -> float:
        raise NotImplementedError

    def value_at(self, share: float) -> float:
        raise NotImplementedError

    def handle_length(self) -> float:
        raise NotImplementedError

    def key_step(self) -> float:
        """Return how far an arrow key moves the share."""
        raise NotImplementedError

    def page_step(self) -> float:
        """Return how far PageDown moves the share."""
        raise NotImplementedError

    def is_echo(self, given: Any, before: Any) -> bool:
        # A Smooth field also passes through all that lies between the player's changes.
        way = before, *self._unconfirmed
        on_the_way = self.is_bound and min(way) <= given <= max(way)
        return super().is_echo(given, before) or (on_the_way and bool(self._unconfirmed))

    def content_size(self, axis: int) -> Need:
        if axis == self.axis:
            return Need(2 * _KNOB, theme.CONTROL_WIDTH)
        return Need(self.thickness, self.thickness)

    def band(self, start: float, end: float, across: float, **props: Any) -> Node:
        """Return an Image that runs between two shares of its parent, and is `across` thick."""
        low, high = [0.5, 0.5], [0.5, 0.5]
        low[self.axis], high[self.axis] = start, end
        size = {"width": 0.0, "height": 0.0, "width" if self.axis else "height": across}
        shape = {"anchor_min": low, "anchor_max": high, "radius": across / 2}
        return Node("Image", {**shape, **size, **props})

    def on_down(self, event: Event) -> None:
        super().on_down(event)
        if event.button != 0 or self.engaged:
            return
        self._holder, self._held_value = event.pointer, self.value
        length = self.handle_length()
        start = self.share() * (self.size[self.axis] - length)
        self._grab = self.to_local(event.x, event.y)[self.axis] - start
        across = 1 - self.axis
        self._undecided = event.touch and scrolls_around(self, across)
        if not 0 <= self._grab <= length:
            self._grab = length / 2
            if not self._undecided:
                self.on_drag(event)

    def on_drag_ready(self, event: Event) -> None:
        event.immediate = not self._undecided

    def on_drag_start(self, event: Event) -> None:
        if self._undecided and event.pointer == self._holder:
            self._undecided = False
            if abs(event.delta[1 - self.axis]) > abs(event.delta[self.axis]):
                event.decline()

    def on_drag(self, event: Event) -> None:
        travel = self.size[self.axis] - self.handle_length()
        if event.pointer == self._holder and event.button == 0 and travel > 0:
            start = self.to_local(event.x, event.y)[self.axis] - self._grab
            self.edit(self.value_at(clamp(start / travel, 0, 1)))

    def on_up(self, event: Event) -> None:
        super().on_up(event)
        if event.pointer == self._holder and event.button == 0:
            is_cancelled = context_of(self).pointer_position(event.pointer) is None
            if self._undecided and self.enabled and not is_cancelled:  # it was a tap
                self.on_drag(event)
            self._holder, self._undecided = None, False
            if self.value != self._held_value:
                execute(self, Event("commit"))

    def _take_move(self, x: int, y: int) -> bool:
        if step := (x, y)[self.axis]:
            self._step_by(step * self.key_step())
        return step != 0

    def _take_page(self, key: str) -> bool:
        if key in ("home", "end"):
            rising = 1 if self.value_at(1) > self.value_at(0) else -1
            self._step_by(rising if key == "end" else -rising)
        else:
            self._step_by(self.page_step() if key == "pagedown" else -self.page_step())
        return True

    def _step_by(self, distance: float) -> None:
        share = nearest((self.share() + distance) * 1e12) / 1e12  # or three tenths would not be 0.3
        if self.edit(self.value_at(clamp(share, 0, 1))):
            execute(self, Event("commit"))


class Slider(Track):
    """A vertical one has its minimum at the bottom."""

    defaults = {"min": 0, "max": 1, "radius": 12}
    role = "slider"
    thickness = 24

    def normalize(self, value: Any) -> float:
        low, high = self.props["min"], self.props["max"]
        value = clamp(value if is_number(value) else low, low, high)
        return nearest(value) if self.props.get("whole") else value

    def share(self) -> float:
        span = self.props["max"] - self.props["min"]
        share: float = clamp((self.value - self.props["min"]) / span, 0, 1) if span > 0 else 0
        return 1 - share if self.axis else share

    def value_at(self, share: float) -> float:
        low: float = self.props["min"]
        return low + float(self.props["max"] - low) * (1 - share if self.axis else share)

    def handle_length(self) -> float:
        return _KNOB

    def key_step(self) -> float:
        span: float = self.props["max"] - self.props["min"]
        return 1 / span if self.props.get("whole") and span > 0 else 0.1

    def page_step(self) -> float:
        return max(_PAGE, self.key_step()) * (1 if self.axis else -1)

    def compose(self) -> Sequence[Node]:
        share = self.share()
        start, end = (share, 1.0) if self.axis else (0.0, share)
        rail = {"anchor": "fill", "padding": (0, _KNOB / 2) if self.axis else (_KNOB / 2, 0)}
        knob = self.band(share, share, _KNOB, color="text", width=_KNOB, height=_KNOB)
        return [
            self.band(0, 1, 6, color="control"),
            self.band(start, end, 6, color="accent"),
            Node("Box", rail, (knob,)),
        ]


class Scrollbar(Track):
    defaults = {"handle_size": 0.2, "radius": 6}
    role = "scrollbar"
    thickness = 12

    def normalize(self, value: Any) -> float:
        value = value if is_number(value) else 0
        gaps = self.props.get("steps", 0) - 1
        return float(nearest(value * gaps) / gaps if gaps > 0 else value)

    def share(self) -> float:
        return clamp(self.value, 0, 1)

    def value_at(self, share: float) -> float:
        return share

    def handle_length(self) -> float:
        return clamp(self.props["handle_size"], 0, 1) * self.size[self.axis]

    def key_step(self) -> float:
        gaps: int = self.props.get("steps", 0) - 1
        return 1 / gaps if gaps > 0 else 0.1

    def page_step(self) -> float:
        size = clamp(self.props["handle_size"], 0, 0.5)
        return max(size / (1 - size), self.key_step())

    def compose(self) -> Sequence[Node]:
        size = clamp(self.props["handle_size"], 0, 1)
        start = self.share() * (1 - size)
        return [
            self.band(0, 1, 6, color="#ffffff14"),
            self.band(start, start + size, 6, color="muted", opacity=0.7),
        ]
