"""Lines or bars of lists of numbers, with axes and a legend."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from thinkwheel_client.ui import layout, theme
from thinkwheel_client.ui.controls.chart_data import (
    MOST_READ,
    Axis,
    Bucket,
    Limits,
    axis_for,
    buckets,
    clipped,
    is_plotted,
    runs,
    spelled,
    stride_for,
)
from thinkwheel_client.ui.draw import Color, Line, Rect, Text
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.palette import parse_colors
from thinkwheel_client.ui.props import VERTICES, truthy
from thinkwheel_client.ui.widget import Widget, context_of
from thinkwheel_protocol.ui.figures import MAX_SERIES, SERIES
from thinkwheel_protocol.ui.formatting import is_number, to_text

_PALETTE = ("#5b9bff", "#ffa53d", "#3fcf9a", "#ff6b81", "#b78cff", "#f2e35c", "#5fd4e8", "#c9a084")
_QUIET_SECONDS = 5  # between two changes of its text
_DATA = ("series", "names", "x_values", *SERIES)


class Series(NamedTuple):
    name: str
    values: Sequence[Any]
    color: Color


class Chart(Widget):
    role = "img"
    _redrawn_by = VERTICES | {*_DATA, "x_range", "y_range", "title"}

    text = ""
    """What it shows, in words. It changes only now and then, or a screen reader would chatter."""
    _told_at = -math.inf

    @property
    def _depends_on_content(self) -> bool:
        return False

    def content_size(self, axis: int) -> Need:
        return Need(60, 220) if axis else Need(80, 360)

    def changed(self, before: Mapping[str, Any]) -> None:
        if self.tick(0):
            self.tree.animate(self)

    def tick(self, seconds: float) -> bool:
        context = context_of(self)
        now = context.host.local_time()
        if now - self._told_at < _QUIET_SECONDS:
            return True
        if (text := self._describe()) != self.text:
            self.text, context.scene.dirty = text, True
            self._told_at = now if any(each.values for each in self.series()) else -math.inf
        return False

    def shapes(self) -> list[Any]:
        return [*super().shapes(), *_Plot(self).draw()]

    def series(self) -> list[Series]:
        props = self.props
        named: list[tuple[Any, Any]] = [("", props.get("series"))]
        if "names" in props:
            named = list(zip(props["names"], map(props.get, SERIES), strict=False))
        elif isinstance(props.get("series"), dict):
            named = list(props["series"].items())[:MAX_SERIES]
        colors = parse_colors(props.get("palette"), _PALETTE, context_of(self).colors)
        return [
            Series(to_text(name), _list(values), colors[index % len(colors)])
            for index, (name, values) in enumerate(named)
        ]

    def _describe(self) -> str:
        props, x_values = self.props, _list(self.props.get("x_values"))
        title = props.get("label", props.get("title"))
        sentences = [title, "Bar chart" if props.get("kind") == "bar" else "Line chart"]
        titles = [to_text(props.get(name)) for name in ("y_title", "x_title")]
        sentences.append(" by ".join(titles) if all(titles) else titles[0])
        for name, values, _ in self.series():
            summary = _summary(values, x_values, props.get("kind") == "bar")
            sentences.append(f"{name}: {summary}" if name else summary)
        return ". ".join(filter(None, sentences)) + "."


def _summary(values: Sequence[Any], x_values: Sequence[Any], are_bars: bool) -> str:
    parts = buckets(values, range(len(values)), 256)
    if not parts:
        return "No data"
    indexes = [index for run in runs(values, parts) for index in run]

    def tell(index: int) -> str:
        label = _label(x_values, index)
        return spelled(values[index]) + (f" at {label}" if label else "")

    if len(values) <= (12 if are_bars else 1):
        return ", ".join(map(tell, indexes))
    lowest, highest = (pick(indexes, key=values.__getitem__) for pick in (min, max))
    return (
        f"{spelled(len(values))} values, from {tell(indexes[0])} to {tell(indexes[-1])}, "
        f"lowest {tell(lowest)}, highest {tell(highest)}"
    )


class _Plot:
    """One drawing of a chart. Each label takes its room from the box that is left for the data."""

    def __init__(self, chart: Chart) -> None:
        self._chart, self._props, self._series = chart, chart.props, chart.series()
        self._left, self._top, self._right, self._bottom = layout.local_box(chart, "padding")
        width, height = self._right - self._left, self._bottom - self._top
        self._font = chart.props.get("font_size") or clamp(min(width / 30, height / 16), 12, 28)
        self._row = self._font * theme.LINE_HEIGHT
        self._is_bare = width < 10 * self._font or height < 7 * self._font
        self._are_bars = chart.props.get("kind") == "bar"
        self._x_values = _list(chart.props.get("x_values"))
        self._is_by_index = (
            self._are_bars or not self._x_values or isinstance(self._x_values[0], str)
        )
        self._shapes: list[Any] = []

    def draw(self) -> list[Any]:
        span, width = self._span(), self._right - self._left
        most = width / (4 * len(self._series) or 1) if self._are_bars else width
        parts = [buckets(each.values, span, most) for each in self._series]
        lines = [runs(each.values, own) for each, own in zip(self._series, parts, strict=True)]
        shown = [
            (each.values[index], self._x_of(index))
            for each, own in zip(self._series, lines, strict=True)
            for run in own
            for index in run
        ]
        if not self._is_bare:
            self._add_titles()
        ys = [y for y, _ in shown] + [0] * self._are_bars
        count = (self._bottom - self._top) / (3 * self._font)
        y_axis = axis_for(ys, _limits(self._props.get("y_range")), count, rounds_out=True)
        if not self._is_bare:
            self._add_grid(y_axis)
        x_axis = self._x_axis([x for _, x in shown if is_plotted(x)], span)
        if not self._is_bare and shown:
            self._add_x_labels(x_axis)
        elif not self._is_bare:
            self._add_text("No data", *self._place(0.5, 0.5), 0.5)
        for place, each in enumerate(self._series):
            if self._are_bars:
                self._add_bars(each, place, parts[place], x_axis, y_axis)
            else:
                self._add_lines(each, lines[place], x_axis, y_axis)
        return self._shapes

    def _x_of(self, index: int) -> Any:
        return index if self._is_by_index else self._x_values[index]

    def _span(self) -> range:
        """Return the indexes that `x_range` lets show, with a neighbor on each side."""
        count = max((len(each.values) for each in self._series), default=0)
        first, last = _limits(self._props.get("x_range"))
        low, high = -1e300 if first is None else first, 1e300 if last is None else last
        if self._is_by_index:
            return range(max(0, math.floor(low)), min(count, math.ceil(high) + 1))
        count = min(count, len(self._x_values))
        if first is None and last is None:
            return range(count)
        stride = stride_for(count, MOST_READ)
        xs = [(i, x) for i in range(0, count, stride) if is_plotted(x := self._x_values[i])]
        start = next((i for i, x in xs if x >= low), count)
        stop = next((i for i, x in reversed(xs) if x <= high), -1)
        return range(max(0, start - stride), min(count, stop + stride + 1))

    def _x_axis(self, xs: list[float], span: range) -> Axis:
        fixed = _limits(self._props.get("x_range"))
        if self._is_by_index and span:
            xs = [span[0], span[-1]]
        count = (self._right - self._left) / (6 * self._font)
        axis = axis_for(xs, fixed, count, rounds_out=False)
        if not self._are_bars:
            return axis
        high = 0 if xs == [0, 0] and fixed[1] is None else axis.high
        return Axis(axis.low - 0.5, high + 0.5, [each for each in axis.ticks if each[0] <= high])

    def _add_titles(self) -> None:
        props, row, room = self._props, self._row, self._right - self._left
        if title := props.get("title"):
            color = self._chart.color("", "text")
            self._add_text(title, self._left, self._top + row / 2, 0, room, color, is_bold=True)
            self._top += row * 1.2
        if truthy(props.get("legend", True)):
            self._add_legend()
        if y_title := to_text(props.get("y_title")):
            self._add_text(y_title, self._left, self._top + row / 2, 0, room)
            self._top += row
        if x_title := to_text(props.get("x_title")):
            self._add_text(x_title, self._left + room / 2, self._bottom - row / 2, 0.5, room)
            self._bottom -= row
        self._top, self._bottom = self._top + row * 0.7, self._bottom - row * 1.2

    def _add_legend(self) -> None:
        font, x, lowest = self._font, self._left, (self._top + self._bottom) / 2
        for name, _, color in (each for each in self._series if each.name):
            if x > self._left and x + font + self._width(name) > self._right:
                if self._top + 2 * self._row > lowest:
                    break
                x, self._top = self._left, self._top + self._row
            y, side = self._top + self._row / 2, font * 0.7
            self._shapes.append(Rect(x, y - side / 2, side, side, color, side / 4))
            room = self._right - self._left - font
            self._add_text(name, x + font, y, 0, room, self._chart.color("", "text"))
            x += 2 * font + self._width(name)
        if x > self._left:
            self._top += self._row

    def _add_grid(self, axis: Axis) -> None:
        gap = self._font / 2
        self._left += max((self._width(label) for _, label in axis.ticks), default=0) + gap
        self._right -= self._font
        for value, label in axis.ticks:
            y, color = self._place(0, axis.share(value))[1], "line" if value else "muted"
            width = self._right - self._left
            self._shapes.append(Rect(self._left, y - 0.5, width, 1, self._chart.color("", color)))
            self._add_text(label, self._left - gap, y, 1)

    def _add_x_labels(self, axis: Axis) -> None:
        ticks, room, gap = axis.ticks, math.inf, self._font / 2
        if self._is_by_index and self._x_values:
            slot = max(1, self._right - self._left) / (axis.high - axis.low)
            first = max(0, math.ceil(axis.low))
            stop = min(len(self._x_values), math.floor(axis.high) + 1)
            step = math.ceil(2.5 * self._font / slot)
            if stop - first > 12:  # too many to name each, so those that are named get more room
                step = math.ceil(min(self._width(_label(self._x_values, first)), 8 * gap) / slot)
                step = max(1, step + math.ceil(4 * gap / slot))
            ticks = [(i, _label(self._x_values, i)) for i in range(first, stop, step)]
            room = step * slot - gap
        taken, edge = -math.inf, self._chart.size[0]
        for value, label in ticks:
            half = min(self._width(label), room) / 2
            x = clamp(self._place(axis.share(value), 0)[0], half, edge - half)
            if x - half >= taken:
                self._add_text(label, x, self._bottom + self._row * 0.75, 0.5, room)
                taken = x + half + gap / 2

    def _add_bars(self, series: Series, place: int, parts: list[Bucket], x: Axis, y: Axis) -> None:
        for start, stop, lowest, highest in parts:
            gap = 0.1 if stop - start == 1 else 0
            share = (stop - start - 2 * gap) / len(self._series)
            first = start - 0.5 + gap + place * share
            ends = max(0, series.values[highest]), min(0, series.values[lowest])
            (left, top), (right, bottom) = (
                self._place(clamp(x.share(across), 0, 1), clamp(y.share(up), 0, 1))
                for across, up in zip((first, first + share), ends, strict=True)
            )
            if left < right and top < bottom:
                self._shapes.append(Rect(left, top, right - left, bottom - top, series.color))

    def _add_lines(self, series: Series, lines: list[list[int]], x: Axis, y: Axis) -> None:
        width, color = self._font / 6, series.color
        for run in lines:
            known = (i for i in run if is_plotted(self._x_of(i)))
            shares = [(x.share(self._x_of(i)), y.share(series.values[i])) for i in known]
            for part in clipped(shares):
                points = tuple(self._place(*each) for each in part)
                if len(shares) == 1:
                    corner = points[0][0] - 1.5 * width, points[0][1] - 1.5 * width
                    self._shapes.append(Rect(*corner, 3 * width, 3 * width, color, 1.5 * width))
                elif "Line" in context_of(self._chart).accepted:
                    self._shapes.append(Line(0, 0, points, width, color))
                else:
                    self._shapes += _steps(points, width, color)

    def _place(self, across: float, up: float) -> Point:
        width, height = max(0, self._right - self._left), max(0, self._bottom - self._top)
        return self._left + across * width, self._bottom - up * height

    def _width(self, text: str, is_bold: bool = False) -> float:
        return self._chart.tree.metrics.text_width(text, self._font, is_bold)

    def _add_text(
        self,
        text: str,
        x: float,
        y: float,
        align: float,
        room: float = math.inf,
        color: Color | None = None,
        is_bold: bool = False,
    ) -> None:
        kept = len(text)
        while kept and (width := self._width(text, is_bold)) > room:
            kept = min(kept - 1, math.floor(kept * max(0, room) / width))
            text = text[:kept] + "…"
        if kept:
            color = color or self._chart.color("", "muted")
            self._shapes.append(Text(x - width * align, y, text, color, self._font, is_bold))


def _steps(points: Sequence[Point], width: float, color: Color) -> list[Rect]:
    """A line as a staircase, for a frontend that draws only rectangles."""
    steps, half = [], width / 2
    for (x0, y0), (x1, y1) in pairwise(points):
        steps.append(Rect(min(x0, x1) - half, y0 - half, abs(x1 - x0) + width, width, color))
        steps.append(Rect(x1 - half, min(y0, y1) - half, width, abs(y1 - y0) + width, color))
    return steps


def _list(value: object) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


def _label(x_values: Sequence[Any], index: int) -> str:
    value = x_values[index] if index < len(x_values) else None
    return value if isinstance(value, str) else spelled(value) if is_plotted(value) else ""


def _limits(value: object) -> Limits:
    """A bound pair may hold anything."""
    ends = [end if is_number(end) else None for end in _list(value)]
    if len(ends) != 2 or (ends[0] is not None and ends[1] is not None and ends[0] >= ends[1]):
        return None, None
    return ends[0], ends[1]
