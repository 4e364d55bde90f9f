"""Writes the pond's sheet and sounds beside this file. Run it after changing one."""

import struct
import wave
import zlib
from collections.abc import Callable
from math import exp, pi, sin
from pathlib import Path
from random import Random

HERE = Path(__file__).parent
RATE = 11_025
INKS = {
    ".": "00000000", "#": "16301fff", "g": "7bd45aff", "d": "4aa347ff", "y": "f3eeb0ff",
    "w": "ffffffff", "b": "ff7a59ff", "i": "d8f2ffc0", "p": "2f7f55ff", "l": "43996aff",
}  # fmt: skip

# Frames are 12 pixels square, six to a row, and face right.
SHEET = """
............ ............ ........##.. ............ ............ ............
............ ............ .......#ww#. ............ .......##... .......##...
.......##... .......##... ....###gw##. ............ ......#ww#.. ......#ww#..
......#ww#.. ......#gg#.. ...#ggggggg# ...####.##.. ......#w###. ....###w###.
....###w###. ....###d###. ..#gdgggg##. .##gggg#ww#. ....##ggggg# ...#ggggggg#
...#ggggggg# ...#ggggggg# ..#ggggyy#.. #ddgdgggw##. ...#gggg###. ..#gdggg####
..#gdggg###. ..#gdggg###. .#ddgyy#g#.. .##gggggggg# ..#gdggyyyy# .#ggggyyyyy#
.#gggggyy#.. .#gggggyy#.. .#dd###.#... ...##yyyg##. .#gggggyyyy# .#gddgyyywy#
.#gddgyyy#.. .#gddgyyy#.. #dd#........ .....###g#.. .#gddgyy###. .#dddgyyyyy#
.#dddgy#g#.. .#dddgy#g#.. #d#......... ........#... .#dddgy#g#.. .#dddgyyyy#.
..#######g#. ..#######g#. .#.......... ............ ..#######g#. ..########..
............ ............ ............ ............ ............ ............

............ ............ ....pppp.... ............ ............ ............
....ii...... ............ ..pplllllp.. ............ ............ ............
....iii.i... ............ .pllllllp... ............ ............ ............
.....ii.ii.. ...iii.ii... .plllllp.... ............ ............ ............
......i.i... ....iiiii... plllllp...pp ............ ............ ............
.b#b#bbbbb#. .b#b#bbbbb#. pllllpllpllp ............ ............ ............
.b#b#bbbbb#. .b#b#bbbbb#. pllllllllllp ............ ............ ............
......i.i... ....iiiii... pllllllllllp ............ ............ ............
.....ii.ii.. ...iii.ii... .pllllllllp. ............ ............ ............
....iii.i... ............ .pllllllllp. ............ ............ ............
....ii...... ............ ..ppllllpp.. ............ ............ ............
............ ............ ....pppp.... ............ ............ ............
"""


def write_sheet(name: str) -> None:
    rows = [line.replace(" ", "") for line in SHEET.splitlines() if line]
    pixels = b"".join(b"\0" + bytes.fromhex("".join(INKS[ink] for ink in row)) for row in rows)
    header = struct.pack(">2I5B", len(rows[0]), len(rows), 8, 6, 0, 0, 0)  # 8-bit RGBA
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(pixels), b"IEND"
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    (HERE / name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_sound(name: str, seconds: float, level_at: Callable[[float], float]) -> None:
    samples = [round(20_000 * level_at(n / RATE)) for n in range(round(seconds * RATE))]
    with wave.open(str(HERE / name), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(struct.pack(f"<{len(samples)}h", *samples))


def tone(hertz: float, time: float) -> float:
    return sin(2 * pi * hertz * time)


def croak(time: float) -> float:
    """Two swells of clicks, each click ringing in the throat."""
    click = time % (1 / 55)
    return tone(520, click) * exp(-220 * click) * abs(tone(2.5, time))


def buzz(time: float) -> float:
    """Every part fits 0.2 s a whole number of times, so the loop has no seam."""
    return sum(tone(110 * n, time) / n for n in range(1, 6)) * (0.3 + 0.1 * tone(25, time))


if __name__ == "__main__":
    noise = Random(1)
    write_sheet("sheet.png")
    write_sound("croak.wav", 0.4, croak)
    write_sound("buzz.wav", 0.2, buzz)
    write_sound("gulp.wav", 0.15, lambda t: tone(250 + 1800 * t, t) * sin(pi * t / 0.15))
    write_sound("splash.wav", 0.2, lambda t: noise.uniform(-0.5, 0.5) * exp(-25 * t))
