"""What a predicted method may hold, what is refused, and what the server and its clients get."""

import re
import sys
import traceback
from contextlib import nullcontext
from textwrap import dedent, indent

import pytest
from msgspec import msgpack

from tests.support.cli import thinkwheel
from tests.support.three_places import PRELUDE, ThreePlaces, game_from
from tests.support.wire import RawClient
from thinkwheel import FunctionHandler, HandlerError, RpcError, ui
from thinkwheel.model.catalog import Catalog
from thinkwheel.prediction.step import step_of
from thinkwheel.testing import Simulation

GAME = """
class Mode(enum.Enum):
    WALK, RUN = 0, 1
class Buff(enum.Flag):
    FAST = 1
class Farm(TileMap):
    mines: ServerOnly[TileLayer[bool]] = TileLayer()
    rent: OwnerOnly[int] = 0
class Settings:
    speed = 3
SETTINGS, SPEEDS, BIG = Settings(), [1, 2], 2**60
from statistics import mean
from random import random
class Arena(World):
    seed: ServerOnly[int] = 0
    gravity: float = 9.5
class Hero(Spatial):
    speed: F32 = 1
    count: int = 0
    mode: Mode = Mode.WALK
    buffs: Buff = Buff(0)
    title: str = ""
    home: tuple[float, float] = (0, 0)
    luck: ServerOnly[float] = 0
    cache: Transient[float] = 0
    @server_only
    def shoot(self, *anything):
        self.luck += 1
    def again(self):
        self.step(0.0, 0)
    def sometimes(self):
        if self.speed:
            return 1
    @rpc(predicted=True)
    def step(self, dx: Axis, n: int):
"""
FIRST_LINE = GAME.count("\n")


@pytest.fixture
def load(monkeypatch):
    return lambda source: game_from(source, monkeypatch)


@pytest.fixture
def with_step(load):
    return lambda body: load(GAME + indent(dedent(body).strip("\n"), " " * 8) + "\n")


def spawned(game, cls="Hero", **fields):
    return Simulation(game.Arena).world.spawn(getattr(game, cls)(**fields))


