"""A chart's arithmetic: thinning long lists, round ticks, and the same digits in every SDK."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeGuard

from thinkwheel_client.ui.geometry import Point, clamp

Limits = tuple[float | None, float | None]

MOST_READ = 50_000
"""Values of one list. Of a longer one, evenly spaced ones are read."""
_LARGEST = 1e300  # so that the difference of two is finite
_SMALLEST = 1e-280
_FAR = 1e9  # lengths of an axis
_SUFFIXES = {3: "k", 6: "M", 9: "B", 12: "T"}


class Bucket(NamedTuple):
    """Neighbors in a list that are drawn as one, with the indexes of their lowest and highest."""

    start: int
    stop: int
    lowest: int
    highest: int


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def share(self, value: float) -> float:
        """Return how far along it a value is, from 0 to 1 if it is on it."""
        return clamp((value - self.low) / (self.high - self.low), -_FAR, _FAR)


def is_plotted(value: object) -> TypeGuard[float]:
    """None, NaN and infinity leave a gap."""
    return isinstance(value, int | float) and abs(value) <= _LARGEST


def buckets(values: Sequence[Any], span: range, most: float) -> list[Bucket]:
    """Cut a span of a list into about `most` parts at most. One with nothing to plot is left out.

    Their length is a power of two, so the picture keeps still as values are appended.
    """
    first, end = span.start, min(span.stop, len(values))
    stride = stride_for(end - first, MOST_READ)
    size, found = max(stride, stride_for(end - first, most)), []
    for edge in range(first - first % size, end, size) if first < end else ():
        start, stop = max(edge, first), min(edge + size, end)
        part = values[start:stop:stride]
        if ends := _extremes(part):
            lowest, highest = (start + stride * part.index(each) for each in ends)
            found.append(Bucket(start, stop, lowest, highest))
    return found


def stride_for(count: int, most: float) -> int:
    stride = 1
    while count > stride * max(1, most):
        stride *= 2
    return stride


def _extremes(part: Sequence[Any]) -> Point | None:
    try:
        ends = min(part), max(part)
        if all(map(is_plotted, (*ends, sum(part)))):  # a NaN can hide from min and max
            return ends
    except (TypeError, OverflowError):
        pass
    plotted = [value for value in part if is_plotted(value)]
    return (min(plotted), max(plotted)) if plotted else None


def runs(values: Sequence[Any], parts: Sequence[Bucket]) -> list[list[int]]:
    """Return the indexes that each unbroken line passes through: its ends, and all extremes."""
    groups: list[list[Bucket]] = []
    for part in parts:
        if not groups or groups[-1][-1].stop != part.start:
            groups.append([])
        groups[-1].append(part)
    found = []
    for group in groups:
        ends = [i for i in (group[0].start, group[-1].stop - 1) if is_plotted(values[i])]
        found.append(sorted({*ends, *(i for part in group for i in part[2:])}))
    return found


def clipped(points: Sequence[Point]) -> Iterator[list[Point]]:
    """Yield the parts of a line that lie in the square from (0, 0) to (1, 1)."""
    line: list[Point] = []
    for a, b in pairwise(points) if len(points) > 1 else zip(points, points, strict=True):
        enters, leaves = 0.0, 1.0
        for start, end in zip(a, b, strict=True):
            if start != end:
                crossings = start / (start - end), (start - 1) / (start - end)
                enters, leaves = max(enters, min(crossings)), min(leaves, max(crossings))
            elif not 0 <= start <= 1:
                leaves = -1
        if enters <= leaves:
            line = line or [_between(a, b, enters)]
            line.append(_between(a, b, leaves))
        if line and leaves < 1:
            yield line
            line = []
    if line:
        yield line


def _between(a: Point, b: Point, share: float) -> Point:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share


def axis_for(values: Sequence[float], fixed: Limits, count: float, *, rounds_out: bool) -> Axis:
    """About `count` steps of 1, 2 or 5 times a power of ten. Whole values get whole steps."""
    low = min(values, default=0) if fixed[0] is None else fixed[0]
    high = max(values, default=0) if fixed[1] is None else fixed[1]
    if high - low <= max(abs(low) * 1e-12, _SMALLEST):
        low, high = _widened(low, high, fixed)
    digit, power = _round_step((high - low) / max(2, count))
    if power < 0 and high - low >= 1 and all(value % 1 == 0 for value in values):
        digit, power = 1, 0
    step = float(f"{digit}e{power}")
    if rounds_out and fixed[0] is None:
        low = min(low, math.floor(low / step + 1e-9) * step)
    if rounds_out and fixed[1] is None:
        high = max(high, math.ceil(high / step - 1e-9) * step)
    steps = range(math.ceil(low / step - 1e-3), math.floor(high / step + 1e-3) + 1)
    unit, suffix = _unit(max(abs(low), abs(high)), power)
    ticks = [(n * step, _decimal(n * digit, unit - power) + suffix if n else "0") for n in steps]
    return Axis(low, high, ticks)


def _widened(low: float, high: float, fixed: Limits) -> Point:
    """Make room around a constant, or beside a fixed end that all the data is beyond."""
    middle = high if fixed[0] is None else low
    reach = abs(middle) / 10 if abs(middle) > _SMALLEST * 100 else 1
    if fixed[0] is None and fixed[1] is not None:
        return middle - reach, middle
    return middle if fixed[0] is not None or middle == 0 else middle - reach, middle + reach


def _round_step(rough: float) -> tuple[int, int]:
    power = _exponent(rough)
    leading = rough / float(f"1e{power}")
    if leading >= 7:
        return 1, power + 1
    return 5 if leading >= 3 else 2 if leading >= 1.4 else 1, power


def _exponent(value: float) -> int:
    """From its digits, since libraries disagree on the last bit of a logarithm."""
    return int(f"{value:.12e}".partition("e")[2])


def _unit(largest: float, step_power: int) -> tuple[int, str]:
    power = _exponent(largest)
    if not -5 < power < 15:
        return power, f"e{power}"
    unit = power - power % 3
    return (unit, _SUFFIXES[unit]) if power > 3 and unit - step_power < 3 else (0, "")


def _decimal(count: int, places: int) -> str:
    """Spell `count / 10**places`. Four digits get no comma, as they may be a year."""
    digits = (str(abs(count)) + "0" * -places).zfill(places + 1)
    point = len(digits) - max(0, places)
    whole = f"{int(digits[:point]):,}" if point > 4 else digits[:point]
    return "-" * (count < 0) + whole + ("." + digits[point:] if places > 0 else "")


def spelled(value: float) -> str:
    """Four digits of it, or all those before the point."""
    if abs(value) < _SMALLEST:
        return "0"
    power = _exponent(value)
    unit = 0 if -5 < power < 15 else power
    last = min(unit, power - 3)
    count = math.floor(abs(value) / float(f"1e{last}") + 0.5)
    while last < unit and count % 10 == 0:
        count, last = count // 10, last + 1
    return _decimal(count if value > 0 else -count, unit - last) + (f"e{unit}" if unit else "")
