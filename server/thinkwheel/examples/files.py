"""Writes PNG and WAV files, for the scripts that make the examples' assets."""

import struct
import wave
import zlib
from collections.abc import Callable, Mapping, Sequence
from math import pi, sin
from pathlib import Path

RATE = 11_025


def write_png(path: Path, rows: Sequence[str], inks: Mapping[str, str]) -> None:
    """Each character of the rows is a pixel, and its ink is RGBA in hexadecimal."""
    pixels = b"".join(b"\0" + bytes.fromhex("".join(inks[ink] for ink in row)) for row in rows)
    header = struct.pack(">2I5B", len(rows[0]), len(rows), 8, 6, 0, 0, 0)  # 8-bit RGBA
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(pixels), b"IEND"
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_wav(path: Path, seconds: float, level_at: Callable[[float], float]) -> None:
    samples = [round(20_000 * level_at(n / RATE)) for n in range(round(seconds * RATE))]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(struct.pack(f"<{len(samples)}h", *samples))


def tone(hertz: float, time: float) -> float:
    return sin(2 * pi * hertz * time)
