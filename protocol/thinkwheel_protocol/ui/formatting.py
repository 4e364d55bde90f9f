"""Values as text, by arithmetic that gives the same digits in every SDK."""

import math
from enum import Enum
from typing import TypeGuard

from thinkwheel_protocol.ui.values import FORMAT

_LARGEST = 1e15


def is_number(value: object) -> TypeGuard[float]:
    """Is it a number that layout can use? A bool, NaN and infinity are not."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= _LARGEST


def to_text(value: object) -> str:
    """Show a value with no format: a number has at most two decimals, and None is empty."""
    if isinstance(value, Enum):
        return to_text(value.value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int):
        return str(value)
    if is_number(value):
        return _fixed(value, 2).rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        return ", ".join(to_text(each) for each in value)
    return "" if value is None else "?"


def format_value(template: str, value: object) -> str:
    parts = FORMAT.fullmatch(template)
    if parts is None:
        return template
    before, spec, after = parts.groups()
    return before + (_number(value, spec) if spec and is_number(value) else to_text(value)) + after


def _number(value: float, spec: str) -> str:
    if spec == "clock":
        minutes, seconds = divmod(max(0, math.ceil(value - 1e-6)), 60)
        hours, minutes = divmod(minutes, 60)
        return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    if spec.endswith("d"):
        return _fixed(value, 0).zfill(int(spec[1]))
    decimals = 0 if spec == "," else int(spec[-2])
    grouped = spec.startswith(",")
    if spec.endswith("%"):
        return _fixed(value * 100, decimals, grouped) + "%"
    return _fixed(value, decimals, grouped)


def _fixed(value: float, decimals: int, grouped: bool = False) -> str:
    """Halves round away from zero, and nothing is shown as -0."""
    unit = 10**decimals
    whole = math.floor(abs(value))
    carry, fraction = divmod(math.floor((abs(value) - whole) * unit + 0.5), unit)
    whole += carry
    sign = "-" if value < 0 and (whole or fraction) else ""
    digits = f"{whole:,}" if grouped else str(whole)
    return f"{sign}{digits}.{fraction:0{decimals}}" if decimals else sign + digits
