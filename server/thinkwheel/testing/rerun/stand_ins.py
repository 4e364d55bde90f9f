"""What a rerun has in place of clients, the network, the store and other worlds."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import Referent, Scope

from ...fleet.journal import Journal
from ...hosting.runtime import Runtime
from ...model.address import WorldAddress
from ...model.callback import Callback
from ...model.registry import Registry
from ...recordings.format import Entry, RecordingError
from ...recordings.input_recorder import CREATION_ERRORS, InputRecorder
from ...recordings.inputs import NO_DETAILS, InputEntry
from ...recordings.recorder import Recorder
from ...recordings.runs import Run
from ...scheduling.clock import Clock
from ...scheduling.inputs import Input
from ...scheduling.ticker import TICKING
from ...sessions.session import Session
from .tasks import Gated, HeldLoop


class RerunWitness(InputRecorder):
    """It gives game code what was recorded, and keeps what comes of it."""

    def __init__(self, runtime: Runtime, run: Run, loop: HeldLoop) -> None:
        self._muted, self._loop = MutedRecorder(run, runtime.ticker.clock), loop
        super().__init__(self._muted, runtime, NO_DETAILS)
        self.asides: deque[InputEntry] = deque()
        self.tasks: dict[int, Gated] = {}
        self.creating: set[object] = set()

    def take_last(self) -> InputEntry | None:
        """The entry of the input that has just run."""
        self.flush()
        last, self._muted.last = self._muted.last, None
        return last

    def retire(self) -> None:
        self.runtime.inputs.witness = None
        for task in self.tasks.values():
            task.open(for_good=True)

    def releases(self, member: Any, owed: list[Any]) -> list[Any]:
        callbacks = []
        while self._is_next("release", member):
            entry = self.asides.popleft()
            handler = FunctionHandler[Any](
                entry.target_class, entry.name, entry.arguments, entry.target
            )
            callbacks.append(Callback(handler, self.runtime.world, is_restored=True))
        return callbacks

    def past(self, player: Any, past: Any, shown: float | None) -> Any:
        seen = (
            self._is_next("rewind", player) and (self.asides.popleft().details or NO_DETAILS).seen
        )
        return RecordedPast(seen, self.runtime.registry) if isinstance(seen, list) else None

    def _is_next(self, kind: str, member: Any) -> bool:
        first = self.asides[0] if self.asides else None
        wanted = kind, member.id, member.identity
        return first is not None and (first.kind, first.player, first.identity) == wanted

    def _is_in_tick(self) -> bool:
        return self.runtime.ticker.state is TICKING

    def _note_end(self) -> None:
        assert self.waking is not None
        del self.tasks[self.waking.number]
        self._loop.hold_what_follows()

    def _followed(self, steps: Any, input: Input, number: int) -> Gated:
        task = self.tasks[number] = Gated(self, steps, input, number)
        forebears = self.tasks[self.waking.number].line if self.waking else []
        task.line = [task, *(each for each in forebears if each.number in self.tasks)]
        return task

    async def _create_world(
        self, create: Callable[..., Awaitable[WorldAddress]], world: type, *arguments: Any
    ) -> WorldAddress:
        """It wakes as often as the real one did, and the last waking has the result."""
        self.creating.add(task := self.waking)
        try:
            while self.runtime.inputs.witness is self:
                if self.asides and self.asides[0].kind == "create_world":
                    return _created(self.asides.popleft())
                with suppress(asyncio.CancelledError):
                    await asyncio.sleep(0)
        finally:
            self.creating.discard(task)
        if not self.runtime.world.alive:
            raise asyncio.CancelledError
        return await create(world, *arguments)


def _created(entry: InputEntry) -> WorldAddress:
    if (name := entry.arguments.get("name")) is not None:
        return WorldAddress(entry.name, name)
    error = CREATION_ERRORS.get((entry.details or NO_DETAILS).error, asyncio.CancelledError)
    raise error(entry.message)


class MutedRecorder(Recorder):
    """It keeps the entry of the last input to run, and writes nothing."""

    def __init__(self, run: Run, clock: Clock) -> None:
        super().__init__(run.header, 0, clock, None)  # type: ignore[arg-type]
        self.last: InputEntry | None = None

    def _put(self, entries: list[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, InputEntry) and not (entry.details or NO_DETAILS).is_effect:
                self.last = entry

    def fail(self, why: str, fault: Exception | None = None) -> None:
        raise RecordingError(f"an input of it is damaged: {fault!r}") from fault


class RecordedPast:
    """What one ray found, where its player's client had drawn it."""

    def __init__(self, seen: list[Any], registry: Registry) -> None:
        self._found = {
            entity: (former or entity._thinkwheel_shape, x, y)
            for entity_id, x, y, former in seen
            if (entity := registry.entities.get(entity_id)) and entity._thinkwheel_shape
        }
        self.find = self._found.get

    def along(self, *_: float) -> set[Any]:
        return set(self._found)

    def is_predicted(self, entity: Any) -> bool:
        return False


class RecentEntities(Scope):
    """A world's entities, and those that despawned while a `latest` call to them was waiting."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._newer: dict[int, Any] = {}
        self._older: dict[int, Any] = {}
        registry.on_despawn.append(self.bury)

    def bury(self, entity: Any) -> None:
        self._newer[entity.id] = entity

    def age(self) -> None:
        self._older, self._newer = self._newer, {}

    def get(self, entity_id: int) -> Any:
        found = self._registry.get(entity_id)
        return self._newer.get(entity_id, self._older.get(entity_id)) if found is None else found

    def find(self, entity_id: int) -> Any:
        found = self.get(entity_id)
        return self._registry.find(entity_id) if found is None else found

    def admit(self, entity: Referent) -> None:
        self._registry.admit(entity)

    def find_class(self, name: str) -> type | None:
        return self._registry.find_class(name)

    def target_of(self, entry: InputEntry) -> Any:
        target = self.find(entry.target)
        if type(target).__name__ != entry.target_class:
            raise BadValue(f"entity {entry.target} is now a {type(target).__name__}")
        return target


class FromClient(Scope):
    """Like a viewer, it knows no classes, so a handler in a client's value is taken as it came."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def find(self, entity_id: int) -> Any:
        return self._scope.find(entity_id)

    def admit(self, entity: Referent) -> None:
        self._scope.admit(entity)


class MutedSession(Session):
    """That of a recorded client. It holds the `latest` calls that a drop or a resume will run."""

    __slots__ = ()

    def emit(self, event: object) -> None:
        pass

    def download(self, name: str, data: bytes) -> None:
        pass


class MutedJournal(Journal):
    """Other worlds have had their mail, and clients their endings."""

    is_muted = True

    def send_mail(self, world: str, name: str, handler: bytes, creates: bool) -> None:
        if not self.is_muted:
            super().send_mail(world, name, handler, creates)

    def keep_ending(self, key: str, ending: bytes) -> None:
        if not self.is_muted:
            super().keep_ending(key, ending)
