"""What can be heard: Sound nodes, and sounds that play once. The ear is the middle of the view."""

from collections import deque
from collections.abc import Mapping
from heapq import nlargest
from itertools import count
from math import hypot
from typing import Any

from msgspec import Struct

from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.widget import Widget

MAX_VOICES = 16
"""Of each kind. The loudest loops are kept, and the newest of the rest."""
LATEST = 0.5
"""Seconds after which a sound that has not started is better left out."""

_ids = count(1)


class Voice(Struct, frozen=True):
    """A sound for a frontend to play."""

    id: int
    """A loop keeps it from one frame to the next."""
    name: str
    """Its file, among the world's assets."""
    volume: float
    """From 0 to 1, with the distance taken into account."""
    pan: float
    """From -1, on the left, to 1."""
    loop: bool
    """Whether it repeats for as long as it is listed. If not, it is listed once."""


class Sound(Widget):
    defaults = {"ignore_layout": True, "raycast": False, "volume": 1}
    voice = 0

    def changed(self, before: Mapping[str, Any]) -> None:
        if before.get("sound") != self.props.get("sound"):
            self.voice = next(_ids)

    @property
    def place(self) -> Point | None:
        *_, x, y = self._matrix
        return (self._space.at[0] + x, self._space.at[1] + y) if self._space.in_world else None


class Sounds:
    def __init__(self, context: Context, scene: Scene) -> None:
        self._context, self._scene = context, scene
        self.has_ended = False
        self._waiting: deque[tuple[float, str, float, Point | None, float | None]]
        self._waiting = deque(maxlen=MAX_VOICES)

    def play(self, name: str, volume: float, at: Point | None, reach: float | None) -> None:
        self._waiting.append((self._context.host.local_time(), name, volume, at, reach))

    def take_emission(self, sound: Sound, name: str) -> None:
        props = sound.props
        if props.get("on") == name and props.get("sound"):
            self.play(props["sound"], props["volume"], sound.place, props.get("reach"))

    def take(self, screen: Point) -> list[Voice]:
        loops = []
        for widget in () if self.has_ended else self._scene.sounds:
            assert isinstance(widget, Sound)
            props, space = widget.props, widget._space
            is_loop = props.get("sound") and "on" not in widget.node.props
            if is_loop and (space.camera or not space.in_world):
                mix = self._mix(screen, props["volume"], widget.place, props.get("reach"))
                loops.append(Voice(widget.voice, props["sound"], *mix, loop=True))
        voices = nlargest(MAX_VOICES, loops, key=lambda voice: voice.volume)
        while self._waiting:
            played_at, name, volume, at, reach = self._waiting.popleft()
            if self._context.host.local_time() - played_at <= LATEST:
                mix = self._mix(screen, volume, at, reach)
                voices.append(Voice(next(_ids), name, *mix, loop=False))
        return [voice for voice in voices if voice.volume > 0]

    def _mix(self, screen: Point, volume: float, at: Point | None, reach: float | None) -> Point:
        """Return the volume and pan. By default a sound is half as loud in the view's corner."""
        volume = clamp(volume, 0, 1)
        if at is None:
            return volume, 0
        left, top, scale = self._scene.camera.view
        x, y = left + at[0] * scale - screen[0] / 2, top + at[1] * scale - screen[1] / 2
        pixels = max(1, reach * scale if reach else hypot(*screen))
        return volume * max(0, 1 - hypot(x, y) / pixels), clamp(2 * x / pixels, -1, 1)
