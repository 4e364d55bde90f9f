"""Writes the arena's images and sounds, and the first draft of its map, beside this file.

The map is Tiled's own format, so it can be edited there. Running this again replaces it.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from math import atan2, cos, exp, hypot, sin
from pathlib import Path
from random import Random

from thinkwheel.examples.files import tone, write_png, write_wav

HERE = Path(__file__).parent
SIDE, FRAME = 16, 32
INKS = {
    ".": "00000000", "_": "3a1f4a50", "#": "241a33ff", "w": "fffdf5ff",
    "p": "e6c28eff", "P": "dfb782ff", "q": "eed0a0ff", "Q": "cda373ff",  # paving
    "a": "38654aff", "b": "548a4cff", "c": "76a850ff", "d": "9cc45cff",  # leaves
    "s": "4a3f63ff", "t": "675a80ff", "u": "9388a8ff", "v": "b5abc2ff", "V": "d6cfdcff",  # stone
    "o": "5c3530ff", "n": "94573aff", "m": "bf7c45ff", "M": "dea25cff",  # wood
    "e": "2597a8ff", "E": "3fbdbdff", "i": "8fe3d6ff",  # water
    "y": "ffe07aff", "Y": "ffa23eff", "*": "ffc86a38",  # light
    "1": "96304aff", "2": "bd4a55ff", "3": "34509cff", "4": "4a70bdff",  # carpets
}  # fmt: skip
COATS = {
    "Red": {"D": "b02a48ff", "C": "f5504eff", "L": "ff9a80ff", "W": "ffe9a8ff"},
    "Blue": {"D": "2b4fc4ff", "C": "3f92ffff", "L": "92d4ffff", "W": "c8fff4ff"},
}

# The west half. The east is the same, turned half way round.
#   # wall   T torch   x crate   ~ water   , grass   : carpet   S start   + post, for bots
PLAN = """
####################
####T####T#####T####
#,,,,....,,#,,......
#,,,........,......+
#,..xx..........xx..
#...x....###T#...x..
#........#,,,,......
#.....,,.#,+,....~~~
##T#..,,.#,,....~~~~
#:::::.........,~~~,
#:S:::.##......,,,,.
#:::::.##...x.......
#:S:::.##...x....+..
#:S:::.T#...........
#:::::..............
#:S:::........##....
#:::::...xx...#T....
####.....,x.........
#,,...,,,,,,.+...,,#
#,...~~~~,,......,##
#...~~~~~~..#T#...#T
#...~~~~~~..,,#.....
#,...~~~~...,+....x.
#,,xx,,.....,,,..xx.
####T#####T####T####
####################
"""

# A soldier faces right. D, C, L and W are its team's colors, from dark to bright.
BODY = """
......#.........
.....#W#........
.....######.....
....#LLLLCC#....
...#LwLCCCCC#...
...#LLC######...
...#CC##W##W#...
...#CC##W##W#...
...#DCC######...
..###DDCCCD#....
..#us######.....
..#ts#LCCC#.....
..####CCCD#.....
"""
LEGS = """
.....#s##s#..... ....#s###ss#.... .....#ss#s#..... ....#ss##s#..... .....#s#ss#.....
.....#uu#uu#.... ...#uu#..#uu#... .....#uu###..... ...#u##.#uu#.... ......##uu#.....
.....#######.... ....##....##.... ......##........ ....#....##..... ........##......
"""
WRECK = """
.....#####......
....#DCCDD#..#..
...#DCD#####.##.
.#.#DD#t#t##.#u#
#u##sDD####s#s##
.##.#########.#.
"""
GUN = """
..#######...
.#VVvvvCC###
#stuWWuDDvV#
.##s########
..###.......
"""

Paint = Callable[[int, int], str]
"""The ink of each pixel."""
Picture = tuple[str, ...]
Around = frozenset[tuple[int, int]]
"""The directions in which a cell has a neighbor of some kind."""

WEST = PLAN.split()
ROWS = [west + east[::-1] for west, east in zip(WEST, reversed(WEST), strict=True)]
COLUMNS = len(ROWS[0])


def picture(*paints: Paint, side: int = SIDE) -> Picture:
    """The first paint is in front."""

    def ink(x: int, y: int) -> str:
        return next((ink for paint in paints if (ink := paint(x, y)) != "."), ".")

    return tuple("".join(ink(x, y) for x in range(side)) for y in range(side))


def sheet(pictures: Sequence[Picture], columns: int) -> list[str]:
    padded = [*pictures, *[picture(side=len(pictures[0]))] * (-len(pictures) % columns)]
    bands = (padded[at : at + columns] for at in range(0, len(padded), columns))
    return ["".join(line) for band in bands for line in zip(*band, strict=True)]


@cache
def chance(*seed: int) -> float:
    return Random(str(seed)).random()


# Sprites.


def stamp(rows: Sequence[str], left: int, top: int) -> Paint:
    inks = {(left + x, top + y): ink for y, row in enumerate(rows) for x, ink in enumerate(row)}
    return lambda x, y: inks.get((x, y), ".")


def shadow(x: int, y: int) -> str:
    return "_" if hypot((x - 15.5) / 6.5, (y - 22) / 2.6) < 1 else "."


def soldier(pose: int, bob: int) -> list[Paint]:
    return [stamp(BODY.split(), 8, 7 + bob), stamp(LEGS.split()[pose::5], 8, 20), shadow]


def star(left: int, radius: float, points: int, inks: str) -> Paint:
    def paint(x: int, y: int) -> str:
        dx, dy = x - left + 0.5, y - 15.5
        out = hypot(dx, dy) / radius / (0.7 + 0.3 * cos(points * atan2(dy, dx)))
        return inks[int(out * len(inks))] if out < 1 else "."

    return paint


def blast(age: int) -> Paint:
    """Puffs that fly apart, cool and shrink."""
    inks = ("wwy", "wyY", "yYC", "Yut", "vut")[age]

    def paint(x: int, y: int) -> str:
        for n in range(7):
            far = (3 + 2.2 * age) * (0.7 + 0.3 * chance(n))
            out = hypot(x - 15.5 - far * cos(0.9 * n), y - 15.5 - far * sin(0.9 * n)) / (6.5 - age)
            if out < 1:
                return inks[int(3 * out)]
        return "."

    return paint


def streaks(x: int, y: int) -> str:
    return "w" if y in (11, 15, 19) and 2 + y % 3 < x < 10 else "."


def ring(x: int, y: int) -> str:
    return "w" if 0.8 < hypot((x - 15.5) / 11, (y - 20.5) / 5.5) < 1 else "."


def sprites() -> list[Picture]:
    body, wreck = soldier(0, 0)[0], [stamp(WRECK.split(), 8, 17), shadow]
    frames: list[list[Paint]] = [
        *(soldier(0, bob) for bob in (0, 1)),  # 0: standing
        *(soldier(pose, -(pose % 2)) for pose in (1, 2, 3, 4)),  # 2: running
        [*soldier(1, 0), streaks],  # 6: dashing
        *([blast(age), *wreck] for age in range(5)),  # 7: blowing up
        wreck,  # 12
        [stamp(GUN.split(), 17, 14)],  # 13
        *([star(16, radius, 4, "wwWC")] for radius in (7, 4)),  # 14: a spark
        [star(16, 6, 5, "wyY"), lambda x, y: "." if body(x, y) == "." else "w"],  # 16: hurt
        [ring],  # 17
    ]
    return [picture(*paints, side=FRAME) for paints in frames]


# Tiles.


def depth(x: int, y: int, around: Around, radius: int) -> float:
    """How far a pixel is from the edge of its patch, whose corners are round."""
    dx, dy = (1 if x >= 8 else -1), (1 if y >= 8 else -1)
    across, down = min(x, 15 - x) + 0.5, min(y, 15 - y) + 0.5
    beside, beyond = (dx, 0) in around, (0, dy) in around
    if beside and beyond:
        return 8 if (dx, dy) in around else hypot(across, down)
    if beside or beyond:
        return down if beside else across
    return radius - hypot(max(0, radius - across), max(0, radius - down))


def paving(x: int, y: int, kind: int) -> str:
    """One slab, two or four. Some are cracked."""
    wide, high = ((16, 16), (16, 16), (16, 8), (8, 16), (8, 8))[kind % 5]
    if x % wide == wide - 1 or y % high == high - 1:
        return "Q" if chance(x, y, kind) < 0.75 else "P"
    if kind == 5 and x < 10 and y == 3 + x // 2 + x % 3 // 2:
        return "Q"
    if y % high == 0 or chance(x, y, kind) < 0.03:
        return "q"
    return "pP"[chance(x // wide, y // high, kind) < 0.35]


def sun(x: int, y: int, column: int, row: int) -> str:
    """The mosaic in the middle. The cell is counted from there."""
    dx, dy = SIDE * column + x + 0.5, SIDE * row + y + 0.5
    far, turn = hypot(dx, dy), atan2(dy, dx)
    if far > 31:
        return "Q" if far < 32 else "."
    if far > 26:
        return "q" if far > 30 or far < 27 else "eE"[sin(18 * turn) > 0]
    ray = 25 - 13 * abs((turn * 6 / 3.1416) % 1 * 2 - 1)
    return "y" if far < 8 else "m" if far < 10 else "M" if far < ray else "q"


def grass(x: int, y: int, around: Around, kind: int) -> str:
    inside = depth(x, y, around, 8) - 3 * chance(x // 2, y // 2, kind)
    if inside < 1:
        return "b" if inside > 0 else "."
    if kind == 0 and (away := abs(x - 7) + abs(y - 8)) < 2:
        return "w" if away else "Y"
    blade = chance(x, (y + x % 2) // 2, kind)
    return "d" if blade < 0.09 else "b" if blade > 0.95 else "c"


def water(x: int, y: int, around: Around, frame: int) -> str:
    inside = depth(x, y, around, 8)
    if inside < 2:
        return "." if inside < 0 else "Q" if inside < 1 else "q"
    if inside < 3.2 + 0.6 * sin((x + y) * 0.785 + frame * 2.1):
        return "i"
    ripple = sin(x * 0.393 + 2 * sin(y * 0.393) + frame * 2.1) + sin(y * 0.785 + cos(x * 0.393))
    return "i" if ripple > 1.9 else "e" if ripple < -1.3 and inside > 5 else "E"


def carpet(x: int, y: int, around: Around, inks: str) -> str:
    sides = {(-1, 0): x, (1, 0): 15 - x, (0, -1): y, (0, 1): 15 - y}
    inside = min((far for side, far in sides.items() if side not in around), default=8)
    if inside < 5:
        return f".{inks[0]}MM{inks[0]}"[inside]
    return inks[abs(x - 7.5) + abs(y - 7.5) not in (5, 1)]


def shade(x: int, y: int, around: Around) -> str:
    """The light comes from the top left."""
    return "_" if (-(x < 3), -(y < 5)) in around or (-(x < 3), 0) in around else "."


def wall(x: int, y: int, around: Around, kind: int) -> str:
    if (inside := depth(x, y, around, 2)) < 1:
        return "#" if inside > 0 else "."
    if y > 6 and (0, 1) not in around:
        if kind == 0 and y < 8 + 7 * chance(x) and 2 < x < 12:
            return "ab"[(x + y) % 2]
        return "s" if y % 4 == 3 or (x + 4 * (y // 4)) % 8 == 7 else "t"
    if kind == 0 and hypot(x - 7, y - 5) < 3 + 3 * chance(x // 2, y // 2):
        return "bcd"[int(3 * chance(x, y // 2))]
    if inside < 2 or (y == 6 and (0, 1) not in around):
        return "V"
    return "u" if y % 8 == 7 or (x + 8 * (y // 8)) % 16 == 11 or chance(x, y, kind) < 0.03 else "v"


def torch(x: int, y: int, frame: int) -> str:
    if y > 9:
        return "#Mm#"[x - 6] if 6 <= x <= 9 and y < 13 else "."
    heat = hypot(x - 7.5 - (9 - y) * 0.25 * sin(frame * 2.1 + y), (y - 7) / (1.9 if y < 7 else 1))
    return "w" if heat < 1 else "y" if heat < 2 else "Y" if heat < 3.2 else "."


def glow(x: int, y: int, frame: int) -> str:
    return "*" if hypot(x - 7.5, y) < 7.5 + frame % 2 else "."


def crate(x: int, y: int) -> str:
    if x in (0, 15) or y in (0, 15):
        return "#"
    if y > 10:
        return "o" if y == 11 or x in (3, 12) else "n"
    if x in (1, 14) or y in (1, 10) or abs((x - 2) * 0.7 - (y - 2)) < 1:
        return "M"
    return "n" if x % 3 == 2 or y == 2 else "m"


@cache
def tile(paint: Callable[..., str], *details: object) -> Picture:
    return picture(lambda x, y: paint(x, y, *details))


def tiles_at(column: int, row: int) -> Iterator[tuple[str, list[Picture]]]:
    """The layers that have a tile in this cell, and the frames of each."""

    def around(kinds: str) -> Around:
        return frozenset(
            (dx, dy)
            for dx, dy in product((-1, 0, 1), repeat=2)
            if "".join(ROWS[row + dy : row + dy + 1])[column + dx :][:1] in kinds or column + dx < 0
        )

    kind, luck = ROWS[row][column], int(60 * chance(column, row))
    yield "Paving", [tile(paving, luck % 10)]
    across, down = column - COLUMNS // 2, row - len(ROWS) // 2
    if -2 <= across < 2 and -2 <= down < 2:
        yield "Ground", [tile(sun, across, down)]
    match kind:
        case "," | "+" if "," in ROWS[row][column - 1 : column + 2]:
            yield "Ground", [tile(grass, around(",+#T"), luck % 4)]
        case ":" | "S":
            yield "Ground", [tile(carpet, around(":S"), "12" if across < 0 else "34")]
        case "~":
            yield "Water", [tile(water, around("~"), frame) for frame in range(3)]
        case "x":
            yield "Walls", [tile(crate)]
        case "#" | "T":
            yield "Walls", [tile(wall, around("#T"), 1 if kind == "T" else luck % 6)]
    if kind == "T" and ROWS[row + 1][column] not in "#T":
        yield "Torches", [tile(torch, frame) for frame in range(3)]
    elif kind not in "#Tx":
        if ROWS[row - 1][column] == "T":
            yield "Torches", [tile(glow, frame) for frame in range(3)]
        if casting := around("#Tx") & {(-1, 0), (0, -1), (-1, -1)}:
            yield "Shadows", [tile(shade, casting)]


def write_map() -> None:
    names = ("Paving", "Ground", "Water", "Shadows", "Walls", "Torches")
    layers = {name: [0] * COLUMNS * len(ROWS) for name in names}
    numbers: dict[Picture, int] = {}
    places: list[dict[str, object]] = []
    animations = {}
    for row, column in product(range(len(ROWS)), range(COLUMNS)):
        for name, pictures in tiles_at(column, row):
            frames = [numbers.setdefault(each, len(numbers)) for each in pictures]
            layers[name][row * COLUMNS + column] = 1 + frames[0]
            if len(frames) > 1:
                duration = 350 if name == "Water" else 130
                animations[frames[0]] = [{"tileid": n, "duration": duration} for n in frames]
        team = "Red" if column < COLUMNS / 2 else "Blue"
        if kind := {"S": team, "+": "Post"}.get(ROWS[row][column]):
            x, y = SIDE * column + 8, SIDE * row + 8
            places.append({"id": len(places) + 1, "type": kind, "x": x, "y": y, "point": True})
    rows = sheet([*numbers], 16)
    write_png(HERE / "tiles.png", rows, INKS)

    size, cell = {"width": COLUMNS, "height": len(ROWS)}, {"tilewidth": SIDE, "tileheight": SIDE}
    shown = {"opacity": 1, "visible": True}
    tileset = {
        "firstgid": 1, "name": "tiles", **cell, "columns": 16, "tilecount": len(rows),
        "image": "tiles.png", "imagewidth": len(rows[0]), "imageheight": len(rows),
        "tiles": [{"id": n, "animation": frames} for n, frames in animations.items()],
    }  # fmt: skip
    level = {
        "type": "map", "version": "1.8", "orientation": "orthogonal", **size, **cell,
        "backgroundcolor": "#241a33", "tilesets": [tileset],
        "layers": [
            *({"type": "tilelayer", "name": n, **size, **shown, "data": layers[n]} for n in names),
            {"type": "objectgroup", "name": "Places", **shown, "objects": places},
        ],
    }  # fmt: skip
    (HERE / "arena.tmj").write_text(json.dumps(level, separators=(",", ":")) + "\n")


# Sounds.


def hiss(time: float, hertz: int) -> float:
    return 2 * chance(int(time * hertz)) - 1


def zap(time: float) -> float:
    """A pitch that falls fast, after a crack."""
    falling = sin(420 * (1 - exp(-26 * time)) + 900 * time)
    return 0.7 * falling * exp(-22 * time) + 0.4 * hiss(time, 6000) * exp(-70 * time)


def boom(time: float) -> float:
    return (0.7 * hiss(time**0.6, 900) + 0.6 * tone(70 - 40 * time, time)) * exp(-8 * time)


def tune(*notes: int, beat: float) -> Callable[[float], float]:
    """In semitones above C. The last note rings on."""

    def level(time: float) -> float:
        n = min(int(time / beat), len(notes) - 1)
        hertz, age = 523 * 2 ** (notes[n] / 12), time - n * beat
        return (0.6 * tone(hertz, age) + 0.15 * tone(3 * hertz, age)) * exp(-1.3 * age / beat)

    return level


if __name__ == "__main__":
    frames = sheet(sprites(), 5)
    for team, coat in COATS.items():
        write_png(HERE / f"{team}.png", frames, INKS | coat)
    write_map()
    write_wav(HERE / "shot.wav", 0.2, zap)
    write_wav(HERE / "down.wav", 0.55, boom)
    write_wav(HERE / "hurt.wav", 0.12, lambda t: (tone(170, t) + hiss(t, 2500) / 2) * exp(-35 * t))
    write_wav(HERE / "dash.wav", 0.2, lambda t: 0.4 * hiss(t * t, 20_000) * tone(2.5, t))
    write_wav(HERE / "hit.wav", 0.1, tune(19, beat=0.03))
    write_wav(HERE / "win.wav", 1.1, tune(-5, 0, 4, 7, 4, 12, beat=0.13))
