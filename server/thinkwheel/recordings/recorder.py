"""One run's entries, on their way from the world to the writer. Nothing here touches the disk."""

import logging
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, Protocol

from msgspec import msgpack

from ..scheduling.clock import Clock
from .format import MAX_ENTRY_BYTES, End, Entry, Frame, Header

logger = logging.getLogger("thinkwheel")

P = ParamSpec("P")

QUEUED_BYTES = 256 * 2**20
"""The most that may wait for the disk, in one process."""
WHOLE_AFTER = 8
"""A whole state is due once the entries since the last hold this many times its bytes."""
FEWEST_BYTES = 256 * 1024
MOST_FRAMES = 600
"""Or after so many frames, if they hold as many bytes as it does: a seek pays for each frame."""
FAULT = "of a fault in the recorder"
"""Why a recording ends, after "because", when the cause is an exception."""

_encode = msgpack.Encoder().encode


class WholeBegins(NamedTuple):
    frame: int
    tick: int


class Outlet(Protocol):
    """What a recorder needs of the writer."""

    queued: int
    taken: int
    """Bytes, in all. Only the loop adds to the first, and only the writer to the second."""

    def notice(self, recorder: "Recorder") -> None: ...


class Recorder:
    """Whatever fails in it, or in a function that it guards, ends the recording and no more."""

    def __init__(self, header: Header, epoch: int, clock: Clock, outlet: Outlet) -> None:
        self.header, self.epoch = header, epoch
        self.frames = 0
        """How many have ended."""
        self.is_open = True
        self.on_start: list[Callable[[], object]] = []
        """Called when the world has been built, and is about to run."""
        self.on_end: list[Callable[[], object]] = []
        """Called when it has stopped, ahead of the last entry. Its entities are retired by then."""
        self.take_inputs: Callable[[], list[Any]] = list
        """Gives up the entries of the inputs that have run. They go ahead of any other."""
        self.queue: deque[bytes | WholeBegins] = deque()
        """Arrays of entries. The writer's thread takes from its left."""
        self.is_noticed = True
        """Whether the writer will come for the queue. It must not, until the world has started."""
        self.must_be_whole = True
        """The next frame, since the writer has nothing for it to build on."""
        self._now, self._began, self._outlet = clock.now, clock.now(), outlet
        self._has_started = False
        self._bytes = 0  # since the last whole state began
        self._bytes_of_whole = 0
        self._whole_frame, self._tick = 0, header.tick

    def __str__(self) -> str:
        return f"the recording of {self.header.world} {self.header.name!r}"

    @property
    def milliseconds(self) -> int:
        """Of real time, since the run began."""
        return round((self._now() - self._began) * 1000)

    @property
    def is_whole_due(self) -> bool:
        """Whether the next frame should be a whole state, to keep seeks short and parts small."""
        since = self._bytes - self._bytes_of_whole
        if self.frames - self._whole_frame >= MOST_FRAMES and since >= self._bytes_of_whole:
            return True
        return self.must_be_whole or since > max(WHOLE_AFTER * self._bytes_of_whole, FEWEST_BYTES)

    def add(self, entry: Entry) -> None:
        """It is encoded at once, so what it holds may change afterwards."""
        self.add_inputs()
        self._put([entry])

    def add_inputs(self) -> None:
        if inputs := self.take_inputs():
            self._put(inputs)

    def begin_whole(self, tick: int) -> None:
        """Reading can start here: no entry from now on depends on one that came before."""
        self.add_inputs()
        if self.is_open:
            self._bytes, self._whole_frame, self.must_be_whole = 0, self.frames + 1, False
            self.queue.append(WholeBegins(self._whole_frame, tick))

    def end_whole(self) -> None:
        """A big world's whole state comes in pieces, over several frames."""
        self._bytes_of_whole = self._bytes

    def end_frame(self, tick: int, *last: Entry) -> None:
        """Most frames of a small world are encoded here, whole, in one call."""
        self.frames, self._tick = self.frames + 1, tick
        frame = Frame(self.frames, tick, round((self._now() - self._began) * 1000))
        self._put([*self.take_inputs(), *last, frame])

    def guard(self, function: Callable[P, object]) -> Callable[P, None]:
        """For each function that the world is to call."""

        def guarded(*arguments: Any, **keywords: Any) -> None:
            if self.is_open:
                try:
                    function(*arguments, **keywords)
                except Exception as error:
                    self.fail(FAULT, error)

        return guarded

    def fail(self, why: str, fault: Exception | None = None) -> None:
        """A last entry says why, or the run would look like one that crashed."""
        if self.is_open:
            self.stop_writing(why, fault)
            reason = f"recording failed, because {why}"
            last = _encode([End(self._tick, self.milliseconds, reason, is_final=False)])
            self.queue.append(last)
            if self._has_started:
                self._outlet.queued += len(last)
                self._outlet.notice(self)

    def stop_writing(self, why: str, fault: Exception | None = None) -> None:
        """Any thread may call this."""
        self.is_open = False
        logger.error("%s ends here, because %s. The game goes on", self, why, exc_info=fault)

    def start(self) -> None:
        """A world that fails before this leaves no files."""
        self._has_started = True
        self._outlet.queued += sum(len(each) for each in self.queue if type(each) is bytes)
        self._outlet.notice(self)
        for notify in self.on_start:
            self.guard(notify)()

    def end(self, tick: int, reason: str, *, is_final: bool) -> None:
        if self._has_started:
            for notify in self.on_end:
                self.guard(notify)()
            self.guard(self.add)(End(tick, self.milliseconds, reason, is_final))
        self.is_open = False

    def _put(self, entries: list[Entry]) -> None:
        if not self.is_open:
            return
        array, outlet = _encode(entries), self._outlet
        if (size := len(array)) > MAX_ENTRY_BYTES and len(entries) > 1:
            for entry in entries:
                self._put([entry])
        elif size > MAX_ENTRY_BYTES:
            self.fail(f"one of its entries would take {size:,} bytes")
        elif outlet.queued - outlet.taken > QUEUED_BYTES:
            self.fail("the disk does not keep up")
        else:
            self._bytes += size
            self.queue.append(array)
            outlet.queued += size * self._has_started
            if not self.is_noticed:
                outlet.notice(self)
