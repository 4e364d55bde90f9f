"""A pygame-ce frontend. It comes with the `desktop` extra."""

from importlib.util import find_spec

if find_spec("pygame") is None:
    raise ModuleNotFoundError(
        "this needs the desktop extra: pip install 'thinkwheel[desktop]'", name="pygame"
    )

from .frontend import Frontend
from .renderer import Renderer
from .window import play

__all__ = ["Frontend", "Renderer", "play"]
