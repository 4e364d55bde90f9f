"""Thinks that raise: what the log says, and which of them `--dev` runs again."""

import pytest

from tests.support.inside import runtime_of
from tests.support.logs import errors
from thinkwheel import FunctionHandler, World
from thinkwheel.testing import Simulation


class Mill(World):
    is_broken: bool = True
    ground: list[str] = []

    def think(self):
        self.grind("think")

    def grind(self, what: str) -> None:
        assert not self.is_broken
        self.ground.append(what)

    def turn(self, count: int = 0) -> None:
        self.add_think_once(FunctionHandler.of(self.turn, count + 1), self.time + 10)
        self.grind("turn")


def grind(what):
    return FunctionHandler.of(Mill.grind, what)


def test_the_log_says_which_have_stopped(caplog):
    sim = Simulation(Mill, saves=True)
    mill = sim.world
    mill.set_next_think(1)
    mill.add_think_ctx("oats", grind("oats"), 1)
    mill.add_think_once(grind("rye"), 1)
    mill.add_think_once(mill.turn, 1)
    sim.advance(2)
    stopped = ", and has stopped until it is scheduled again"
    assert errors(caplog) == [
        f"think of Mill#1 failed{stopped}",
        f"think of Mill#1 (context 'oats') failed{stopped}",
        f"think of Mill#1 (grind, once) failed{stopped}",
        "think of Mill#1 (turn, once) failed",
    ]


@pytest.mark.parametrize("is_dev", [True, False])
def test_only_under_dev_each_runs_again_once_after_a_reload(is_dev):
    sim = Simulation(Mill, saves=True)
    mill = sim.world
    runtime_of(mill).ticker.schedule.stopped = {} if is_dev else None
    mill.set_next_think(1)
    for name in ("oats", "removed", "restarted"):
        mill.add_think_ctx(name, grind(name), 1)
    for name in ("rye", "rye", "corn"):
        mill.add_think_once(grind(name), 1)
    mill.add_think_once(mill.turn, 1)
    sim.advance(25)
    mill.is_broken = False
    mill.remove_think_ctx("removed")
    mill.set_next_think_ctx("restarted", mill.time)
    sim.step(2)
    sim.restart()
    sim.advance(10)
    retried = ["think", "oats", "rye", "corn"] if is_dev else []
    assert sim.world.ground == ["restarted", *retried, "turn"]
