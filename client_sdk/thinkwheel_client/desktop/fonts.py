"""One typeface, at any size."""

from os import PathLike
from pathlib import Path

import pygame

_PREFERRED = "inter,segoeui,helveticaneue,notosans,dejavusans,liberationsans,arial"
LARGEST = 400
"""Pixels. Text that is larger is drawn at this size and stretched."""


class Fonts:
    def __init__(self, file: str | PathLike[str] | None = None) -> None:
        pygame.font.init()
        bundled = Path(pygame.__file__).with_name(pygame.font.get_default_font())
        self._files = {
            bold: file or pygame.font.match_font(_PREFERRED, bold) or bundled
            for bold in (False, True)
        }
        self._loaded: dict[tuple[int, bool], pygame.Font] = {}

    def get(self, size: float, bold: bool) -> pygame.Font:
        key = (min(LARGEST, max(1, round(size))), bold)
        if key not in self._loaded:
            font = self._loaded[key] = pygame.Font(self._files[bold], key[0])
            font.bold = bold and self._files[True] == self._files[False]
        return self._loaded[key]

    def width(self, text: str, size: float, bold: bool) -> float:
        font = self.get(size, bold)
        return font.size(printable(text))[0] * size / font.point_size


def printable(text: str) -> str:
    return text.replace("\0", "\ufffd").replace(
        "\r", " "
    )  # SDL refuses one and breaks at the other
