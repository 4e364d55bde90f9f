"""Sending layers of tiles, a chunk at a time.

An entity's rows give only the size of its layers. Each view that holds one is then sent the chunks
that it lacks, at its own pace: all of them, or of a map in a world with a `cell_size`, those in
reach of its watches. A change to a chunk is encoded once, as a diff for all who hold it.

A view that is behind gets no diffs. It is sent those chunks again, in the frame that brings it up
to date. So after any frame, a chunk that a client holds is as current as its entities are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import ceil, floor
from typing import Any
from weakref import WeakValueDictionary

from thinkwheel_protocol.space.chunks import CHUNK, chunks_along, difference, pack_chunk
from thinkwheel_protocol.wire.rows import Op, varint

from ..classes.fields import Field
from ..classes.layer_fields import assignment_of, layers_in
from ..classes.tiles import TileLayer, changed_since, chunk_count, read_chunk
from ..model.actor import Actor
from ..model.views import MARGIN, Cell, View

CHUNKS_PER_FRAME = 1024
BYTES_PER_FRAME = 64 * 1024
"""Of the chunks that one view lacks. What is left waits for the next frame."""
MOST_DIFFS = 4096
"""For one layer in one frame. More would hold up the loop, so those chunks are sent afresh.
But if such an edit comes while a view still lacks some, it might never have them all. From then on,
that layer gets every diff."""


class Chunk:
    """Its cells as of the last frame. It lasts as long as some view holds it."""

    __slots__ = ("__weakref__", "cells", "row")

    def __init__(self, cells: bytes) -> None:
        self.cells, self.row = cells, b""


class Feed:
    """One layer, from when it is put in a field until it is taken out."""

    def __init__(self, entity: Actor, field: Field, place: int, layer: TileLayer[Any]) -> None:
        self.entity, self.field, self.layer, self.assignment = (
            entity,
            field,
            layer,
            assignment_of(layer),
        )
        self.holdings: dict[View, Holding] = {}
        self.may_withdraw = True
        self._version, self._cell_bytes = layer.version, layer.cells.itemsize
        self._chunks: WeakValueDictionary[int, Chunk] = WeakValueDictionary()
        self._address = varint(entity._layout.sent.index(field)) + varint(place)

    def chunk(self, number: int) -> Chunk:
        chunk = self._chunks.get(number)
        if chunk is None:
            chunk = self._chunks[number] = Chunk(read_chunk(self.layer, number))
        chunk.row = chunk.row or self.row(Op.CHUNK, number, chunk.cells)
        return chunk

    def take_changed(self) -> set[int]:
        """The numbers of the edited chunks that are held. The others cost nothing."""
        since, self._version = self._version, self.layer.version
        return set(filter(self._chunks.__contains__, changed_since(self.layer, since)))

    def take_diffs(self, numbers: set[int]) -> dict[int, bytes]:
        """Bring chunks up to date. Returns a row for each that differed."""
        diffs = {}
        for number in numbers:
            chunk, cells = self._chunks[number], read_chunk(self.layer, number)
            if cells != chunk.cells:
                diffs[number] = self.row(Op.DIFF, number, difference(chunk.cells, cells))
                chunk.cells, chunk.row = cells, b""
        return diffs

    def withdraw(self, numbers: set[int]) -> None:
        for number in numbers:
            del self._chunks[number]
        for holding in self.holdings.values():
            holding.drop(numbers & holding.held.keys())

    def row(self, op: Op, number: int, cells: bytes = b"") -> bytes:
        packed = pack_chunk(cells, self._cell_bytes, op is Op.DIFF)
        head = self.entity._key + bytes([0, op]) + self._address
        return head + varint(number) + varint(len(packed)) + packed


class Holding:
    """What one view has of one layer, and what it is owed."""

    __slots__ = ("held", "lacking", "lost", "stale", "wanted")

    def __init__(self) -> None:
        self.wanted: set[int] | range = set()
        self.held: dict[int, Chunk] = {}
        self.lacking: list[int] = []  # the next to be sent is last
        self.stale: set[int] = set()  # held, and changed while the view was behind
        self.lost: list[int] = []  # no longer held, which the client has yet to hear

    def aim(self, wanted: set[int] | range) -> None:
        if wanted != self.wanted:
            self.wanted = wanted
            self.drop(self.held.keys() - wanted)

    def drop(self, numbers: set[int]) -> None:
        for number in numbers:
            del self.held[number]
        self.stale -= numbers
        self.lost += sorted(numbers)
        self.lacking = sorted(self.wanted - self.held.keys(), reverse=True)


class Tiles:
    """A world makes one when it first has a layer."""

    def __init__(self, cell_size: float | None, wake: Callable[[], object]) -> None:
        self._cell_size, self._wake = cell_size, wake
        self._aimed: dict[View, None] = {}
        self._noted: dict[Actor, None] = {}
        self._feeds: dict[Actor, list[Feed]] = {}
        self._map: Actor | None = None
        self._owed: dict[View, dict[Holding, Feed]] = {}

    @property
    def is_streaming(self) -> bool:
        """Whether the next frame has chunks, even if nothing changes."""
        return any(view.is_current for view in self._owed)

    def note(self, entities: Iterable[Actor]) -> None:
        """Their layers, or their viewers, may have changed."""
        self._noted |= dict.fromkeys(entities)

    def note_aim(self, view: View) -> None:
        """Its reach may have changed."""
        self._aimed[view] = None

    def write_rows(self) -> None:
        """After the frame's other rows."""
        noted, aimed, self._noted, self._aimed = self._noted, self._aimed, {}, {}
        for entity in noted:
            self._update_feeds(entity)
        if self._map is not None and self._cell_size:
            for view in aimed:
                self._aim(view, [f for f in self._feeds[self._map] if view in f.holdings])
        for entity in noted:
            for feed in self._feeds.get(entity, ()):
                self._send_diffs(feed)
        for view in [view for view in self._owed if view.is_current]:
            self.catch_up(view, BYTES_PER_FRAME, is_joining=False)

    def catch_up(self, view: View, most_bytes: float, *, is_joining: bool) -> bool:
        """After its other rows. With `most_bytes` above 0, only while no edit waits for a frame.

        False if it is joining and has yet to get every chunk. Its client shows nothing until then.
        """
        if not self._send_lacking(view, most_bytes) and is_joining:
            return False
        self._send_corrections(view)
        return True

    def _send_lacking(self, view: View, most_bytes: float) -> bool:
        rows: list[bytes] = []
        is_done, most_chunks = True, CHUNKS_PER_FRAME
        most_bytes = min(most_bytes, BYTES_PER_FRAME)
        for holding, feed in self._owed.get(view, {}).items():
            rows += [feed.row(Op.FORGET, number) for number in holding.lost]
            holding.lost.clear()
            while holding.lacking and most_bytes > 0 and most_chunks:
                number = holding.lacking.pop()
                chunk = holding.held[number] = feed.chunk(number)
                rows.append(chunk.row)
                most_bytes, most_chunks = most_bytes - len(chunk.row), most_chunks - 1
            is_done &= not holding.lacking
        _append(view, rows)
        return is_done

    def _send_corrections(self, view: View) -> None:
        """Make all that a view holds current, whatever that takes."""
        rows, owed = [], self._owed.pop(view, {})
        for holding, feed in owed.items():
            rows += [feed.chunk(number).row for number in sorted(holding.stale)]
            holding.stale.clear()
            if holding.lacking:
                self._owe(view, holding, feed)
                self._wake()
        _append(view, rows)

    def _update_feeds(self, entity: Actor) -> None:
        before = {feed.layer: feed for feed in self._feeds.pop(entity, ())}
        feeds = []
        for field in entity._layout.layers if entity._group.views else ():
            if field.visibility != "server":
                for place, layer in enumerate(layers_in(getattr(entity, field.slot))):
                    is_same = layer in before and before[layer].assignment is assignment_of(layer)
                    feeds.append(
                        before.pop(layer) if is_same else Feed(entity, field, place, layer)
                    )
        for feed in before.values():
            self._let_go(feed, list(feed.holdings))
        if feeds:
            self._feeds[entity] = feeds
        if entity._layout.is_map and (feeds or entity is self._map):
            self._map = entity if feeds else None
        gained: dict[View, list[Feed]] = {}
        for feed in feeds:
            views = _views_of(entity, feed.field)
            self._let_go(feed, feed.holdings.keys() - views)
            for view in views.difference(feed.holdings):
                feed.holdings[view] = Holding()
                gained.setdefault(view, []).append(feed)
        for view, new_feeds in gained.items():
            self._aim(view, new_feeds)

    def _let_go(self, feed: Feed, views: Iterable[View]) -> None:
        """Other rows tell their clients that the layer is gone."""
        for view in views:
            holding, owed = feed.holdings.pop(view), self._owed.get(view, {})
            if owed.pop(holding, None) and not owed:
                del self._owed[view]

    def _aim(self, view: View, feeds: list[Feed]) -> None:
        """They are of one entity."""
        is_partial = feeds and self._cell_size and feeds[0].entity._layout.is_map
        near = None
        if is_partial and not view.sees_all:
            near = self._chunks_under(feeds[0].entity, view.cells)
        for feed in feeds:
            holding = feed.holdings[view]
            holding.aim(range(chunk_count(feed.layer)) if near is None else near)
            if holding.lacking or holding.lost:
                self._owe(view, holding, feed)

    def _chunks_under(self, tile_map: Any, cells: frozenset[Cell]) -> set[int]:
        """Those that an entity in one of the grid's cells may stand on."""
        size, width = self._cell_size or 0, chunks_along(tile_map.columns)

        def span(index: int, tile: float, count: int) -> range:
            start, end = ((index + edge) * size / (tile * CHUNK) for edge in (-MARGIN, 1 + MARGIN))
            return range(max(0, floor(start)), min(chunks_along(count), ceil(end)))

        columns = {x: span(x, tile_map.tile_size, tile_map.columns) for x in {x for x, _ in cells}}
        rows = {y: span(y, tile_map.tile_height, tile_map.rows) for y in {y for _, y in cells}}
        blocks = {(columns[x], rows[y]) for x, y in cells}
        return {down * width + across for xs, ys in blocks for down in ys for across in xs}

    def _send_diffs(self, feed: Feed) -> None:
        changed = feed.take_changed()
        if len(changed) > MOST_DIFFS:
            feed.may_withdraw &= not any(holding.lacking for holding in feed.holdings.values())
            if feed.may_withdraw:
                feed.withdraw(changed)
                for view, holding in feed.holdings.items():
                    self._owe(view, holding, feed)
                return
        if not (diffs := feed.take_diffs(changed)):
            return
        runs: dict[frozenset[int], bytes] = {}  # views that hold the same share their bytes
        for view, holding in feed.holdings.items():
            if not (numbers := frozenset(diffs.keys() & holding.held.keys())):
                continue
            if view.is_current:
                if numbers not in runs:
                    runs[numbers] = b"".join([diffs[number] for number in sorted(numbers)])
                view.parts.append(runs[numbers])
            else:
                holding.stale |= numbers
                self._owe(view, holding, feed)

    def _owe(self, view: View, holding: Holding, feed: Feed) -> None:
        self._owed.setdefault(view, {})[holding] = feed


def _views_of(entity: Actor, field: Field) -> frozenset[View]:
    if field.visibility == "public":
        return entity._group.views
    return entity._access.owner_views if entity._access else frozenset()


def _append(view: View, rows: list[bytes]) -> None:
    if rows:
        view.parts.append(b"".join(rows))
