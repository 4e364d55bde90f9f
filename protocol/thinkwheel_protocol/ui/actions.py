"""What a handler can do on the client alone, with no word to the server."""

from typing import Literal

import msgspec


class Action(msgspec.Struct, frozen=True, array_like=True):
    """`target` names the nearest node of that name, in the same tree."""

    verb: Literal["show", "hide", "toggle", "focus"]
    target: str | None

    def __post_init__(self) -> None:
        if not isinstance(self.target, str) and (self.verb, self.target) != ("focus", None):
            raise TypeError(f"ui.{self.verb} takes the name of a node, not {self.target!r}")


def show(name: str) -> Action:
    """As a handler, show the node that `start_hidden` or `ui.hide` has hidden."""
    return Action("show", name)


def hide(name: str) -> Action:
    """As a handler, hide a node on this client. Its grants stand."""
    return Action("hide", name)


def toggle(name: str) -> Action:
    """As a handler, show a node if this client has hidden it, and otherwise hide it."""
    return Action("toggle", name)


def focus(name: str | None = None) -> Action:
    """As a handler, focus a node's first control. With no name, give the keys to the game."""
    return Action("focus", name)
