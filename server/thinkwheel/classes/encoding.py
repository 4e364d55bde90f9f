"""Writing an entity's fields as a row. `thinkwheel_protocol.wire.rows` has the layout.

Each set of changed fields gets its own compiled encoder, so the common row is one `struct.pack`:

    lambda entity: pack_keyed[len(entity._key)](entity._key, 3, entity._field_x, entity._field_y)

Plain Python also compiles that into a loop, which writes a run of rows with no call for each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby, repeat
from struct import Struct
from typing import Any

from msgspec import msgpack

from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.values.scalars import FloatType, StrType
from thinkwheel_protocol.wire.rows import Encoding, Op, encoding_of, struct_code, varint

from .. import speedups
from .changes import FIRST_FIELD_BIT, SLOW_PATH
from .fields import Field

Encoder = Callable[[Any], bytes]

MAX_ENCODERS = 1024
"""For each class. Its fields could change in more combinations than memory holds."""
LONGEST_KEY = len(varint(2**64))

LEAVE, DIE, CONCEAL, TELEPORT = (
    bytes([0, op]) for op in (Op.LEAVE, Op.DIE, Op.CONCEAL, Op.TELEPORT)
)
"""What follows the entity's key, in the rows that hold no field."""

RunWriter = Callable[[Any, Iterator[Any], Any, list[Any]], Any]
"""It writes an entity's delta into its group, and goes on through those that changed alike.
It returns the first that did not, or None at the end."""

_WRITE_RUN = """\
def write_run(entity, others, nobody, with_rows):
    entity._dirty, group = 0, None
    if entity._group is not nobody:
        group = entity._group
        if not (rows := group.rows):
            with_rows.append(group)
        rows.append({row})
    for entity in others:
        if entity._dirty != {mask} or type(entity) is not cls:
            return entity
        entity._dirty = 0
        if entity._group is not group:
            if entity._group is nobody:
                continue
            group = entity._group
            if not (rows := group.rows):
                with_rows.append(group)
        rows.append({row})
"""
"""The first entity is apart, since to chain it to the others would cost as much as a row."""


def row_head(entity: Any, mask: int) -> bytes:
    key: bytes = entity._key
    return key + _wire_mask(mask)


