"""The Python SDK's run of the wire vectors."""

import asyncio
import json
import re
from collections import deque
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from msgspec import msgpack

from tests.conformance.wire.notation import described, described_fields, plain
from thinkwheel.testing.loop import VirtualLoop
from thinkwheel_client import Client, RpcError
from thinkwheel_client.network.line import Line
from thinkwheel_protocol import PROTOCOL_VERSION
from thinkwheel_protocol.wire.messages import FEATURES, Hello

FILES = {f.stem: json.loads(f.read_bytes()) for f in sorted(Path(__file__).parent.glob("*.json"))}
SERVER = "ws://game.test"
MSGPACK = FILES.pop("msgpack")


def test_msgspec_reads_and_writes_these_bytes():
    for text, value in MSGPACK["both_ways"]:
        assert msgpack.encode(plain(value)).hex() == text
    for text, value in MSGPACK["both_ways"] + MSGPACK["read_only"]:
        assert described(msgpack.decode(bytes.fromhex(text))) == value
    for text in MSGPACK["refused"]:
        with pytest.raises((ValueError, MemoryError)):
            msgpack.decode(bytes.fromhex(text))


@pytest.mark.parametrize(
    ("schema", "steps", "spectate"),
    [
        pytest.param(
            file["schema"], case["steps"], file.get("spectate", False), id=f"{name}: {case['name']}"
        )
        for name, file in FILES.items()
        for case in file["cases"]
    ],
)
def test_a_conversation(schema, steps, spectate):
    script = Script(schema, spectate)
    for step in steps:
        for action, value in step.items():
            script.loop.call_soon(script.attempt, action, value)
            script.loop.run(script.loop.now + (value if action == "advance" else 0))
            assert script.mismatches == [], step
    script.loop.call_soon(script.close, True)
    script.loop.run(script.loop.now)


def test_both_sdks_have_the_same_features():
    source = Path(__file__).parents[3] / "client_sdk/web/src/wire/messages.js"
    listed = re.search(r"FEATURES = Object.freeze\(\[(.*?)\]", source.read_text(), re.DOTALL)[1]
    assert re.findall(r'"(.*?)"', listed) == FEATURES


def drained(items):
    taken, items[:] = items[:], []
    return taken


class Wire:
    def __init__(self, sent):
        self.sent, self.left = sent, False
        self._arrived, self._has_arrived = deque(), asyncio.Event()

    def arrive(self, message):
        self._arrived.append(message)
        self._has_arrived.set()

    def send(self, message):
        self.sent.append(msgpack.decode(message))

    async def receive(self):
        while not self._arrived:
            self._has_arrived.clear()
            await self._has_arrived.wait()
        if (message := self._arrived.popleft()) is None:
            raise OSError("cut")
        return message

    async def close(self, *, leaving):
        self.left = leaving


