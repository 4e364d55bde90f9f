"""Random changes to every kind of saved state, and crashes. SEEDS=500 plays more."""

import os

import pytest
from msgspec import Struct

from tests.server.replication.test_random_play import Hero, Idea, Map, Play, Thing
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.oracle import Oracle, frozen
from tests.support.saves import saved_world
from thinkwheel import Entity, FunctionHandler, Prompts, ui
from thinkwheel.hosting.seats import Wait
from thinkwheel.saves import capture, exchange
from thinkwheel.saves.format import read_segments, write_segment
from thinkwheel.scheduling import turns
from thinkwheel.testing import Simulation


class Kept(Map):
    grace_period = 3
    keep_players = True

    class JoinOptions(Struct, frozen=True):
        color: int = 0

    def on_restore(self):
        self.restored(portrait(self))

    def note(self, number: int = 0) -> None:
        self.round += number

    def hear(self, answer: bool) -> None:
        self.round += 1

    def hear_about(self, topic: int, answer: bool) -> None:
        self.round += topic


class Passing(Kept):
    keep_players = False


def portrait(world):
    """All that a restore must bring back, read with none of the code that saves it."""
    runtime, batches = runtime_of(world), world._schedule.batches
    picture = {
        "clock": runtime.ticker.current_tick(),
        "random": world.random.getstate(),
        "listing": (dict(world.labels), world.locked),
        "entities": list(world.entities),
        "thinks": [
            (tick, [name_of(timer) for timer in batches[tick].compact()])
            for tick in sorted(batches)
        ],
    }
    for actor in (world, *world.entities.values()):
        parts = {n: frozen(getattr(actor, n)) for n in actor._layout.fields if n != "scratch"}
        parts["contexts"] = [(n, action(c.callback)) for n, c in (actor._contexts or {}).items()]
        if isinstance(actor, Entity):
            audience = None if actor.audience is None else list(actor.audience)
            ties = (actor.owner, actor.parent, actor.children, audience, list(actor.shared_with))
            parts["ties"] = frozen(ties)
        if isinstance(actor, Hero):
            parts |= seat_of(actor)
        picture |= {f"{actor!r}.{name}": part for name, part in parts.items()}
    return picture


def name_of(timer):
    return repr(timer.owner if isinstance(timer, Wait) else getattr(timer, "player", timer))


def seat_of(player):
    seat, present = player._seat, runtime_of(player.world).seating.present
    return {
        "who": (player.identity, player.options, player in present),
        "owned": frozen(player.owned()),
        "revealed": {entity.id for entity in seat.viewer.revealed},
        "watches": {entity.id: watch.radius for entity, watch in seat.viewer.watches.items()},
        "screens": [(key, screen.written) for key, screen in seat.screens._shown.items()],
        "asks": [
            (ask.request.parameters, action(ask.then), ask.default)
            for ask in seat.requests.waiting.values()
        ],
    }


def action(callback):
    if callback.target.alive:
        return callback.target.id, getattr(callback.action, "__name__", callback.action)
    return None


class SavedPlay(Play):
    def __init__(self, world_class, seed):
        super().__init__(Map, seed, is_slow=False)
        self.sim = Simulation(world_class, seed=seed, saves=True)
        self.attach()

    def attach(self):
        self.world = self.sim.world
        self.oracle = Oracle.__new__(Oracle)
        self.oracle._watches, self.oracle._reveals = {}, set()
        self.plain = {}
        for entity in self.world.entities.values():
            self.plain[entity, "grid"] = [list(row) for row in entity.grid]
            self.plain[entity, "tags"] = set(entity.tags)
            self.plain[entity, "shelves"] = {k: list(row) for k, row in entity.shelves.items()}

    def follow(self, client):
        pass

    def act(self):
        moves = [self.schedule] * 4 + [self.show, self.ask, self.govern] * 2
        if not self.world.entities or self.random.random() < 0.1:
            self.come_and_go()
        elif self.random.random() < 0.6:
            super().act()
        else:
            self.random.choice(moves)(self.some())

    def come_and_go(self):
        if self.world.locked:
            self.world.locked = False
        elif len(self.world.players) < 5 and self.random.random() < 0.3:
            self.sim.join(options={"color": self.random.randrange(9)})
        else:
            super().come_and_go()

    def schedule(self, entity):
        random, world = self.random, self.world
        actor, name = random.choice([entity, entity, world]), random.choice("ab")
        time = random.choice([None, world.time, world.time + 0.5, world.time // 8 * 8 + 8, 1e9])
        callbacks = [world.note, self.some().poke, FunctionHandler.of(world.note, number=3)]
        if random.random() < 0.3:
            actor.set_next_think(time)
        elif random.random() < 0.1:
            actor.clear_think()
        elif name not in (actor._contexts or ()):
            actor.add_think_ctx(name, random.choice(callbacks), time)
        elif random.random() < 0.3:
            actor.remove_think_ctx(name)
        else:
            actor.set_next_think_ctx(name, time)

    def show(self, entity):
        random = self.random
        for player in self.players():
            poke = FunctionHandler.of(entity.poke, times=random.randrange(2))
            slide = FunctionHandler.of(self.world.note, number=ui.value())
            tree = ui.Column(
                ui.Text(ui.bind(self.world, "round", format="{:,}")),
                ui.Button("Poke", on_click=poke, enabled=random.random() < 0.5),
                ui.Slider(on_change=slide, whole=True),
            )
            if random.random() < 0.7:
                player.show(random.choice("ab"), ui.Canvas(tree))
            else:
                player.hide(random.choice("ab"))

    def ask(self, entity):
        random, world = self.random, self.world
        question = FunctionHandler.of(Prompts.confirm, question=f"{entity!r}?")
        then = random.choice([world.hear, FunctionHandler.of(world.hear_about, topic=2)])
        for player in self.players():
            timeout, default = random.choice([1, 50]), random.choice([None, True])
            player.ask(question, then=then, timeout=timeout, default=default)

    def govern(self, _):
        match self.random.randrange(4):
            case 0:
                self.world.labels[self.random.choice(["mode", "$float"])] = self.random.choice("ab")
            case 1:
                self.world.locked = True
            case 2:
                self.world.random.random()
            case 3:
                self.world.random.gauss()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "6"))))
