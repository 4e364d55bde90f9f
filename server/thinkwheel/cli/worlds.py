"""`thinkwheel worlds`: listing, deleting and releasing what a store holds."""

import argparse
import json
from collections.abc import Callable
from functools import partial

from msgspec import to_builtins

from thinkwheel_protocol.errors import nearest

from ..storage import archive
from ..storage.archive import Entry
from .failure import Failure
from .stores import add_store_option, read_store, write_store
from .wording import aligned, counted


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("worlds", help="list, delete or release the worlds in a store")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    lister = actions.add_parser("list", help="show every world, private ones too")
    lister.add_argument("world", nargs="?", metavar="WORLD", help="only those of this class")
    lister.add_argument("--json", action="store_true", help="print them as JSON")
    lister.set_defaults(run=_list)

    deleter = actions.add_parser("delete", help="delete worlds that are not running, for good")
    _add_choice(deleter, "delete", "not running")
    deleter.set_defaults(run=_delete)

    releaser = actions.add_parser("release", help="let worlds that were set aside run again")
    _add_choice(releaser, "release", "set aside")
    releaser.set_defaults(run=_release)

    for action in actions.choices.values():
        add_store_option(action)


def _add_choice(parser: argparse.ArgumentParser, verb: str, state: str) -> None:
    parser.add_argument("world", metavar="WORLD", help="the name of their class")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--name", action="append", help=f"one to {verb}; it may repeat")
    which.add_argument("--all", action="store_true", help=f"all of the class that are {state}")


def _list(options: argparse.Namespace) -> None:
    entries = read_store(options.store, archive.entries)
    if options.world is not None:
        entries = [entry for entry in entries if entry.world == options.world]
    if options.json:
        print(json.dumps(to_builtins(entries), indent=2))
        return
    if entries:
        print(aligned([list(Entry.__struct_fields__), *map(_row, entries)], to_right=range(3, 6)))
    print(counted(len(entries), "world"))


def _row(entry: Entry) -> list[str]:
    figures = (f"{figure:,}" for figure in (entry.players, entry.bytes, entry.mail))
    # A client may have chosen the labels, and must not be able to steer a terminal.
    labels = repr(entry.labels) if entry.labels else ""
    return [entry.world, entry.name, entry.state, *figures, labels]


def _delete(options: argparse.Namespace) -> None:
    world, names = _chosen(options)
    deleted, running = write_store(options.store, partial(archive.delete, world=world, names=names))
    left = f", and left {running:,} running" if running else ""
    print(f"Deleted {counted(deleted, f'{world} world')}{left}")


def _release(options: argparse.Namespace) -> None:
    world, names = _chosen(options)
    released = write_store(options.store, partial(archive.release, world=world, names=names))
    print(f"Released {counted(released, f'{world} world')}")


def _chosen(options: argparse.Namespace) -> tuple[str, list[str] | None]:
    """A slip of the hand changes nothing."""
    world, names = options.world, None if options.all else options.name
    entries = read_store(options.store, archive.entries)
    stored = {entry.name for entry in entries if entry.world == world}
    if not stored:
        hint = nearest(world, {entry.world for entry in entries})
        raise Failure(f"the store has no world of the class {world!r}{hint}")
    for name in names or ():
        if name not in stored:
            raise Failure(f"the store has no {world} {name!r}{nearest(name, stored)}")
    return world, names
