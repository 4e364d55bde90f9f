"""What entities emit, as rows.

Unlike an event, a row is shared by its viewers, is never repeated after a drop, and is not kept for
a view that is behind. So an emission arrives once and soon, or not at all.
"""

from typing import Any

from thinkwheel_protocol.wire.messages import Feature
from thinkwheel_protocol.wire.rows import Op, varint

from .visibility import visibility

_EMIT = bytes([0, Op.EMIT])


def write_emissions(emitted: list[tuple[Any, str, Any]], *, alive: bool) -> None:
    """Those of the dead go before all other rows, while views still hold them. The rest go last."""
    for entity, name, predicted_by in emitted:
        if entity.alive is alive:
            text = name.encode()
            row = entity._key + _EMIT + varint(len(text)) + text
            for view in entity._group.views:
                player = view.player
                if (
                    view.is_current
                    and player is not predicted_by
                    and Feature.EMIT not in player._seat.screens.lacks
                    and (alive or visibility(entity, player)[0])
                ):
                    view.parts.append(row)
