"""`sys.exit()` in game code."""

import signal
import sys
from contextlib import suppress

import pytest

from tests.support.calls import call
from thinkwheel import Entity, FunctionHandler, RpcError, World, rpc
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed

PLACES = [
    "on_create", "authenticate", "on_join", "on_spawn", "think", "rpc", "who", "async rpc", "task",
    "mail", "on_despawn", "on_leave", "on_close", "on_restore",
]  # fmt: skip


class Clock(World):
    beats: int = 0

    def on_create(self):
        self.think()

    def think(self):
        self.beats += 1
        self.set_next_think(self.time + 1)


def game(reach):
    class Prop(Entity):
        def on_spawn(self):
            reach("on_spawn")

        def on_despawn(self):
            reach("on_despawn")

    class Stage(World):
        def on_create(self):
            reach("on_create")

        def on_restore(self):
            reach("on_restore")

        def authenticate(self, token, options):
            return reach("authenticate") or "ann"

        def on_join(self, player):
            reach("on_join")
            self.spawn(Prop(), owner=player)
            self.set_next_think(self.time)
            self.start_task(self.chore())
            self.send_to(self.address, FunctionHandler.of(Stage.read))

        def think(self):
            reach("think")

        async def chore(self):
            reach("task")

        def read(self) -> None:
            reach("mail")

        @rpc(who=lambda *_: not reach("who"))
        def act(self) -> None:
            reach("rpc")

        @rpc(who="anyone")
        async def act_slowly(self) -> None:
            reach("async rpc")

        def on_leave(self, player):
            reach("on_leave")

        def on_close(self):
            reach("on_close")

    return Stage


def play(reach):
    stage = game(reach)
    sim = Simulation(Clock, other_worlds=[stage], saves=True)
    with suppress(ConnectionClosed, RpcError):
        client = sim.join(stage)
        sim.advance(1)
        call(sim, client, stage.act)
        call(sim, client, stage.act_slowly)
        sim.leave(client)
        sim.restart()
        sim.join(stage)
        sim.worlds[-1].close()
    return sim


@pytest.mark.parametrize("place", PLACES)
def test_it_is_logged_and_other_worlds_go_on(place, caplog):
    sim = play(lambda here: here == place and sys.exit(f"from {place}"))
    beats = sim.world.beats
    sim.advance(10)
    assert sim.world.beats == beats + 10
    assert f"SystemExit: from {place}" in caplog.text


@pytest.mark.parametrize("place", ["think", "mail"])
def test_the_host_programs_signal_handler_can_still_exit(place):
    sim = Simulation(game(lambda here: here == place and signal.raise_signal(signal.SIGTERM)))
    sim.world.set_next_think(1)
    sim.world.send_to(sim.world.address, FunctionHandler.of(sim.world.read))
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    try:
        with pytest.raises(SystemExit, match="3"):
            sim.advance(2)
    finally:
        signal.signal(signal.SIGTERM, before)
