"""Finding the world that someone wants, and starting it if it falls to this worker."""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.errors import shown
from thinkwheel_protocol.values.plain import to_canonical
from thinkwheel_protocol.wire.messages import Browse, Hello, Listing

from ..hosting.endings import Ending
from ..hosting.options import load_options
from ..hosting.runtime import Runtime
from ..model.address import WorldAddress
from ..model.labels import Labels
from ..model.world import World
from ..saves.format import SaveError
from ..saves.names import former_names
from ..scheduling.lifecycle import Refusal
from ..sessions.limits import Limits
from ..sessions.throttle import Throttle
from ..storage import directory, endings
from ..storage.database import StoreError, Transaction
from ..storage.directory import SET_ASIDE, NoPlace, Place, Wanted
from ..storage.rows import PRIVATE_PREFIX, Mail, Plan, WorkerInfo, check_name
from .journal import Journal
from .starting import NeedsTrial, release_command, start_world

if TYPE_CHECKING:
    from .worker import Worker

logger = logging.getLogger("thinkwheel")

R = TypeVar("R")
WorldClass = type[World[Any]]

ATTEMPTS = 5
STARTS_AT_ONCE = 3
"""Or a dead worker's worlds would all queue for the store, ahead of our own lease's renewal."""
REFUSED_SECONDS = 5
"""A world that failed to load is not tried again sooner, whatever clients ask."""
TRIAL_SECONDS = 2
"""A world that outlives this has been saved at a later tick, which clears it."""
_OVER_LIMIT = ("too_many", "store_full")


