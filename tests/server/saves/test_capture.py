"""What a crash keeps, and what a save costs."""

import asyncio

import pytest

from tests.support.calls import call, seat
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import saved_world, stored
from tests.support.screens import click, texts
from thinkwheel import (
    Entity,
    FunctionHandler,
    Prompts,
    ServerOnly,
    Transient,
    World,
    rpc,
    ui,
)
from thinkwheel.saves import capture
from thinkwheel.testing import Simulation


class Crate(Entity):
    weight: int = 0
    notes: ServerOnly[list[str]] = []
    scratch: Transient[int] = 7
    later: list[FunctionHandler] = []

    def think(self):
        self.world.heard.append(f"think {self.weight}")

    def ring(self):
        self.world.heard.append(f"ring {self.weight}")

    def load(self, by: int) -> None:
        self.weight += by


class Shelf(Crate):
    def __len__(self):
        return 0


class Yard(World):
    heard: list[str] = []
    crates: list[Crate] = []
    best: Crate | None = None

    def on_join(self, player):
        self.heard.append("join")

    def on_resume(self, player):
        self.heard.append("resume")

    def hear(self, answer: bool) -> None:
        self.heard.append(f"{self.caller.identity} says {answer}")

    def authenticate(self, token, options):
        return token or "ann"

    @rpc(who="anyone", durable=True)
    def roll(self) -> float:
        return self.random.random()


class Agreeing:
    def confirm(self, question, seconds):
        return True


class Silent:
    async def confirm(self, question, seconds):
        await asyncio.Future()


QUESTION = FunctionHandler.of(Prompts.confirm, question="Well?")


@pytest.fixture
def sim(caplog):
    yield Simulation(Yard, saves=True)
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []


def save_and_crash(sim, downtime=0):
    sim.advance(1)
    sim.crash(downtime)
    return sim.world


@pytest.mark.parametrize("phase", range(10))
def test_a_change_is_committed_within_a_second_whenever_it_is_made(sim, phase):
    sim.advance(phase * 0.0891)
    sim.world.heard.append("x")
    assert save_and_crash(sim).heard == ["x"]


def test_a_draw_is_saved_even_if_nothing_else_changed(sim):
    client = sim.join()
    sim.advance(1)
    first = call(sim, client, Yard.roll)
    sim.crash()
    assert call(sim, client, Yard.roll) != first


def test_a_change_made_while_the_first_save_is_under_way_is_saved():
    class Early(Yard):
        def on_create(self):
            self.start_task(self.fill(self.spawn(Crate())))

        async def fill(self, crate):
            await asyncio.sleep(0.002)
            crate.weight = 5

    sim = Simulation(Early, saves=True)
    assert [crate.weight for crate in save_and_crash(sim).entities.values()] == [5]


def test_server_only_fields_are_saved_and_transient_ones_are_not(sim):
    crate = sim.world.spawn(Crate(scratch=1))
    sim.advance(1)
    crate.notes.append("fragile")
    crate = save_and_crash(sim).entities[crate.id]
    assert (crate.notes, crate.scratch) == (["fragile"], 7)


def test_an_id_that_a_client_saw_is_not_used_again_after_a_crash_lost_its_entity(sim):
    client, seen = sim.join(), []
    for _ in range(3):
        sim.advance(5)
        lost = sim.world.spawn(Crate())
        sim.store.is_failing = True
        sim.step()
        assert lost.id in client.entities
        sim.store.is_failing = False
        sim.crash()
        assert lost.id not in sim.world.entities
        seen.append(lost.id)
    assert seen == sorted(set(seen))


def test_spawns_stop_rather_than_outrun_the_saved_ids(monkeypatch):
    monkeypatch.setattr(capture, "SPARE_IDS", 3)
    sim = Simulation(Yard, saves=True)
    last = [sim.world.spawn(Crate()) for _ in range(3)][-1]
    with pytest.raises(RuntimeError, match="waiting to be saved"):
        sim.world.spawn(Crate())
    sim.crash()
    assert sim.world.spawn(Crate()).id == last.id + 1


def test_a_shutdown_skips_no_ids(sim):
    before = sim.world.spawn(Crate())
    sim.restart()
    assert sim.world.spawn(Crate()).id == before.id + 1


