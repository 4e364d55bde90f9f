"""Recording what a client and a server say in a Simulation, and playing either side again.

A line of a recording is a virtual time, a direction and a message in hexadecimal, where `00*99`
is a run of one byte. `cut` is a lost connection.

The replays here compare whole messages, as release 0.1's test did. protocol_0_2 has its own.
"""

import re
from contextlib import contextmanager
from unittest.mock import patch

from msgspec import msgpack

from thinkwheel.testing.network import ServerEnd, Socket

HELLO = WELCOME = 0
WELCOMES_SECRETS = slice(7, 9)


def record(path, sim, play):
    lines = []

    def note(direction, data):
        runs = re.finditer(rb"(?s)(.)\1{63,}|(?:(?!(.)\2{63}).)+", bytes(data or b""))
        words = (f"{run[1].hex()}*{len(run[0])}" if run[1] else run[0].hex() for run in runs)
        lines.append(" ".join([repr(sim.now), direction, *words]))

    def noting(direction, method):
        def noted(self, message):
            note(direction, message)
            method(self, message)

        return noted

    with (
        patch.object(Socket, "send", noting("up", Socket.send)),
        patch.object(Socket, "cut", noting("cut", Socket.cut)),
        patch.object(ServerEnd, "send", noting("down", ServerEnd.send)),
    ):
        play(sim)
    path.write_text("\n".join(lines) + "\n")


def recorded(path):
    def unhex(word):
        digits, _, times = word.partition("*")
        return bytes.fromhex(digits) * int(times or 1)

    lines = map(str.split, path.read_text().splitlines())
    return [(float(time), way, b"".join(map(unhex, words))) for time, way, *words in lines]


def as_far_as(old, new, secrets):
    """A new message without what the old one had no place for, and with the old one's secrets."""
    if isinstance(old, list) and isinstance(new, list):
        is_message = bool(old) and type(old[0]) is int  # only those may grow
        rest = [] if is_message else new[len(old) :]
        if old[:1] == ["pieces"]:  # the features, of which there may now be more
            return [feature for feature in old if feature in new]
        return [as_far_as(a, b, secrets) for a, b in zip(old, new, strict=False)] + rest
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("$") == "grant":
            secrets[old["token"]], new = new["token"], new | {"token": old["token"]}
        return {key: as_far_as(old[key], new[key], secrets) for key in old.keys() & new.keys()}
    return new


def replay_client(path, sim, before):
    """Today's server must answer as the recorded one did. `before` is told what it is to say."""
    secrets, socket = {}, None
    for time, direction, data in recorded(path):
        if direction == "down":
            before(old := msgpack.decode(data))
            new = msgpack.decode(sim.run(socket.receive(), timeout=5))
            if old[0] == new[0] == WELCOME:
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


def replay_server(path, sim, play):
    """With today's client, `play` must say what the recorded one did, and see the same."""
    script = [line for line in recorded(path) if line[1] in ("up", "down")]

    def answer(socket, message):
        """In place of the server: what followed this message in the recording."""
        _, direction, data = script.pop(0)
        old = msgpack.decode(data)
        assert (direction, as_far_as(old, msgpack.decode(message), {})) == ("up", old)
        while script and script[0][1] == "down":
            time, _, data = script.pop(0)
            sim._loop.call_at(time, socket._arrive, data)

    with answered_by(answer):
        play(sim)
    assert script == []


@contextmanager
def answered_by(answer):
    """Sockets reach no server, and what they send goes to `answer`."""

    def without_a_server(socket, network, host, init=Socket.__init__):
        init(socket, network, Nobody())

    with patch.object(Socket, "__init__", without_a_server), patch.object(Socket, "send", answer):
        yield


class Nobody:
    def connect(self, link):
        return self

    def lost(self, on_purpose=False):
        pass
