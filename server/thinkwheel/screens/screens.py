"""The trees on one player's screen."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from thinkwheel_protocol import ErrorCode, RpcError
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.wire import diff, from_wire, to_wire
from thinkwheel_protocol.wire.messages import Amend, Event, Hide, Show

from ..classes.changes import touch
from ..classes.rpc import Rpc
from ..model.actor import Actor
from ..model.registry import Registry
from ..replication.viewer import Viewer
from ..trees.structure import MAX_TREES
from .grants import arguments_for
from .keys import HeldKeys
from .screen import Screen


class Screens:
    __slots__ = ("_emit", "_player", "_registry", "_shown", "_viewer", "keys")

    def __init__(self, viewer: Viewer, registry: Registry, emit: Callable[[Event], None]) -> None:
        self._viewer, self._player = viewer, viewer.player
        self._registry, self._emit = registry, emit
        self._shown: dict[str, Screen] = {}
        self.keys = HeldKeys(viewer.player)

    def __iter__(self) -> Iterator[Screen]:
        return iter(self._shown.values())

    def show(self, key: str, tree: Node) -> None:
        if not (isinstance(key, str) and key.isprintable()):
            raise TypeError(f"show() takes a key of printable text and then a tree, not {key!r}")
        old = self._shown.get(key)
        if old is None and len(self._shown) >= MAX_TREES:
            raise ValueError(f"show({key!r}): {self._player!r} has {MAX_TREES} trees already")
        new = self._shown[key] = Screen(self._viewer, self._registry, key, tree, old)
        if old is None:
            self._announce(Show(key, to_wire(new.sent)))
        elif changes := diff(old.sent, new.sent):
            self._announce(Amend(key, changes))
        elif new.written != old.written:  # in a handler that is switched off
            touch(self._player)

    def hide(self, key: str) -> None:
        if self._shown.pop(key, None) is not None:
            self._announce(Hide(key))

    def repeat(self) -> None:
        """A new client has taken the seat, and has none of the trees."""
        for key, screen in self._shown.items():
            self._emit(Show(key, to_wire(screen.sent)))

    def redeem(
        self, token: str, given: Mapping[str, Any]
    ) -> tuple[Actor, Rpc, dict[str, Any]] | None:
        """What a grant runs, if anything, and with what. Raises RpcError. Runs no game code."""
        shown = next((screen.grants[token] for screen in self if token in screen.grants), None)
        owed = self.keys.release(token, shown)
        if owed is None and shown is not None and shown.is_release:
            return None  # the server has let go of that key already
        grant = owed or shown
        if grant is None:
            raise RpcError("that control is not on your screen", ErrorCode.FORBIDDEN)
        target, arguments = arguments_for(grant, given, self._viewer, self, self._registry)
        if grant.release is not None:
            self.keys.press(grant.release)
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

    def _announce(self, event: Event) -> None:
        touch(self._player)
        self._emit(event)
