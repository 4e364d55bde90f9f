"""A tab of the replay in virtual time: the page's controls, and the Python SDK for its picture."""

import json
from random import Random
from types import SimpleNamespace

from thinkwheel import Recording, World
from thinkwheel.replay.serving import Replay
from thinkwheel.replay.timeline import Timeline
from thinkwheel.scheduling.clock import Clock
from thinkwheel.testing import Simulation
from thinkwheel.testing.network import Network
from thinkwheel_client import Client
from thinkwheel_client.network.line import Line
from thinkwheel_protocol.wire.messages import Hello


class Empty(World):
    pass


class Tab:
    """It is the Link of its own controls. Given another tab, it opens the same replay."""

    def __init__(self, source, *, eyes=None, at=0):
        if isinstance(source, Tab):
            self.sim, self.replay = source.sim, source.replay
        else:
            self.sim = Simulation(Empty)  # for its loop
            clock = Clock(self.sim._loop, self.sim._loop.time)
            self.replay = Replay(clock, Timeline(Recording.open(source)))
        self.is_closed, self.visit = False, self.replay.visit(self)
        self.outline = self.ask("open")
        self.ask("seek", to=at, eyes=eyes)
        host = SimpleNamespace(connect=self.replay.feed)
        self.network = Network(self.sim._loop, lambda: host, Random(0), 0)
        self.received = self.network.received = []
        line = Line(self.network._dial, Hello(1), self.outline["token"], 60, Random(0))
        self.client = Client(self.sim._loop, line, ())
        self.sim.advance(0)

    def send(self, message):
        self.answer = json.loads(message)

    def close(self):
        self.is_closed = True

    def ask(self, op, **fields):
        self.answer, request = None, json.dumps({"op": op, "id": 1, **fields}).encode()
        self.sim._loop.call_soon(self.visit.receive, [request])
        self.sim.advance(0)
        return self.answer.get("result")

    def play(self, seconds, speed=1):
        self.ask("play", playing=True, speed=speed)
        self.sim.advance(seconds)
        return self.ask("poll")

    def texts(self):
        return [command.text for command in self.client.ui.update() if hasattr(command, "text")]
