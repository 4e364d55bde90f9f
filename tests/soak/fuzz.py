"""Coverage-guided fuzzing of the message decoders, the save loader and the reader of recordings,
for a bounded time.

An input that fails is written to the current folder. Give it to --replay, with its target.
FUZZ_SECONDS=60 shortens the run.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from math import dist
from pathlib import Path
from unittest.mock import patch

import atheris
from msgspec import msgpack

sys.path.insert(0, str(Path(__file__).parents[2]))

with atheris.instrument_imports(include=["thinkwheel", "thinkwheel_protocol"]):
    from tests.server.saves.format_1.game import Gem, Relic
    from tests.support.loading import EXPORT, SEGMENTS, Loader
    from tests.support.recordings import PINNED, blocks_in, read_everything, write_part
    from tests.support.steps import STRIDE, Yard
    from tests.support.wire import RawClient
    from thinkwheel import FunctionHandler, HandlerError, Limits, World, rpc
    from thinkwheel.saves.exchange import from_json, to_json
    from thinkwheel.saves.format import write_segment
    from thinkwheel.testing import Simulation
    from thinkwheel_protocol import PROTOCOL_VERSION
    from thinkwheel_protocol.errors import BadValue
    from thinkwheel_protocol.wire.messages import (
        FEATURES,
        Ack,
        Answer,
        Browse,
        Call,
        Hello,
        Resume,
        Step,
    )

BETWEEN = b"\xc1\xc1"  # MessagePack has no use for this byte
RUNNER = 4
"""The id of the first player's, in a Yard."""


class Post(World):
    saved = False
    close_when_empty = False
    kept: FunctionHandler | None = None

    def on_create(self):
        self.spawn(Relic(title="A"))

    @rpc(who="anyone")
    def take(
        self,
        gems: list[Gem],
        prices: dict[int, bytes] | None = None,
        marks: frozenset[tuple[int, float]] = frozenset(),
        relic: Relic | None = None,
        handler: FunctionHandler | None = None,
    ) -> list[Gem]:
        self.kept = handler
        return gems


class FailOnError(logging.Handler):
    """The server survives a fault by logging it, and that counts as a find."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.records = []

    def emit(self, record):
        self.records.append(self.format(record))


def only_bad_values(steps, stepper, error):
    """An aim may be too large for the angle. That is the game's fault, and no find."""
    if not isinstance(error, BadValue):
        raise error


class Targets:
    def __init__(self):
        self.loader, self.sim, self.uses = Loader(), None, 0

    def hello(self, data):
        RawClient(self._server()).say(data).connection.lost(on_purpose=True)
        self.sim.step()

    def message(self, data):
        client = RawClient(self._server()).join(name="main").say(data)
        self.sim.step()
        client.connection.lost(on_purpose=True)

    def steps(self, data):
        """Messages in a row, with a tick between two wherever there is an empty one."""
        sim = Simulation(Yard)
        client = RawClient(sim, acks=True).join(features=FEATURES)
        with patch("thinkwheel.sessions.steps.Steps._note_fault", only_bad_values):
            for message in data.split(BETWEEN):
                client.say(message) if message else sim.step()
            sim.step(12)
        runner = sim.world.entities.get(RUNNER)
        assert runner is None or dist((runner.x, runner.y), (64, 64)) <= STRIDE * (
            sim.world.tick + 1
        )

    def handler(self, data):
        for load in (FunctionHandler.from_msgpack, FunctionHandler.from_json):
            with suppress(HandlerError):
                load(data, [Post])

    def segment(self, data):
        self.loader.load_segments([data])

    def export(self, data):
        self.loader.load_export(data)

    def recording(self, data):
        """Entries in a row, in a block with the right checksums: any other would be passed over."""
        with tempfile.TemporaryDirectory() as folder:
            header, *entries = data.split(BETWEEN)
            write_part(Path(folder, "0001-000001.twr"), [(0, 0, [header]), (1, 1, entries)])
            read_everything(folder)

    def _server(self):
        if self.uses % 500 == 0:
            self.sim = Simulation(Post, limits=Limits(worlds=5))
        self.uses += 1
        return self.sim


def seeds():
    small = from_json(EXPORT).saved
    small.header.random = None  # or nearly every mutation would land in it
    parameters = {"gems": [{"carats": 1.5, "mood": "wild"}], "prices": [[1, "AA=="]], "relic": 2}
    parameters["marks"] = [[1, 0.5]]
    handler = FunctionHandler("Post", "take", parameters)
    call = Call(1, "Post", "take", parameters | {"handler": handler}, None, True)
    hellos = [
        Hello(PROTOCOL_VERSION, "Post", "main", "token", {}, "k" * 16),
        Hello(PROTOCOL_VERSION, labels={"a": "b"}, browse=Browse("a", 5)),
        Hello(PROTOCOL_VERSION, name="main", resume=Resume("uid", "session", 1)),
        Hello(PROTOCOL_VERSION, create={}, ticket="t"),
    ]
    steps = [
        Step(RUNNER, 1 + n // 4, n % 4, 256 * n, [1, 0.5, 30.0, True], n == 3) for n in range(6)
    ]
    steps += [Call(1, "Runner", "where", {}, RUNNER, True), Ack(1)]
    return {
        "hello": map(msgpack.encode, hellos),
        "message": map(msgpack.encode, [call, Ack(1), Answer(1, [True])]),
        "steps": [(BETWEEN * ticks).join(map(msgpack.encode, steps)) for ticks in (1, 2, 12)],
        "handler": [handler.to_msgpack(), handler.to_json().encode()],
        "segment": [write_segment(small), *SEGMENTS],
        "recording": [
            BETWEEN.join([entry for *_, entries in blocks_in(part) for entry in entries][:120])
            for part in sorted(PINNED.iterdir())
        ],
        "export": [to_json(small, "Castle", "main", [handler.to_msgpack()]).encode()],
    }


def fuzz(target, arguments):
    run, log = getattr(Targets(), target), FailOnError()
    logging.basicConfig(level=logging.ERROR, handlers=[log])

    def try_one(data):
        run(data)
        assert not log.records, log.records[0]

    atheris.Setup([sys.argv[0], *arguments], try_one)
    atheris.Fuzz()


def main():
    corpus, seconds = seeds(), os.environ.get("FUZZ_SECONDS", "600")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=seconds, help="for all targets together")
    parser.add_argument("--target", choices=corpus)
    parser.add_argument("--replay", metavar="FILE", help="an input, or a folder to start from")
    options = parser.parse_args()
    if options.target and options.replay:
        fuzz(options.target, [options.replay, f"-max_total_time={options.seconds}", "-timeout=10"])
    targets = [options.target] if options.target else list(corpus)
    for target in targets:  # a process each, since libFuzzer exits when it is done
        with tempfile.TemporaryDirectory() as folder:
            for number, seed in enumerate(corpus[target]):
                Path(folder, str(number)).write_bytes(seed)
            seconds = max(1, options.seconds // len(targets))
            command = [__file__, f"--target={target}", f"--replay={folder}", f"--seconds={seconds}"]
            run = subprocess.run([sys.executable, *command], capture_output=True, text=True)
        if run.returncode:
            sys.exit(f"{run.stdout[-4000:]}{run.stderr[-2000:]}\n{target} failed")
        print(f"{target}: {run.stderr.splitlines()[-1]}", flush=True)


if __name__ == "__main__":
    main()
