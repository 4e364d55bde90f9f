"""Random methods that keep to the subset, and use only what is promised to be exact."""

import re

GAME = """
class Mode(enum.Enum):
    WALK, RUN, SWIM = 0, 1, 2
class Gear(enum.IntEnum):
    BACK, IDLE, TOP = -1, 0, 5
class Buff(enum.Flag):
    FAST, TALL, WET = 1, 2, 8
class Mood(enum.Enum):
    CALM, CROSS = "calm", "cross"
RATES, TURNS, GRAVITY = (1, 2.5, True, -3), ((1, 0), (0.5, -1)), 9.81

class Ground(TileMap):
    depth: TileLayer[I16] = TileLayer()
    heat: TileLayer[F32] = TileLayer()

class Field(World):
    tick_rate = 30
    LIMIT = 7
    wind: float = -0.75
    level: int = 3
    mode: Mode = Mode.RUN

    def on_create(self):
        ground = self.spawn(Ground.from_text("......\\n..#...\\n....=.\\n......", one_way="="))
        for cell in range(24):
            ground.depth[cell % 6, cell // 6] = cell - 9
            ground.heat[cell % 6, cell // 6] = cell / 7

class Base(Spatial):
    shape = Circle(7)
    SPEED = 3
    double: float = 0
    single: F32 = 0
    fixed: Annotated[float, fixed_point(0.05, bits=16)] = 0
    share: Annotated[F32, Meta(ge=-0.1, lt=100.1)] = 0
    count: int = 0
    wide: I64 = 0
    small: OwnerOnly[U8] = 0
    even: Annotated[int, Meta(gt=-50, le=50, multiple_of=2)] = 0
    flag: bool = False
    mode: Mode = Mode.WALK
    gear: Gear = Gear.IDLE
    buffs: Buff = Buff(0)
    mood: Mood = Mood.CALM
    pose: Literal["sit", "run"] = "sit"

    def mix(self, p, q=2):
        return p - q

    @server_only
    def tell(self, *anything):
        pass
"""
PARAMETERS = (
    "a: Annotated[float, Meta(ge=-1e308, le=1e308)], b: Annotated[F32, Meta(ge=-3e38, le=3e38)], "
    "c: Annotated[float, fixed_point(0.25, bits=8)], dx: Axis, "
    "n: Annotated[int, Meta(gt=-(2**53), lt=2**53)], "
    "fire: bool, mode: Mode, buffs: Buff"
)
FLOATS = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    0.1,
    0.125,
    3.0,
    -7.0,
    0.025,
    1e-40,
    1e15,
    3e38,
    1e308,
]
INTS = [0, 1, -1, 2, 3, -3, 7, 10, 255, 256, 2**31, 2**53 - 1, 1 - 2**53]
ENUMS = {
    "mode": ["Mode.WALK", "Mode.SWIM", "self.mode", "self.world.mode", "mode"],
    "gear": ["Gear.BACK", "Gear.IDLE", "Gear.TOP", "self.gear"],
    "mood": ["Mood.CALM", "Mood.CROSS", "self.mood"],
    "pose": ["'sit'", "'run'", "self.pose"],
    "buffs": ["Buff.FAST", "Buff.WET", "Buff(0)", "self.buffs", "buffs"],
}
RULES = {
    "number": """
        (N + N); (N - N); (N * N); (N / N); (N // N); (N % N); (-N); (+N); (N ** 2); (N ** -1);
        (abs(N) ** 0.5); min(N, N); max(N, N, N); abs(N); float(N); round(N, 1); round(N, 2);
        round(N, 0); math.sqrt(abs(N)); math.sqrt(N); math.hypot(N, N); math.copysign(N, N);
        math.fmod(N, N); math.fabs(N); math.radians(N); math.degrees(N); (N if B else N); (N or N);
        (N and N); I; I; B; RATES[I % 5]; self.mix(N); self.mix(q=N, p=N); self.slide(N, N).y;
        self.world.tile_map.heat[I % 7, I % 4]; self.world.tile_map.center_of((I, N))[1]""",
    "int": """
        (I + I); (I - I); (I * I); (I // I); (I % I); (I & I); (I | B); (I ^ I); (~I); (-I);
        (I ** (I % 4)); int(N); round(N); math.floor(N); math.ceil(N); math.trunc(N); min(I, I);
        abs(I); (B + B); self.world.tile_map.cell_at(N, N)[0];
        self.world.tile_map.depth[self.world.tile_map.cell_at(self.x, self.y)]""",
    "bool": """
        (N < N); (N <= N < N); (N == N); (N != N >= N); (N > N); (not N); bool(N); (B and B);
        (B or B); (B & B); (B ^ B); math.isnan(N); math.isfinite(N); math.isinf(N); (M == M);
        (M is not M); (F in F); bool(F); (N in RATES); (M not in (Mode.RUN, Mode.SWIM));
        (self.mood is Mood.CALM); (self.pose != 'run'); bool(self.slide(N, N));
        self.world.tile_map.solid[I % 6, I % 4]; (self.world.tile_map.one_way is None)""",
    "flags": "(F | F); (F & F); (F ^ F); (~F); (F if B else F)",
}
LEAVES = {
    "number": "a b c dx u v self.double self.single self.fixed self.share self.x self.world.wind "
    "GRAVITY math.inf math.nan math.pi self.shape.width",
    "int": "n i self.count self.wide self.small self.even self.gear self.SPEED self.world.level "
    "self.world.LIMIT self.world.tick_rate self.mode.value",
    "bool": "fire self.flag True False",
}
SYMBOLS = {"N": "number", "I": "int", "B": "bool", "F": "flags", "M": "mode"}


