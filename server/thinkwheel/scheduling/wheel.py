"""A hierarchical timing wheel. It knows only integer ticks.

Everything due on one tick shares a batch, in the order of scheduling. The levels hold the ticks of
batches, not their items, so a cascade moves a million sleepers as one int.

Level n has 64 slots of 64**n ticks. A tick sits on the level of the highest base-64 digit in which
it differs from `now`, so every tick on a level comes before every tick on the levels above.
A batch that is begun for the very next tick, as most are in a busy world, needs no place on one.
"""

from typing import Generic, TypeVar

Item = TypeVar("Item")

DIGIT_BITS = 6
SLOTS = 1 << DIGIT_BITS


class Batch(Generic[Item]):
    """A list, since adding is what must be cheap. A removal is only noted, until the notes are
    half of the list, so removing is O(1) amortised and removed items do not pile up."""

    __slots__ = ("_removals", "_removed", "items")

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._removed: dict[Item, int] | None = None  # how many of its first entries are void
        self._removals = 0

    def remove(self, item: Item) -> None:
        if self._removed is None:
            self._removed = {}
        self._removed[item] = self._removed.get(item, 0) + 1
        self._removals += 1
        if 2 * self._removals >= len(self.items):
            self.compact()

    def compact(self) -> list[Item]:
        if removed := self._removed:
            kept = []
            for item in self.items:
                if removed.get(item):
                    removed[item] -= 1
                else:
                    kept.append(item)
            self.items[:], self._removed, self._removals = kept, None, 0
        return self.items


class Wheel(Generic[Item]):
    __slots__ = ("_earliest", "_occupied", "_slots", "batches", "now")

    def __init__(self, now: int) -> None:
        self.now = now
        self.batches: dict[int, Batch[Item]] = {}  # by tick; all after `now`, none empty
        self._slots: dict[int, set[int]] = {}  # numbered on through the levels; none empty
        self._occupied = 0  # bit n is set while slot n holds a tick
        self._earliest: int | None = None  # a cache: None is "not known"

    def add(self, item: Item, tick: int) -> list[Item]:
        """Schedule an item for a tick after `now`. Appending to the list returned does the same,
        for as long as that tick has a batch."""
        batch = self.batches.get(tick)
        if batch is None:
            batch = self.batches[tick] = Batch()
            if tick > self.now + 1:
                self._place(tick)
            if self._earliest is not None and tick < self._earliest:
                self._earliest = tick
        batch.items.append(item)
        return batch.items

    def remove(self, item: Item, tick: int) -> None:
        batch = self.batches[tick]
        batch.remove(item)
        if not batch.items:
            del self.batches[tick]
            if (slot := self._slot_of(tick)) in self._slots:
                self._slots[slot].discard(tick)
                if not self._slots[slot]:
                    self._take(slot)
            if tick == self._earliest:
                self._earliest = None

    def next_deadline(self) -> int | None:
        if self.now + 1 in self.batches:
            return self.now + 1
        if self._earliest is None and self.batches:
            first_slot = (self._occupied & -self._occupied).bit_length() - 1
            self._earliest = min(self._slots[first_slot])
        return self._earliest

    def advance(self, tick: int) -> list[Item]:
        """Jump to a later tick, no further than the next deadline, and take what is due on it."""
        # Nothing is due before `tick`, so the only slot that we enter is the one that holds it.
        is_placed = self._occupied and (slot := self._slot_of(tick)) in self._slots
        self.now = tick
        if is_placed:
            for later in self._take(slot):
                if later != tick:
                    self._place(later)
        if tick == self._earliest:
            self._earliest = None
        batch = self.batches.pop(tick, None)
        return [] if batch is None else batch.compact()

    def _place(self, tick: int) -> None:
        slot = self._slot_of(tick)
        self._occupied |= 1 << slot
        self._slots.setdefault(slot, set()).add(tick)

    def _take(self, slot: int) -> set[int]:
        self._occupied ^= 1 << slot
        return self._slots.pop(slot)

    def _slot_of(self, tick: int) -> int:
        level = ((tick ^ self.now).bit_length() - 1) // DIGIT_BITS
        return level * SLOTS + (tick >> level * DIGIT_BITS) % SLOTS
