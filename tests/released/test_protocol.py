"""Bytes that the first release's client and server exchanged, played to today's.

A line of the recording is a virtual time, a direction and a message. `cut` is a lost connection.
To record a later protocol version in a file of its own, call `record`.
"""

from pathlib import Path

import pytest
from msgspec import msgpack

from tests.released.game import Sea
from tests.support.screens import click
from thinkwheel import FunctionHandler, RpcError
from thinkwheel.testing import Simulation
from thinkwheel.testing.network import ServerEnd, Socket

RECORDING = Path(__file__).with_name("protocol_1.txt")
HELLO = WELCOME = 0
WELCOMES_SECRETS = slice(7, 9)


class Lookout:
    def sight(self, miles):
        return f", land in {miles}"


def play(sim):
    """One voyage, as a client sees it."""
    client = sim.join(provide=[Lookout()], guest_key="0123456789abcdef")
    ship, escort = client.entities.of("Ship")
    assert (ship.afloat, ship.tons, ship.depth, ship.serial) == (True, -300, -2, 2**64 - 1)
    assert (ship.speed, ship.heading, ship.trim, ship.title) == (0.5, 0.1, 1.25, "Süd ⛵")
    assert (ship.seal, ship.flag, ship.berth, ship.crew.hands) == (b"\0\xff", "black", (1, "a"), 3)
    assert (ship.escort, ship.owner, ship.gold, escort.gold) == (escort, client.player, 7, None)

    assert sim.run(ship.call("load", barrels=2)).hands == 3
    assert (ship.hold, ship.ports) == ({"rum": [1, 2], "tea": []}, {2})
    assert (ship.log, ship.gold, ship.orders.function) == (["launched", "loaded"], 6, "load")
    ship.send("sail", x=4.5)
    click(client, "hail")
    sim.advance(4)
    sim.network(client).drop()
    sim.call(client, FunctionHandler.of(Sea.storm))
    sim.advance(1)
    assert (ship.x, escort.y, client.world.news) == (4.5, 20, "ahoy, land in 3")
    assert client.entities.of("Wreck")[0].planks == 2

    with pytest.raises(RpcError, match="overboard"):
        sim.call(client, FunctionHandler.of(Sea.mutiny))
    assert (client.entities.of("Spatial"), ship.gold) == ([ship], None)
    sim.world.close("landfall")
    sim.advance(1)
    assert (client.closed.code, client.closed.reason) == ("world_closed", "landfall")


def record(path):
    sim, lines = Simulation(Sea), []

    def noting(direction, method):
        def noted(self, message):
            lines.append(f"{sim.now!r} {direction} {bytes(message or b'').hex()}".strip())
            method(self, message)

        return noted

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Socket, "send", noting("up", Socket.send))
        patch.setattr(Socket, "cut", noting("cut", Socket.cut))
        patch.setattr(ServerEnd, "send", noting("down", ServerEnd.send))
        play(sim)
    path.write_text("\n".join(lines) + "\n")


def recorded():
    lines = (f"{line} ".split(" ") for line in RECORDING.read_text().splitlines())
    return [(float(time), direction, bytes.fromhex(data)) for time, direction, data, *_ in lines]


def as_far_as(old, new, secrets):
    """A new message without what the old one had no place for, and with the old one's secrets."""
    if isinstance(old, list) and isinstance(new, list):
        is_message = bool(old) and type(old[0]) is int  # only those may grow
        rest = [] if is_message else new[len(old) :]
        return [as_far_as(a, b, secrets) for a, b in zip(old, new, strict=False)] + rest
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("$") == "grant":
            secrets[old["token"]], new = new["token"], new | {"token": old["token"]}
        return {key: as_far_as(old[key], new[key], secrets) for key in old.keys() & new.keys()}
    return new


def test_todays_server_answers_the_released_client_as_it_did():
    sim, secrets, socket = Simulation(Sea), {}, None
    for time, direction, data in recorded():
        if direction == "down":
            old = msgpack.decode(data)
            if old[:2] == [3, "world_closed"]:
                sim.world.close("landfall")
            new = msgpack.decode(sim.run(socket.receive(), timeout=5))
            if old[0] == WELCOME:
                secrets |= zip(old[WELCOMES_SECRETS], new[WELCOMES_SECRETS], strict=True)
                new[WELCOMES_SECRETS] = old[WELCOMES_SECRETS]
            assert as_far_as(old, new, secrets) == old
            continue
        sim.advance(max(0, time - sim.now))
        if direction == "cut":
            socket.cut(silently=False)
            continue
        for old_secret, new_secret in secrets.items():
            data = data.replace(msgpack.encode(old_secret), msgpack.encode(new_secret))
        if msgpack.decode(data)[0] == HELLO:
            socket = Socket(sim._new_network(), sim._host)
        socket.send(data)
    assert not sim.world.alive


def test_todays_client_understands_the_released_server(monkeypatch):
    sim, script = Simulation(Sea), [line for line in recorded() if line[1] != "cut"]

    def answer(socket, message):
        """In place of the server: what followed this message in the recording."""
        _, direction, data = script.pop(0)
        old = msgpack.decode(data)
        assert (direction, as_far_as(old, msgpack.decode(message), {})) == ("up", old)
        while script and script[0][1] == "down":
            time, _, data = script.pop(0)
            sim._loop.call_at(time, socket._arrive, data)

    monkeypatch.setattr(Socket, "__init__", without_a_server(Socket.__init__))
    monkeypatch.setattr(Socket, "send", answer)
    play(sim)
    assert script == []


def without_a_server(init):
    class Nobody:
        def connect(self, link):
            return self

        def lost(self, on_purpose=False):
            pass

    return lambda socket, network, host: init(socket, network, Nobody())