REFUSED = {
    "while dx: pass": "`while dx` is not something that clients can run; use `for`",
    "print(dx)": "`print` is not a function that clients have; move it to a @server_only",
    "dx = mean((dx, 1))": "`mean` is not a function that clients have",
    "dx = random()": "`random` is not a function that clients have",
    "n = ord('ab')": "needs a constant; give one character",
    "n = ord(n)": "needs a constant; give one character",
    "if chr(n) == '#': pass": 'as in `cell == ord("#")`',
    "dx = math.gamma(dx)": "of `math` they have acos, asin",
    "dx = self.luck": "`self.luck` is ServerOnly, so the owner's client does not have it",
    "self.luck = 1": "is ServerOnly",
    "self.cache += 1": "is Transient",
    "n = self.world.seed": "is ServerOnly",
    "dx = self.world.tile_map.mines[0, 0]": "`self.world.tile_map.mines` is ServerOnly",
    "n = self.world.tile_map.rent": "is OwnerOnly",
    "dx = self.world.tile_map.mud[0, 0]": "is not a field of any TileMap",
    "self.world.tile_map.solid[0, 0] = True": "is neither a local nor a field of its own",
    "self.world.tile_map.find_path((0, 0), (1, 1))": "is not a function that clients have",
    "self.world.gravity = 1": "is neither a local nor a field of its own",
    "dx = self.world.gravty": "did you mean 'gravity'?",
    "dx = self.world.time": "count ticks in a field",
    "dx = self.world.random.random()": "move it to a @server_only method",
    "self.sped = 1": "is not a field; did you mean 'speed'?",
    "dx = self.owner.id": "is neither a field nor a constant",
    "self.title = 'a'": "a Literal or a layer; list its values, as in `Literal[",
    "dx = self.home[0]": "keep each of its parts in a field of its own",
    "self.detach()": "is not `slide`, `teleport`, `emit` or a method of the game's own",
    "self.teleport(*(0, 0, 0))": "needs x and y, and may get tuple",
    "self.slide(dx, 0)": "needs a shape",
    "self.emit('')": "needs a constant name",
    "dx = self.shoot()": "is @server_only, so clients have no result from it",
    "self.shoot(dx := 1)": "assigns a local, which clients would miss",
    "self.sometimes(1)": "does not fit the method",
    "dx += self.sometimes()": "needs numbers, and may get None",
    "for i in range(n): pass": "`range(n)` is not a range of constant ints",
    "dx = SPEEDS[0]": "is a list, which clients cannot be sent",
    "dx = SETTINGS.speed": "is part of a Settings, which could change",
    "dx = UNHEARD_OF": "`UNHEARD_OF` is not defined",
    "n = BIG": "is an integer past 2**53",
    "n <<= 1": "is a shift",
    "dx = round(dx, n)": "give a constant from 0 to 15",
    "dx = min((1, 2))": "give it two or more numbers",
    "if self.mode: pass": "may be a value that is always true",
    "if self.mode == 1: pass": "compares Mode and int",
    "if n is 1: pass": "use `==`",
    "self.mode = 1": "needs a Mode, and may get",
    "self.buffs |= 1": "mixes a flag with something else",
    "dx = [n for n in (1, 2)]": "is not something that clients can run",
    "yield dx": "is not something that clients can run",
}


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("body", REFUSED)
def test_what_is_outside_the_subset_is_refused_with_its_place_and_a_way_out(with_step, body):
    with pytest.raises(TypeError) as refusal:
        Simulation(with_step(body).Arena)
    message = str(refusal.value)
    assert message.startswith("<game_") and f">, line {FIRST_LINE}: Hero.step is pre" in message
    assert REFUSED[body] in message


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("self.again()", r"line 29: .* leads back to itself"),
        ("for i in range(100):\n for j in range(1000): dx += 1", "the most is 50,000; shorten"),
        ("for i in range(2**52): pass", "the most is 50,000"),
        ("dx = dx * dx + dx\n" * 1000, "the most is 10,000"),
        ("dx = " + " + ".join(["dx"] * 120), "nested too deeply"),
        ("dx = " + " + ".join(["dx"] * 800), "nested too deeply"),
    ],
    ids=["recursion", "loops", "huge loop", "size", "depth", "great depth"],
)
def test_a_program_is_bounded(with_step, body, problem):
    with pytest.raises(TypeError, match=problem):
        Simulation(with_step(body).Arena)


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ("@rpc(predicted=True, latest=True)\ndef step(self): pass", "takes no `latest`"),
        ("@rpc(predicted=True, durable=True)\ndef step(self): pass", "takes no `latest`"),
        ("@rpc(predicted=True, who='anyone')\ndef step(self): pass", "takes no `latest`"),
        ("@rpc(predicted=True)\nasync def step(self): pass", "cannot be async"),
        ("@server_only\nasync def shoot(self): pass", "not async"),
        ("@rpc(predicted=True)\ndef step(self, say: str): pass", "send it with an ordinary @rpc"),
        ("@rpc(predicted=True)\ndef step(self, *, dx: Axis): pass", "drop the `\\*`"),
        (
            "@rpc(predicted=True)\ndef a(self): pass\n@rpc(predicted=True)\ndef b(self): pass",
            r"more than one predicted method \(a, b\)",
        ),
        (
            "shape: ServerOnly[Shape] = Circle(1)\n"
            "@rpc(predicted=True)\ndef step(self): self.slide(1, 1)",
            "needs `shape`, which is ServerOnly",
        ),
    ],
)
def test_a_wrong_declaration_is_refused(load, members, problem):
    with pytest.raises(TypeError, match=problem):
        Simulation(
            load(f"class Arena(World): pass\nclass A(Spatial):\n{indent(members, ' ')}").Arena
        )