def test_thinks_of_one_tick_keep_their_order_over_many_saves_and_restarts(sim):
    ids = [sim.world.spawn(Crate(weight=n)).id for n in range(4)]
    for n in (2, 0, 3, 1):
        crate = sim.world.entities[ids[n]]
        crate.add_think_ctx("ring", crate.ring, 100)
        crate.set_next_think(100)
        save_and_crash(sim)
    sim.world.entities[ids[0]].set_next_think(100)
    save_and_crash(sim)
    sim.advance(100)
    assert ", ".join(sim.world.heard) == (
        "ring 2, think 2, ring 0, ring 3, think 3, ring 1, think 1, think 0"
    )


def test_a_returning_identity_gets_its_entities_and_its_buttons_back(sim):
    client, player = seat(sim, token="bo")
    crate = sim.world.spawn(Crate(), owner=player, audience=[player])
    more = ui.Button("More", name="more", on_click=FunctionHandler.of(crate.load, by=2))
    player.show("hud", ui.Canvas(ui.Column(ui.Text(ui.bind(crate, "weight")), more)))
    sim.advance(1)
    sim.network(client).drop(1000)
    save_and_crash(sim)

    stranger, back = sim.join(token="cy"), sim.join(token="bo")
    back.ui.resize(800, 600)
    click(back, "more")
    sim.step(2)
    assert (back.player_id, back.entities[crate.id].owner) == (player.id, back.player)
    assert texts(back) == ["2", "More"]
    assert crate.id not in stranger.entities
    assert sim.world.heard == ["join", "join", "resume"]


def test_an_open_ask_is_put_again_and_answered_once(sim):
    _, player = seat(sim, provide=[Silent()], reconnect_seconds=0)
    player.ask(QUESTION, then=sim.world.hear, timeout=20)
    save_and_crash(sim, 3600)
    sim.join(provide=[Agreeing()])
    sim.advance(25)
    assert sim.world.heard == ["join", "resume", "ann says True"]


def test_an_open_ask_keeps_its_remaining_time(sim):
    _, player = seat(sim, provide=[Silent()], reconnect_seconds=0)
    deadline = sim.world.time + 20
    player.ask(QUESTION, then=sim.world.hear, timeout=20, default=False)
    sim.advance(10)
    sim.crash(3600)
    sim.advance(deadline - sim.world.time - 0.1)
    assert sim.world.heard == ["join"]
    sim.advance(0.2)
    assert sim.world.heard == ["join", "ann says False"]


@pytest.mark.parametrize("stop", [Simulation.crash, Simulation.restart])
def test_an_ask_still_gets_its_default_if_its_player_left_just_before_the_stop(sim, stop):
    _, player = seat(sim, provide=[Silent()])
    player.ask(QUESTION, then=sim.world.hear, default=False)
    sim.advance(1.001)
    player.kick()
    sim.advance(0.02)
    stop(sim)
    stop(sim)
    assert not sim.world.players
    sim.advance(1)
    assert save_and_crash(sim).heard == ["join", "ann says False"]
    sim.advance(1)
    assert sim.world.heard == ["join", "ann says False"]


def test_a_despawned_entity_is_none_in_an_optional_field_and_a_stub_in_a_collection(sim):
    crate = sim.world.best = sim.world.spawn(Crate())
    sim.world.crates.append(crate)
    crate.despawn()
    for _ in range(2):
        world = save_and_crash(sim)
        assert world.best is None
        assert [(stub.id, stub.alive) for stub in world.crates] == [(crate.id, False)]
    assert sim.join().world.crates == [None]


def test_a_parent_that_counts_as_false_is_still_a_parent(sim):
    shelf = sim.world.spawn(Shelf())
    crate = sim.world.spawn(Crate(), parent=shelf)
    world = save_and_crash(sim)
    assert world.entities[crate.id].parent is world.entities[shelf.id]


@pytest.mark.parametrize(
    "handler",
    [FunctionHandler("Crate", "nonsense"), FunctionHandler("Crate", "load", {"by": "a lot"})],
)
def test_a_handler_that_never_worked_does_not_make_the_save_unloadable(sim, handler):
    """A client can send one as a parameter, for a game to keep."""
    crate = sim.world.spawn(Crate(later=[handler]))
    for _ in range(2):
        assert save_and_crash(sim).entities[crate.id].later == [handler]


