"""`raycast(seen_by=)` meets shapes where a player's client drew them. The client is the oracle."""

import math
import subprocess
import sys
from random import Random

import pytest

from tests.support.inside import runtime_of
from tests.support.steps import Axis
from thinkwheel import (
    Circle,
    Entity,
    Limits,
    Rectangle,
    Shape,
    Spatial,
    TileMap,
    Transient,
    World,
    rpc,
    server_only,
)
from thinkwheel.scheduling.inputs import Kind, StepInput
from thinkwheel.sessions.sender import Sender
from thinkwheel.testing import Simulation
from thinkwheel_client.client import session_of
from thinkwheel_client.motion import clock

RATE = 30
RADIUS = 12
LANE = 300
"""The y of the targets. Shots go straight down, from above it."""


class Target(Spatial):
    shape: Shape | None = Circle(RADIUS)


class Shooter(Spatial):
    shape = Circle(RADIUS)

    @rpc(predicted=True)
    def step(self, dx: Axis, aim: float, fire: bool) -> None:
        self.x += 6 * dx
        if fire:
            self.emit("shot")
            self.shoot(aim)

    @server_only
    def shoot(self, aim: float) -> None:
        self.emit("bang")
        hit = self.world.raycast((aim, 100), (aim, 500), seen_by=self.owner)
        self.world.hits.append(hit)

    @rpc
    def throw(self, aim: float) -> None:
        self.shoot(aim)


class Range(World):
    tick_rate = RATE
    hits: Transient[list | None] = None

    def on_create(self):
        self.hits = []

    on_restore = on_create

    def on_join(self, player):
        self.spawn(Shooter(), owner=player)


class Zoned(Range):
    cell_size = 100


class Gunner:
    def __init__(self, world=Range, latency=0.06, jitter=0.03, **settings):
        self.sim = sim = Simulation(world, latency=latency, **settings)
        self.client = sim.join()
        sim.network(self.client).jitter = jitter
        self.player = sim.world.players[self.client.player_id]
        [self.shooter] = self.client.entities.of("Shooter")
        self.client.ui.update()  # it draws, and so keeps tracks

    def spawn(self, x=0):
        return self.sim.world.spawn(Target(x=x, y=LANE))

    def drawn(self, target):
        seen = self.client.entities.get(target.id)
        return seen and (seen.interpolated("x"), seen.interpolated("y"))

    def claiming(self, shown, action, *arguments):
        """Run something as if in a step whose client says that it showed this tick."""
        step = StepInput(self.player, Kind.STEP, shown=shown)
        return runtime_of(self.sim.world).inputs.run(step, action, *arguments)

    def cast(self, x, shown):
        ray = (x, 100), (x, 500)
        hit = self.claiming(shown, lambda: self.sim.world.raycast(*ray, seen_by=self.player))
        return hit and hit.entity

    def rewound(self, target, shown):
        space = self.sim.world._thinkwheel_engine.space
        past = self.claiming(shown, space.rewinding.past_of, self.player)
        if seen := past.find(target):
            _, x, y = seen
            assert target in past.along(x - RADIUS, y, x - RADIUS, y)
            assert target in past.along(x + RADIUS, y, x + RADIUS, y)
        return seen and seen[1:]

    @property
    def shown(self):
        return session_of(self.client).tracks.shown_tick()

    def run(self, target, ticks, speed=10):
        for _ in range(ticks):
            target.x += speed
            self.sim.step()


def strafe(target, random):
    speed = 7

    def think():
        nonlocal speed
        speed *= -1 if random.random() < 0.08 else 1
        target.x += speed

    return think


def shots_at_a_strafing_target(beside, seed):
    """The share that hit, of those aimed so far from the centre of what is drawn."""
    gunner, random = Gunner(seed=seed), Random(seed)
    sim, target = gunner.sim, gunner.spawn()
    move = strafe(target, random)
    sim.advance(0.5)

    def sample():
        return {"fire": True, "aim": gunner.drawn(target)[0] + random.choice([-1, 1]) * beside}

    gunner.client.steer(gunner.shooter, sample)
    for _ in range(200):
        move()
        sim.step()
    assert len(sim.world.hits) > 180
    return sum(hit is not None for hit in sim.world.hits) / len(sim.world.hits)


@pytest.mark.parametrize("seed", range(2))
def test_every_shot_at_what_is_drawn_hits_and_none_beside_it(seed):
    assert shots_at_a_strafing_target(0, seed) == 1
    assert shots_at_a_strafing_target(RADIUS - 0.1, seed) == 1
    assert shots_at_a_strafing_target(RADIUS + 0.1, seed) == 0
    assert shots_at_a_strafing_target(RADIUS + 2, seed) == 0


