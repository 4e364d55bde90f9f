"""The quick ways into and out of an rpc agree with the general ones."""

from random import Random
from typing import Annotated

import pytest
from msgspec import Meta, msgpack

from tests.server.speedups.values import any_value
from tests.support.wire import RawClient
from thinkwheel import F32, U8, U64, Limits, World, rpc
from thinkwheel.classes.rpc import Rpc
from thinkwheel.testing import Simulation
from thinkwheel_protocol.signature import signature_of
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.wire.messages import Ack, Step

KINDS = [bool, int, float, str, U8, U64, F32]
KINDS += [Annotated[int, Meta(ge=2**31)], Annotated[float, Meta(ge=-9, le=9)]]


def outcome(convert, value):
    try:
        return repr(convert(value, NO_WORLD))
    except Exception as error:
        return repr(error)


@pytest.mark.parametrize("kind", KINDS)
def test_parameters_and_results_come_out_as_the_signature_has_them(kind):
    def method(self, value: kind, given: U8 = 0) -> kind: ...

    random, signature = Random(1), signature_of(method)
    quick = Rpc.of(method, signature, "anyone")
    for _ in range(1000):
        value = random.choice([any_value(random, []), 2**30 - 1, 2**30, -(2**30)])
        plain = {"value": value, random.choice(["given", "given", "value", "other"]): 1}
        assert outcome(quick.load, plain) == outcome(signature.load, plain)
        assert outcome(quick.check_result, value) == outcome(signature.result.check, value)


@pytest.mark.parametrize(
    "given", [{"given": 1, "target": 2, "function": 3}, {"function": 3, "given": 1}, {"given": 1}]
)
def test_a_method_gets_its_arguments_by_name_whatever_they_are_called(given):
    def method(self, given: int, target: int = 8, *, function: int = 9) -> None:
        return self, given, target, function

    invoke = Rpc.of(method, signature_of(method), "anyone").invoke
    assert invoke("self", given) == method("self", **given)


def test_a_method_gets_its_arguments_by_name_whatever_their_order():
    def declared(self, a: int, b: int) -> None: ...

    for method in (lambda self, a, b: (a, b), lambda self, b, a: (a, b)):
        invoke = Rpc.of(method, signature_of(declared), "anyone").invoke
        assert invoke("self", {"b": 2, "a": 1}) == (1, 2)


@pytest.mark.parametrize("other", [Ack(0), Step(9, 1, 0, 0, [])])
def test_a_turn_is_timed_from_its_start_whatever_is_in_the_inbox(other):
    class Slow(World):
        runs: int = 0

        @rpc(who="anyone")
        def work(self) -> None:
            self.runs += 1

    sim = Simulation(Slow, limits=Limits(turn_seconds=3.5))
    client, turns = RawClient(sim).join(), []
    client.connection._now = lambda: sim.now + sim.world.runs  # each takes a second
    messages = [client.call("work") for _ in range(2)] + [other]
    messages += [client.call("work") for _ in range(4)]
    sim._loop.call_soon(client.connection.receive, list(map(msgpack.encode, messages)))
    sim._loop.call_soon(lambda: turns.append(sim.world.runs))
    sim.advance(0)
    assert turns == [4]
