"""Numbers as colors, by a node's `palette` and `range`."""

from collections.abc import Iterable, Mapping, Sequence

from thinkwheel_client.ui.draw import Color
from thinkwheel_client.ui.geometry import nearest
from thinkwheel_client.ui.materials import parse_color
from thinkwheel_protocol.ui.formatting import is_number

CLEAR = 255
"""The index of NaN, which has no color."""

_HEAT = ("#1b2a49", "#2a9d8f", "#f4e04d")


class Palette:
    """Colors spread evenly over a range, and blended between. A bound one may hold anything, so
    what is no palette or no range gives the default."""

    table: bytes
    """Red, green, blue and alpha for each of 256 indexes."""

    def __init__(self, colors: object, ends: object, names: Mapping[str, str]) -> None:
        stops = parse_colors(colors, _HEAT, names)[:CLEAR]
        between = (CLEAR - 1) // max(1, len(stops) - 1)  # so that each stop has an index
        self._last = between * (len(stops) - 1)
        table = bytearray(4 * 256)
        for index in range(self._last + 1):
            stop, part = divmod(index, between)
            pairs = zip(stops[stop], stops[stop + (part > 0)], strict=True)
            table[4 * index : 4 * index + 4] = (
                nearest(a + (b - a) * part / between) for a, b in pairs
            )
        self.table = bytes(table)
        match ends:
            case [low, high] if is_number(low) and is_number(high) and low != high:
                self._low, self._scale = low, self._last / (high - low)
            case _:
                self._low, self._scale = 0, self._last

    def index(self, value: float) -> int:
        return self.indexes((value,))[0]

    def indexes(self, values: Iterable[float]) -> bytes:
        """What is past an end of the range takes that end's color."""
        low, scale, last = self._low, self._scale or 1, self._last
        places = [(value - low) * scale + 0.5 for value in values]
        return bytes(
            [
                last if at >= last else int(at) if at > 0 else 0 if at <= 0 else CLEAR
                for at in places
            ]
        )


def parse_colors(given: object, otherwise: Sequence[str], names: Mapping[str, str]) -> list[Color]:
    texts = given if isinstance(given, list | tuple) else ()
    colors = [color for text in texts if (color := parse_color(text, names))]
    return colors or parse_colors(otherwise, (), names)