class Script:
    """An action's method returns None. A check's returns what it finds, in notation."""

    def __init__(self, schema, spectate=False):
        self.loop, self.mismatches = VirtualLoop(), []
        self._schema, self._wires, self._sent, self._noted, self._outcomes = schema, [], [], [], {}
        hello = Hello(PROTOCOL_VERSION, guest_key="0123456789abcdef", spectate=spectate)
        line = Line(self._dial, hello, None, 60, Random(0), f"{SERVER}/play")
        self._client = Client(self.loop, line)
        self._client._session.joined.add_done_callback(lambda joined: joined.exception())
        self._tasks, self._dialled, self._held = [], [], {}
        self.loop.run(self.loop.now)

    def attempt(self, action, value):
        try:
            found = getattr(self, action)(value)
        except Exception as error:
            found = error
        if found is not None and found != (plain(value) if action == "sent" else value):
            self.mismatches.append((action, found))

    async def _dial(self, url):
        self._dialled.append(url.removeprefix(SERVER))
        self._wires.append(Wire(self._sent))
        return self._wires[-1]

    def _entity(self, entity_id):
        return self._client.entities[int(entity_id)]

    def _read(self, wanted, read):
        return {
            entity_id: {name: described(read(self._entity(entity_id), name)) for name in fields}
            for entity_id, fields in wanted.items()
        }

    def note(self, _):
        pass

    advance = note

    def receive(self, message):
        whole = [self._schema if item == "$schema" else item for item in message]
        self._wires[-1].arrive(msgpack.encode(plain(whole)))

    def cut(self, _):
        self._wires[-1].arrive(None)

    def close(self, _):
        self._tasks.append(self.loop.create_task(self._client.close()))

    def listen(self, _):
        client, note = self._client, self._noted.append
        client.on_spawn(lambda entity: note(["spawn", entity.id]))
        client.on_change(lambda entity, old: note(["change", entity.id, described_fields(old)]))
        client.on_despawn(lambda entity, departure: note(["despawn", entity.id, departure]))
        client.on_status(lambda status: note(["status", status]))
        client.on_emit(lambda entity, name: note(["emit", entity.id, name]))
        client.on_download(lambda name, data: note(["download", name, data.decode()]))
        client.on_sound(lambda *sound: note(described(["sound", *sound])))

    def listen_for_trouble(self, _):
        self._client.on_stall(lambda is_stalled: self._noted.append(["stall", is_stalled]))
        self._client.on_session_lost(lambda is_new: self._noted.append(["session lost", is_new]))

    def ponder(self, function):
        async def never_answer(**_):
            try:
                await asyncio.Event().wait()
            finally:
                self._noted.append(["withdrawn"])

        self._client.provide(SimpleNamespace(**{function: never_answer}))

    def call(self, call):
        label, entity_id, function, parameters = call

        async def finish():
            try:
                result = await self._entity(entity_id).call(function, **plain(parameters))
                self._outcomes[label] = {"result": described(result)}
            except RpcError as error:
                self._outcomes[label] = {"error": error.code}

        self._tasks.append(self.loop.create_task(finish()))

    def send(self, call):
        entity_id, function, parameters = call
        self._entity(entity_id).send(function, **plain(parameters))

    def listen_for_emits(self, _):
        self._client.on_emit(lambda entity, name: self._noted.append(["emit", entity.id, name]))

    def predict(self, step):
        entity_id, parameters, _ = step
        return [entity_id, parameters, self._entity(entity_id).predict(**parameters)]

    def steer(self, held):
        entity_id, parameters = held
        if entity_id not in self._held:
            self._client.steer(self._entity(entity_id), lambda: self._held[entity_id])
        self._held[entity_id] = parameters

    def provide(self, offer):
        function, result = offer

        def answer(**parameters):
            self._noted.append([function, described_fields(parameters)])
            return plain(result)

        self._client.provide(SimpleNamespace(**{function: answer}))

    def sent(self, _):
        sent = drained(self._sent)
        sent = [each[:-1] if FEATURES in each and not each[-1] else each for each in sent]
        sent = [each[:-1] if each[-2:] == [FEATURES, None] else each for each in sent]
        return [["$features" if item == FEATURES else item for item in each] for each in sent]

    def dialled(self, _):
        return drained(self._dialled)

    def callbacks(self, _):
        return drained(self._noted)

    def outcomes(self, _):
        return dict(self._outcomes)

    def ids(self, _):
        return sorted(self._client.entities)

    def fields(self, wanted):
        return self._read(wanted, getattr)

    def shown(self, wanted):
        def read(entity, name):
            value = entity.interpolated(name)
            return round(value, 6) if isinstance(value, int | float) else value  # a swarm's column

        return self._read(wanted, read)

    def clock(self, _):
        clock = self._client.clock
        return [round(clock.now(), 6), clock.paused, min(clock.time_scale, 1000)]

    def tile_map(self, wanted):
        if (tile_map := self._client.world.tile_map) is None:
            return []
        cell = tile_map.cell_at(*wanted[1])
        return described([tile_map.id, wanted[1], cell, tile_map.center_of(cell)])

    def status(self, _):
        return self._client.status

    def closed(self, _):
        return self._client.closed.code

    def left(self, _):
        return self._wires[0].left
