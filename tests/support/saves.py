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
    """A save's segments, and its clock."""
    world = world or type(sim.world).__name__
    return sim.store._database._transact(lambda tx: archive.read(tx, world, name))


def saved_world(sim, world=None, name="main"):
    return read_segments(*stored(sim, world, name))


def version(monkeypatch, source):
    """A game's module, as it is at one point in its history. Earlier versions are forgotten."""
    from thinkwheel.saves import names

    module = ModuleType("versioned_game")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(PRELUDE + source, vars(module))

    def loaded(cls):
        for subclass in type.__subclasses__(cls):
            if subclass.__module__ != module.__name__ or subclass in vars(module).values():
                yield from (subclass, *loaded(subclass))

    monkeypatch.setattr(names, "_descendants", loaded)
    return module