def test_only_changes_are_written(sim):
    crates = [sim.world.spawn(Crate(notes=["x" * 100])) for _ in range(500)]
    sim.restart()
    [whole] = stored(sim).segments
    sim.advance(60)
    assert stored(sim).segments == [whole]
    sim.world.entities[crates[7].id].weight = 1
    sim.advance(1)
    assert len(stored(sim).segments[1]) < len(whole) / 100


@pytest.mark.parametrize(("sleepers", "letters"), [(0, 10), (3000, 10), (3000, 100_000)])
def test_a_save_stays_within_a_few_times_the_size_of_its_world(sim, sleepers, letters):
    for _ in range(sleepers):
        sim.world.spawn(Crate())
    busy = sim.world.spawn(Crate(notes=["x" * letters])).id
    sim.restart()
    whole, largest = len(stored(sim).segments[0]), 0
    for _ in range(60 if letters > 10 else 400):
        sim.world.entities[busy].weight += 1
        sim.world.spawn(Crate()).despawn()
        sim.world.random.random()
        sim.advance(1)
        largest = max(largest, sum(map(len, stored(sim).segments)))
    assert largest < 10 * whole + 64_000
    weight = sim.world.entities[busy].weight
    sim.crash()
    assert (len(sim.world.entities), sim.world.entities[busy].weight) == (sleepers + 1, weight)


def test_an_overloaded_world_is_saved_once_a_round_and_never_in_mid_tick():
    class Slow(Crate):
        def think(self):
            self.weight += 1
            self.set_next_think(self.world.time)
            sim.stall(0.021)

    sim = Simulation(Yard, saves=True)
    for _ in range(8):
        sim.world.spawn(Slow()).set_next_think(sim.world.time)
    before = runtime_of(sim.world)._store._sequence
    sim.advance(20)
    assert 19 <= runtime_of(sim.world)._store._sequence - before <= 27
    weights = {entity.fields["weight"] for entity in saved_world(sim).entities[1:]}
    assert len(weights) == 1 and weights.pop() > 100


def test_a_world_that_is_closed_or_not_saved_starts_afresh(caplog):
    class Fleeting(Yard):
        saved = False

    for cls in (Yard, Fleeting):
        sim = Simulation(cls, saves=True)
        sim.world.heard.append("x")
        sim.advance(1)
        if cls is Yard:
            sim.world.close()
        assert save_and_crash(sim).heard == []
    assert errors(caplog) == []


class Clock(World):
    period = 3600
    rings: list[float] = []

    def on_create(self):
        self.add_think_ctx("ring", self.ring, self.time + self.period)

    def ring(self):
        self.rings.append(self.time)
        self.set_next_think_ctx("ring", self.time + self.period)


@pytest.mark.parametrize("stop", [Simulation.crash, Simulation.restart])
def test_a_repeating_timer_fires_once_a_period_after_three_reloads(stop):
    class Quick(Clock):
        period = 10

        def on_restore(self):
            with pytest.raises(ValueError, match="already has a think context 'ring'"):
                self.on_create()

    sim = Simulation(Quick, saves=True)
    for _ in range(3):
        sim.advance(13)
        stop(sim)
    sim.advance(65 - sim.world.time)
    assert sim.world.rings == pytest.approx([10.05, 20.05, 30.05, 40.05, 50.05, 60.05])


@pytest.mark.parametrize(
    ("stop", "downtime"), [(Simulation.crash, 3 * 3600), (Simulation.restart, 0)]
)
def test_an_hourly_timer_keeps_its_last_minute_however_long_the_world_is_down(stop, downtime):
    sim = Simulation(Clock, saves=True)
    sim.advance(1)
    sim.stall(3599)  # it is asleep, so this only spares the test an hour of rounds
    sim.advance(1)
    sim.stall(59 * 60 - 2)
    sim.advance(1)
    assert len(sim.world.rings) == 1
    stop(sim, downtime)
    sim.advance(59)
    assert len(sim.world.rings) == 1
    sim.advance(2.5)
    assert sim.world.rings == pytest.approx([3600.05, 7200.05])
    sim.stall(3600)
    sim.advance(1)
    assert len(sim.world.rings) == 3
