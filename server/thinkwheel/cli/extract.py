"""`thinkwheel extract`: a recording as CSV tables."""

import argparse
import csv
import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .failure import Failure, UsageError
from .output import replacing
from .parsing import between
from .wording import counted

_FORMULA = re.compile(r"[\t\r\n']|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
"""How text starts that a spreadsheet would run. Our own mark is among them, so it can be undone."""


def _bytes_as_text(value: object) -> str:
    return b64encode(value).decode() if isinstance(value, bytes) else repr(value)


_to_json = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=_bytes_as_text
).encode
"""Unlike msgspec's, it does not make null of an infinity."""


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("extract", help="write a recording's calls or entities as CSV")
    add = parser.add_argument
    add("recording", type=Path, metavar="RECORDING", help="a world's folder, from serve --record")
    add("--calls", type=Path, metavar="FILE", help="who called what, when, and with what outcome")
    add("--inputs", type=Path, metavar="FILE", help="the same for every input: joins and steps too")
    add(
        "--entities",
        nargs=2,
        action="append",
        default=[],
        metavar=("CLASS", "FILE"),
        help="each entity of a class, or each member of a swarm, at each tick; it may repeat",
    )
    every = "with --entities, at most one tick in so many (default: %(default)s)"
    add("--every", type=between(int, 1, 10**9), default=1, metavar="TICKS", help=every)
    parser.set_defaults(run=_extract)


def _extract(options: argparse.Namespace) -> None:
    from ..recordings import tables
    from ..recordings.format import RecordingError
    from ..recordings.recording import Recording

    if not (options.calls or options.inputs or options.entities):
        raise UsageError("say what to write: --calls FILE, --inputs FILE or --entities CLASS FILE")
    try:
        recording = Recording.open(options.recording)
        wanted = [
            (options.calls, tables.call_rows(recording)),
            (options.inputs, tables.input_rows(recording)),
        ]
        for kind, file in options.entities:
            wanted.append((Path(file), tables.entity_rows(recording, kind, options.every)))
        wanted = [(file, rows) for file, rows in wanted if file is not None]
        _check_files([file for file, _ in wanted], options.recording)
        for file, rows in wanted:
            count = _write(file, rows)
            if file.is_file() and not file.is_symlink():  # or it may be the standard output
                print(f"Wrote {counted(count, 'row')} to {file}")
    except RecordingError as error:
        raise Failure(str(error)) from None


def _check_files(files: list[Path], recording: Path) -> None:
    for number, file in enumerate(files):
        if file.resolve() in map(Path.resolve, files[:number]):
            raise UsageError(f"{file} is given twice, and each table needs a file of its own")
        if file.suffix == ".twr" or file.resolve() == recording.resolve():
            raise UsageError(f"writing {file} would overwrite a recording")


def _write(file: Path, rows: Iterator[Sequence[Any]]) -> int:
    count = -1
    try:
        with replacing(file, 0o600) as draft, draft.open("w", encoding="utf-8", newline="") as text:
            write = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerow
            for row in rows:
                write([value if type(value) in (int, float) else _cell(value) for value in row])
                count += 1
    except OSError as error:
        raise Failure(f"cannot write {file}: {error.strerror}") from None
    return count


def _cell(value: object) -> object:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, bytes):
        value = _bytes_as_text(value)
    elif not isinstance(value, str):
        try:
            value = _to_json(value)
        except (TypeError, ValueError, RecursionError) as error:
            raise Failure(f"the recording has a value that no game could hold: {error}") from None
    return f"'{value}" if _FORMULA.match(value) else value
