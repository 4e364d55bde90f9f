"""Random play with slow links, big values, space, cuts, failed writes, crashes, transfers, hangs.

A failure's name holds its seed. SEEDS=5000 plays more, and SEED=123 plays only that one.
With either, each is also recorded and run again. Otherwise only the first few are.
"""

import asyncio
import os
import re
from collections import Counter, defaultdict
from functools import partial
from random import Random
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.support import hideout, shepherds, traps, travel
from tests.support.hideout import Hideout, Seekers
from tests.support.inside import meddle, runtime_of
from tests.support.links import Links, Mural
from tests.support.logs import errors
from tests.support.oracle import Oracle
from tests.support.racers import Circuit, Racers
from tests.support.reruns import same_again
from tests.support.shepherds import Moor, Shepherds
from tests.support.traps import Trap, Trapper
from tests.support.travel import Camp, Inn, Traveller
from thinkwheel import (
    Entity,
    ErrorCode,
    FunctionHandler,
    OwnerOnly,
    RpcError,
    ServerOnly,
    Spatial,
    World,
    rpc,
)
from thinkwheel.scheduling.ticker import TICKING
from thinkwheel.testing import Simulation

SEEDS = [int(os.environ["SEED"])] if "SEED" in os.environ else range(int(os.getenv("SEEDS", 120)))
RERUN_SEEDS = SEEDS if {"SEED", "SEEDS"} & os.environ.keys() else SEEDS[:3]
GOLD = 1000
OUTSIDE = SimpleNamespace(play=None)
"""How the game reaches what must outlive its crashes."""


class Trader(Spatial):
    gold: OwnerOnly[int] = 0

    @rpc
    def pay(self, call: int, to: int, amount: int) -> int:
        OUTSIDE.play.runs[call] += 1
        self.world.ledger.append(call)
        self.emit(f"paid {call}")
        amount = min(amount, self.gold)
        self.gold -= amount
        self.x = self.world.random.uniform(-25, 25)
        purse = self.world.spawn(Purse(gold=amount, to=to), parent=self if call % 2 else None)
        purse.set_next_think(self.world.time + call % 4 / 4)
        return call

    @rpc(durable=True)
    def pay_durably(self, call: int, to: int, amount: int) -> int:
        return self.pay(call, to, amount)

    @rpc(durable=True)
    async def pay_later(self, call: int, to: int, amount: int) -> int:
        await asyncio.sleep(0.15)
        return self.pay(call, to, amount)


class Purse(Entity):
    gold: int
    to: int

    def on_spawn(self):
        OUTSIDE.play.spawned.append(self.id)

    def think(self):
        self.world.entities.get(self.to, self.world).gold += self.gold
        self.despawn()


class Carrier(Entity):
    """They make a slow tick that yields, with a coin in no field from its start to its end."""

    change: ServerOnly[int]

    def think(self):
        self.world.gold += self.change
        OUTSIDE.play.sim.stall(0.025)


class Market(Mural, World):
    tick_rate = 10
    cell_size = 10
    grace_period = 2
    keep_players = True
    gold: int = GOLD
    ledger: ServerOnly[list[int]] = []

    def on_create(self):
        for change in (-1, 0, 0, 0, 1):
            self.spawn(Carrier(change=change), audience=[])

    def on_join(self, player):
        self.gold -= 100
        OUTSIDE.play.oracle.watch(player, self.spawn(Trader(gold=100), owner=player), 12)

    def wake_carriers(self):
        for carrier in self.entities.of(Carrier):
            carrier.set_next_think(self.time)


OTHERS = Inn, Camp, Trap, Hideout, Circuit, Moor


