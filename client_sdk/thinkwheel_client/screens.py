"""The trees that the server shows. They are only data until the program asks for `client.ui`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.wire import from_wire, patch
from thinkwheel_protocol.wire.messages import Amend, Hide, Show

if TYPE_CHECKING:
    from .ui import UiTree


class Screens:
    def __init__(self) -> None:
        self._trees: dict[str, Node] = {}
        self._unconfirmed: set[str] = set()
        self._ui: UiTree | None = None

    def attach(self, ui: UiTree) -> None:
        self._ui = ui
        for key, tree in self._trees.items():
            ui.show(key, tree)

    def handle(self, event: Show | Amend | Hide) -> None:
        key = event.key
        self._unconfirmed.discard(key)
        if isinstance(event, Hide):
            del self._trees[key]
            if self._ui is not None:
                self._ui.hide(key)
            return
        if isinstance(event, Show):
            self._trees[key] = from_wire(event.tree)
        else:
            self._trees[key] = patch(self._trees[key], event.patch)
        if self._ui is not None:
            self._ui.show(key, self._trees[key])

    def lose_session(self) -> None:
        """The server will show again what still stands, which keeps its half-typed text."""
        self._unconfirmed = set(self._trees)

    def drop_unconfirmed(self) -> None:
        for key in list(self._unconfirmed):
            self.handle(Hide(key))
