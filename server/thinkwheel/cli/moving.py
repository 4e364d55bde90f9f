"""`thinkwheel export` and `thinkwheel import`: a saved world as JSON."""

import argparse
import asyncio
import secrets
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from ..saves import exchange
from ..saves.format import WORLD_ID, SaveError, read_segments, write_segment
from ..storage import archive
from ..storage.database import StoreError, Transaction
from ..storage.directory import FIRST_NAME
from ..storage.opening import LEASE_SECONDS, database_for, migrate
from .failure import Failure

R = TypeVar("R")


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    exporter = add_command("export", help="write a saved world as JSON")
    importer = add_command("import", help="put an exported world into a store")
    importer.add_argument("file", type=Path, metavar="FILE")
    importer.add_argument("world", nargs="?", metavar="WORLD", help="(default: the file's class)")
    exporter.add_argument("world", metavar="WORLD", help="the name of its class")
    for parser in (exporter, importer):
        parser.add_argument("--name", default=FIRST_NAME, help="(default: %(default)s)")
        parser.add_argument("--store", required=True, help="an SQLite file or a PostgreSQL URL")
    exporter.add_argument("--output", type=Path, metavar="FILE", help="(default: standard output)")
    importer.add_argument("--replace", action="store_true", help="overwrite a world of that name")
    exporter.set_defaults(run=_export)
    importer.set_defaults(run=_import)


def _export(options: argparse.Namespace) -> None:
    if "://" not in options.store and not Path(options.store).is_file():
        raise Failure(f"{options.store}: no such file")
    segments, tick = _transact(options, lambda tx: archive.read(tx, options.world, options.name))
    try:
        text = exchange.to_json(read_segments(segments, tick)).encode()
        if options.output is None:
            sys.stdout.buffer.write(text)
        else:
            options.output.write_bytes(text)
    except (SaveError, OSError) as error:
        raise Failure(f"cannot export {options.world} {options.name!r}: {error}") from None


def _import(options: argparse.Namespace) -> None:
    try:
        world = exchange.from_json(options.file.read_bytes())
    except (SaveError, OSError) as error:
        raise Failure(f"cannot import {options.file}: {error}") from None
    class_name = options.world or next(e.class_name for e in world.entities if e.id == WORLD_ID)
    where = (class_name, options.name, world.header.labels)
    segment = write_segment(world)
    _transact(options, lambda tx: archive.write(tx, *where, segment, replace=options.replace))
    print(f"Imported {class_name} {options.name!r} with {len(world.entities) - 1} entities")


def _transact(options: argparse.Namespace, work: Callable[[Transaction], Awaitable[R]]) -> R:
    async def run() -> R:
        database = database_for(options.store, 10 * LEASE_SECONDS)  # it has no lease to keep
        try:
            await database.open(secrets.token_hex(8))
            await migrate(database)
            return await database.transact(work)
        finally:
            await database.close()

    try:
        return asyncio.run(run())
    except StoreError as error:
        raise Failure(str(error)) from None
