"""Naming the first difference between a live world and a recorded state."""

from math import nan

import pytest

from tests.server.recordings.shuffled import Gnats, Person, Thing
from tests.support.inside import runtime_of
from thinkwheel import U16, Recording, TileLayer, World, ui
from thinkwheel.recordings.comparing import ABSENT, Comparer
from thinkwheel.recordings.state import Cursor, Step
from thinkwheel.testing import Simulation

THING, GNATS, PERSON = 2, 3, 4


class Still(World[Person]):
    floors: dict[str, TileLayer[U16]] = {"top": TileLayer(50, 40)}

    def on_create(self):
        self.spawn(Thing(heat=nan, secrets={"a": [], "b": []}))
        self.spawn(Gnats()).add(5)


def setting(id, name, value):
    return lambda world: setattr(world.entities.get(id, world), name, value)


CASES = {
    "a field": (setting(THING, "plan", "b"), (THING, "Thing", "plan", "", "b")),
    "the order of a dict": (
        setting(THING, "secrets", {"b": [], "a": []}),
        (THING, "Thing", "secrets", {"a": [], "b": []}, {"b": [], "a": []}),
    ),
    "a despawn": (
        lambda world: world.entities[THING].despawn(),
        (THING, "Thing", "class", "Thing", ABSENT),
    ),
    "a spawn": (lambda world: world.spawn(Thing()), (5, "Thing", "class", ABSENT, "Thing")),
    "a tile": (
        lambda world: world.floors["top"].__setitem__((3, 7), 300),
        (1, "Still", "floors['top'][3, 7]", 0, 300),
    ),
    "a lost layer": (lambda world: world.floors.clear(), (1, "Still", "floors", ["top"], [])),
    "a member": (
        lambda world: world.entities[GNATS].y.__setitem__(2, 1.5),
        (GNATS, "Gnats", "y[2]", 0, 1.5),
    ),
    "a tie": (
        lambda world: setattr(world.entities[THING], "owner", world.players[PERSON]),
        (THING, "Thing", "owner", None, PERSON),
    ),
    "a watch": (
        lambda world: world.players[PERSON].watch(world.entities[THING], 5),
        (PERSON, "Person", "seat.watches", [], [(THING, 5)]),
    ),
    "the pause": (setting(1, "paused", True), (1, "Still", "paused", False, True)),
}


@pytest.mark.parametrize("case", CASES)
def test_it_names_the_entity_the_field_and_both_values(case, tmp_path):
    sim = Simulation(Still, record=tmp_path)
    sim.join()
    sim.world.players[PERSON].show("hud", ui.Text("hello"))
    sim.step()
    comparer, state = Comparer(runtime_of(sim.world)), Cursor(Recording.open(tmp_path), 99).state
    assert comparer.difference(state) is None

    change, expected = CASES[case]
    change(sim.world)
    sim.step()
    assert comparer.difference(state, Step()) == expected  # only the live side has changed
    assert comparer.difference(state) == expected


def test_it_looks_at_what_only_the_recording_changed(tmp_path):
    recorded, live = Simulation(Still, record=tmp_path), Simulation(Still)
    comparer = Comparer(runtime_of(live.world))
    recorded.world.entities[THING].size = 3
    recorded.step()
    cursor = Cursor(Recording.open(tmp_path))
    step = cursor.step()
    assert comparer.difference(cursor.state, step) == (THING, "Thing", "size", 3, 0)


def test_a_tree_that_equals_the_last_is_no_difference(tmp_path):
    sim = Simulation(Still, record=tmp_path)
    sim.join()
    for value in (1, 1.0):
        sim.world.players[PERSON].show("hud", ui.ProgressBar(value))
        sim.step()
    state = Cursor(Recording.open(tmp_path), 99).state
    assert Comparer(runtime_of(sim.world)).difference(state) is None
