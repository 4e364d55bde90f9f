"""What would spoil every later save is refused where it is given."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.calls import fails
from tests.support.logs import errors
from thinkwheel import BadValue, World, serve
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed, list_worlds

HALF = "\ud83d"


class Room(World):
    def authenticate(self, token, options):
        return HALF if token == "half" else "ann"

    def ring(self) -> None: ...


@pytest.mark.parametrize(
    "mistake",
    [
        "world.labels = None",
        "world.labels = [('a', 'b')]",
        "world.labels = {'a': HALF}",
        "world.labels['a'] = HALF",
        "world.labels[HALF] = 'a'",
        "world.labels.update({'a': 'b'}, c=HALF)",
        "world.labels.setdefault('a', HALF)",
        "world.labels |= {'a': HALF}",
        "sim.run(world.create_world(Room, labels={'a': HALF}))",
        "sim.run(world.create_world(Room, seats=[HALF]))",
        "world.add_think_ctx(HALF, world.ring)",
    ],
)
def test_a_mistake_raises_and_changes_nothing(mistake, caplog):
    sim = Simulation(Room, saves=True)
    sim.world.labels = {"map": "ice"}
    with pytest.raises(BadValue, match=r"lone surrogate|labels: expected a dict"):
        exec(mistake, globals(), {"sim": sim, "world": sim.world})
    sim.restart()
    assert (sim.world.labels, errors(caplog)) == ({"map": "ice"}, [])


def test_an_identity_that_could_not_be_saved_is_not_seated(caplog):
    sim = Simulation(Room, saves=True)
    with fails("join_failed", kind=ConnectionClosed):
        sim.join(token="half")
    assert "lone surrogate" in caplog.text and not sim.world.players


async def test_a_label_of_another_type_is_listed_as_its_text():
    async with serve(Room, port=0) as server:
        await server.create_world(Room, name="a", labels={"round": 1})
        server.worlds[0].labels[2] = True
        [listed] = (await list_worlds(server.url)).worlds
        assert listed.labels == {"round": "1", "2": "True"}


async def test_a_bad_label_that_an_older_release_stored_does_not_break_the_listing(tmp_path):
    file = tmp_path / "saves.db"
    async with serve(Room, port=0, store=file) as server:
        await server.open(Room)
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("UPDATE thinkwheel_worlds SET labels = ?", ['\n["map", "a\\ud83d"]\n'])
    async with serve(Room, port=0, store=file) as server:
        assert (await list_worlds(server.url)).worlds[0].labels == {"map": "a?"}