class Play:
    def __init__(self, seed, **recording):
        self.random = Random(seed)
        self.sim = Simulation(
            Market, seed=seed, saves=True, latency=0.01, other_worlds=OTHERS, **recording
        )
        self.sim.store.commit_seconds = self.random.choice([0.002, 0.05, 0.2])
        self.oracle = Oracle(self.sim.world)
        self.runs, self.spawned, self.outcomes, self.durable = Counter(), [], {}, set()
        self.heard = Counter()
        self.clients, self.links = [], Links(self.sim, self.random, self.oracle)
        self.trapper = Trapper(self.sim, interrupts=self.random.random() < 0.3)
        self.travellers = [Traveller(self.sim, self.random, name) for name in ("ann", "bob")]
        for traveller in self.travellers:
            self.slow_down(traveller.client)
        # Each makes a play longer, so a seed has only one of them.
        self.extras = [Seekers, Racers, Shepherds][seed % 3](self.sim, self.random)
        for client in self.extras.clients:
            self.slow_down(client)

    def join(self):
        self.clients.append(client := self.sim.join())
        self.oracle.follow(client)
        client.on_emit(lambda entity, name: self.heard.update([(client, name)]))
        self.slow_down(client)
        self.links.add(client)

    def slow_down(self, client):
        network = self.sim.network(client)
        network.latency, network.jitter = (self.random.choice([0, 0.03, 0.12]) for _ in "ab")

    def trade(self):
        random, client = self.random, self.random.choice(self.clients)
        [trader] = (e for e in client.entities.of("Trader") if e.owner is client.player)
        function, call = random.choice(["pay", "pay_durably", "pay_later"]), len(self.outcomes)
        to = random.choice(client.entities.of("Trader")).id
        parameters = {"call": call, "to": to, "amount": random.randrange(30)}
        self.outcomes[call] = None
        pending = client.submit(FunctionHandler("Trader", function, parameters, trader.id))
        pending.add_done_callback(partial(self.conclude, call, function != "pay"))

    def conclude(self, call, is_durable, pending):
        error = pending.exception()
        self.outcomes[call] = error.code if isinstance(error, RpcError) else pending.result()
        if is_durable and error is None:
            self.durable.add(call)

    def cut(self):
        everyone = self.clients + [traveller.client for traveller in self.travellers]
        network = self.sim.network(self.random.choice(everyone + self.extras.clients))
        network.drop(self.random.choice([0, 0, 0.5, 3]), silently=self.random.random() < 0.1)

    def transfer(self):
        self.random.choice(self.travellers).send_on()

    def stall(self):
        self.sim.stall(self.random.choice([0.05, 0.4, 2]))

    def slow_tick(self):
        if runtime_of(self.sim.world).ticker.state is not TICKING:
            meddle(self.sim.world.wake_carriers)

    def change_tempo(self):
        world = self.sim.world
        if runtime_of(world).is_running:
            world.paused = self.random.random() < 0.5
            world.time_scale = self.random.choice([0.1, 1, 1, 7])
            if world.paused:
                world.run_ticks(self.random.randrange(4))

    def toggle_store(self):
        self.sim.store.is_failing = self.random.random() < 0.4

    def restart(self):
        # A drain's last frame repeats a tick, which fools the oracle.
        for client in self.clients + self.extras.clients:
            self.sim.network(client).drop()
        self.crash(Simulation.restart)

    def kill_if_hung(self):
        while self.trapper.is_hung:
            self.crash()

    def crash(self, end=Simulation.crash):
        self.sim.store.is_failing = self.trapper.is_hung = False
        end(self.sim, self.random.choice([0, 1]))
        self.oracle.attach(self.sim.world)
        assert self.durable <= set(self.sim.world.ledger), "an acknowledged durable call is lost"

    def check(self):
        world = self.sim.world
        self.oracle.verify()
        self.extras.check()
        assert max(self.runs.values(), default=0) <= 1, "a call ran twice"
        assert max(self.heard.values(), default=0) <= 1, "an emission was heard twice"
        assert len(set(self.spawned)) == len(self.spawned), "an id was used twice"
        if runtime_of(world).ticker.state is not TICKING:
            assert world.gold + sum(getattr(e, "gold", 0) for e in world.entities.values()) == GOLD

    def run(self):
        moves = {self.trade: 24, self.slow_tick: 5, self.cut: 7, self.crash: 2}
        moves |= {self.stall: 1, self.toggle_store: 1, self.transfer: 10, self.restart: 1}
        moves |= {self.trapper.arm: 1, self.trapper.release: 1}
        moves |= {self.links.paint: 6, self.links.order_poster: 3}
        moves |= {self.change_tempo: self.random.choice([0, 5])}
        for _ in range(3):
            self.join()
        for move in self.random.choices(list(moves), list(moves.values()), k=60):
            move()
            if self.random.random() < 0.2:
                self.extras.play()
            seconds = self.random.choice([0, 0.004, 0.03, 0.1, 0.3])
            until = self.sim.now + seconds
            self.sim.advance(seconds)
            if self.sim.now == until:  # else a slow think overran, and frames are on their way
                self.links.check()
            self.kill_if_hung()
            self.check()
        self.trapper.mend()
        self.sim.world.time_scale = min(1, self.sim.world.time_scale)
        self.sim.store.is_failing = False
        self.sim.advance(20)
        self.trade()  # for the rare seed whose server was down for all the others
        self.sim.advance(3)
        self.check()

    def check_the_end(self):
        for part in (*self.travellers, self.trapper, self.links, self.extras):
            part.check_the_end()
        for client in self.clients:
            assert client.status == "connected"
            clock, world = client.clock, self.sim.world
            assert (clock.paused, clock.time_scale) == (world.paused, world.time_scale)
            assert abs(clock.now() - world.time) <= (
                1e-6 if world.paused else 0.5 * world.time_scale + 0.2
            )
            self.oracle.check(client)
        for call, outcome in self.outcomes.items():
            if outcome in (ErrorCode.UNAVAILABLE, ErrorCode.NO_TARGET):  # a crash can undo a join
                assert self.runs[call] == 0
            elif outcome not in (ErrorCode.OUTCOME_UNKNOWN, ErrorCode.TIMEOUT):
                assert (outcome, self.runs[call]) == (call, 1)
        self.crash()
        self.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_replicas_match_calls_run_at_most_once_and_gold_is_conserved(seed, monkeypatch, caplog):
    monkeypatch.setattr(OUTSIDE, "play", play := Play(seed))
    play.run()
    play.check_the_end()
    assert play.oracle.frames_checked > 10 and play.runs and play.heard
    expected = "simulated store is failing|think of Trap#1 failed|Trap 'trap' is set aside"
    assert [error for error in errors(caplog) if not re.search(expected, error)] == []


