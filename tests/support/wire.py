"""A client that sends whatever bytes a test likes, to a Simulation's server."""

from msgspec import msgpack

from thinkwheel_protocol import PROTOCOL_VERSION
from thinkwheel_protocol.wire.messages import (
    ACK_EVERY,
    Ack,
    Call,
    Frame,
    Goodbye,
    Hello,
    Joined,
    Ping,
    ServerMessage,
)


class RawClient:
    """It is its own Link."""

    def __init__(self, sim, acks=False):
        self.sim, self.messages, self.acks = sim, [], acks
        self.acked = 0
        self.is_closed, self.is_read, self.serial = False, True, 0
        self.connection = sim._host.connect(self)

    def send(self, message):
        self.messages.append(msgpack.decode(message, type=ServerMessage))
        if self.acks:
            heard = sum(not isinstance(event, Joined) for event in self.events)
            if isinstance(self.messages[-1], Ping) or heard - self.acked >= ACK_EVERY:
                self.acked = heard
                self.sim._loop.call_soon(self.connection.receive, [msgpack.encode(Ack(heard))])

    def close(self):
        self.is_closed = True

    def set_reading(self, reading):
        self.is_read = reading

    def say(self, *messages):
        """Deliver messages as one read. Bytes go as they are."""
        data = [m if isinstance(m, bytes) else msgpack.encode(m) for m in messages]
        self.sim._loop.call_soon(self.connection.receive, data)
        self.sim.advance(0)
        return self

    def join(self, **hello):
        self.say(Hello(PROTOCOL_VERSION, **hello))
        self.sim.step()
        return self

    def call(self, function, target=None, kind="World", **parameters):
        """The message, to pass to `say`."""
        self.serial += 1
        return Call(self.serial, kind, function, parameters, target, True)

    @property
    def events(self):
        return [event for m in self.messages if isinstance(m, Frame) for event in m.events]

    @property
    def goodbye(self):
        return next((m for m in self.messages if isinstance(m, Goodbye)), None)
