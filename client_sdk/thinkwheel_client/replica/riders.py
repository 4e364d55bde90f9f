"""Attached entities. The server sends an offset once, and leaves it to us to move the rider."""

from collections.abc import Callable, Iterable
from struct import Struct
from typing import Any

from thinkwheel_protocol.wire.rows import read_varint

from .entity import Entity

_OFFSET = Struct("<dd")


class Riders:
    def __init__(self) -> None:
        self.carriers: dict[Entity, int] = {}
        """By rider, the id of its carrier, which may have left the view since."""
        self._offsets: dict[int, dict[Entity, tuple[float, float]]] = {}  # by carrier and rider
        self._new: list[int] = []  # carriers that have gained a rider in this frame

    def attach(self, rider: Entity, rows: bytes, at: int) -> int:
        self.detach(rider)
        carrier_id, at = read_varint(rows, at)
        self.carriers[rider] = carrier_id
        self._offsets.setdefault(carrier_id, {})[rider] = _OFFSET.unpack_from(rows, at)
        self._new.append(carrier_id)
        return at + _OFFSET.size

    def detach(self, rider: Entity) -> None:
        """The server has said where it is, or it is gone."""
        if (carrier_id := self.carriers.pop(rider, None)) is not None:
            del self._offsets[carrier_id][rider]
            if not self._offsets[carrier_id]:
                del self._offsets[carrier_id]

    def follow(
        self,
        changed: Iterable[Entity],
        find: Callable[[int], Entity | None],
        write: Callable[[Entity, dict[str, Any]], None],
    ) -> None:
        """Once a frame's rows are applied, bring each rider to where the server has it."""
        moved, self._new = self._new + [entity.id for entity in changed], []
        for carrier_id in moved:  # it grows: a rider may carry others
            if (riders := self._offsets.get(carrier_id)) and (carrier := find(carrier_id)):
                for rider, offset in riders.items():
                    place = {
                        axis: _type_of(rider, axis).rounded(carrier._values[axis] + apart)
                        for axis, apart in zip("xy", offset, strict=True)
                    }
                    if any(rider._values[axis] != place[axis] for axis in place):
                        write(rider, place)
                        moved.append(rider.id)


def _type_of(entity: Entity, name: str) -> Any:
    return next(field.type for field in entity._schema.fields if field.name == name)
