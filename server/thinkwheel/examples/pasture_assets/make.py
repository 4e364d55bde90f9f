"""Writes the pasture's images, and the first draft of its map, beside this file.

The map is Tiled's own format, so it can be edited there. Running this again replaces it.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from math import hypot, sin
from pathlib import Path
from random import Random

from thinkwheel.examples.files import write_png

HERE = Path(__file__).parent
SIDE = 16
INKS = {
    ".": "00000000", "_": "1d3a2a48", "#": "2b2233ff", "w": "fffaf0ff", "v": "d9d2d6ff",
    "g": "7fbf5aff", "G": "72b354ff", "j": "94cf68ff",  # grass
    "a": "1f4d3aff", "b": "2f6f45ff", "c": "43904dff", "d": "68b256ff",  # leaves
    "p": "dcbf85ff", "P": "c7a46cff", "y": "f5d65cff", "Y": "e3c46aff",  # earth and straw
    "o": "5a3a2cff", "n": "8c5a3aff", "m": "b9824fff", "M": "d6a268ff",  # wood
    "s": "565b70ff", "t": "858ba0ff", "u": "aeb3c2ff",  # stone
    "q": "3f8fc4ff", "Q": "54a8d8ff", "i": "c4ecf7ff",  # water
    "r": "e8455fff", "R": "ff9aa8ff", "f": "f6c9a0ff", "k": "4a4258ff",
}  # fmt: skip

# The west half. The east is its mirror image.
#   T tree   H hedge   # wall   ~ water   = bridge   : path   + fence   , fold   * flowers
#   B barn   G gate    S start  s sheep   b bush
PLAN = """
...................
T.T..T.T..T.T..T.T.
.HHHHHHHHHHHHHHHHHH
TH.....*.......T.~~
.H.BBBBB..T......~~
.H.BBBBB.....s...~~
TH.BBBBB.*.......~~
.H.*.:..b....:::===
.H...:.......:..~~~
TH...::S::::::..*~~
.H.......:.........
.H+++++..:..###..s.
TH+,,,+..:..#......
.H+,,,G:::..#.b...T
.H+,,,+..:......s..
TH+++++..:..##.....
.H.*.....:.........
.H.......:::::...~~
TH.......*...:..~~~
.H..T.b......:::===
.H......HHH...*..~~
TH....s..........~~
.H..*.......*....~~
.HHHHHHHHHHHHHHHHHH
...................
T.T..T.T..T.T..T.T.
"""

# Frames are 16 pixels square, and face right. The game tints the coat, the ribbon and the flag.
SPRITES = """
................ ................ ................ ................ ................
......####...... ......####...... ................ ................ ................
.....#yyyy#..... .....#yyyy#..... ......####...... ................ ................
...###YYYY###... ...###YYYY###... .....#yyyy#..... ................ ................
..#yyyyyyyyyy#.. ..#yyyyyyyyyy#.. ...###YYYY###... ................ ......c..d......
...##nfffff##... ...##nfffff##... ..#yyyyyyyyyy#.. ................ ....##c##d##....
....#nf#ff##.... ....#nf#ff##.... ...##nfffff##... ................ ...#Rr#Rr#Rr#...
....#fRffff#.... ....#fRffff#.... ....#nf#ff##.... ................ ...#rrRrrrrr#...
.....######..... .....######..... ....#fRffff#.... ................ ..#MMMMMMMMMM#..
....#......#.... ....#......#.... ....########.... .....wwwwww..... ..#nmnmnmnmnm#..
...#f......f#... ...#f......##... ...##......f#... .....wwwwww..... ...#nmnmnmnm#...
....#......#.... ....#......f#... ...#f......#.... .....vwwwwv..... ....########....
....#......#.... ....#......#.... ....#......#.... .....vvvvvv..... ................
...._#o##o#_.... ...._#o##oo#.... ...#oo###o#_.... ................ ................
...__##__##__... ...__##__###_... ..._###__##__... ................ ................
....________.... ....________.... ....________.... ................ ................

