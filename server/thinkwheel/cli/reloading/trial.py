"""Trying new code on the saves of the running worlds. It writes nothing to their store."""

import secrets
from collections.abc import Collection, Iterable
from typing import Any

from ...fleet.host import Host
from ...fleet.journal import Journal
from ...fleet.starting import NOT_STARTED, restore_world
from ...model.address import WorldAddress
from ...model.world import World
from ...saves.format import SaveError, read_segments
from ...saves.names import former_names
from ...serving.server import start_host
from ...storage import archive
from ...storage.archive import Copy
from ...storage.database import StoreError, Transaction
from ...storage.opening import LEASE_SECONDS, database_for
from ...transport.settings import Settings
from ..failure import Failure
from ..loading import user_failure


def classes_by_saved_name(worlds: Collection[type[World[Any]]]) -> dict[str, type[World[Any]]]:
    """A save may be under a name that its world's `migrations` have since changed."""
    former = {name: world for world in worlds for name in former_names(world)}
    return former | {world.__name__: world for world in worlds}


async def try_saves(
    worlds: Iterable[type[World[Any]]], store: str, also: set[WorldAddress]
) -> set[WorldAddress]:
    """Returns the worlds that it tried: the running ones, and `also`. Raises Failure."""
    try:
        saves = await _read(store, also)
    except StoreError as error:
        raise Failure(f"cannot read the saves: {error}") from None
    host = await start_host(worlds, Settings(), "")
    try:
        for address, save in saves.items():
            await _try(host, address, save)
    finally:
        await host.shut_down()
    return set(saves)


async def _read(store: str, also: set[WorldAddress]) -> dict[WorldAddress, Copy]:
    async def work(tx: Transaction) -> dict[WorldAddress, Copy]:
        rows = await tx.run(
            """SELECT class, name, owner FROM thinkwheel_worlds
            WHERE is_saved AND uid IN (SELECT uid FROM thinkwheel_segments) ORDER BY class, name"""
        )
        return {
            WorldAddress(world, name): await archive.read(tx, world, name)
            for world, name, owner in rows
            if owner is not None or WorldAddress(world, name) in also
        }

    database = database_for(store, LEASE_SECONDS)
    try:
        await database.open(secrets.token_hex(8))
        return await database.transact(work)
    finally:
        await database.close()


async def _try(host: Host, address: WorldAddress, save: Copy) -> None:
    what = f"the new code cannot load {address.world} {address.name!r}"
    cls = classes_by_saved_name(host.classes.values()).get(address.world)
    if cls is None:
        raise Failure(f"{what}: it has no world of that name")
    try:
        saved = read_segments(save.segments, save.tick)
        runtime = await restore_world(host, Journal(), cls, address.name, "trial", saved)
    except SaveError as error:
        raise Failure(f"{what}: {error}") from None
    except Exception as error:
        raise user_failure(what, error) from None
    runtime.stop(NOT_STARTED)