class Placement:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._host = worker, worker.host
        self.built: dict[tuple[str, str], tuple[Runtime, Journal]] = {}
        """Worlds that a recording has made. Each is started as it is, in place of a new one."""
        self._starting: dict[tuple[str, str], asyncio.Task[Runtime]] = {}
        self._refused: dict[tuple[str, str], float] = {}
        self._warnings = Throttle()
        self._room_to_start = asyncio.Semaphore(STARTS_AT_ONCE)
        self._on_trial = asyncio.Lock()
        self._one_at_a_time = asyncio.Lock()  # the store makes them take turns anyway

    @property
    def is_starting_any(self) -> bool:
        return bool(self._starting)

    async def for_client(self, cls: WorldClass, hello: Hello) -> tuple[Place, Runtime | None]:
        """Where a client's world is and, if that is here, the world. Raises Refusal."""
        wanted = self._wanted_by(cls, hello)
        if wanted.name in wanted.refused:
            raise _refusal("refused", cls, hello)
        try:
            for _ in range(ATTEMPTS):
                place = await self._place_within_limits(wanted)
                if hello.resume and place.uid != hello.resume.world_uid:
                    raise NoPlace("missing")
                if place.worker != self._worker.id:
                    if place.url == self._worker.url:  # an earlier life of ours, whose lease lasts
                        break
                    return place, None
                with suppress(NoPlace):  # it has ended or moved since the store answered
                    return place, await self._running(cls.__name__, place.name)
            raise NoPlace("no_worker")
        except NoPlace as error:
            if error.kind in _OVER_LIMIT:
                why = _limit_reached(error.kind, self._host.limits, self._worker.saves)
                self._warnings.warn(f"refusing to open more worlds: {why}")
            raise _refusal(error.kind, cls, hello) from None
        except StoreError:
            raise _refusal_without_store() from None
        except Exception:  # it has been logged
            raise Refusal(CloseCode.JOIN_FAILED, "the world failed to open") from None

    async def open_here(self, cls: WorldClass, name: str, options: object) -> Runtime:
        """Find a world on this worker, or load it, or create it with these options."""
        self._require_hosted(cls)
        check_name(name)
        # A saved world has its options, so a lack of them matters only if it must be created.
        plan = Plan({} if options is None else to_canonical(load_options(cls.Options, options)))
        try:
            place = await self._place(self._wanted(cls, name, plan, only_here=True))
            if place.worker != self._worker.id:
                raise ValueError(f"{cls.__name__} {name!r} is running in another process")
            runtime = await self._running(cls.__name__, name)
        except NoPlace as error:
            if error.kind == SET_ASIDE:
                raise _set_aside(cls, name) from None
            raise
        if journal := self._worker.journals.get(runtime.uid):
            journal.is_pinned = True
        return runtime

    async def create(
        self,
        cls: WorldClass,
        name: str | None,
        options: object,
        labels: Mapping[str, str],
        seats: Iterable[str],
    ) -> WorldAddress:
        """For server code. With no name, the world is private."""
        if name is not None:
            check_name(name)
        checked = to_canonical(load_options(cls.Options, options))
        reserved = tuple(dict.fromkeys(map(to_canonical, seats)))
        plan = Plan(checked, Labels(labels).as_text(), reserved)
        if cls.max_players is not None and len(plan.reserved) > cls.max_players:
            raise ValueError(f"{cls.__name__} has only {cls.max_players} seats")
        try:
            place = await self._place(self._wanted(cls, name or _private_name(), plan))
        except NoPlace as error:
            if error.kind == SET_ASIDE and name is not None:
                raise _set_aside(cls, name) from None
            raise ValueError(f"no worker hosts {cls.__name__}") from None
        if not place.is_new:
            raise ValueError(f"{cls.__name__} {name!r} exists already")
        if place.worker == self._worker.id:
            with suppress(NoPlace):  # we are draining, and it will start elsewhere
                await self._running(cls.__name__, place.name)
        return WorldAddress(cls.__name__, place.name)

    async def create_for_mail(self, tx: Transaction, mail: Mail, *, me: WorkerInfo) -> str | None:
        """Within the sender's save. Its class may be one that only other workers know."""
        wanted = Wanted(mail.world, mail.name, Plan(), is_saved=self._worker.saves)
        if cls := self._host.classes.get(mail.world):
            wanted = self._wanted(cls, mail.name, Plan())
        return await directory.create_for_mail(tx, me, wanted)

    async def browse(self, world: str, labels: dict[str, str], page: Browse) -> Listing:
        """Raises Refusal."""
        after, limit = page.after or "", page.limit
        try:
            return await self._ask(
                lambda tx: directory.browse(tx, world, labels, after, limit), False
            )
        except StoreError:
            raise _refusal_without_store() from None

    async def ending(self, key: str) -> Ending | None:
        """Of a seat in a world that cannot be asked. Raises Refusal."""
        try:
            stored = await self._ask(partial(endings.find, key=key), is_by_name=True)
        except StoreError:
            raise _refusal_without_store() from None
        return None if stored is None else Ending.decode(stored)

    def start_missing(self, assigned: list[tuple[str, str]]) -> None:
        """Start the worlds that the store has given us, whether or not anyone is waiting."""
        known = {(j.lease.world, j.lease.name) for j in self._worker.journals.values()}
        for key in assigned:
            if key not in known and key[0] in self._host.classes:
                self._start(key)

    def former_classes(self, cls: WorldClass) -> tuple[str, ...]:
        """A name that is served again belongs to the class that has it now."""
        return tuple(name for name in former_names(cls) if name not in self._host.classes)

    async def _place_within_limits(self, wanted: Wanted) -> Place:
        try:
            return await self._place(wanted)
        except NoPlace as error:
            if error.kind != "too_many" or wanted.max_stored == inf:
                raise
        self._worker.make_room(at_least=1)  # though the excess may be on other workers
        return await self._place(wanted)

    async def _place(self, wanted: Wanted) -> Place:
        worker = self._worker
        while True:
            question = partial(directory.place, me=worker.info, wanted=wanted)
            place = await self._ask(question, is_by_name=wanted.name is not None)
            journal = worker.journals.get(place.uid)
            if journal is None or not journal.runtime.lifecycle.goodbye:
                return place
            if worker.is_draining:
                raise NoPlace("no_worker")
            await journal.runtime.ticker.tick_ended()  # it closes, and its name is free again
            await asyncio.sleep(0)

    async def _ask(self, question: Callable[[Transaction], Awaitable[R]], is_by_name: bool) -> R:
        """The store first hears of our own worlds' seats and ends, so it does not mislead us."""
        worker = self._worker
        if worker.failure is not None:  # at once, and not after those who are waiting to find out
            raise worker.failure
        async with self._one_at_a_time:
            is_full = not (is_by_name or worker.database.is_shared)  # no regular round told it
            has_news = (is_full or worker.has_urgent_news) and not worker.is_draining
            if has_news and worker.failure is None:
                # The round holds other players' saves, so it must not end with this client.
                await asyncio.wait([worker.spawn(worker.round(is_full=is_full))])
            if worker.failure is not None:
                raise worker.failure
            try:
                return await worker.database.transact(question)
            except StoreError as error:  # rounds may not meet it, and so not log it
                self._warnings.warn(f"the store could not be asked for a world: {error}")
                raise

    async def _running(self, world: str, name: str) -> Runtime:
        runtime = self._host.runtimes.get((world, name))
        return runtime or await asyncio.shield(self._start((world, name)))

    def _start(self, key: tuple[str, str]) -> asyncio.Task[Runtime]:
        if key not in self._starting:
            task = self._starting[key] = self._worker.spawn(self._start_in_turn(*key))
            task.add_done_callback(partial(self._started, key))
        return self._starting[key]

    async def _start_in_turn(self, world: str, name: str) -> Runtime:
        start = partial(start_world, self._worker, self._host.classes[world], name)
        with suppress(NeedsTrial):
            async with self._room_to_start:
                return await start()
        await self._on_trial.acquire()
        try:
            logger.warning("%s %r may have crashed its workers, so it starts alone", world, name)
            return await start(is_trial=True)
        finally:
            self._host.clock.call_later(TRIAL_SECONDS, self._on_trial.release)

    def _started(self, key: tuple[str, str], task: asyncio.Task[Runtime]) -> None:
        del self._starting[key]
        self._refused.pop(key, None)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, SaveError):
            logger.error("the save of %s %r is refused, and left as it is: %s", *key, error)
            self._refused[key] = self._host.clock.now() + REFUSED_SECONDS
        elif isinstance(error, StoreError):
            self._warnings.warn(f"the store kept a world from starting: {error}")
        elif error is not None and not isinstance(error, NoPlace):
            logger.error("opening %s %r failed", *key, exc_info=error)

    def _wanted_by(self, cls: WorldClass, hello: Hello) -> Wanted:
        name = hello.name if hello.create is None else _private_name()
        is_known_private = hello.create is None and (name or "").startswith(PRIVATE_PREFIX)
        plan = None
        try:
            if name is not None:
                check_name(name)
        except ValueError as error:
            raise Refusal(CloseCode.UNKNOWN_WORLD, str(error)) from None
        try:
            options = to_canonical(load_options(cls.Options, hello.create))
            if not (hello.resume or hello.ticket or hello.spectate or is_known_private):
                plan = Plan(options, hello.labels, for_client=True)
        except ValueError as error:
            if hello.create is not None:
                raise Refusal(CloseCode.INVALID_OPTIONS, str(error)) from None
        limits = self._host.limits
        return self._wanted(
            cls, name, plan, labels=hello.labels, refused=self._just_refused(cls),
            max_worlds=None if hello.resume else limits.worlds, max_stored=limits.stored_worlds,
            needs_seat=not hello.spectate, passed_over=len(hello.ticket or "") * hello.spectate,
        )  # fmt: skip

    def _just_refused(self, cls: WorldClass) -> frozenset[str]:
        now = self._host.clock.now()
        self._refused = {key: until for key, until in self._refused.items() if now < until}
        return frozenset(name for world, name in self._refused if world == cls.__name__)

    def _wanted(self, cls: WorldClass, name: str | None, plan: Plan | None, **more: Any) -> Wanted:
        return Wanted(
            cls.__name__,
            name,
            plan,
            is_saved=self._worker.saves and cls.saved,
            max_players=cls.max_players,
            former_classes=self.former_classes(cls),
            **more,
        )

    def _require_hosted(self, cls: WorldClass) -> None:
        if self._host.classes.get(cls.__name__) is not cls:
            raise ValueError(f"{cls.__name__} is not one of this server's worlds")


