"""Writes the pond's sheet and sounds beside this file. Run it after changing one."""

from math import exp, pi, sin
from pathlib import Path
from random import Random

from thinkwheel.examples.files import tone, write_png, write_wav

HERE = Path(__file__).parent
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


def croak(time: float) -> float:
    """Two swells of clicks, each click ringing in the throat."""
    click = time % (1 / 55)
    return tone(520, click) * exp(-220 * click) * abs(tone(2.5, time))


def buzz(time: float) -> float:
    """Every part fits 0.2 s a whole number of times, so the loop has no seam."""
    return sum(tone(110 * n, time) / n for n in range(1, 6)) * (0.3 + 0.1 * tone(25, time))


if __name__ == "__main__":
    noise = Random(1)
    rows = [line.replace(" ", "") for line in SHEET.splitlines() if line]
    write_png(HERE / "sheet.png", rows, INKS)
    write_wav(HERE / "croak.wav", 0.4, croak)
    write_wav(HERE / "buzz.wav", 0.2, buzz)
    write_wav(HERE / "gulp.wav", 0.15, lambda t: tone(250 + 1800 * t, t) * sin(pi * t / 0.15))
    write_wav(HERE / "splash.wav", 0.2, lambda t: noise.uniform(-0.5, 0.5) * exp(-25 * t))
