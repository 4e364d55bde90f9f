"""Running the same steps on the server, in the Python SDK and in the browser SDK."""

import json
import linecache
import shutil
import subprocess
import sys
from enum import Enum
from itertools import count
from textwrap import dedent
from types import ModuleType

import pytest
from msgspec import msgpack

from tests.browser.support import WEB
from tests.conformance.wire.notation import described
from thinkwheel import HandlerError
from thinkwheel.prediction.step import step_of
from thinkwheel.testing import Simulation
from thinkwheel_client.prediction.runner import Runner, input_of
from thinkwheel_client.replica.entity import schema_of, stored_values
from thinkwheel_client.replica.replica import Replica
from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.wire import messages

PRELUDE = (
    "import enum, math, typing; from typing import Annotated, ClassVar, Literal; "
    "from msgspec import Meta; from thinkwheel import *; "
    "from thinkwheel import Circle, Rectangle, Shape, TileLayer, TileMap, server_only, wraps_at; "
    "Axis = Annotated[float, Meta(ge=-1, le=1)]"
)
_numbers = count()


def game_from(source, monkeypatch):
    """A module with this source, whose first line is the one after the opening quotes."""
    module = ModuleType(f"game_{next(_numbers)}")
    path, text = f"<{module.__name__}>", dedent(source).removeprefix("\n")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(linecache.cache, path, (0, None, text.splitlines(keepends=True), path))
    exec(PRELUDE, vars(module))
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    return module


def in_node(script):
    if (node := shutil.which("node")) is None:
        pytest.skip("needs Node 20.10 or later (https://nodejs.org)")
    run = subprocess.run(
        [node, "test/support/run_steps.js"],
        cwd=WEB,
        input=json.dumps(script),
        capture_output=True,
        text=True,
    )
    assert not run.returncode, run.stderr
    return json.loads(run.stdout, parse_int=_as_javascript_meant)


def _as_javascript_meant(text):
    return int(text) if abs(int(text)) < 2**53 else float(text)


class ThreePlaces:
    """`steps` compares the two Pythons as it goes, and `finish` compares the browser with them."""

    def __init__(self):
        self._script, self._expected = [], []

    def open(self, world):
        self.sim = Simulation(world)
        client = self.sim.join()
        self.player = self.sim.world.players[client.player.id]
        self._network = self.sim.network(client)
        self._network.received = []
        self._network.drop()  # so that the record starts at a Welcome
        self.sim.advance(1)
        return self.sim.world

    def steps(self, entity, inputs, note=""):
        """The clients hear of the world as it is, and then nothing until they have run these."""
        self.sim.step(2)
        for message in self._network.received:
            self._script.append(["receive", message.hex()])
            self._receive(msgpack.decode(message, type=messages.ServerMessage))
        self._network.received.clear()
        self._script.append(["start", entity.id])
        copy, step = self.replica.find(entity.id), step_of(type(entity), type(self.sim.world))
        program, state, last = schema_of(copy).step, dict(stored_values(copy)), None
        outcomes = []
        for given in inputs:
            self._script.append(["step", entity.id, {k: described(v) for k, v in given.items()}])
            try:
                last = input_of(program, given, last)
            except HandlerError as error:
                outcomes.append({"refused": error.code, "parameter": error.parameter})
                continue
            is_idle, error, _ = self._runner.run(copy, state, last, lambda name: None)
            fields = {name: described(state[name]) for name in program.writes}
            outcomes.append({"fields": fields, "is_idle": is_idle, "raises": bool(error)})
            wanted = _on_the_server(step, entity, last)
            assert outcomes[-1] == wanted, f"{outcomes[-1]}\n{wanted}\n{error!r} {given}\n{note}"
        self._expected += [(outcome, note) for outcome in outcomes]
        return outcomes

    def finish(self):
        for found, (expected, note) in zip(in_node(self._script), self._expected, strict=True):
            assert found == expected, f"{found}\n{expected}\n{note}"

    def _receive(self, message):
        if isinstance(message, messages.Welcome):
            self.replica = Replica(None)
            self.replica.restart(message.world_id, message.world_uid)
            self._runner = Runner(self.replica)
            self._receive(message.schema)
        elif isinstance(message, messages.Schema):
            self.replica.declare(message.classes)
        elif isinstance(message, messages.Frame):
            self._runner.note(self.replica.apply(message.rows))


def _on_the_server(step, entity, values):
    arguments = step.load(to_wire(values))
    try:
        is_idle, raises = step.is_idle(entity, arguments), False
    except (ArithmeticError, LookupError, ValueError, TypeError, AttributeError, NameError):
        is_idle, raises = False, True
    fields = {name: getattr(entity, name) for name in step.program.writes}
    fields = {name: described(v.value if isinstance(v, Enum) else v) for name, v in fields.items()}
    return {"fields": fields, "is_idle": is_idle, "raises": raises}
