"""A swarm's members as dots, and which of them is under the pointer."""

from collections.abc import Mapping, Sequence
from math import hypot, inf
from typing import Any

from msgspec.structs import replace

from thinkwheel_client.playback import Block, Leg, Playback, origins
from thinkwheel_client.ui import dirty, draw
from thinkwheel_client.ui.dots import rects_of, within
from thinkwheel_client.ui.geometry import Point
from thinkwheel_client.ui.materials import Material
from thinkwheel_client.ui.palette import Palette
from thinkwheel_client.ui.raycast import is_exposed
from thinkwheel_client.ui.reconcile import reader_for
from thinkwheel_client.ui.widget import Widget, context_of, entity_of, from_screen, screen_scale

_EVERYWHERE = 2**32  # as its box, so that it is never culled
_MOUSE_REACH, _FINGER_REACH = 6, 22  # density-independent units


class Points(Widget):
    """Its places are the world's, wherever the nodes around it lie."""

    defaults = {"ignore_layout": True, "width": _EVERYWHERE, "height": _EVERYWHERE, "diameter": 2}
    _playback: Playback | None = None
    _leg: Leg | None = None
    _progress: float = 1
    _shown: draw.Points | None = None  # its columns last as long as the leg and the properties
    _ids: Sequence[int] = ()  # of its rows

    @property
    def _is_moving(self) -> bool:
        return self._shown is not None and self._shown.from_x is not self._shown.x

    def changed(self, before: Mapping[str, Any]) -> None:
        host, reader, entity = context_of(self).host, reader_for(self), entity_of(self) or 0
        names = "ids", "x", "y", self.props.get("color_by")
        columns: list[Any] = [name and reader.read(entity, name) for name in names]
        if any(column is None for column in columns[:3]):
            return
        block, now = Block(*columns), host.local_time()
        self._playback = self._playback or Playback(block, now, 1 / host.send_rate(entity))
        self._playback.add(block, now, is_paused=not host.world_speed())
        if self.tick(0):
            self.tree.animate(self)

    def tick(self, seconds: float) -> bool:
        assert self._playback is not None
        leg, progress = self._playback.advance(context_of(self).host.local_time())
        if leg is not self._leg:
            dirty.vertices(self)
        elif progress != self._progress and self._is_moving:
            dirty.material(self)
        self._leg, self._progress = leg, progress
        return progress < 1

    def shapes(self) -> list[draw.Shape]:
        if self._leg is not None:
            props, (self._ids, x, y, values) = self.props, self._leg.after
            colors, levels = bytes(self.color("color")), bytes(len(x))
            if values is not None:
                palette = Palette(props.get("palette"), props.get("range"), context_of(self).colors)
                colors, levels = palette.table, palette.indexes(values)
            from_x, from_y = origins(self._leg.before, self._leg.after, props.get("snap", inf))
            self._shown = draw.Points(x, y, from_x, from_y, 1, props["diameter"], colors, levels)
        return []

    def _paint(self, mesh: Sequence[draw.Shape], material: Material) -> list[draw.Command]:
        if self._shown is None:
            return []
        progress = self._progress if self._is_moving else 1
        self._shown = replace(self._shown, progress=progress, opacity=material.opacity)
        return [self._shown] if self._shown.levels and material.opacity else []

    @property
    def _blocks_pointer(self) -> bool:
        return self.enabled and any(name.startswith("on_") for name in self.props)

    def _covers(self, x: float, y: float) -> bool:
        """Beside a dot, it gives way to a swarm that has a nearer one."""
        gap = self._nearest(x, y)[0]
        rivals = (each for each in context_of(self).scene.swarms if each is not self)
        return gap < inf and not any(
            isinstance(each, Points) and is_exposed(each, x, y) and each._nearest(x, y)[0] < gap
            for each in rivals
        )

    def _member_at(self, at: Point) -> int | None:
        return self._nearest(*from_screen(self, at))[1]

    def _nearest(self, x: float, y: float) -> tuple[float, int | None]:
        """Return how far the nearest dot's edge is, if that dot is within reach, and its id."""
        if self._shown is None:
            return inf, None
        units = _FINGER_REACH if context_of(self).has_touch else _MOUSE_REACH
        radius = self._shown.size / 2
        reach = max(radius, units * self.tree.density / screen_scale(self))
        near = within(self._shown, (x - reach, y - reach, x + reach, y + reach))
        dots = [(hypot(across - x, down - y), -row, across, down) for row, across, down in near]
        for distance, row, across, down in sorted(dots):  # of two in one place, the one on top
            # A clip or a mask may hide one that is beside the pointer.
            if distance <= radius or (distance <= reach and is_exposed(self, across, down)):
                return max(0, distance - radius), self._ids[-row]
        return inf, None


def without_points(commands: list[draw.Command], screen: Point) -> list[draw.Command]:
    """Return a draw list with a Rect for each point that shows."""
    drawn: list[draw.Command] = []
    origin = draw.Origin(0, 0, 1)
    for command in commands:
        if isinstance(command, draw.Origin):
            origin = command
        if isinstance(command, draw.Points):
            drawn += rects_of(command, origin, screen)
        else:
            drawn.append(command)
    return drawn
