"""Measuring and breaking text."""

import re
import unicodedata
from collections.abc import Callable
from typing import Protocol

_JOINER = "\u200d"


class Metrics(Protocol):
    """What only a renderer knows. When an answer changes, call `UiTree.invalidate`."""

    def text_width(self, text: str, size: float, bold: bool) -> float:
        """Return the width of one line of text."""

    def sprite_size(self, name: str) -> tuple[float, float] | None:
        """Return the image's size in pixels, or None if it has not loaded."""

    def sprite_alpha(self, name: str, u: float, v: float) -> float:
        """Return the opacity, from 0 to 1, at a point given in shares of the image's size."""


class FixedMetrics:
    """For headless use: each code point is half as wide as the font size, and no image loads."""

    def text_width(self, text: str, size: float, bold: bool) -> float:
        """Return half of `size` for each code point."""
        return len(text) * size / 2

    def sprite_size(self, name: str) -> tuple[float, float] | None:
        """Return None."""
        return None

    def sprite_alpha(self, name: str, u: float, v: float) -> float:
        """Return 1."""
        return 1


def clusters(text: str) -> list[str]:
    """Split text where a caret may stand: never inside an accented letter, an emoji or a flag."""
    found: list[str] = []
    for char in text:
        if found and found[-1] != "\n" and _continues(found[-1], char):
            found[-1] += char
        else:
            found.append(char)
    return found


def _continues(cluster: str, char: str) -> bool:
    return (
        _JOINER in (char, cluster[-1])
        or unicodedata.category(char).startswith("M")
        or "\U0001f3fb" <= char <= "\U0001f3ff"  # skin tones
        or (len(cluster) == 1 and all("\U0001f1e6" <= c <= "\U0001f1ff" for c in (cluster, char)))
    )


def word_at(text: str, index: int) -> tuple[int, int]:
    """Return the ends of the word that touches an index. With none, of the character after it."""

    def is_letter(at: int) -> bool:
        return 0 <= at < len(text) and (
            unicodedata.category(text[at])[0] in "LMN" or text[at] in "_'\u2019"
        )

    start = end = index
    while is_letter(start - 1):
        start -= 1
    while is_letter(end):
        end += 1
    return start, end if start < end else index + len("".join(clusters(text[index:])[:1]))


def wrap(text: str, limit: float, width_of: Callable[[str], float]) -> list[str]:
    """Break text into lines at spaces, and inside a word that is too long for a line."""
    limit += 0.001  # a line that was measured to fit must still fit after float error
    lines = []
    for paragraph in text.split("\n"):
        if width_of(paragraph) <= limit:
            lines.append(paragraph)
            continue
        line = ""
        for word in re.findall(" *[^ ]+", paragraph):
            if line and width_of(line + word) > limit:
                lines.append(line)
                line, word = "", word.lstrip(" ")
            for piece in [word] if width_of(line + word) <= limit else clusters(word):
                if line and width_of(line + piece) > limit:
                    lines.append(line)
                    line = ""
                line += piece
        lines.append(line)
    return lines