def test_one_refusal_names_each_faulty_line_and_none_that_only_follows_from_it(with_step):
    body = """
        luck = random()
        self.speed = luck * 2
        if self.title:
            self.count = SPEEDS[0]
        self.x, self.y = self.home
    """
    with pytest.raises(TypeError) as refusal:
        Simulation(with_step(dedent(body).strip()).Arena)
    lines = re.findall(r", line (\d+): Hero.step is predicted", str(refusal.value))
    assert [int(line) - FIRST_LINE for line in lines] == [0, 2, 3, 4]


def test_a_method_with_no_source_is_refused(load):
    game = load("class Arena(World): pass")
    with pytest.raises(TypeError, match=r"<string>, line 2: cannot find the source of A\.step"):
        exec("class A(Spatial):\n @rpc(predicted=True)\n def step(self): pass", vars(game))
        Simulation(game.Arena)


def test_an_override_cannot_publish_a_server_only_method_by_mistake(load):
    body = "        self.shoot()\nclass Sniper(Hero):\n    def shoot(self): self.speed = 12345\n"
    with pytest.raises(TypeError, match="overrides a @server_only method; mark the override too"):
        Simulation(load(GAME + body).Arena)


def test_check_finds_a_fault_in_a_class_that_the_world_has_not_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "steps_units.py").write_text(
        f"{PRELUDE}\nclass Hero(Spatial):\n    @rpc(predicted=True)\n    def step(self):\n"
        "        self.x += self.world.wind\ndef make(): return Hero()\n"
    )
    (tmp_path / "steps_game.py").write_text(
        f"{PRELUDE}\nfrom steps_units import make\nclass Arena(World): pass\n"
    )
    outcome = thinkwheel("check", "steps_game.py")
    assert outcome[0] == 1
    assert "steps_units.py, line 5: Hero.step is predicted, and `self.world.wind`" in outcome[2]


def test_a_step_need_suit_only_the_worlds_that_spawn_it(load):
    game = load(GAME + "        self.x += self.world.gravity\nclass Lobby(World): pass\n")
    lobby = Simulation(game.Lobby).world
    with pytest.raises(TypeError, match=r"`self\.world\.gravity` is not in Lobby"):
        lobby.spawn(game.Hero())
    assert not lobby.entities and spawned(game).alive


def test_a_base_class_may_leave_a_shape_a_constant_or_a_method_to_its_subclasses(load):
    game = load("""
        class Arena(World): pass
        class Walker(Spatial):
            SPEED: ClassVar[float]
            def drag(self): raise NotImplementedError
            @rpc(predicted=True)
            def step(self, dx: Axis): self.slide(dx * self.SPEED - self.drag(), 0)
        class Hero(Walker):
            shape, SPEED = Circle(1), 5
            def drag(self): return 1
    """)
    hero = spawned(game)
    hero.step(1)
    assert hero.x == 4
    with pytest.raises(TypeError, match="SPEED` is not in Walker"):
        spawned(game, "Walker")


def test_neither_a_call_nor_a_grant_reaches_a_step(with_step):
    game = with_step("self.count += 1")
    sim = Simulation(game.Arena)
    client = sim.join()
    player = sim.world.players[client.player.id]
    hero = sim.world.spawn(game.Hero(), owner=player)
    sim.step()
    handler = FunctionHandler.of(hero.step, dx=1, n=1)
    with pytest.raises(RpcError) as refusal:
        sim.call(client, handler)
    assert refusal.value.code == "unknown_function"
    with pytest.raises(ValueError, match="is predicted, so only its owner's inputs run it"):
        player.show("hud", ui.Canvas(ui.Button("Go", on_click=handler)))
    assert hero.count == 0


def test_a_step_with_no_integers_keeps_its_own_code(load):
    game = load(GAME.replace("    @rpc(predicted=True)\n", "") + "        self.x += dx * 2\n")
    code = game.Hero.step.__code__
    game.rpc(predicted=True)(game.Hero.step)
    game.Walker = type(game.Hero)("Walker", (game.Hero,), {"__module__": game.__name__})
    assert step_of(game.Walker, game.Arena).function.__code__ is code


