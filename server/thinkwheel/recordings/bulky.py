"""Values that are recorded as their changes: big collections, layers of tiles, swarms' columns.

Each class here keeps what a reader has of one value. `changes` brings the reader up to date, and
`whole` repeats what it has, with no look at the live value.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Raw, msgpack

from thinkwheel_protocol.space.chunks import CHUNK, chunks_along

from ..classes.fields import Field
from ..saves.edits import kinds_of
from ..saves.records import BigCollection
from .format import Entry
from .state_entries import Edits, Patched, Thinned, xor_bytes

BIG_BYTES = 128
"""A value that takes this many is from then on recorded only if it changes, and then as edits."""
WHOLE_AFTER = 2
"""It is written whole again once its edits hold this many times its bytes."""
SPAN = 1024
"""Bytes of an array that are compared, and written if they differ, as one."""
MOST_PATCHED = 2**22
"""Bytes in one entry."""


class BigValue:
    def __init__(self, id: int, number: int, field: Field, value: Any, packed: bytes) -> None:
        self.plain = Raw(packed)
        """As it was before the edits."""
        self._place, self._kinds = (id, number), kinds_of(field.type)
        self._collection = BigCollection(value, holds_handlers=False)
        self._collection.note_saved(self._kinds, len(packed))
        self._edits, self._count = bytearray(), 0  # all so far, packed one after another
        self._most_bytes = WHOLE_AFTER * len(packed)

    def changes(self, value: Any) -> list[Edits] | None:
        """None if it must be written whole."""
        edits = self._collection.take_edits()
        is_worn = len(self._edits) > self._most_bytes
        if edits is None or value is not self._collection.value or is_worn:
            return None
        self._edits += b"".join(map(msgpack.encode, edits))
        self._count += len(edits)
        return [Edits(*self._place, self._kinds, edits)] if edits else []

    def whole(self) -> Iterable[Entry]:
        array = Raw(b"\xdd" + self._count.to_bytes(4, "big") + self._edits)
        return [Edits(*self._place, self._kinds, array)] if self._count else []

    def close(self) -> None:
        self._collection.close()


class Copy:
    """Of an array's bytes."""

    xor = staticmethod(xor_bytes)

    def __init__(self, id: int, number: int, name: str | None, cell_bytes: int) -> None:
        self._place, self._cell_bytes = (id, number, name), cell_bytes
        self._data, self._size = bytearray(), (-1, -1)

    def update(
        self, live: bytearray, size: tuple[int, int], spans: Iterable[tuple[int, int]] | None
    ) -> list[Patched]:
        """`spans` are where it may differ, or None for anywhere."""
        data, is_resized, self._size = self._data, size != self._size, size
        if not data:
            self._data = live.copy()
            return list(self.whole()) if live or is_resized else []
        del data[len(live) :]
        if spans is None:
            starts = () if live == data else range(0, len(live), SPAN)
            spans = ((start, start + SPAN) for start in starts)
        runs: list[list[int]] = []
        for start, end in spans:
            if not data.startswith(live[start:end], start):
                if runs and runs[-1][1] == start:
                    runs[-1][1] = end
                else:
                    runs.append([start, end])
        differences = []
        for start, end in runs:
            differences.append((start, self.xor(new := live[start:end], data[start:end])))
            data[start:end] = new
        return list(self._entries(differences)) if runs or is_resized else []

    def whole(self) -> Iterator[Patched]:
        return self._entries([(0, self._data)])

    def _entries(self, differences: list[tuple[int, bytearray]]) -> Iterator[Patched]:
        patches: list[tuple[int, bytes]] = []
        step, size = self._cell_bytes, 0
        for offset, data in differences:
            for start in range(0, len(data), MOST_PATCHED):
                if size >= MOST_PATCHED:
                    yield Patched(*self._place, *self._size, patches)
                    patches, size = [], 0
                planes = [
                    data[start + plane : start + MOST_PATCHED : step] for plane in range(step)
                ]
                patches.append((offset + start, b"".join(planes)))
                size += len(patches[-1][1])
        yield Patched(*self._place, *self._size, patches)


