"""From a row that is ours to a running world."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from thinkwheel_protocol import CloseCode

from ..hosting.options import load_options
from ..hosting.runtime import Process, Runtime
from ..hosting.seats import seat_of
from ..model.world import World
from ..saves.format import SavedWorld, SaveError, reading
from ..saves.restore import Restorer, scaled
from ..scheduling.inputs import Input, Kind
from ..scheduling.lifecycle import Refusal
from ..scheduling.turns import Work, discard, in_turns
from ..storage import directory, ledger, suspects
from ..storage.database import Transaction
from ..storage.directory import FIRST_NAME
from ..storage.rows import Plan
from .journal import Journal

if TYPE_CHECKING:
    from .host import Host
    from .worker import Worker

logger = logging.getLogger("thinkwheel")

NOT_STARTED = Refusal(CloseCode.JOIN_FAILED, "the world failed to open")


class NeedsTrial(Exception):
    """A world may have crashed its last workers, so it must start apart from other suspects."""


async def start_world(
    worker: Worker, cls: type[World[Any]], name: str, *, is_trial: bool = False
) -> Runtime:
    host, database, is_saved = worker.host, worker.database, worker.saves and cls.saved
    if worker.is_draining:
        raise directory.NoPlace("no_worker")
    claim = await _claim(worker, cls.__name__, name, is_saved, is_trial)
    lease, journal = claim.lease, Journal()
    try:
        if built := worker.placement.built.pop((cls.__name__, name), None):
            runtime, journal = built
            runtime.uid = runtime.sessions.uid = lease.uid
        elif claim.segments:
            runtime = await _load(host, journal, cls, claim)
        else:
            runtime = _create(host, journal, cls, claim)
    except Exception:
        if claim.segments:
            await database.transact(lambda tx: directory.release(tx, lease, "refused"))
        else:
            await database.transact(lambda tx: directory.discard(tx, lease))
        raise

    runtime.seating.endings.restore(claim.endings)
    if claim.plan.for_client and not is_saved and name != FIRST_NAME:
        runtime.seating.mark_spare()
    try:
        # Or all that was just built would count as changed again.
        await runtime.ticker.occupy(runtime.publish_unseen())
        journal.begin(runtime, claim, worker.hurry)
        if claim.segments and not is_saved:
            journal.forget_save()
        # Nobody sees a world until the store has it, and has allowed it the ids that it will use.
        await worker.enlist(journal)
    except BaseException:
        runtime.stop(NOT_STARTED)
        raise
    logger.info("%s %s", "restored" if claim.segments else "opened", runtime)
    host.run(runtime)
    return runtime


async def _claim(
    worker: Worker, world: str, name: str, is_saved: bool, is_trial: bool
) -> ledger.Claim:
    async def work(tx: Transaction) -> tuple[ledger.Claim | None, suspects.Record]:
        claim = await ledger.claim(tx, worker.id, world, name, is_saved)
        if claim is None or not is_saved:
            return claim, suspects.Record()
        record = await suspects.review(tx, claim.lease.uid, worker.id, claim.tick)
        if record.verdict:
            await directory.release(tx, claim.lease, directory.SET_ASIDE)
        elif worker.sets_aside and (is_trial or not record.needs_trial):
            await suspects.note_start(tx, claim.lease.uid, worker.id, claim.tick)
        return claim, record

    claim, record = await worker.database.transact(work)
    if claim is None:
        raise directory.NoPlace("no_worker")
    if record.verdict:
        logger.error(
            "%s %r is set aside, since %s. Once the cause is mended: %s",
            *(world, name, record.verdict, release_command(world, name)),
        )
        raise directory.NoPlace(directory.SET_ASIDE)
    if record.needs_trial and not is_trial:
        raise NeedsTrial
    return claim


def release_command(world: str, name: str) -> str:
    return f"thinkwheel worlds release {world} --name={shlex.quote(name)} --store STORE"


async def _load(
    host: Host, journal: Journal, cls: type[World[Any]], claim: ledger.Claim
) -> Runtime:
    size = sum(map(len, claim.segments))
    host.bytes_loading += size
    try:
        saved = await in_turns(host.clock, reading(claim.segments, claim.tick))
        name, uid, record = claim.lease.name, claim.lease.uid, partial(_record, host, claim)
        return await restore_world(host, journal, cls, name, uid, saved, record)
    finally:
        host.bytes_loading -= size


async def restore_world(
    host: Process,
    journal: Journal,
    cls: type[World[Any]],
    name: str,
    uid: str,
    saved: SavedWorld,
    on_made: Callable[[Runtime], None] = lambda runtime: None,
) -> Runtime:
    """Raises SaveError. The world is whole and has run its hooks, but its clock stands still.

    It uses up `saved`.
    """
    tick = scaled(saved.header.tick, saved.header.tick_rate, cls.tick_rate)
    runtime = Runtime(host, journal, cls(), name, uid, tick)
    on_made(runtime)
    try:
        await runtime.ticker.occupy(_restore(runtime, saved))
    except BaseException:
        runtime.stop(NOT_STARTED)
        raise
    finally:
        in_turns(host.clock, discard(saved.entities))
    return runtime


def _restore(runtime: Runtime, saved: SavedWorld) -> Work[None]:
    yield from rebuild(runtime, saved)
    for player in list(runtime.seating.present):
        if seat_of(player).grace is None and not seat_of(player).is_bot:
            runtime.inputs.run(Input(None, Kind.DROP, player), runtime.seating.drop, player)
        yield


def rebuild(runtime: Runtime, saved: SavedWorld) -> Work[None]:
    """Fill an empty world from a save, and run its hooks. Raises SaveError."""
    world, inputs = runtime.world, runtime.inputs
    yield from Restorer(runtime.registry, runtime.seating, saved).steps()
    try:
        for actor in (*world.entities.values(), world):
            if actor.alive:
                inputs.run(Input(None, Kind.RESTORE, actor), actor.on_restore)
            yield
    except Exception as error:
        logger.exception("on_restore failed in %r", world)
        raise SaveError(f"on_restore raised {error!r}") from error


def _create(host: Host, journal: Journal, cls: type[World[Any]], claim: ledger.Claim) -> Runtime:
    runtime = Runtime(host, journal, cls(), claim.lease.name, claim.lease.uid)
    _record(host, claim, runtime)
    try:
        create(runtime, claim.plan)
    except BaseException:
        runtime.stop(NOT_STARTED)
        raise
    return runtime


def create(runtime: Runtime, plan: Plan) -> None:
    """Give an empty world its options, and run `on_create`."""
    world = runtime.world
    world.options = load_options(world.Options, plan.options)
    world.labels.update(plan.labels)
    runtime.seating.expect(plan.reserved, plan.for_client)
    runtime.inputs.run(Input(None, Kind.CREATE, arguments=plan), world.on_create)


def _record(host: Host, claim: ledger.Claim, runtime: Runtime) -> None:
    if host.recorders is not None:
        host.recorders.begin(runtime, claim)
