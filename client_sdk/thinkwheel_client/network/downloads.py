"""Joins the parts of the files that the server offers."""

from collections import deque
from collections.abc import Callable

from thinkwheel_protocol.wire.file_names import plain_file_name
from thinkwheel_protocol.wire.messages import FilePart

from ..listeners import Listeners

UNCLAIMED = 16
"""Files that are kept for the first listener, since `on_join` may offer one before there is any."""


class Downloads:
    def __init__(self) -> None:
        self.on_progress = Listeners()
        """With a name and the share that has come, or None if the rest never will."""
        self._listeners = Listeners()
        self._unclaimed: deque[tuple[str, bytes]] = deque(maxlen=UNCLAIMED)
        self._received = bytearray()
        self._name: str | None = None  # of the file that has partly come

    def listen(self, callback: Callable[[str, bytes], object]) -> Callable[[], None]:
        stop = self._listeners.add(callback)
        while self._unclaimed:
            self._listeners(*self._unclaimed.popleft())
        return stop

    def receive(self, part: FilePart) -> None:
        name = self._name = plain_file_name(part.name)
        self._received += part.data
        if len(self._received) < part.size:
            self.on_progress(name, len(self._received) / part.size)
            return
        data, self._received, self._name = bytes(self._received), bytearray(), None
        if self._listeners:
            self._listeners(name, data)
        else:
            self._unclaimed.append((name, data))

    def abandon(self) -> None:
        """The session has ended, and with it any file that had partly come."""
        name, self._received, self._name = self._name, bytearray(), None
        if name is not None:
            self.on_progress(name, None)