@pytest.mark.parametrize("limit", [0.25, 0.5])
def test_a_client_that_claims_to_see_5_seconds_back_is_held_to_the_limit(limit):
    gunner = Gunner(limits=Limits(rewind_seconds=limit))
    sim, target = gunner.sim, gunner.spawn()
    gunner.run(target, 6 * RATE)
    gunner.client.clock.delay = 5
    aims = []

    def sample():
        aims.append(target.x - 10 * RATE * len(aims) / 20)  # ever further back, up to 5 s
        return {"fire": len(aims) <= 100, "aim": aims[-1]}

    ages = []
    runtime_of(sim.world).inputs.observers.append(
        lambda step, _: (
            sim.world.hits
            and (hit := sim.world.hits.pop())
            and ages.append((target.x - hit.x) / 10 / RATE)
        )
    )
    gunner.client.steer(gunner.shooter, sample)
    gunner.run(target, 4 * RATE)
    assert ages and all(age == pytest.approx(limit, abs=0.08) for age in ages)


def test_a_claim_to_see_the_future_is_held_to_the_last_frame():
    gunner = Gunner()
    target = gunner.spawn()
    gunner.run(target, 10)
    x = target.x
    target.x += 500
    assert gunner.rewound(target, 2**40) == (x, LANE)
    assert gunner.cast(x + 500, 2**40) is None