def test_a_restored_world_is_the_world_at_one_instant_of_its_last_second(seed, monkeypatch, caplog):
    instants, restored, real_capture = [], [], capture.SegmentWriter.capture

    def capture_and_look(writer, *arguments, **options):
        instants.append((writer._ticker.clock.now(), portrait(writer._world)))
        return real_capture(writer, *arguments, **options)

    monkeypatch.setattr(capture.SegmentWriter, "capture", capture_and_look)
    monkeypatch.setattr(capture, "SWEEP_STEP", 2)
    if seed % 3 == 0:  # as in a big world: it pauses wherever it can
        monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    monkeypatch.setattr(Kept, "restored", staticmethod(restored.append), raising=False)
    play = SavedPlay(Kept if seed % 2 else Passing, seed)
    sim, random = play.sim, play.random
    for _ in range(10):
        for _ in range(random.choice([2, 6, 20])):
            for _ in range(random.choice([1, 1, 8])):
                play.act()
            sim.advance(random.choice([0, 0.013, 0.3, 0.9]))
        text = exchange.to_json(saved_world(sim), "Map", "main")
        moved = write_segment(exchange.from_json(text.encode()).saved)
        assert exchange.to_json(read_segments([moved], 0), "Map", "main") == text

        recent = [picture for at, picture in instants[-2:] if at > sim.now - 1]
        sim.crash(random.choice([0, 2]))
        picture = restored.pop()
        assert picture == next((each for each in recent if each == picture), recent[-1])
        play.attach()
    assert {type(entity) for entity in sim.world.entities.values()} <= {Hero, Idea, Thing}
    assert errors(caplog) == []


def button(entity, times, enabled=True):
    poke = FunctionHandler.of(entity.poke, times=times)
    return ui.Canvas(ui.Button("Poke", on_click=poke, enabled=enabled))


LONE_CHANGES = """\
thing.count = 1
thing.x = 0.5
thing.teleport(500, 500)
thing.diary = "dear"
thing.plan = "secret"
thing.grid[0].append(2)
thing.shelves["a"].clear()
thing.scores = dict(reversed(thing.scores.items()))
thing.spare = None
far.count = 1
far.grid.append([])
world.round = 1
world.log.append(1)
world.labels["mode"] = "b"
world.labels.clear()
world.locked = True
world.random.random()
world.spawn(Idea())
far.despawn()
thing.owner = bo
thing.owner = None
far.parent = thing
inner.parent = None
far.audience = []
thing.audience = None
thing.audience.discard(bo)
thing.shared_with.add(ann)
thing.shared_with.clear()
ann.reveal(far)
bo.unreveal(thing)
ann.watch(far, 1)
ann.watch(thing, 6)
ann.unwatch(thing)
thing.set_next_think(None)
thing.set_next_think(700)
thing.set_next_think(500)
far.set_next_think(500)
world.set_next_think(500)
thing.add_think_ctx("new", thing.poke)
thing.set_next_think_ctx("due", None)
thing.set_next_think_ctx("idle", 500)
thing.set_next_think_ctx("due", world.time)
thing.remove_think_ctx("idle")
thing.clear_think()
ann.show("new", button(thing, 1))
ann.show("on", button(thing, 2))
ann.show("off", button(thing, 2, enabled=False))
ann.hide("on")
bo.ask(question, then=world.hear, timeout=100)
sim.network(clients[1]).drop(100)
sim.leave(clients[1])
sim.join(guest_key="b" * 16, options={"color": 3})
sim.join()
"""


@pytest.mark.parametrize("change", LONE_CHANGES.splitlines())
def test_a_change_is_saved_even_if_it_is_the_only_one(change, monkeypatch):
    """In random play, another change to the same entity could hide one that goes unnoticed."""
    restored = []
    monkeypatch.setattr(Kept, "restored", staticmethod(restored.append), raising=False)
    sim = Simulation(Kept, saves=True)
    world, clients = sim.world, [sim.join(guest_key=key * 16) for key in "ab"]
    ann, bo = world.players.values()
    thing = Thing(grid=[[1]], shelves={"a": [1]}, scores={ann: 1, bo: 2}, spare=[])
    world.spawn(thing, owner=ann, audience=[ann, bo])
    far, inner = world.spawn(Thing(x=900)), world.spawn(Idea(), parent=thing)
    world.labels["mode"], thing.shared_with = "a", [bo]
    ann.watch(thing, 5)
    bo.reveal(thing)
    thing.set_next_think(500)
    thing.add_think_ctx("due", thing.poke, 500)
    thing.add_think_ctx("idle", thing.poke)
    ann.show("on", button(thing, 1))
    ann.show("off", button(thing, 1, enabled=False))
    sim.advance(1)
    before = portrait(world) | {"clock": 0}

    question = FunctionHandler.of(Prompts.confirm, question="Well?")
    monkeypatch.setattr(clients[1]._providers, "handle", lambda request: None)
    exec(change, globals(), locals())
    sim.advance(1)
    after = portrait(world) | {"clock": 0}
    sim.crash()
    assert before != after == restored[0] | {"clock": 0}
