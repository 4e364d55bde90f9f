"""Small pieces of the commands' messages."""

import io
import sys


def escape_unprintable_output() -> None:
    """As Python does for stderr. On Windows a pipe is cp1252, and names may be any text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
