"""`thinkwheel export` and `thinkwheel import`: a saved world as JSON."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from ..saves import exchange
from ..saves.format import SaveError, read_segments, write_segment
from ..storage import archive
from ..storage.directory import FIRST_NAME
from ..storage.rows import Status, check_name, pack_labels
from .failure import Failure
from .output import replacing
from .stores import add_store_option, read_store, write_store


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    exporter = add_command("export", help="write a saved world as JSON")
    exporter.add_argument("world", metavar="WORLD", help="the name of its class")
    exporter.add_argument("--name", default=FIRST_NAME, help="which one (default: %(default)s)")
    exporter.add_argument("--output", type=Path, metavar="FILE", help="(default: standard output)")
    exporter.set_defaults(run=_export)

    importer = add_command("import", help="put an exported world into a store")
    importer.add_argument("file", type=Path, metavar="FILE", help="what `export` wrote")
    importer.add_argument(
        "world", nargs="?", metavar="WORLD", help="its class (default: the one in the file)"
    )
    importer.add_argument("--name", help="its name (default: the one in the file)")
    importer.add_argument("--replace", action="store_true", help="overwrite a world of that name")
    importer.set_defaults(run=_import)

    for parser in (exporter, importer):
        add_store_option(parser)


def _export(options: argparse.Namespace) -> None:
    world, name, output = options.world, options.name, options.output
    try:
        _check_address(world, name)
    except ValueError as error:
        raise Failure(f"cannot export: {error}") from None

    segments, tick, mail = read_store(options.store, lambda tx: archive.read(tx, world, name))
    try:
        text = exchange.to_json(read_segments(segments, tick), world, name, mail).encode()
        if output is None:
            sys.stdout.buffer.write(text)
        elif _is_same_file(output, options.store):
            raise Failure("--output is the store itself, and would overwrite it")
        else:
            with replacing(output) as draft:
                draft.write_bytes(text)
    except (SaveError, OSError) as error:
        raise Failure(f"cannot export {world} {name!r}: {error}") from None


def _import(options: argparse.Namespace) -> None:
    try:
        export = _read_export(options.file)
        world = export.world if options.world is None else options.world
        name = export.name if options.name is None else options.name
        _check_address(world, name)
    except (SaveError, OSError, ValueError) as error:
        raise Failure(f"cannot import {options.file}: {error}") from None
    status = Status(pack_labels(export.header.labels), 0, None, export.header.locked)
    segment, mail = write_segment(export.saved), export.packed_mail
    write_store(
        options.store,
        lambda tx: archive.write(tx, world, name, status, segment, mail, replace=options.replace),
    )
    print(f"Imported {world} {name!r} with {len(export.entities) - 1} entities")


def _read_export(file: Path) -> exchange.Export:
    data = file.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    if not text.strip():
        raise ValueError("the file is empty; did the export that wrote it fail?")
    return exchange.from_json(data)


def _check_address(world: str, name: str) -> None:
    check_name(name)
    if not world.isidentifier():
        raise ValueError(f"{world!r} is not the name of a class")


def _is_same_file(output: Path, store: str) -> bool:
    if "://" in store or not output.exists():
        return False
    return output.samefile(store) or output.resolve() == Path(f"{Path(store).resolve()}-wal")
