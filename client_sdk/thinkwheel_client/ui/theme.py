"""The default look: light text on dark panels."""

from collections.abc import Mapping
from types import MappingProxyType

COLORS: Mapping[str, str] = MappingProxyType(
    {
        "accent": "#4668e0",
        "success": "#2f9e62",
        "warning": "#d9932a",
        "danger": "#d1454f",
        "text": "#eef1f7",
        "muted": "#98a2b8",
        "background": "#12151d",
        "panel": "#1f2431",
        "field": "#141822",
        "control": "#363e52",
        "line": "#3d465c",
        "white": "#fff",
        "black": "#000",
        "clear": "#0000",
    }
)

FONT_SIZE = 16
LINE_HEIGHT = 1.25  # times the font size
CONTROL_HEIGHT = 36
CONTROL_WIDTH = 180
RADIUS = 8
SPACING = 8
SCREEN_MARGIN = 16
