from collections import Counter
from random import Random

import pytest

from thinkwheel.scheduling.timers import IDLE, Schedule, Timer
from thinkwheel.scheduling.wheel import Wheel

BOUNDARIES = [64**level + offset for level in range(1, 7) for offset in (-1, 0, 1)]


class Model:
    """The schedule as a sorted list."""

    def __init__(self):
        self.entries, self.count = [], 0

    def set(self, timer, tick):
        self.entries = [entry for entry in self.entries if entry[2] is not timer]
        if tick is not None:
            self.count += 1
            self.entries = sorted([*self.entries, (tick, self.count, timer)])


class Probe(Timer):
    def __init__(self, schedule, on_think):
        self._due, self._schedule, self.on_think = IDLE, schedule, on_think

    def think(self):
        self.on_think(self)


@pytest.mark.parametrize("start", [1, 63, 64**2 - 2, 64**3 - 1, 64**5 - 70])
@pytest.mark.parametrize("seed", range(4))
def test_it_fires_as_a_sorted_list_would(start, seed):
    random, model = Random(seed), Model()
    schedule = Schedule(start, 1, lambda: None, Counter())
    fired, expected = [], []

    def meddle():
        timer, now = random.choice(timers), schedule.now
        size = 64 ** random.randint(1, 5)
        tick = random.choice(
            [
                None,
                max(1, now + random.randint(-2, 3)),
                now + random.choice(BOUNDARIES),
                (now // size + 1) * size + random.randint(-1, 1),
                random.choice([*model.entries, (now,)])[0],
            ]
        )
        timer.set_next_think(tick)
        model.set(timer, tick and max(tick, now + 1))

    def on_think(timer):
        fired.append((schedule.now, timer))
        expected.append(model.entries.pop(0)[::2])
        for _ in range(random.randrange(4)):
            meddle()

    timers = [Probe(schedule, on_think) for _ in range(30)]
    for _ in range(300):
        meddle()
        meddle()
        deadline = schedule.next_deadline()
        assert deadline == (model.entries[0][0] if model.entries else None)
        if deadline is not None:
            schedule.begin(random.choice([deadline, random.randint(schedule.now + 1, deadline)]))
            assert schedule.drain(lambda: 0, 1)
            assert all(entry[0] > schedule.now for entry in model.entries)
    assert fired == expected
    assert len(fired) > 100


def test_cancelled_entries_do_not_pile_up():
    wheel = Wheel(1)
    for tick in range(2, 64**4, 997):
        wheel.add("item", tick)
        wheel.remove("item", tick)
    assert not wheel.batches
    assert not wheel._slots
    assert wheel.next_deadline() is None
