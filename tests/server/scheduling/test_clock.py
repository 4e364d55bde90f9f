"""Worlds that tick at the same moment share one timer of the loop's."""

from functools import partial
from unittest.mock import patch

import pytest

from thinkwheel.scheduling.clock import Clock
from thinkwheel.testing.loop import VirtualLoop


@pytest.fixture
def loop():
    return VirtualLoop()


@pytest.fixture
def clock(loop):
    return Clock(loop, loop.time)


def test_alarms_for_one_moment_take_one_timer_and_ring_in_order(loop, clock):
    start, rung = loop.now, []
    with patch.object(loop, "call_later", wraps=loop.call_later) as call_later:
        for name, delay in ("a", 0.3), ("b", 0.1), ("c", 0.1 + 0.2):
            clock.call_with_others(start + delay, partial(rung.append, name))
    assert call_later.call_count == 2
    loop.run(start + 0.2)
    assert rung == ["b"]
    loop.run(start + 1)
    assert rung == ["b", "a", "c"]


def test_an_alarm_can_be_cancelled_by_one_that_rings_with_it(loop, clock):
    deadline, rung = loop.now + 0.1, []
    clock.call_with_others(deadline, lambda: second.cancel())
    second = clock.call_with_others(deadline, partial(rung.append, "second"))
    clock.call_with_others(deadline, partial(rung.append, "third"))
    loop.run(deadline + 1)
    assert rung == ["third"]


def test_a_fault_in_one_alarm_is_reported_and_the_others_ring_once(loop, clock):
    deadline, rung = loop.now + 0.1, []
    for callback in partial(rung.append, "before"), lambda: 1 / 0, partial(rung.append, "after"):
        clock.call_with_others(deadline, callback)
    with pytest.raises(ZeroDivisionError):
        loop.run(deadline + 1)
    loop.run(deadline + 1)
    assert rung == ["before", "after"]