@pytest.mark.parametrize(
    "line", ["n = n * n // n", "n += 2**53", "n **= 2**40", "n = int(n * 1e9)", "n = self.count"]
)
def test_a_direct_call_raises_past_2_to_the_53_on_the_authors_line(with_step, line):
    hero = spawned(with_step(f"self.speed = 2\n{line}\nself.speed = 3"), count=2**53 + 1)
    with pytest.raises(OverflowError, match=r"past 2\*\*53") as error:
        hero.step(0.0, 2**30)
    frame = traceback.extract_tb(error.tb)[1]
    assert (frame.name, frame.lineno, frame.line) == ("step", FIRST_LINE + 1, line)
    assert hero.speed == 2


def test_a_debugger_sees_each_line_and_local_of_a_checked_step(with_step):
    hero, seen = spawned(with_step("a = n + 1\nb = a * 2\nself.count = b")), []

    def trace(frame, event, _):
        if frame.f_code.co_qualname == "Hero.step" and event == "line":
            seen.append((frame.f_lineno - FIRST_LINE, list(frame.f_locals)[3:]))
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        hero.step(0.0, 1)
    finally:
        sys.settrace(before)
    assert seen == [(0, []), (1, ["a"]), (2, ["a", "b"])]


def test_inputs_are_checked_and_rest_by_their_types(load):
    game = load("""
        class Arena(World): pass
        class Hero(Spatial):
            @rpc(predicted=True)
            def step(self, dx: Axis, aim: F32, n: int, fire: bool = True, slot: U8 = 2): pass
    """)
    step = step_of(game.Hero, game.Arena)
    assert step.first == [0.0, 0.0, 0, False, 2]
    arguments = step.load([1, 0.1, 5, True, 3])
    assert repr(arguments) == "[1.0, 0.10000000149011612, 5, True, 3]"
    assert repr(step.at_rest(arguments)) == "[0.0, 0.10000000149011612, 5, False, 3]"
    for at, value in [
        (0, 1.5),
        (0, float("nan")),
        (0, True),
        (2, 2**53),
        (2, 1.0),
        (3, 1),
        (4, ""),
    ]:
        with pytest.raises(HandlerError, match="parameter"):
            step.load([*arguments[:at], value, *arguments[at + 1 :]])
    with pytest.raises(HandlerError, match="takes 5 values, not 1"):
        step.load([0])


@pytest.mark.parametrize(
    ("annotation", "least", "most"),
    [
        ("float", -1e9, 1e9),
        ("F32", -1e9, 1e9),
        ("int", -(10**9), 10**9),
        ("U64", 0, 10**9),
        ("Annotated[float, Meta(ge=2e9)]", 2e9, 3e9),
        ("Annotated[int, Meta(ge=-5, le=2**60)]", -5, 2**53 - 1),
        ("Annotated[float, Meta(ge=-1e12, le=1e12)]", -1e12, 1e12),
    ],
)
def test_a_parameter_with_no_bound_gets_one(load, annotation, least, most):
    game = load(f"""
        class Arena(World): pass
        class Hero(Spatial):
            @rpc(predicted=True)
            def step(self, aim: {annotation}): self.x = aim
    """)
    step = step_of(game.Hero, game.Arena)
    assert [step.load([least]), step.load([most])] == [[least], [most]]
    for value in (least - 1000, most + 1000):
        with pytest.raises(HandlerError, match="aim"):
            step.load([value])


