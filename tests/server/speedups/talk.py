"""Random calls through a websocket with no socket under it, and the bytes that come back."""

from functools import partial
from random import Random
from typing import Annotated
from unittest.mock import Mock
from zlib import crc32

from msgspec import Meta, msgpack
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from tests.server.speedups.values import any_value
from thinkwheel import F32, U8, U64, Entity, Limits, World, rpc
from thinkwheel.testing import Simulation
from thinkwheel.transport.site import Site
from thinkwheel.transport.sockets import Sockets
from thinkwheel.transport.websocket import WebSocket
from thinkwheel_protocol.wire.messages import FEATURES, PROTOCOL_VERSION, Ack, Call, Hello, Step


class Pen(Entity):
    ink: float = 0

    @rpc(predicted=True)
    def write(self, flow: Annotated[float, Meta(ge=-1, le=1)]) -> None:
        self.ink += flow


class Desk(World):
    paper: bytes = b""

    def on_join(self, player):
        self.spawn(Pen(), owner=player)

    @rpc(who="anyone")
    def numbers(self, a: U8, b: Annotated[float, Meta(ge=-9, le=9)] = 1) -> None:
        self.note(a, b)

    @rpc(who="anyone")
    def wide(self, a: U64, b: float) -> None:
        self.note(a, b)

    @rpc(who="anyone")
    def words(self, a: bool, b: str) -> str:
        self.note(a, b)
        return b

    @rpc(who="anyone", latest=True)
    def rounded(self, a: int, b: F32) -> None:
        self.note(a, b)

    def note(self, *arguments):
        print("call", self.caller, arguments)
        self.paper = self.random.randbytes(self.random.choice([1, 110, 250, 4070, 9000]))


def any_call(random, serial):
    function = random.choice(["numbers", "wide", "words", "rounded"])
    usual = {"a": True, "b": "x" * random.randrange(200)} if function == "words" else {}
    parameters = {"a": random.randrange(300), "b": random.uniform(-10, 10)} | usual
    if random.random() < 0.5:
        parameters[random.choice("abc")] = any_value(random, [])
    if random.random() < 0.1:
        del parameters[random.choice("ab")]
    return Call(serial, "Desk", function, parameters, None, random.random() < 0.3)


def on_the_wire(random, message):
    try:
        payload = msgpack.encode(message)
    except (TypeError, OverflowError):
        return b""
    frames = [Frame(Opcode.BINARY, payload)]
    if random.random() < 0.1:
        frames = [Frame(Opcode.BINARY, payload[:3], fin=False), Frame(Opcode.CONT, payload[3:])]
    return b"".join(frame.serialize(mask=True) for frame in frames)


def talk(seed):
    random, written = Random(seed), []
    longest = random.choice([250, 2**20, 2**20])
    limits = Limits(calls_per_second=25, message_bytes=longest, turn_seconds=1e6)
    sim, site = Simulation(Desk, seed=seed, limits=limits), Site([])
    site.connect = sim._host.connect
    socket = WebSocket(Sockets(limits), site)
    transport = Mock(write=written.append, writelines=written.extend, is_closing=lambda: False)

    def read(data):
        cut = random.randrange(len(data) + 1) if random.random() < 0.3 else 0
        for part in filter(None, (data[:cut], data[cut:])):
            sim._loop.call_soon(partial(socket.data_received, part))
        sim.advance(random.choice([0, 0.01, 0.05, 0.1]))

    sim._loop.call_soon(socket.connection_made, transport)
    read(ClientProtocol(parse_uri("ws://game")).connect().serialize())
    read(on_the_wire(random, Hello(PROTOCOL_VERSION, features=FEATURES)))
    sim.step(2)
    onlookers = [sim.network(sim.join()) for _ in range(2)]  # they share their long frames
    for network in onlookers:
        network.received = []
    written.clear()  # the greeting has secrets, which no seed decides
    serial = random.choice([0, 100, 2**16 - 50, 2**32 - 50])
    for number in range(100):
        calls = [any_call(random, serial := serial + 1) for _ in range(random.choice([0, 1, 1, 5]))]
        if number == 10:  # so many replies need a longer header
            calls += [Call(serial := serial + 1, "Desk", "no", {}, None, True) for _ in range(17)]
        if number >= 50 and random.random() < 0.8:  # from its first input on, a call may wait
            flow = any_value(random, []) if random.random() < 0.1 else random.uniform(-1, 1)
            calls.insert(random.randint(0, len(calls)), Step(3, 1, number, 0, [flow]))
        if session := socket._connection.session:
            calls += [Ack(session.events.sent)] * (random.random() < 0.5)
        read(b"".join(on_the_wire(random, message) for message in calls))
    print("socket", b"".join(written).hex(), sim._host.counters.bytes_sent)
    for network in onlookers:
        print("onlooker", *map(crc32, network.received))