def _private_name() -> str:
    return PRIVATE_PREFIX + secrets.token_urlsafe(12)


def _limit_reached(kind: str, limits: Limits, saves: bool) -> str:
    deleting = "delete some: see `thinkwheel worlds --help`"
    if kind == "store_full":
        most = limits.stored_worlds
        return f"the limit `stored_worlds` allows {most:,.0f}. Raise it, or {deleting}"
    reached = f"the limit `worlds` allows {limits.worlds:,} for each worker"
    if saves and limits.stored_worlds == inf:
        return (
            f"{reached}, and saved worlds that nobody is in count. To have them unloaded and "
            f"counted apart, set `--limit stored_worlds=N`. Or raise `worlds`, or {deleting}"
        )
    return f"{reached}. Raise it with `--limit worlds=N`, add workers, or close finished worlds"


def _set_aside(cls: WorldClass, name: str) -> ValueError:
    way_out = release_command(cls.__name__, name)
    return ValueError(f"{cls.__name__} {name!r} is set aside, until you run: {way_out}")


def _refusal_without_store() -> Refusal:
    return Refusal(CloseCode.UNAVAILABLE, "the store is unavailable", retry=True)


def _refusal(kind: str, cls: WorldClass, hello: Hello) -> Refusal:
    if kind == "refused":
        return Refusal(CloseCode.JOIN_FAILED, "the world failed to open")
    if kind == SET_ASIDE:
        return Refusal(CloseCode.JOIN_FAILED, "the world kept failing, and has been set aside")
    if kind in _OVER_LIMIT:
        return Refusal(CloseCode.OVER_LIMIT, "the server has too many worlds to open another")
    if kind == "no_worker":
        return Refusal(CloseCode.UNAVAILABLE, "no worker can run the world just now", retry=True)
    if hello.resume:
        return Refusal(CloseCode.WORLD_CLOSED, "the world ended while you were away")
    which = cls.__name__ if hello.name is None else f"{cls.__name__} {shown(hello.name)}"
    if hello.spectate and hello.ticket and hello.name is None:
        return Refusal(CloseCode.FULL, f"no {which} has a place left for a spectator")
    if hello.spectate:
        return Refusal(CloseCode.UNKNOWN_WORLD, f"there is no {which} to watch")
    problem = f"{which} is not open, and a join cannot open it: it is private, or needs options"
    return Refusal(CloseCode.UNKNOWN_WORLD, problem)