class Writer:
    def __init__(self, random):
        self.random, self._can_call = random, True

    def subclass(self, name):
        self._can_call = False
        helper = ["i, u, v = 1, p, q", *self._block(1), f"return {self._fill('N', 1)}"]
        self._can_call = True
        step = ["i, u = 2, 0.5", "if n: v = n", *self._block(2, 6)]
        names = "a, b, c, dx, n, fire, mode, buffs = p, q, 1.5, p, 4, p < q, Mode.RUN, Buff.TALL"
        body = [
            f"SPEED = {self.random.randint(-3, 9)}",
            "def mix(self, p, q=0.25):",
            *_indented(["p = super().mix(p)", names, *helper]),
            "@rpc(predicted=True)",
            f"def step(self, {PARAMETERS}):",
            *_indented(step),
        ]
        return "\n".join([f"class {name}(Base):", *_indented(body), ""])

    def input(self):
        random = self.random
        given = {
            "a": self._float(), "b": self._float(), "c": random.randint(-258, 258) / 8,
            "dx": random.choice([-1, 0, 1, random.uniform(-1.02, 1.02)]), "n": self._int(),
            "fire": random.random() < 0.5, "mode": random.randrange(3),
            "buffs": random.choice([0, 1, 2, 3, 8, 11] * 4 + [4]),
        }  # fmt: skip
        return {name: value for name, value in given.items() if random.random() < 0.9}

    def _float(self):
        random = self.random
        return random.choice(FLOATS) if random.random() < 0.3 else random.uniform(-20, 20)

    def _int(self):
        random = self.random
        return random.choice(INTS) if random.random() < 0.3 else random.randint(-9, 20)

    def _expression(self, kind, depth):
        random = self.random
        if depth and kind in RULES and random.random() < 0.8:
            rules = [rule.strip() for rule in RULES[kind].split(";")]
            rules = [rule for rule in rules if self._can_call or "mix" not in rule]
            return self._fill(random.choice(rules), depth - 1)
        if kind in ("number", "int") and random.random() < 0.3:
            return f"({self._float() if kind == 'number' else self._int()!r})"
        return random.choice(ENUMS.get({"flags": "buffs"}.get(kind, kind)) or LEAVES[kind].split())

    def _fill(self, rule, depth):
        return re.sub(r"\b[NIBFM]\b", lambda at: self._expression(SYMBOLS[at[0]], depth), rule)

    def _block(self, depth, most=3, in_loop=False):
        count = self.random.randint(1, most)
        return [line for _ in range(count) for line in self._statement(depth, in_loop)]

    def _statement(self, depth, in_loop):
        random = self.random
        if depth and random.random() < 0.2:
            lines = [self._fill(random.choice(["if B:", "if N:", "if F:"]), 2)]
            lines += _indented(self._block(depth - 1, in_loop=in_loop))
            return [*lines, "else:", *_indented(self._block(depth - 1, in_loop=in_loop))]
        if depth and random.random() < 0.1:
            span = random.choice(["3", "0", "5, 0, -2", "-1, self.world.LIMIT // 3"])
            return [f"for i in range({span}):", *_indented(self._block(depth - 1, in_loop=True))]
        name = random.choice(list(ENUMS))
        simple = [
            *["self.double = N * 1", "self.single = -N", "self.double += N", "u = N", "u *= N"] * 2,
            "self.fixed = N % 1700", "self.share = N % 101", "self.single = N", "self.count = I",
            "self.wide -= I", "self.small = I % 260", "self.even = I % 26 * 2", "self.count = N",
            "self.flag = B", "self.buffs = F", "self.buffs ^= F", "u, v = v, N", "v = u = N",
            "u, self.double = TURNS[B]", "self.slide(N, N)", "self.tell(self)", "if B: return 1",
            f"self.{name} = {random.choice(ENUMS[name])}",
            *["if B: break", "if B: continue"] * 3 * in_loop,
        ]  # fmt: skip
        return [self._fill(random.choice(simple), random.randint(1, 3))]


def _indented(lines):
    return [f"    {line}" for line in lines]