................ ................ ................ ................ ................
................ ................ ................ ................ ................
................ ................ ................ ................ ....##...##.....
................ ...##.###....... ................ ................ ...#RR#.#rr#....
...##.###....... ..#ww#www#.###.. ...##.###....... ................ ...#Rrr#rrr#....
..#ww#www#.###.. .#wwwwwwww#www#. ..#ww#www##..... ................ ...#rrrrrrr#....
.#wwwwwwww#www#. #wwwwwwww#kkkk#. .#wwwwwwwww#.... ........w....... ....#rrrrr#.....
#wwwwwwww#kkkk#. #wwwwwwwww#kwkk# #wwwwwwwwww###.. ........ww...... .....#rrr#......
#wwwwwwwww#kwkk# #vwwwwwwww#kkkR# #wwwwwwwww#www#. ........ww...... ......#r#.......
#vwwwwwwww#kkkR# .#vwwvwwwww####. #vwwwwwww#kkkk#. ........www..... .......#........
.#vwwvwwwww####. .#vvvvvvvvv#.... .#vwwvwwww#kwkk# .........ww..... ................
.#vvvvvvvvv#.... ..#k#####k#..... .#vvvvvvvv#kkkk# ........w..w.... ................
..##k###k##..... ..#k#___#k#..... ..##k###k###kR#. ................ ................
.__#k#_#k#__.... .__#_____#__.... .__#k#_#k#__##.. ................ ................
..__________.... ..__________.... ..__________.... ................ ................
................ ................ ................ ................ ................

