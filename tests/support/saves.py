"""Looking at a Simulation's saves from outside."""

import sys
from types import ModuleType

from thinkwheel.saves.format import read_segments
from thinkwheel.storage import archive

PRELUDE = """\
from typing import Annotated
from msgspec import Struct
from thinkwheel import *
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
    from thinkwheel.saves import names

    module = ModuleType("versioned_game")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(PRELUDE + source, vars(module))

    def loaded(cls):
        for subclass in type.__subclasses__(cls):
            is_ours = subclass.__module__.startswith(("thinkwheel.", "thinkwheel_protocol."))
            if is_ours or subclass.__module__ == beside or subclass in vars(module).values():
                yield from (subclass, *loaded(subclass))

    monkeypatch.setattr(names, "_descendants", loaded)
    return module
