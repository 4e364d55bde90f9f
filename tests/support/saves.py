"""Looking at a Simulation's saves from outside."""

import sys
from types import ModuleType

from thinkwheel.saves import names
from thinkwheel.saves.format import read_segments
from thinkwheel.storage import archive
from thinkwheel.trees.paths import Paths

DESCENDANTS, CLASSES_OF = names.descendants, Paths.classes_of
PRELUDE = """\
from typing import Annotated
from msgspec import Struct
from thinkwheel import *
from thinkwheel import Circle, Rectangle, Shape, Spectators, Team, TileLayer, TileMap, wraps_at
"""


def stored(sim, world=None, name="main"):
    """A save's segments, its clock and its mail."""
    world = world or type(sim.world).__name__
    return sim.store._database._transact(lambda tx: archive.read(tx, world, name))


def saved_world(sim, world=None, name="main"):
    segments, tick, _ = stored(sim, world, name)
    return read_segments(segments, tick)


def version(monkeypatch, source, beside=None):
    """A game's module, as it is at one point in its history.

    Earlier versions are forgotten, and so are other tests' classes, but for the module `beside`.
    """
    module = ModuleType("versioned_game")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(PRELUDE + source, vars(module))

    def is_loaded(cls):
        is_ours = cls.__module__.startswith(("thinkwheel.", "thinkwheel_protocol."))
        return is_ours or cls.__module__ == beside or cls in vars(module).values()

    monkeypatch.setattr(names, "descendants", lambda cls: filter(is_loaded, DESCENDANTS(cls)))
    monkeypatch.setattr(Paths, "classes_of", lambda *given: filter(is_loaded, CLASSES_OF(*given)))
    return module