................ ................ .......MM....... .......MM....... ................
................ ................ ......oMmo...... ......oMmo...... ......##........
.....aaaaaa..... .....aaaaaa..... ......onno...... oooooooonno..... ......#k######..
...aacddccbaa... ...aacddccbaa... ......oMmo...... oMMMMMMMMmo..... ......#kwwwwww#.
..acddddcccbba.. ..acdRrdcccbba.. .....owMmvo..... omoomoomonno.... ......#kwwwwww#.
.acddccccdccbba. .acddrrccdRrbba. .....owMmvo..... oMMMMMMMMmo..... ......#kwwwww#..
.acdccccddccbba. .acdccccddrrbba. ......oMmo...... oooooooooo...... ......#kwwwwww#.
.accccdcccccbba. .aRrccdcccccbba. ......oMmo...... .________....... ......#kvvvvvv#.
.abccddcccbcbba. .arrcddRrcbcbba. ......oMmo...... ................ ......#k######..
.abbccccbbbbbba. .abbcccrrbbRrba. .....owMmvo..... ................ ......#k#.......
.abbbcbbbbbabaa. .abbRrbbbbbrraa. .....owMmvo..... ................ ......#k#.......
..aabbbbabbbaa.. ..aarrbbabbbaa.. ......oMmo...... ................ ......#k#.......
.__aaaaaaaaaa__. .__aaaaaaaaaa__. ......oMmo...... ................ ......#k#.......
..____________.. ..____________.. ......oMmo...... ................ ................
................ ................ ......onno...... ................ ................
................ ................ .......oo....... ................ ................
"""

Paint = Callable[[int, int], str]
"""The ink of each pixel."""
Picture = tuple[str, ...]
Joins = Callable[[int, int], bool]
"""Whether the neighbor in some direction is of the same kind."""

ROWS = [half + half[-2::-1] for half in PLAN.split()]


def picture(paint: Paint, width: int = SIDE, height: int = SIDE) -> Picture:
    return tuple("".join(paint(x, y) for x in range(width)) for y in range(height))


@cache
def chance(*seed: int) -> float:
    return Random(str(seed)).random()


def depth(x: int, y: int, joins: Joins, radius: int = 6) -> float:
    """How far a pixel is from the edge of its patch, whose corners are round."""
    dx, dy = (1 if x >= 8 else -1), (1 if y >= 8 else -1)
    across, down = min(x, 15 - x) + 0.5, min(y, 15 - y) + 0.5
    match joins(dx, 0), joins(0, dy):
        case False, False:
            return radius - hypot(max(0, radius - across), max(0, radius - down))
        case True, True:
            return 8 if joins(dx, dy) else hypot(across, down)
        case sideways, _:
            return down if sideways else across


def grass(kind: int) -> Paint:
    tufts = [(int(2 + 11 * chance(kind, n)), int(2 + 11 * chance(n, kind, 1))) for n in range(kind)]

    def paint(x: int, y: int) -> str:
        for n, (left, top) in enumerate(tufts):
            if (x - left, y - top) in ((0, 0), (1, 1), (2, 0)):
                return "jG"[n % 2]
        return "g"

    return paint


def flowers(kind: int) -> Paint:
    def paint(x: int, y: int) -> str:
        for n, (left, top) in enumerate(((3, 4), (11, 6), (6, 11))):
            if (away := abs(x - left) + abs(y - top)) <= 1:
                return "wRi"[(n + kind) % 3] if away else "y"
            if (x, y - 2) == (left, top):
                return "c"
        return "."

    return paint


def earth(joins: Joins, plain: str, specks: str) -> Paint:
    def paint(x: int, y: int) -> str:
        inside = depth(x, y, joins) - chance(x // 2, y // 2)
        is_speck = inside < 1.6 or chance(x // 2, y) < 0.06
        return "." if inside < 0.6 else specks if is_speck else plain

    return paint


def water(joins: Joins, frame: int) -> Paint:
    def paint(x: int, y: int) -> str:
        inside = depth(x, y, joins, 8)
        if inside < 2:
            return "." if inside < 0 else "c" if inside < 1 else "P"
        if inside < 3.2 + 0.6 * sin((x + y) * 0.785 + frame * 3.14):
            return "i"
        is_ripple = any(y == row and 0 <= x - left - frame < 3 for left, row in ((3, 5), (9, 11)))
        return "Q" if is_ripple or inside < 5 else "q"

    return paint


def bridge(x: int, y: int) -> str:
    return (
        "o" if y in (0, 14) else "_" if y == 15 else "n" if x % 4 == 3 or y == 13 else "Mm"[y > 6]
    )


def hedge(joins: Joins) -> Paint:
    def paint(x: int, y: int) -> str:
        if (inside := depth(x, y, joins, 5)) < 1:
            return "a" if inside > 0 else "."
        leaf = chance((x + y // 2 % 2) // 2, y // 2)
        return "ab"[leaf > 0.3] if y > 10 and not joins(0, 1) else "bccd"[int(4 * leaf)]

    return paint


def wall(joins: Joins) -> Paint:
    def paint(x: int, y: int) -> str:
        if (inside := depth(x, y, joins, 2)) < 1:
            return "#" if inside > 0 else "."
        is_mortar = y % 4 == 3 or (x + 4 * (y // 4)) % 8 == 7
        if y > 7 and not joins(0, 1):
            return "s" if is_mortar else "t"
        return "d" if chance(x // 2, y // 2, 5) < 0.07 else "t" if is_mortar else "u"

    return paint


def fence(joins: Joins) -> Paint:
    def paint(x: int, y: int) -> str:
        if 6 <= x <= 9 and 2 <= y <= 13:
            return "o" if x in (6, 9) or y in (2, 13) else "M" if y < 5 else "mn"[x - 7]
        if 6 <= x <= 9 and joins(0, 1 if y > 8 else -1):
            return "oMno"[x - 6]
        if joins(1 if x > 8 else -1, 0):
            return "....oMno.Mno._.."[y]
        return "."

    return paint


def barn(x: int, y: int) -> str:
    """Five cells wide and three high. The top two rows are its roof."""
    if y < 33:
        edge = max(0, 6 - y // 2)
        if not edge <= x < 80 - edge or y < 3:
            return "."
        if y in (3, 32) or x in (edge, 79 - edge):
            return "o"
        return "P" if y % 7 == 3 or (y % 7 > 3 and chance(x, y // 7) < 0.3) else "yY"[y > 17]
    if not 3 <= x <= 76 or y == 47:
        return "_"
    if 32 <= x <= 47 and y > 34:
        return "o" if x in (32, 39, 40, 47) or y == 35 else "nm"[x % 3 > 0]
    if 20 <= abs(x - 39.5) <= 28 and 36 <= y <= 42:
        return "o" if y in (36, 39, 42) or abs(x - 39.5) in (20.5, 27.5) else "i"
    return "o" if x in (3, 76) or y == 46 else "v" if y < 36 or y > 43 else "w"


def trunk(x: int, y: int) -> str:
    half = 3 + (y > 10)
    if abs(x - 7.5) < half and y < 14:
        return "o" if abs(x - 7.5) > half - 1 or y == 13 else "n" if x > 7 or y < 5 else "m"
    return "_" if hypot((x - 7.5) / 8, (y - 12) / 4) < 1 else "."


def treetop(x: int, y: int) -> str:
    """Round tufts, each lit from the top left, and the nearest first."""
    tufts = ((24, 28, 10), (13, 25, 9), (35, 25, 9), (17, 15, 10), (31, 15, 10), (24, 11, 9))
    for left, top, radius in tufts:
        if hypot(x - left, y - top) < radius:
            shade = hypot(x - left + 3, y - top + 4) / radius + 0.3 * chance(x // 2, y // 2)
            return "d" if shade < 0.65 else "c" if shade < 1.15 else "b"
    return "a" if any(hypot(x - a, y - b) < radius + 1 for a, b, radius in tufts) else "."


def tiles_at(column: int, row: int) -> Iterator[tuple[str, list[Paint]]]:
    """The layers that have a tile in this cell, and the frames of each."""

    def like(kinds: str) -> Joins:
        return lambda dx, dy: "".join(ROWS[row + dy : row + dy + 1])[column + dx :][:1] in kinds

    def part_of_barn(x: int, y: int) -> str:
        left = next(n for n in range(5) if ROWS[row][column - n - 1] != "B")
        top = next(n for n in range(3) if ROWS[row - n - 1][column] != "B")
        return barn(SIDE * left + x, SIDE * top + y)

    kind = ROWS[row][column]
    yield "Grass", [grass(int(5 * chance(column, row)))]
    if kind in "~=":
        yield "Water" if kind == "~" else "Paths", [water(like("~="), frame) for frame in (0, 1)]
    match kind:
        case ":" | "S":
            yield "Paths", [earth(like(":SG=B"), "p", "P")]
        case "," | "+" | "G":
            yield "Paths", [earth(like(",+G"), "Y", "P")]
        case "*":
            yield "Details", [flowers(column % 3)]
        case "=":
            yield "Details", [bridge]
        case "H":
            yield "Walls", [hedge(like("H"))]
        case "#":
            yield "Walls", [wall(like("#"))]
        case "T":
            yield "Fences", [trunk]
        case "B":
            yield "Walls" if ROWS[row - 1][column] == "B" else "Roofs", [part_of_barn]
    if kind == "+":
        yield "Fences", [fence(like("+G"))]


def objects() -> Iterator[str]:
    kinds = {"G": "Gate", "S": "Start", "s": "Sheep", "b": "Bush", ",": "Fold"}
    for row, column in product(range(len(ROWS)), range(len(ROWS[0]))):
        kind, x, y = kinds.get(ROWS[row][column]), column * SIDE, row * SIDE
        team = ("Red" if column < len(ROWS[0]) / 2 else "Blue") * (ROWS[row][column] in "GS,")
        if kind == "Fold":
            if ROWS[row - 1][column] == ROWS[row][column - 1] == "+":  # its top left
                yield f'name="{team}" type="Fold" x="{x}" y="{y}" width="48" height="48">'
        elif kind:
            yield f'name="{team}" type="{kind}" x="{x + 8}" y="{y + 8}"><point/>'


def write_map() -> None:
    """The first tile is the treetop, in a tileset of its own. The sheet's are numbered from 2."""
    names = ("Grass", "Paths", "Water", "Details", "Fences", "Walls", "Roofs", "Treetops")
    layers = {name: [[0] * len(line) for line in ROWS] for name in names}
    numbers: dict[Picture, int] = {}
    animations = {}
    for row, column in product(range(len(ROWS)), range(len(ROWS[0]))):
        layers["Treetops"][row][column] = int(ROWS[row][column] == "T")
        for name, paints in tiles_at(column, row):
            frames = [numbers.setdefault(picture(paint), len(numbers)) for paint in paints]
            layers[name][row][column] = 2 + frames[0]
            if len(frames) > 1:
                animations[frames[0]] = frames
    tiles = [*numbers, *[picture(lambda x, y: ".")] * (-len(numbers) % 10)]
    sheet = [zip(*tiles[at : at + 10], strict=True) for at in range(0, len(tiles), 10)]
    write_png(HERE / "tiles.png", ["".join(line) for band in sheet for line in band], INKS)
    write_png(HERE / "treetop.png", list(picture(treetop, 48, 40)), INKS)

    size = f'width="{len(ROWS[0])}" height="{len(ROWS)}"'
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<map version="1.8" orientation="orthogonal" {size} tilewidth="16" tileheight="16">',
        ' <tileset firstgid="1" name="treetop" tilewidth="48" tileheight="40">',
        '  <tileoffset x="-16" y="-10"/>',
        '  <image source="treetop.png" width="48" height="40"/>',
        " </tileset>",
        ' <tileset firstgid="2" name="tiles" tilewidth="16" tileheight="16">',
        f'  <image source="tiles.png" width="160" height="{SIDE * len(sheet)}"/>',
    ]
    for tile, frames in animations.items():
        listed = "".join(f'<frame tileid="{frame}" duration="600"/>' for frame in frames)
        lines.append(f'  <tile id="{tile}"><animation>{listed}</animation></tile>')
    lines.append(" </tileset>")
    over = '<properties><property name="over" type="bool" value="true"/></properties>'
    for number, (name, rows) in enumerate(layers.items(), 1):
        lines.append(f' <layer id="{number}" name="{name}" {size}>{over * (name in names[-2:])}')
        cells = ",\n".join(",".join(map(str, row)) for row in rows)
        lines.append(f'  <data encoding="csv">\n{cells}\n</data>\n </layer>')
    lines.append(f' <objectgroup id="{len(layers) + 1}" name="Places">')
    lines += [f'  <object id="{n}" {rest}</object>' for n, rest in enumerate(objects(), 1)]
    (HERE / "pasture.tmx").write_text("\n".join([*lines, " </objectgroup>", "</map>", ""]))


if __name__ == "__main__":
    write_png(
        HERE / "sprites.png", [line.replace(" ", "") for line in SPRITES.splitlines() if line], INKS
    )
    write_map()