def _wire_mask(mask: int) -> bytes:
    return varint(mask // FIRST_FIELD_BIT)


def pack(value: Any) -> bytes:
    encoded = msgpack.encode(to_wire(value))
    return varint(len(encoded) << 1) + encoded


def _pack_text(text: str) -> bytes:
    encoded = msgpack.encode(text)
    return varint(len(encoded) << 1) + encoded


def pack_edits(edits: list[list[Any]]) -> bytes:
    encoded = msgpack.encode(edits)
    return varint(len(encoded) << 1 | 1) + encoded


def _pack_change(value: Any) -> bytes:
    log = getattr(value, "_log", None)
    return pack(value) if log is None or log.edits is None else pack_edits(log.edits)


def _zigzag(number: int) -> bytes:
    return varint(number << 1 if number >= 0 else ~number << 1 | 1)


def _reference(entity: Any) -> bytes:
    return b"\0" if entity is None else entity._key


class RowEncoders(dict[int, Encoder]):
    """By dirty mask, the function that writes an entity's update row."""

    def __init__(self, cls: Any, fields: list[Field]) -> None:
        self._class, self._fields = cls, fields
        self.public = sum(field.bit for field in fields if field.visibility == "public")
        self.private = sum(field.bit for field in fields if field.visibility == "owner")
        self.run_writer = lru_cache(MAX_ENCODERS)(self._compile_run_writer)

    def __missing__(self, mask: int) -> Encoder:
        if len(self) >= MAX_ENCODERS:
            self.clear()
        encoder = self[mask] = self._compile(mask, whole=False)
        return encoder

    @cached_property
    def enter_row(self) -> Callable[[Any, bytes], bytes]:
        """It also takes the bytes after the id, since each world numbers its classes."""
        return self._compile(self.public, whole=True, enters=True)

    def enter_rows(self, entities: list[Any], header: bytes) -> bytes:
        if speedups.IS_COMPILED:
            return speedups.native.join_rows(self.enter_row, entities, header)
        return b"".join(map(self.enter_row, entities, repeat(header)))

    @cached_property
    def private_row(self) -> Encoder:
        """An update with every OwnerOnly field, for a viewer who has none of them yet."""
        return self._compile(self.private, whole=True)

    def _compile(self, mask: int, *, whole: bool, enters: bool = False) -> Callable[..., bytes]:
        row, names = self._source(mask, whole=whole, enters=enters)
        source = f"lambda entity{', header' * enters}: {row}"
        encoder: Callable[..., bytes] = eval(compile(source, "<row encoder>", "eval"), names)
        if speedups.IS_COMPILED:
            fields = [field for field in self._fields if field.bit & mask]
            plan = tuple(_term_for_c(self._class, field, names["pack"]) for field in fields)
            return speedups.native.Encoder(encoder, self._class, _wire_mask(mask), plan)
        return encoder

    def _compile_run_writer(self, mask: int) -> RunWriter:
        row, names = self._source(mask, whole=False, enters=False)
        names["cls"] = self._class
        exec(compile(_WRITE_RUN.format(row=row, mask=mask), "<row encoder>", "exec"), names)
        write_run: RunWriter = names["write_run"]
        return write_run

    def _source(self, mask: int, *, whole: bool, enters: bool) -> tuple[str, dict[str, Any]]:
        """An expression for the row of `entity`, and the names that it uses."""
        names: dict[str, Any] = {
            "__name__": __name__,
            "zigzag": _zigzag,
            "reference": _reference,
            "pack_text": _pack_text,
            "pack": pack if whole else _pack_change,
        }
        terms = [
            (None, "entity._key"),
            *([(None, "header")] if enters else [("B", str(byte)) for byte in _wire_mask(mask)]),
            *(_term(field) for field in self._fields if field.bit & mask),
        ]
        parts: list[str] = []
        for is_fixed, run in groupby(terms, key=lambda term: term[0] is not None):
            codes, sources = zip(*run, strict=True)
            if not is_fixed:
                parts += sources
            elif parts == ["entity._key"]:
                formats = (f"<{length}s{''.join(codes)}" for length in range(LONGEST_KEY + 1))
                names["pack_keyed"] = [Struct(each).pack for each in formats]
                parts = [f"pack_keyed[len(entity._key)](entity._key, {', '.join(sources)})"]
            else:
                packer = f"pack_{len(parts)}"
                names[packer] = Struct("<" + "".join(codes)).pack
                parts.append(f"{packer}({', '.join(sources)})")
        return " + ".join(parts) if len(parts) < 3 else f"b''.join([{', '.join(parts)}])", names


def delta_encoder(entity: Any) -> Encoder | None:
    """For what was written to it, if every viewer gets the same row and no log needs a reset."""
    return None if entity._dirty & SLOW_PATH else entity._encoders[entity._dirty]


def _term(field: Field) -> tuple[str | None, str]:
    """A struct code and the source of its number, or None and the source of some bytes."""
    if field.name in ("owner", "parent"):
        return None, f"(reference(entity._access.{field.name}) if entity._access else b'\\0')"
    value = f"entity.{field.slot}"
    match encoding_of(field.type):
        case Encoding.FIXED:
            step = field.type.step if isinstance(field.type, FloatType) else None
            return struct_code(field.type), f"round({value} / {step!r})" if step else value
        case Encoding.ZIGZAG:
            return None, f"zigzag({value})"
        case Encoding.REFERENCE:
            return None, f"reference({value})"
        case Encoding.PACKED:
            return None, f"{'pack_text' if isinstance(field.type, StrType) else 'pack'}({value})"


def _term_for_c(cls: Any, field: Field, pack: Encoder) -> tuple[str, object, float, Encoder | None]:
    """As `Term` in speedups/rows.c."""
    if field.name in ("owner", "parent"):
        return "a", cls._access, 0, None
    slot = getattr(cls, field.slot)
    if code := struct_code(field.type):
        step = field.type.step if isinstance(field.type, FloatType) else None
        return code, slot, step or 0, None
    match encoding_of(field.type):
        case Encoding.ZIGZAG:
            return "z", slot, 0, None
        case Encoding.REFERENCE:
            return "p", slot, 0, _reference
    return ("t", slot, 0, None) if isinstance(field.type, StrType) else ("p", slot, 0, pack)
