"""What the page may ask. Each is a JSON object in a binary websocket message.

The first is a Hello. The answer to each is `{"id", "result"}` or `{"id", "error"}`, in any order.
Game values never travel as JSON numbers, which a browser would round: a handler is JSON text
inside a string, and a value to show is already spelled out.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

PAGE_SIZE = 100


class Problem(Exception):
    """Why a request cannot be met, in words for the page."""


class Message(Struct, tag_field="op", tag=str.lower, kw_only=True):
    id: int


class Hello(Message):
    token: str = ""


class Poll(Message):
    """Answered a moment later, with all that is live. So the page needs no timer, which a
    background tab would slow, and a slow page is sent no more than it takes."""

    world: str | None = None
    entity: int | None = None
    rows: Annotated[list[int], Meta(max_length=PAGE_SIZE)] = []
    at_once: bool = False


class InWorld(Message):
    world: str
    """Its uid."""


class Search(InWorld):
    query: Annotated[str, Meta(max_length=200)] = ""
    kind: str | None = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=PAGE_SIZE)] = PAGE_SIZE


class SetPaused(InWorld):
    paused: bool


class Step(InWorld):
    ticks: Annotated[int, Meta(ge=1, le=1000)] = 1


class Classes(InWorld):
    pass


class Check(InWorld):
    handler: str


class Execute(InWorld):
    handler: str
    target: int
    caller: int | None = None
    """A player's id, or None for the server."""


class Store(InWorld):
    handler: str
    entity: int
    field: str
    path: list[Annotated[int, Meta(ge=0)]]
    """Positions, from the field's value down to the handler, or to the place that gets one."""
    was: str | None
    """The handler that the page opened, or None to add one."""
    key: str | None = None
    """To add it under, in a dict."""


class File(InWorld):
    name: str
    data: bytes | None = None
    """As it was opened. None for a new one."""
    changes: list[tuple[str, str | None]] = []
    """Names, each with the JSON of its entry, or None to remove it."""
    write: Literal["json", "toml"] | None = None


Request = Hello | Poll | Search | SetPaused | Step | Classes | Check | Execute | Store | File
