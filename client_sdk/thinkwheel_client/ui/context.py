"""What the widgets of one tree share, and all that they can ask of its other parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from thinkwheel_client.ui import theme
from thinkwheel_client.ui.bindings import Bindings, Scope
from thinkwheel_client.ui.geometry import Point
from thinkwheel_client.ui.host import Host, NoHost
from thinkwheel_client.ui.maps.view import MapView
from thinkwheel_protocol.ui.node import Node

if TYPE_CHECKING:
    from thinkwheel_client.ui.widget import Widget


class SceneLike(Protocol):
    dirty: bool
    positions: dict[int, list[float]]
    drag_offsets: dict[Widget, Point]
    map: MapView | None
    swarms: dict[Widget, None]

    def track(self, widget: Widget) -> None: ...
    def reordered(self) -> None: ...
    def in_pixels(self, at: Sequence[float], scale: float, entity: int | None) -> Point: ...


class FocusLike(Protocol):
    selected: Widget | None
    visible: bool

    def select(self, widget: Widget | None) -> None: ...
    def reveal(self, widget: Widget) -> None: ...
    def leave(self) -> None: ...
    def is_shut_out(self, widget: Widget) -> bool: ...
    def enter(self, holder: Widget | None) -> None: ...


@dataclass(slots=True)
class Context:
    scene: SceneLike
    focus: FocusLike
    create: Callable[[Widget | None, Node, Scope], Widget]
    rebuild: Callable[[], None]
    pointer_position: Callable[[int], Point | None]
    is_held: Callable[[str], bool]
    host: Host = field(default_factory=NoHost)
    colors: dict[str, str] = field(default_factory=lambda: dict(theme.COLORS))
    dpi: float = 96
    accepted: tuple[str, ...] = ()  # the optional commands that the frontend draws
    has_touch: bool = False  # the last press was a finger's, so `touch_only` nodes show
    bindings: Bindings[Widget] = field(default_factory=Bindings)
    # By widget, ending event, pointer and button: the event that began it, and the grant owed.
    holds: dict[tuple[Widget, str | None, int, int], tuple[Any, Any]] = field(default_factory=dict)
    # The work that waits for the next rebuild, as sets that keep their order.
    layouts: dict[Widget, None] = field(default_factory=dict)
    placements: dict[Widget, None] = field(default_factory=dict)
    graphics: dict[Widget, None] = field(default_factory=dict)
