"""A swarm's columns in a save.

A column's plain form has its format, and by number its parts: runs of little-endian values. That is
a dict, so a change is saved as a big collection's is: as edits, each of which puts one part. The
form of `ids` also has the rest of the swarm's state, such as its next id and its `rng`.
"""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.wire.rows import STRUCT_CODES, Edit

from ..classes.columns import LAST_ID, MAX_MEMBERS, Array, Column, Members, members_of
from ..model.swarm import note_length
from ..scheduling.turns import Work
from .capture import SPARE_IDS
from .format import Count, Part

PART = 4096
"""Values. A change to one member saves this many."""
SPARE_MEMBERS = 2**32
"""A crash skips this many ids, since clients may have seen some that the save has not.

It also moves its world's ids on by SPARE_IDS, which is how a swarm can count the crashes."""


class SavedRandom(Part):
    """Its numbers are in hexadecimal, since they pass 64 bits."""

    seed: str
    children: Annotated[int, Meta(ge=0, lt=2**32)]
    state: str
    increment: str
    spare: Annotated[int, Meta(ge=0, lt=2**32)] | None = None


class SavedColumn(Part):
    format: str
    parts: dict[int, bytes]
    next_id: Count = 1
    crashes: Count = 0
    rng: SavedRandom | None = None
    max_shown: Count | None = None


class BigColumn:
    """A column that the save has."""

    has_stayed = True

    def __init__(self, swarm: Any, column: Column) -> None:
        self.value, self.bytes = column, 0
        self._swarm, self._members = swarm, members_of(swarm)
        self._version: int | None = None
        self._parts: dict[str, bytes] = {}

    def whole(self) -> Work[Any]:
        yield
        assert self.value.field.column is not None
        self._take_changes()
        return {"format": self.value.field.column.format, "parts": dict(self._parts)} | self._rest()

    def edits(self) -> Work[list[Any]]:
        yield
        return self._take_changes() + [[[], int(Edit.PUT), *pair] for pair in self._rest().items()]

    def _take_changes(self) -> list[Any]:
        self._members.settle(self._swarm)
        if self._version == self.value.version:
            return []
        self._version, values, edits = self.value.version, self.value.values, []
        before, self._parts, self.bytes = self._parts, {}, values.nbytes
        for number, start in enumerate(range(0, len(values), PART)):
            key = str(number)
            part = self._parts[key] = values[start : start + PART].tobytes()
            if part != before.pop(key, None):
                edits.append([["parts"], int(Edit.PUT), key, part])
        return edits + [[["parts"], int(Edit.REMOVE), key] for key in before]

    def _rest(self) -> dict[str, Any]:
        members = self._members
        if self.value is not members.ids:
            return {}
        return {
            "next_id": members.next_id,
            "crashes": max(members.crashes, self._swarm.id // SPARE_IDS),
            "rng": members.rng and msgspec.to_builtins(_saved_random(members.rng)),
            "max_shown": members.max_shown,
        }


def restore_members(swarm: Any, plain: dict[str, Any], id_ceiling: int) -> Work[None]:
    """From its columns, by today's names. One that is new gets its default. Raises BadValue."""
    members, count = members_of(swarm), 0
    members.crashes = id_ceiling // SPARE_IDS
    for name, column in members.columns.items():  # `ids` is the first
        try:
            if name in plain:
                saved, values = _read(plain[name])
                if column is members.ids:
                    count = len(values)
                    _restore_rest(members, saved, values)
                column.extend(column.accept(values, count), count)
            elif count:
                column.extend(column.defaults(count), count)
        except ValueError as error:
            raise located(BadValue(str(error)), name) from None
        yield
    note_length(swarm)


def _read(plain: Any) -> tuple[SavedColumn, Array]:
    try:
        saved = msgspec.convert(plain, SavedColumn, str_keys=True)
        data = b"".join([saved.parts[number] for number in range(len(saved.parts))])
        is_bool = saved.format == "bool"
        values = np.frombuffer(data, "B" if is_bool else STRUCT_CODES[saved.format])
    except (ValueError, KeyError) as error:
        raise BadValue(f"what was saved is not a whole column: {error}") from None
    return saved, values != 0 if is_bool else values


def _restore_rest(members: Members, saved: SavedColumn, ids: Array) -> None:
    if len(ids) > MAX_MEMBERS:
        raise BadValue(f"a swarm has at most {MAX_MEMBERS:,} members")
    if not (np.diff(ids, prepend=0, append=saved.next_id) > 0).all():
        raise BadValue("ids must rise from 1 or more, and stay below next_id")
    skipped = max(0, members.crashes - saved.crashes) * SPARE_MEMBERS
    members.next_id = max(saved.next_id, min(saved.next_id + skipped, LAST_ID // 2))
    members.rng = None if saved.rng is None else _random(saved.rng)
    members.max_shown = saved.max_shown


def _saved_random(rng: np.random.Generator) -> SavedRandom:
    seeds: Any = rng.bit_generator.seed_seq
    state: Any = rng.bit_generator.state
    return SavedRandom(
        hex(seeds.entropy),
        seeds.n_children_spawned,
        hex(state["state"]["state"]),
        hex(state["state"]["inc"]),
        state["uinteger"] if state["has_uint32"] else None,
    )


def _random(saved: SavedRandom) -> np.random.Generator:
    seed, state, increment = (
        int(number, 16) % 2**128 for number in (saved.seed, saved.state, saved.increment)
    )
    bits = np.random.PCG64(np.random.SeedSequence(seed, n_children_spawned=saved.children))
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": increment},
        "has_uint32": int(saved.spare is not None),
        "uinteger": saved.spare or 0,
    }
    return np.random.Generator(bits)
