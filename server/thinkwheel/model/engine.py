"""All that World, Entity and Player can ask of what runs them."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.ui import Node
from thinkwheel_protocol.values.plain import Scope
from thinkwheel_protocol.wire.messages import Play, Watching

from ..classes.changes import Changes
from ..scheduling.lifecycle import Refusal
from ..scheduling.ticker import Ticker
from .address import WorldAddress
from .space import Space
from .views import View, Vision

if TYPE_CHECKING:
    from ..scheduling.tempo import Tempo


@dataclass(frozen=True, slots=True)
class Engine:
    """Each function is a part's own method, so nothing only passes a call on, and no part can be
    reached through it. `Runtime` wires them."""

    ticker: Ticker
    changes: Changes
    scope: Scope
    space: Space
    vision: Vision
    new_id: Callable[[], int]
    spawn: Callable[[Any, Any, Any, Any], None]
    despawn: Callable[[Any], None]
    target_of: Callable[[FunctionHandler[Any], Any], Any]
    relocate: Callable[[Any], None]
    near: Callable[[float, float, float, type[Any]], list[Any]]
    views_of: Callable[[float, float, Any], list[View]]
    watcher_of: Callable[[Any], "Watcher"]
    start_task: Callable[[Any, Coroutine[Any, Any, Any], Any], asyncio.Task[Any]]
    broadcast: Callable[[FunctionHandler[Any]], None]
    send_away: Callable[[Any, Refusal], None]
    add_bot: Callable[[object], Any]
    spectators: Collection[Any]
    send_mail: Callable[[str, str, bytes, bool], None]
    create_world: Callable[..., Awaitable[WorldAddress]]
    close: Callable[[str], None]
    sleep: Callable[[Any, float], Coroutine[Any, Any, None]]
    change_tempo: Callable[[], "Tempo"]


def engine_of(actor: Any) -> Engine:
    engine: Engine = actor.world._thinkwheel_engine
    return engine


class Watcher(Protocol):
    watches: dict[Any, Any]

    def watch(
        self, entity: Any, radius: float, *, line_of_sight: bool, margin: float, linger: float
    ) -> None: ...
    def unwatch(self, entity: Any) -> None: ...


class Viewer(Watcher, Protocol):
    view: View | None
    revealed: dict[Any, None]
    sees_all: bool


class Screens(Protocol):
    def show(self, key: str, tree: Node) -> None: ...
    def hide(self, key: str) -> None: ...
    def play(self, sound: Play) -> None: ...
    def tell_watches(self, watching: Watching) -> None: ...


class Requests(Protocol):
    def send(self, handler: FunctionHandler[Any]) -> None: ...
    def call(self, handler: FunctionHandler[Any], timeout: float) -> Coroutine[Any, Any, Any]: ...
    def ask(
        self, handler: FunctionHandler[Any], then: Any, timeout: float, default: Any
    ) -> None: ...


class Seat(Protocol):
    """The engine's side of one player or spectator."""

    identity: str
    options: Any
    is_bot: bool
    owned: dict[Any, None]

    @property
    def viewer(self) -> Viewer: ...
    @property
    def screens(self) -> Screens: ...
    @property
    def requests(self) -> Requests: ...
    def download(self, name: str, data: bytes | str) -> None: ...
