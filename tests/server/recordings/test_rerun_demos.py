"""Each demo, played by bots through lag and drops, comes out the same again.

SEEDS=5 plays more of them, and for longer.
"""

import os

import pytest

from tests.support.demo_bots import DEMOS, play_demo
from tests.support.logs import errors
from tests.support.reruns import same_again
from thinkwheel import Recording
from thinkwheel.cli.demo import GAMES

IS_THOROUGH = "SEEDS" in os.environ
SECONDS = {"savanna": 0.5, "blob": 1, "arena": 1.5, "meadow": 2}


@pytest.mark.parametrize("seed", range(min(10, int(os.getenv("SEEDS", 1)))))
@pytest.mark.parametrize("name", GAMES)
def test_a_demo_comes_out_the_same(name, seed, tmp_path, caplog):
    seconds, players = SECONDS.get(name, 5) * (4 if IS_THOROUGH else 1), 1 + (name != "savanna")
    sim = play_demo(name, seconds, seed, players=players, drops=True, record=tmp_path)
    sim.network(next(iter(sim._networks))).drop()
    sim.advance(0.6)

    kinds = {each.kind for each in Recording.open(tmp_path).inputs() if not each.refusals}
    assert kinds >= {"create", "join", "drop", "resume"}
    assert kinds & {"step", "grant", "call"}
    assert same_again(tmp_path, DEMOS[name]).frames > 5
    assert errors(caplog) == []