@pytest.mark.parametrize("seed", RERUN_SEEDS)
def test_every_world_comes_out_the_same_from_its_recording(seed, monkeypatch, tmp_path):
    rate = 3 if seed % 4 == 1 else None
    monkeypatch.setattr(OUTSIDE, "play", play := Play(seed, record=tmp_path, record_rate=rate))
    play.run()
    play.check_the_end()

    # The games report to the play, and nothing that it says back is part of their state.
    nobody = Mock(runs=Counter())
    nobody.oracle.watch = lambda watcher, *what, **how: watcher.watch(*what, **how)
    nobody.oracle.see_all = lambda player, sees_all: setattr(player, "sees_all", sees_all)
    monkeypatch.setattr(OUTSIDE, "play", nobody)
    monkeypatch.setattr(hideout.OUTSIDE, "seekers", nobody)
    monkeypatch.setattr(shepherds.OUTSIDE, "shepherds", nobody)
    monkeypatch.setattr(traps.OUTSIDE, "trapper", nobody)
    monkeypatch.setattr(travel, "TRAVELLERS", defaultdict(lambda: nobody))
    reports = [same_again(folder, Market, *OTHERS) for folder in tmp_path.iterdir()]
    assert len(reports) >= 4 and sum(report.inputs for report in reports) > 100