class BigLayers:
    """A field's layer, or layers by name."""

    def __init__(self, id: int, number: int, field: Field, value: Any) -> None:
        assert field.layer is not None
        self._by_name = field.layer.by_name
        self._layers = self._named(value)
        self._versions: dict[str | None, int] = {}
        self._copies = {
            name: Copy(id, number, name, layer.cells.itemsize)
            for name, layer in self._layers.items()
        }
        self.plain: Any = {} if self._by_name else None

    def changes(self, value: Any) -> list[Patched] | None:
        """None if the field has other layers now."""
        if value is None or _identities(self._named(value)) != _identities(self._layers):
            return None
        entries: list[Patched] = []
        for name, layer in self._layers.items():
            since, self._versions[name] = self._versions.get(name), layer.version
            if since != layer.version:
                spans = None if since is None else _spans_changed(layer, since)
                size = layer.columns, layer.rows
                entries += self._copies[name].update(layer.cells.obj, size, spans)
        return entries

    def whole(self) -> Iterable[Entry]:
        return (entry for copy in self._copies.values() for entry in copy.whole())

    def close(self) -> None:
        pass

    def _named(self, value: Any) -> dict[str | None, Any]:
        return dict(value) if self._by_name else {None: value}


def _identities(layers: dict[str | None, Any]) -> list[tuple[str | None, int]]:
    return [(name, id(layer)) for name, layer in layers.items()]


def _spans_changed(layer: Any, since: int) -> list[tuple[int, int]] | None:
    """Each row of each chunk that was edited, unless there are so many that all is less work."""
    from ..classes.tiles import changed_since

    chunks, size, columns = changed_since(layer, since), layer.cells.itemsize, layer.columns
    if len(chunks) > 1 and len(chunks) * CHUNK * SPAN > layer.cells.nbytes * 4:
        return None
    spans = []
    for number in chunks:
        down, across = divmod(number, chunks_along(columns))
        left, right = across * CHUNK, min(columns, (across + 1) * CHUNK)
        for row in range(down * CHUNK, min(layer.rows, (down + 1) * CHUNK)):
            spans.append(((row * columns + left) * size, (row * columns + right) * size))
    return spans


class BigColumn(Copy):
    """Only a game that has a swarm makes one, so NumPy is there."""

    plain = None

    def __init__(self, id: int, number: int, column: Any) -> None:
        super().__init__(id, number, None, column.values.itemsize)
        self._type, self._version = column.values.dtype, -1

    @staticmethod
    def xor(new: bytearray, old: bytearray) -> bytearray:
        import numpy

        result = new.copy()
        numpy.asarray(result)[: len(old)] ^= numpy.asarray(old)
        return result

    def is_behind(self, column: Any) -> bool:
        return bool(column.version != self._version)

    def changes(self, column: Any) -> list[Patched]:
        if not self.is_behind(column):
            return []
        self._version, values = column.version, column.values
        return self.update(bytearray(values.data), (1, len(values)), None)

    def close(self) -> None:
        pass

    def thin(self, live_ids: Any, columns: Iterable[BigColumn]) -> list[Thinned]:
        """Of a swarm's `ids`. Drop the rows of those who have left, so that the rest line up."""
        import numpy

        ids = numpy.frombuffer(self._data, self._type)
        if numpy.array_equal(ids, live_ids[: len(ids)]):
            return []
        stays = numpy.isin(ids, live_ids, assume_unique=True)
        for column in columns:
            kept = numpy.frombuffer(column._data, column._type)[stays]
            column._data, column._size = bytearray(kept.data), (1, len(kept))
        turns = numpy.flatnonzero(numpy.diff(stays, prepend=True))
        return [Thinned(self._place[0], numpy.diff(turns, prepend=0, append=len(ids)).tolist())]


def swarm_changes(columns: dict[BigColumn, Any]) -> list[Entry]:
    """From each copy to its live column. The first is `ids`."""
    ids, live = next(iter(columns.items()))
    entries: list[Entry] = [*ids.thin(live.values, columns)] if ids.is_behind(live) else []
    for copy, column in columns.items():
        entries += copy.changes(column)
    return entries


Big = BigValue | BigLayers | BigColumn
