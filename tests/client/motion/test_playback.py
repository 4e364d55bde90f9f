"""Points keep an even pace, whatever the network does to the blocks' timing."""

import random
from itertools import pairwise

import pytest

from tests.support.swarms import Parade
from thinkwheel.testing import Simulation
from thinkwheel_client.playback import Block, Playback

FRAME = 1 / 60


def drawn_places(arrivals, until, rate=5):
    """A member that is one unit further in each block, frame by frame."""
    playback = Playback(Block([1], [0], [0], None), 0, 1 / rate)
    waiting, places = [*enumerate(arrivals)], []
    for frame in range(round(until / FRAME)):
        now = frame * FRAME
        while waiting and waiting[0][1] <= now:
            playback.add(Block([1], [waiting.pop(0)[0] + 1], [0], None), now)
        leg, progress = playback.advance(now)
        places.append(leg.before.x[0] + (leg.after.x[0] - leg.before.x[0]) * progress)
    return places


@pytest.mark.parametrize(("rate", "send_rate"), [(0.5, 0.5), (1, 5), (5, 5), (10, 10)])
def test_jitter_neither_stops_nor_jerks_a_member(rate, send_rate):
    for seed in range(3):
        rng = random.Random(seed)
        arrivals = sorted(n / rate + rng.uniform(0, 0.08) for n in range(1, 60))
        places = drawn_places(arrivals, 58 / rate, send_rate)
        settled = round(20 / rate / FRAME)
        speeds = [(b - a) / FRAME / rate for a, b in pairwise(places[settled:])]
        assert 0.6 < min(speeds) <= max(speeds) < 1.6
        assert 58 - places[-1] < 1 + 0.2 * rate  # one gap and the allowance behind, no more


def test_a_burst_after_a_stall_is_caught_up_with():
    arrivals = [max(n / 5, 6) if n > 10 else n / 5 for n in range(1, 61)]
    places = drawn_places(arrivals, 12)
    assert places == sorted(places)
    assert places[round(5.9 / FRAME)] == 10
    assert 60 - places[-1] < 2


def test_it_ends_on_the_last_block_when_they_stop():
    assert drawn_places([0.2, 0.4, 0.6], 1)[-1] == 3


def test_a_swarms_places_are_interpolated_in_the_rows_of_its_newest_columns():
    sim = Simulation(Parade)
    [seen] = sim.join().entities.of("Marchers")
    paths = {}
    for _ in range(180):
        sim.advance(FRAME)
        assert seen.interpolated("y") == seen.y  # each keeps to its lane, as others come and go
        for member, x in zip(seen.ids, seen.interpolated("x"), strict=True):
            paths.setdefault(member, []).append(x)
    strides = [b - a for a, b in pairwise(max(paths.values(), key=len)[-60:])]
    assert 1 < min(strides) <= max(strides) < 2.5  # an update is 20 further
    assert all(path == sorted(path) for path in paths.values())

    sim.world.paused = True
    for _ in range(2):
        sim.advance(1)
        at_rest = seen.interpolated("x")
    assert at_rest == seen.x and at_rest.typecode == "f"