@pytest.mark.parametrize(
    ("annotation", "line", "is_refused"),
    [
        ("int", "self.slot = n", True),
        ("I8", "self.x, self.slot = 1, n", True),
        ("U16", "if self.x: self.slot = n", True),
        ("U8", "self.slot = n", False),
        ("int", "if 0 <= n < 4: self.slot = n", False),
        ("int", "n %= 4; self.slot = n", False),
        ("int", "self.slot = n % 4", False),
    ],
)
def test_a_parameter_must_fit_the_field_that_it_is_copied_to(load, annotation, line, is_refused):
    source = f"""
        class Arena(World): pass
        class Hero(Spatial):
            slot: U8 = 0
            @rpc(predicted=True)
            def step(self, n: {annotation}):
                {line}
    """
    problem = r"could send -?\d+ as 'n', which `self.slot` refuses .*; give 'n' the type of that"
    with pytest.raises(TypeError, match=problem) if is_refused else nullcontext():
        game = load(source)
        step_of(game.Hero, game.Arena)


def test_a_step_is_idle_unless_it_changes_a_field_or_reaches_the_server(with_step):
    game = with_step("self.x += dx\nif n: self.shoot(self.luck, [self])")
    hero, step = spawned(game), step_of(game.Hero, game.Arena)
    idle = [step.is_idle(hero, arguments) for arguments in ([0.0, 0], [1.0, 0], [0.0, 1])]
    assert idle == [True, False, False] and hero.luck == 1


def test_a_step_that_leaves_nan_where_it_was_is_idle_everywhere(with_step):
    game, places = with_step("self.speed = 1\nself.speed = math.nan"), ThreePlaces()
    hero = places.open(game.Arena).spawn(game.Hero(speed=float("nan")), owner=places.player)
    assert places.steps(hero, [{}])[0]["is_idle"]
    places.finish()


SHAPES = """
class Arena(World): pass
class Crate(Spatial):
    shape = Rectangle(11.0625, 2, solid=True)
class Trap(Spatial):
    shape = Rectangle(22.0625, 2)
class Ghost(Spatial):
    shape: ServerOnly[Shape] = Rectangle(33.0625, 2, solid=True)
def hero_class():
    reach = 3
    class Hero(Spatial):
        shape = Rectangle(44.0625, 2)
        @rpc(predicted=True)
        def step(self, n: int):
            self.slide(n * reach, 0)
            self.shoot(55.0625)
        @server_only
        def shoot(self, damage):
            return 66.0625
    return Hero
"""


def test_clients_hear_only_of_the_shapes_that_a_step_can_meet_and_only_once_one_slides(load):
    game = load(SHAPES)
    catalog = Catalog(game.Arena, game.Arena._player_class)

    def heard():
        raw = msgpack.encode(catalog.schema(0, frozenset()))
        return [n for n in range(11, 67, 11) if msgpack.encode(n + 0.0625) in raw]

    assert heard() == []
    catalog.declare(game.hero_class())
    assert heard() == [11, 44]


def test_a_class_that_slides_later_collides_with_solids_that_were_there_before(load):
    game, places = load(SHAPES), ThreePlaces()
    world = places.open(game.Arena)
    world.spawn(game.Crate(x=50))
    world.spawn(game.Trap(x=30))
    places.sim.step(2)
    hero = world.spawn(game.hero_class()(), owner=places.player)
    assert places.steps(hero, [{"n": 20}])[0]["fields"] == {"x": 22.4375, "y": 0}
    places.finish()


def test_an_old_client_is_turned_away_from_a_game_that_predicts(with_step):
    raw = RawClient(Simulation(with_step("pass").Arena))
    raw.join(features=["tiles"])
    assert raw.goodbye.code == "version_mismatch" and "prediction" in raw.goodbye.reason


def test_functions_characters_and_teleports_work_alike_in_three_places(load):
    game = load("""
        class Arena(World):
            def on_create(self):
                self.spawn(TileMap.from_text("..^"))
        class Hero(Spatial):
            y: Annotated[float, Meta(le=50)] = 16
            @rpc(predicted=True)
            def step(self, dx: float, row: int):
                level = self.world.tile_map
                self.x += clamp(dx, most=32)
                if level.layers["text"][level.cell_at(self.x, self.y)] == ord("^"):
                    self.teleport(*level.center_of((0, row)))
                    mourn(self)
        def clamp(value, most=1):
            return max(-most, min(value, most))
        @server_only
        def mourn(hero):
            deaths.append(66.0625)
        deaths = []
    """)
    places = ThreePlaces()
    hero = places.open(game.Arena).spawn(game.Hero(x=10), owner=places.player)
    outcomes = places.steps(hero, [{"dx": 99}, {"row": 2}, {"dx": 0, "row": 0}])
    assert [(each["fields"]["x"], each["raises"]) for each in outcomes] == [
        (42, False),
        (74, True),  # y cannot hold that row, so x stays too
        (16, False),
    ]
    assert game.deaths == [66.0625]
    assert "66.0625" not in repr(step_of(game.Hero, game.Arena).program)
    places.finish()


