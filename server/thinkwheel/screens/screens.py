"""The trees on one player's screen."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterator, Mapping
from typing import Any

from thinkwheel_protocol import ErrorCode, RpcError
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.wire import diff, from_wire, to_wire
from thinkwheel_protocol.values.plain import unboxed
from thinkwheel_protocol.wire.messages import Amend, Event, Feature, Hide, Play, Show, Watching

from ..classes.changes import touch
from ..classes.rpc import Rpc
from ..model.actor import Actor
from ..model.registry import Registry
from ..replication.viewer import Viewer
from ..scheduling.lifecycle import Refusal
from ..trees.features import Lacking, tree_without
from ..trees.structure import MAX_TREES
from .grants import arguments_for
from .holds import Holds
from .screen import Screen


class Screens:
    __slots__ = (
        "_emit", "_player", "_registry", "_shown", "_told", "_turn_away", "_viewer", "holds",
        "lacks",
    )  # fmt: skip

    def __init__(
        self,
        viewer: Viewer,
        registry: Registry,
        emit: Callable[[Event], None],
        turn_away: Callable[[Refusal], None],
    ) -> None:
        self._viewer, self._player = viewer, viewer.player
        self._registry, self._emit, self._turn_away = registry, emit, turn_away
        self._shown: dict[str, Screen] = {}
        self._told: dict[str, Node] = {}  # the trees as the client has them
        self.holds = Holds(viewer.player)
        self.lacks: Lacking = frozenset()
        """The features that the client is too old for."""

    def __iter__(self) -> Iterator[Screen]:
        return iter(self._shown.values())

    def items(self) -> ItemsView[str, Screen]:
        return self._shown.items()

    def show(self, key: str, tree: Node) -> None:
        if not (isinstance(key, str) and key.isprintable()):
            raise TypeError(f"show() takes a key of printable text and then a tree, not {key!r}")
        key = unboxed(key)
        old = self._shown.get(key)
        if old is None and len(self._shown) >= MAX_TREES:
            raise ValueError(f"show({key!r}): {self._player!r} has {MAX_TREES} trees already")
        new = self._shown[key] = Screen(self._viewer, self._registry, key, tree, old)
        # It can differ in what the client is not told, such as a handler that is switched off.
        if self._tell(key) or old is None or new.written != old.written:
            touch(self._player)

    def hide(self, key: str) -> None:
        if self._shown.pop(key, None) is not None:
            touch(self._player)
        if self._told.pop(key, None) is not None:
            self._emit(Hide(unboxed(key)))

    def play(self, sound: Play) -> None:
        """A client that has fallen behind would get it too late, and has no bytes to spare."""
        view = self._viewer.view
        if Feature.SOUND not in self.lacks and (view is None or view.is_current):
            self._emit(sound)

    def tell_watches(self, watching: Watching) -> None:
        if Feature.TILES not in self.lacks:
            self._emit(watching)

    def repeat(self) -> None:
        """A new client has taken the seat, and has none of the trees."""
        self._told = {}
        for key in self._shown:
            self._tell(key)

    def check_client(self, lacks: Lacking) -> None:
        """Raises Refusal if a client without these features could not show every tree."""
        for screen in self:
            tree_without(lacks, screen.sent)

    def redeem(
        self, token: str, given: Mapping[str, Any]
    ) -> tuple[Actor, Rpc, dict[str, Any]] | None:
        """What a grant runs, if anything, and with what. Raises RpcError. Runs no game code."""
        grant = next((screen.grants[token] for screen in self if token in screen.grants), None)
        if hold := self.holds.release(token, grant, given):
            grant, given = hold.release, hold.filled(given)
        elif grant is None:
            raise RpcError("that control is not on your screen", ErrorCode.FORBIDDEN)
        elif grant.is_release:
            return None  # the server has let go of it already
        target, arguments = arguments_for(grant, given, self._viewer, [*self], self._registry)
        self.holds.press(grant, given)
        assert grant.rpc is not None
        return target, grant.rpc, arguments

    def export(self) -> list[list[Any]]:
        """`[key, tree]` in the order shown, as `ui.wire` writes trees, with handlers by name."""
        return [[key, to_wire(screen.written)] for key, screen in self._shown.items()]

    def restore(self, exported: list[list[Any]]) -> None:
        """Call it once the entities are back. Raises ValueError for a name that no longer exists.

        It sends nothing: a client that returns has a new session, and so is greeted.
        """
        self._shown = {
            key: Screen(self._viewer, self._registry, key, from_wire(tree), None, is_restored=True)
            for key, tree in exported
        }

    def _tell(self, key: str) -> bool:
        """Bring the client's copy of a tree up to date. False if nothing was sent."""
        try:
            tree = tree_without(self.lacks, self._shown[key].sent)
        except Refusal as why:
            self._turn_away(why)
            return False
        old, self._told[key] = self._told.get(key), tree
        if old is None:
            self._emit(Show(key, to_wire(tree)))
        elif changes := diff(old, tree):
            self._emit(Amend(key, changes))
        else:
            return False
        return True


class BotScreens(Screens):
    """Nobody will ever look, so a tree is not checked, kept or saved."""

    __slots__ = ()

    def show(self, key: str, tree: Node) -> None:
        pass
