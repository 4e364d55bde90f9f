import gc
import weakref

import pytest

from thinkwheel import World
from thinkwheel.testing import Simulation


class Room(World):
    pass


@pytest.mark.parametrize("saves", [False, True])
def test_a_simulation_that_nobody_holds_is_freed(saves):
    sim = Simulation(Room, saves=saves)
    sim.join()
    sim.advance(2)
    parts = [weakref.ref(part) for part in (sim, sim._loop, sim._host, sim.store)]
    del sim
    for _ in range(2):  # on Python 3.15, the first only runs the finalizers
        gc.collect()
    assert [part() for part in parts] == [None] * 4
