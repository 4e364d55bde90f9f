"""Small pieces of the commands' messages."""

import io
import sys


def escape_unprintable_output() -> None:
    """As Python does for stderr. On Windows a pipe is cp1252, and names may be any text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def aligned(rows: list[list[str]], to_right: range) -> str:
    """A table. `to_right` are the columns that hold figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{'>' if at in to_right else '<'}{n}}}" for at, n in enumerate(widths))
    return "\n".join(layout.format(*row).rstrip() for row in rows)
