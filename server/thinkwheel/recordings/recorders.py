"""Giving each world of a process its recorder."""

import platform
import sys
from functools import cache
from importlib.metadata import version

from ..hosting.runtime import Runtime
from ..storage.ledger import Claim
from .capture import StateCapture
from .format import Header
from .input_recorder import InputRecorder, record_inputs
from .recorder import Recorder
from .writer import Writer


@cache
def made_with() -> str:
    ours, python = version("thinkwheel"), platform.python_version()
    return f"Thinkwheel {ours} and Python {python} on {sys.platform} {platform.machine()}"


class Recorders:
    def __init__(self, writer: Writer, rate: float | None = None) -> None:
        """`rate` is the most states a second to record of each world, or None for all."""
        self.writer, self._rate, self._made_with = writer, rate, made_with()
        self.by_runtime: dict[Runtime, Recorder] = {}
        self._inputs: dict[Runtime, InputRecorder] = {}

    def begin(self, runtime: Runtime, claim: Claim) -> None:
        """The world is empty, and none of its code has run."""
        world, clock = runtime.world, runtime.ticker.clock
        header = Header(
            type(world).__name__, claim.lease.name, runtime.uid, float(world.tick_rate),
            runtime.ticker.current_tick(), clock.wall_time(), bool(claim.segments), self._made_with,
        )  # fmt: skip
        recorder = Recorder(header, claim.lease.epoch, clock, self.writer)
        self.by_runtime[runtime] = recorder
        recorder.guard(self._attach)(recorder, runtime, claim)

    def start(self, runtime: Runtime) -> None:
        self.by_runtime[runtime].start()

    def end(self, runtime: Runtime) -> None:
        recorder, goodbye = self.by_runtime.pop(runtime, None), runtime.lifecycle.goodbye
        self._inputs.pop(runtime, None)
        if recorder is not None and goodbye is not None:
            recorder.end(runtime.ticker.current_tick(), goodbye.reason, is_final=not goodbye.retry)

    def write(self) -> None:
        """With no writer's thread: bring the files up to date, to the last call."""
        for inputs in self._inputs.values():
            inputs.flush()
        self.writer.write()

    def abandon(self) -> None:
        """As if the process had died just after a write: no run gets its end."""
        for recorder in self.by_runtime.values():
            recorder.is_open = False

    def _attach(self, recorder: Recorder, runtime: Runtime, claim: Claim) -> None:
        """Have the world's state and its inputs recorded."""
        StateCapture(recorder, runtime, self._rate)
        self._inputs[runtime] = record_inputs(recorder, runtime, claim, self._rate)
