"""A recording as tidy tables, with a row for each observation. Each yields its heading first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from typing import Any

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.values.composites import LayerType, not_optional

from .format import RecordingError
from .inputs import WAITS, RecordedInput
from .recording import Recording
from .state import Cells, EntityState
from .state_entries import Declared, RecordedClass, RecordedField

Row = Sequence[Any]

CALLS = ("call", "grant", "release", "mail", "execute", "edit")
"""The kinds of input in which someone has the game run a function, or sets a field."""
INPUT_HEADING = (
    "run", "frame", "tick", "time", "kind", "player", "identity", "target", "target_class", "name",
    "arguments", "outcome", "message", "refusals", "undone",
)  # fmt: skip
_EPOCH = datetime.fromtimestamp(0, UTC)


def input_rows(recording: Recording) -> Iterator[Row]:
    yield INPUT_HEADING
    for each in recording.inputs():
        yield _input_row(recording, each, each.outcome, each.message)


def call_rows(recording: Recording) -> Iterator[Row]:
    """An async call has the outcome that its task came to."""
    yield INPUT_HEADING
    endings = {
        (each.moment.run, each.task): (each.outcome, each.message)
        for each in recording.inputs("task")
        if each.outcome != WAITS
    }
    for each in recording.inputs(*CALLS):
        own = each.outcome, each.message
        ending = endings.get((each.moment.run, each.task), own) if each.outcome == WAITS else own
        yield _input_row(recording, each, *ending)


def _input_row(recording: Recording, input: RecordedInput, outcome: str, message: str) -> Row:
    try:
        time = (_EPOCH + timedelta(seconds=input.time)).isoformat(timespec="milliseconds")
    except OverflowError:
        raise RecordingError(f"an input's time is damaged: {input.time}") from None
    return (
        *input.moment, input.tick, time, input.kind, input.player, input.identity, input.target,
        input.target_class, input.name, input.arguments, outcome, message, input.refusals,
        recording.was_undone(input),
    )  # fmt: skip


def entity_rows(recording: Recording, kind: str, every: int = 1) -> Iterator[Row]:
    """Each entity of a class and its subclasses, or each member of such a swarm, at each tick."""
    classes = _classes_named(recording, kind)
    roles = {role for cls in classes for role in cls.roles}
    ours: dict[str, Callable[[EntityState], object]] = {
        "id": lambda entity: entity.id,
        "class": lambda entity: entity.class_name,
    }
    if "player" in roles:
        ours["identity"] = lambda entity: entity.identity
    elif "world" not in roles:
        ours["owner"] = lambda entity: entity.owner
    fields = list({f.name: None for cls in classes for f in cls.fields if not _is_layer(f)})
    titles = {"ids": "member"} if "swarm" in roles else {}
    taken = {"tick", *ours, *titles.values()}
    yield ["tick", *ours, *(titles.get(f, f"{kind}.{f}" if f in taken else f) for f in fields)]

    for tick, state in recording.states(every):
        for entity in state.of(kind):
            row = [tick, *(read(entity) for read in ours.values()), *map(entity.fields.get, fields)]
            if "swarm" not in entity.cls.roles:
                yield row
            elif entity.id not in state.lagging:
                yield from _member_rows(row)


def _member_rows(row: Row) -> Iterable[Row]:
    columns = [each.tolist() if type(each) is Cells else repeat(each) for each in row]
    return zip(*columns, strict=False) if list in map(type, columns) else ()


def _classes_named(recording: Recording, kind: str) -> list[RecordedClass]:
    """A heading needs the fields of all, and a class may be declared at any time."""
    found: dict[tuple[str, ...], RecordedClass] = {}
    names = set()
    for entry in (entry for run in recording.runs for entry in run.entries(Declared)):
        for cls in entry.classes if isinstance(entry, Declared) else ():
            names.add(cls.name)
            if kind in (cls.name, *cls.schema.bases):
                found[cls.name, *(field.name for field in cls.fields)] = cls
    if not found:
        hint = nearest(kind, names) or f"; it has {', '.join(map(repr, sorted(names)))}"
        raise RecordingError(f"{recording.path} has no class {kind!r}{hint}")
    return list(found.values())


def _is_layer(field: RecordedField) -> bool:
    return isinstance(not_optional(field.type), LayerType)
