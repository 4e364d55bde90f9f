"""Playing one side of a recording to today's other side, and holding that only to its meaning."""

from itertools import groupby

from msgspec import msgpack

from tests.released.exchange import answered_by, as_far_as, recorded
from tests.released.protocol_0_2.reader import Reader
from thinkwheel.testing.network import Socket

HELLO, ACK, STEP = 0, 3, 4
HELLOS_FEATURES = 12
PATIENCE = 5
"""Seconds by which today's server may be later than the recorded one."""


def read(path):
    reader = Reader()
    for _, direction, data in recorded(path):
        if direction == "down":
            reader.read(data)
    return reader


def known_part(old, new):
    """Without the keys that maps have gained, which a client of 0.2 ignores."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: known_part(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list | tuple) and type(old) is type(new) and len(old) == len(new):
        return type(new)(map(known_part, old, new))
    return new


def replay_client(path, sim, without=None):
    """Says what the recorded client did, but for its Acks, which follow today's Pings.

    Whenever that client spoke after listening, and at the end, it must know what it knew then.
    """
    socket, before, has_listened, steps = None, 0, False, set()
    then, now = Reader(), Reader(lambda message: socket.send(msgpack.encode(message)))

    def listen(seconds):
        end = sim.now + seconds
        while True:
            sim.advance(min(0.05, max(0, end - sim.now)))
            while socket and socket._arrived:
                if data := socket._arrived.popleft():
                    now.read(data)
            if sim.now >= end - 1e-9:
                return

    def catch_up():
        expected, end = then.meaning(), sim.now + PATIENCE
        while known_part(expected, now.meaning()) != expected and sim.now < end:
            listen(0.05)
        assert known_part(expected, now.meaning()) == expected

    for time, direction, data in recorded(path):
        message = msgpack.decode(data)
        if direction == "down":
            then.read(data)
            has_listened = True
        elif message[0] != ACK:
            listen(time - before)
            if has_listened and not (message[0] == STEP and steps):  # inputs wait for nothing
                catch_up()
            before, has_listened = time, False
            if message[0] == HELLO:
                socket = Socket(sim._new_network(), sim._host)
                message[HELLOS_FEATURES] = [f for f in message[HELLOS_FEATURES] if f != without]
            elif message[0] == STEP:
                steps.add(tuple(message[1:4]))
            for place, secret in then.secrets.items():
                message = [now.secrets[place] if item == secret else item for item in message]
            socket.send(msgpack.encode(message))
    catch_up()
    listen(1)
    catch_up()

    steps &= then.after_step.keys()
    shown = steps & now.after_step.keys()  # a frame may include several
    assert len(shown) >= len(steps) / 4
    for step in shown:
        assert known_part(then.after_step[step], now.after_step[step]) == then.after_step[step]
    return now


def replay_server(path, sim, play):
    """With today's client, `play` must see the same, and ask what the recorded one asked.

    When to send a Step or an Ack is the client's choice, so the recording waits for neither.
    """
    script, said = [], {ACK: [], STEP: []}
    was_said = {ACK: [], STEP: []}
    for time, direction, data in recorded(path):
        if direction == "up" and (message := msgpack.decode(data))[0] in was_said:
            was_said[message[0]].append(message)
        else:
            script.append((time, direction, data))

    def answer(socket, data):
        if (message := msgpack.decode(data))[0] in said:
            said[message[0]].append(message)
            return
        old = msgpack.decode(script.pop(0)[2])
        assert as_far_as(old, message, {}) == old
        while script and script[0][1] == "down":
            time, _, data = script.pop(0)
            sim._loop.call_at(time, socket._arrive, data)

    with answered_by(answer):
        play(sim)
    assert script == []
    assert {ack[1] for ack in said[ACK]} >= {ack[1] for ack in was_said[ACK]}
    assert inputs_in(said[STEP]) == inputs_in(was_said[STEP])


def inputs_in(steps):
    """Without repeats, whose number depends on the pace."""
    for _, run in groupby(steps, key=lambda step: step[2]):
        numbers = [step[3] for step in run]
        assert numbers == list(range(len(numbers)))
    return [each for each, _ in groupby((step[1], step[5]) for step in steps)]