def wander(world, random, targets):
    """Rests, walks, jumps, spawns, rides, trips into a chest and out of sight."""
    target = random.choice(targets)
    match random.randrange(12):
        case 0:
            target.teleport(random.uniform(-600, 600), LANE)
        case 1 if len(targets) < 12:
            targets.append(world.spawn(Target(x=target.x + 30, y=LANE)))
            if random.random() < 0.5 and target.parent is None:
                targets[-1].attach(target)
        case 2 if not target.riders and target.carrier is None:
            target.parent = None if target.parent else world.spawn(Entity())
        case 3 if not target.riders:
            target.audience = [] if target.audience is None else None
        case 4 if len(targets) > 6 and not target.riders:
            targets.remove(target)
            target.despawn()
    for each in targets:
        if each.carrier is None and (world.tick // 40 + each.id) % 3:
            each.x += random.uniform(-5, 15) * (-1) ** (world.tick // 100)
            each.y += random.uniform(-3, 3)


@pytest.mark.parametrize("seed", range(4))
def test_whatever_shapes_do_they_are_found_where_they_were_drawn(seed):
    gunner, random = Gunner(Zoned, jitter=0), Random(seed)
    sim, targets, frames, compared = gunner.sim, [gunner.spawn()], [], 0
    gunner.player.watch(sim.world.spawn(Spatial(y=LANE)), 300)
    sim.advance(1)
    jumped_at, parents = {}, {}
    for _ in range(400):
        wander(sim.world, random, targets)
        for target in targets:
            is_moved = parents.setdefault(target, target.parent) is not target.parent
            if is_moved or target in runtime_of(sim.world).changes.teleported:
                jumped_at[target], parents[target] = sim.world.tick + 1, target.parent
        share = random.uniform(0.05, 0.95)
        sim.advance(share / RATE)
        gunner.client.ui.update()
        frames.append((gunner.shown, {target: gunner.drawn(target) for target in targets}))
        sim.advance((1 - share) / RATE)
        if len(frames) > 8:
            shown, drawn = frames[-random.randint(4, 8)]
            for target, place in drawn.items():
                if target.alive and target.parent is None:
                    rewound = gunner.rewound(target, shown)
                    if jumped_at.get(target, 0) > shown + 1 + clock.JITTER_ALLOWANCE * RATE:
                        place = None
                    assert rewound == (place and pytest.approx(place, abs=0.01)), (target, shown)
                    compared += place is not None
    assert compared > 300


class Maze(Zoned):
    def on_create(self):
        super().on_create()
        rows = ["." * 20] * 3 + ["." * 5 + "#" * 15] + ["." * 20] * 12
        self.spawn(TileMap.from_text("\n".join(rows), solid="", opaque="#"))


@pytest.mark.parametrize("linger", [0, 0.2])
def test_it_meets_only_what_was_in_sight_then(linger):
    gunner = Gunner(Maze)
    sim, target = gunner.sim, gunner.spawn(600)
    eye = sim.world.spawn(Spatial(x=80, y=16))
    gunner.player.watch(eye, 900, line_of_sight=True, linger=linger)
    sim.advance(1)
    assert gunner.cast(600, sim.world.tick) is None
    target.x = 80
    sim.step(6)
    came = sim.world.tick - 5
    assert gunner.cast(80, came - 4) is None
    assert [gunner.cast(x, came - 0.5) for x in (80, 340, 600)] == [target, None, None]
    target.x = 600
    sim.step(10)
    went = sim.world.tick - 9
    assert gunner.cast(80, went - 4) is target
    assert gunner.cast(600, went + 1) is (target if linger else None)
    assert gunner.cast(600, sim.world.tick) is None


def test_a_shape_is_as_the_client_had_it_unless_it_is_gone_now():
    gunner = Gunner()
    sim, target = gunner.sim, gunner.spawn()
    gunner.run(target, 20)
    then = sim.world.tick
    gunner.run(target, 5)
    target.shape = Rectangle(200, 10)
    gunner.run(target, 5)
    assert [gunner.cast(x, then) for x in (200, 120)] == [target, None]
    assert gunner.cast(150, then + 4) is target
    target.shape = None
    assert gunner.cast(200, then) is None
    target.shape = Circle(RADIUS)
    assert gunner.cast(200, then) is target
    target.despawn()
    assert gunner.cast(200, then) is None


def test_a_shot_at_where_it_died_does_not_hit_it_after_a_respawn():
    gunner = Gunner()
    sim, target = gunner.sim, gunner.spawn()
    gunner.run(target, 20)
    then = sim.world.tick
    gunner.run(target, 5)
    assert gunner.cast(200, then) is target
    target.teleport(900, LANE)
    for _ in range(3):  # in the same tick too
        assert [gunner.cast(x, then) for x in (200, 900)] == [None, None]
        sim.step()
    assert gunner.cast(900, sim.world.tick) is target


def test_a_client_with_a_full_link_meets_only_what_it_has_received(monkeypatch):
    gunner = Gunner(jitter=0)
    target, session = gunner.spawn(), gunner.player._seat.session
    monkeypatch.setattr(Sender, "_review", lambda sender: None)

    def set_room(has_room):
        session.connection.sender.has_room = has_room
        session.note_room()

    gunner.run(target, 20)
    set_room(False)
    gunner.run(target, 3)
    unseen = gunner.spawn(-100)
    gunner.run(target, 7)
    assert gunner.drawn(target) == (210, LANE) and gunner.drawn(unseen) is None
    shown = gunner.shown
    for _ in range(2):  # and once it has caught up
        assert gunner.rewound(target, shown) == (210, LANE)
        assert gunner.cast(-100, shown) is None
        set_room(True)
        gunner.run(target, 2)
    gunner.run(target, 5)
    assert gunner.cast(-100, gunner.shown) is unseen

    set_room(False)
    gunner.run(target, RATE)
    assert gunner.rewound(target, gunner.shown) is None


def test_the_players_own_predicted_entity_and_its_riders_are_where_they_are_now():
    gunner = Gunner()
    sim, shield = gunner.sim, gunner.spawn()
    shooter = sim.world.entities[gunner.shooter.id]
    shooter.y = LANE
    shield.attach(shooter, (50, 0))
    gunner.run(shooter, 20, speed=100)
    then = sim.world.tick - 10
    shooter.x = -900
    assert [gunner.cast(x, then) for x in (-900, -850, 1000)] == [shooter, shield, None]


def test_an_end_that_is_an_entity_is_where_it_was_seen():
    gunner = Gunner()
    sim, target = gunner.sim, gunner.spawn()
    gunner.run(target, 20)
    hit = gunner.claiming(
        sim.world.tick - 10, lambda: sim.world.raycast((100, 0), target, seen_by=gunner.player)
    )
    assert (hit.entity, hit.x, hit.y) == (target, 100, LANE - RADIUS)


def test_a_plain_call_is_rewound_by_the_round_trip_from_the_very_first():
    gunner = Gunner(jitter=0)
    sim, target = gunner.sim, gunner.spawn()
    gunner.run(target, 10)
    for beside in (RADIUS - 1, 1 - RADIUS, RADIUS + 1, -1 - RADIUS):
        sim.advance(0.007)
        gunner.shooter.send("throw", aim=gunner.drawn(target)[0] + beside)
        gunner.run(target, 5)
    assert [hit is not None for hit in sim.world.hits] == [True, True, False, False]


def test_for_nobody_a_bot_or_a_player_who_is_away_it_means_now():
    gunner = Gunner()
    sim, target = gunner.sim, gunner.spawn()
    bot = sim.world.add_bot()
    sim.network(gunner.client).drop(5)
    gunner.run(target, 20)
    target.x = 1000
    for player in (None, bot, gunner.player):
        assert sim.world.raycast((1000, 0), (1000, 500), seen_by=player).entity is target
    with pytest.raises(TypeError, match="`seen_by` is a player or None"):
        sim.world.raycast((0, 0), (1, 1), seen_by=target)
    with pytest.raises(ValueError, match="is not in"):
        sim.world.raycast((0, 0), (1, 1), seen_by=Gunner().player)
    with pytest.raises(ValueError, match="rewind_seconds can be at most 10"):
        Limits(rewind_seconds=math.inf)


def test_it_goes_on_after_a_sleep_and_after_a_restore():
    gunner = Gunner(saves=True)
    sim, target = gunner.sim, gunner.spawn()
    gunner.run(target, 20)
    sim.advance(60)
    assert gunner.cast(200, 0) is target
    gunner.run(target, 3, speed=100)
    assert gunner.rewound(target, sim.world.tick - 2.5) == (250, LANE)
    bystander = gunner.spawn(-500)
    sim.restart()
    sim.advance(3)
    target, gunner.player = sim.world.entities[target.id], sim.world.players[gunner.player.id]
    gunner.run(target, 3, speed=100)
    assert gunner.rewound(target, sim.world.tick - 2.5) == (550, LANE)
    assert gunner.cast(-500, 0).id == bystander.id


def test_only_what_has_lately_moved_has_a_trail_and_that_is_bounded():
    gunner = Gunner()
    sim, (mover, stopper, doomed, _) = gunner.sim, [gunner.spawn() for _ in range(4)]
    history = runtime_of(sim.world)._replicator.history
    gunner.run(stopper, 5)
    gunner.run(doomed, 5)
    doomed.despawn()
    gunner.run(mover, 10 * RATE)
    assert list(history._trails) == [mover] and doomed not in history._resting
    assert len(history.poses_of(mover)) == RATE // 2 + 2
    assert mover not in history.along(1000, 0, 1000, 500)
    assert gunner.cast(50, 0) is stopper


def test_a_ray_looks_at_no_more_shapes_in_a_larger_world():
    def candidates(count):
        gunner = Gunner(Zoned)
        targets = [gunner.spawn(100 * number) for number in range(count)]
        for _ in range(5):
            for target in targets[::2]:
                target.y += 5
            gunner.sim.step()
        return len(runtime_of(gunner.sim.world)._replicator.history.along(0, 100, 0, 500))

    assert candidates(20) == candidates(1000) < 10


GAME = """\
import sys
from rules import weapons
from thinkwheel import Circle, Spatial, World
from thinkwheel.testing import Simulation

class Ball(Spatial):
    shape = Circle(1)

class Game(World):
    pass

sim = Simulation(Game)
sim.world.spawn(Ball())
sim.world.raycast((0, 0), (1, 1))
print("thinkwheel.replication.history" in sys.modules)
"""
WEAPONS = """\
class Lazy:
    __class__ = property(lambda self: 1 / 0)

settings = Lazy()

def counted(function):
    return lambda *arguments: function(*arguments)

@counted
def fire(world, player):
    world.raycast((0, 0), (1, 1), {}=player)
"""


@pytest.mark.parametrize("keyword", ["ignore", "seen_by"])
def test_history_is_kept_only_if_the_games_code_can_ask_for_it(tmp_path, keyword):
    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/weapons.py").write_text(WEAPONS.format(keyword))
    said = subprocess.check_output([sys.executable, tmp_path / "game.py"], text=True)
    assert said.strip() == str(keyword == "seen_by")


def test_a_call_that_could_not_be_foreseen_begins_the_history():
    elsewhere = {"__module__": "elsewhere"}
    dot = type("Dot", (Spatial,), elsewhere | {"shape": Circle(RADIUS)})
    sim = Simulation(type("Quiet", (World,), elsewhere))
    player, target = sim.world.players[sim.join().player_id], sim.world.spawn(dot(y=LANE))
    sim.advance(1)
    assert runtime_of(sim.world)._replicator.history is None
    assert sim.world.raycast((0, 0), (0, 500), seen_by=player).entity is target
    target.x = 100
    sim.step()
    assert sim.world.raycast((0, 0), (0, 500), seen_by=player).entity is target


def test_a_steps_emission_is_played_once_by_its_owner_at_once_and_by_others_later():
    gunner = Gunner()
    sim, other, mine, theirs = gunner.sim, gunner.sim.join(), [], []
    gunner.client.on_emit(lambda entity, name: mine.append(name))
    other.on_emit(lambda entity, name: theirs.append(name))
    gunner.shooter.predict(fire=True, aim=0)
    assert mine == ["shot"]
    for _ in range(10):  # each push has the step run again
        sim.world.entities[gunner.shooter.id].y += 1
        sim.step()
    sim.advance(1)
    assert mine == theirs == ["shot", "bang"]
    sim.world.entities[gunner.shooter.id].step(0, 0, True)
    sim.advance(1)
    assert mine == theirs == ["shot", "bang"] * 2
