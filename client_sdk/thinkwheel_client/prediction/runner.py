"""One step of a predicted method, on a copy of its entity's fields."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from thinkwheel_protocol.prediction.arithmetic import is_same
from thinkwheel_protocol.prediction.program import Program
from thinkwheel_protocol.values.plain import NO_WORLD

from ..replica.entity import Entity, schema_of
from ..replica.replica import Changes, Replica
from .interpreter import Interpreter, Run
from .surroundings import Surroundings


class Outcome(NamedTuple):
    is_idle: bool
    """Whether it changed no field, reached no `@server_only` call and did not fail."""
    error: Exception | None
    has_teleported: bool


class Runner:
    def __init__(self, replica: Replica) -> None:
        self._surroundings = Surroundings(replica)
        self._interpreters: WeakKeyDictionary[type, Interpreter] = WeakKeyDictionary()

    def note(self, changes: Changes) -> None:
        """Call it after each frame."""
        self._surroundings.note(changes)

    def run(
        self,
        entity: Entity,
        state: dict[str, Any],
        values: Sequence[Any],
        emit: Callable[[str], object],
    ) -> Outcome:
        """Edits `state`. A step that fails keeps what it had written, as it does on the server."""
        if type(entity) not in self._interpreters:
            self._interpreters[type(entity)] = Interpreter(schema_of(entity))
        run, before = Run(self._surroundings, entity, state, emit), state.copy()
        try:
            self._interpreters[type(entity)].call(run, 0, list(values))
        except (ArithmeticError, LookupError, TypeError, ValueError, AttributeError) as error:
            return Outcome(False, error, run.has_teleported)
        is_unchanged = state == before or all(map(is_same, before.values(), state.values()))
        return Outcome(is_unchanged and not run.has_reached_server, None, run.has_teleported)


def input_of(program: Program, given: Mapping[str, Any], last: Sequence[Any] | None) -> list[Any]:
    """Each parameter's value, as the server will round it. Raises HandlerError.

    One that is not given rests, if it is an axis or a button, and otherwise stays as it was.
    """
    signature = program.signature
    values = dict(zip(signature.types, last or program.first, strict=True)) | program.resting
    return list((values | signature.load(given, NO_WORLD, partial=True)).values())