PLATFORMER = '''
class Pose(enum.StrEnum):
    STAND, FALL, CLIMB = "stand", "fall", "climb"

class Level(TileMap):
    ladders: TileLayer[bool] = TileLayer()

class Lift(Spatial):
    shape = Rectangle(64, 8, one_way=True)

class Walker(Spatial):
    shape = Rectangle(20, 28)
    JUMP = 400
    fall: OwnerOnly[F32] = 0
    pose: Pose = Pose.FALL

    @property
    def on_ladder(self) -> bool:
        level = self.world.level
        return level is not None and level.ladders[level.cell_at(self.x, self.y)]

    @staticmethod
    def limited(speed):
        return min(speed, TERMINAL)

    def __gravity(self, dt):
        return self.limited(self.fall + self.world.gravity * dt)

    @rpc(predicted=True)
    def step(self, dx: Axis, dy: Axis, jump: bool) -> None:
        """Run, jump and climb."""
        dt: float = 1 / self.world.tick_rate
        if jump and self.pose is not Pose.FALL:
            self.fall, self.pose = -self.JUMP, Pose.FALL
        elif self.on_ladder and (dy or self.pose == Pose.CLIMB):
            self.fall, self.pose = 90 * dy, Pose.CLIMB
        else:
            self.fall = self.__gravity(dt)
        contact = self.slide(150 * dx * dt, self.fall * dt)
        if contact.y:
            self.fall = 0
        was = self.pose
        if contact.y == 1:
            self.pose = Pose.STAND
        elif was is Pose.STAND or not self.on_ladder:
            self.pose = Pose.FALL
        if self.pose is not was:
            self.ride(contact.entity)

    @server_only
    def ride(self, ground):
        self.attach(ground) if ground else self.detach()

class Frog(Walker):
    JUMP = 2 * Walker.JUMP

    def step(self, dx, dy, jump):
        super().step(dx, dy, jump=jump or 0 < dx <= 1)

class Cave(World):
    tick_rate = 30
    gravity: float = 1200
    level: Level | None = None

    def on_create(self):
        self.level = self.spawn(Level.from_text("\\n".join(["........"] * 7 + ["########"])))
        self.level.ladders.fill(True, area=(6, 0, 1, 7))

TERMINAL = 600
'''


def test_a_platformer_jumps_climbs_and_rides_alike_in_three_places(load):
    game, places = load(PLATFORMER), ThreePlaces()
    world = places.open(game.Cave)
    lift = world.spawn(game.Lift(x=60, y=100))
    walker = world.spawn(game.Walker(x=60, y=60), owner=places.player)
    assert places.steps(walker, [{}] * 12)[-1]["is_idle"] and walker.carrier is lift
    lift.x += 10
    places.steps(walker, [{"dx": 1}] * 3)
    assert (walker.x, walker.y) == (85, 82)
    places.steps(walker, [{"jump": True}] + [{"dx": 1}] * 24)
    assert walker.carrier is None and walker.on_ladder
    low = walker.y
    places.steps(walker, [{"dy": -1}] * 10 + [{}] * 3)
    assert walker.pose == "climb" and walker.y == pytest.approx(low - 30)
    frog = world.spawn(game.Frog(x=140, y=210), owner=places.player)
    places.steps(frog, [{}, {"dx": 0.5}])
    assert frog.fall == -800
    places.finish()
