"""Whatever bytes a client sends, it gets an answer or a close, and nobody else notices."""

from enum import Flag
from typing import Annotated, Literal

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Meta, Struct, msgpack

from tests.support.calls import call, seat
from tests.support.wire import RawClient
from thinkwheel import (
    F32,
    ClientInterface,
    Entity,
    FunctionHandler,
    Limits,
    Transient,
    World,
    fixed_point,
    rpc,
)
from thinkwheel.testing import Simulation
from thinkwheel_protocol import PROTOCOL_VERSION
from thinkwheel_protocol.wire.messages import Failure, Hello, Reply


class Sides(Flag):
    LEFT = 1
    RIGHT = 2
    ALL = 15


class Parcel(Struct, frozen=True):
    a: int = 0
    b: tuple[F32, ...] = ()


class Porter(ClientInterface):
    def fetch(self) -> dict[int, Parcel]: ...


class Desk(World):
    rings: int = 0
    ticks: int = 0
    work: Transient[object] = None

    class JoinOptions(Struct):
        a: Parcel | None = None
        b: dict[int, bytes] = {}

    def think(self):
        self.ticks += 1
        self.set_next_think(self.time)

    def fetched(self, parcels: dict[int, Parcel] | None) -> None: ...

    @rpc(who="anyone")
    def ring(self, note: list | None = None) -> int:
        self.rings += 1
        if self.work:
            self.work()
        return self.rings

    @rpc(who="anyone")
    def take(
        self,
        a: Parcel | None = None,
        b: dict[int, set[bytes]] | None = None,
        c: Annotated[float, fixed_point(0.1, bits=8)] = 0,
        d: Entity | None = None,
        e: FunctionHandler | None = None,
        f: Sides = Sides.LEFT,
        g: tuple[Literal["a", 1], Annotated[str, Meta(pattern="a")]] = ("a", "a"),
        h: dict | None = None,
    ) -> None: ...


NAMES = st.sampled_from([*"abcdefgh", "1", "target_class", "function", "parameters", "Desk"])
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-1, 16)
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | NAMES
    | st.text(max_size=4)
    | st.binary(max_size=4)
    | st.builds(msgpack.Ext, st.integers(-2, 2), st.sampled_from([b"", b"\xff" * 8, b"\x7f" * 12]))
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES | st.integers(0, 2), inner),
    max_leaves=6,
)
OBJECTS = st.dictionaries(NAMES, VALUES, max_size=1)
HANDLERS = st.fixed_dictionaries(
    {"target_class": st.just("Desk"), "function": NAMES | st.just("take"), "parameters": OBJECTS}
)
HELLOS = st.tuples(st.just(0), st.just(PROTOCOL_VERSION), *[st.none()] * 3, OBJECTS)
CALLS = st.tuples(
    *map(st.just, (1, 1, "Desk", "take")),
    OBJECTS | st.fixed_dictionaries({"e": HANDLERS}),
    st.none() | st.integers(-1, 4),
    st.just(True),
)
ANSWERS = st.tuples(st.just(2), st.just(1), VALUES, st.none() | NAMES)
ACKS = st.tuples(st.just(3), SCALARS)


@st.composite
def damaged(draw, messages):
    data = msgpack.encode(draw(messages))
    if draw(st.integers(0, 3)):
        return data
    at = draw(st.integers(0, len(data)))
    return data[:at] + draw(st.binary(max_size=3)) + data[at + draw(st.integers(0, 3)) :]


@pytest.fixture
def sim():
    return Simulation(Desk)


@settings(max_examples=150)
@given(damaged(HELLOS | VALUES))
def test_any_hello_is_welcomed_or_refused(data):
    sim = Simulation(Desk)
    raw = RawClient(sim).say(data)
    assert raw.messages
    assert raw.is_closed == (raw.goodbye is not None) == (not sim.world.players)


@settings(max_examples=400)
@given(damaged(CALLS | ANSWERS | ACKS | VALUES))
def test_any_message_is_answered_or_ends_only_its_own_connection(data):
    sim = Simulation(Desk)
    raw, bystander = RawClient(sim).join(), RawClient(sim).join()
    sim.world.players[2].ask(FunctionHandler.of(Porter.fetch), then=sim.world.fetched)
    raw.say(data)
    bystander.say(bystander.call("ring"))
    sim.step()
    assert bystander.events[-1] == Reply(1, 1)
    assert all(event.code != "internal" for event in raw.events if isinstance(event, Failure))
    assert raw.goodbye.code == "malformed" if raw.is_closed else raw.goodbye is None


@pytest.mark.parametrize("flags", range(17))
def test_any_bits_for_a_flag_get_an_answer(sim, flags):
    raw = RawClient(sim).join()
    raw.say(raw.call("take", f=flags))
    assert raw.events[-1].serial == 1


@pytest.mark.parametrize(
    "note",
    [b"\x91" * 60_000 + b"\x01", b"\xa1\xff", b"\x81\x80\x01", b"\xdd\xff\xff\xff\xff"],
    ids=["deep", "not utf-8", "a map as a key", "a false length"],
)
def test_what_the_decoder_chokes_on_closes_with_a_reason(sim, note):
    values = {"note": msgspec.Raw(note)}
    first, later = RawClient(sim), RawClient(sim).join()
    first.say(Hello(PROTOCOL_VERSION, options=values))
    later.say(later.call("ring", **values), later.call("ring"))
    assert first.goodbye.code == later.goodbye.code == "malformed"
    assert sim.world.rings == 0


def test_nesting_is_limited(sim):
    raw = RawClient(sim).join()
    raw.say(raw.call("ring", note=msgspec.Raw(b"\x91" * 40 + b"\x01")))
    assert (raw.events[-1].code, sim.world.rings) == ("invalid_parameter", 0)
    assert "nested" in raw.events[-1].message


def test_a_repeated_call_does_not_run_twice(sim):
    raw = RawClient(sim).join()
    raw.say(*[raw.call("ring")] * 2)
    assert (sim.world.rings, raw.goodbye.code) == (1, "malformed")


def test_calls_past_the_rate_are_refused_and_a_flood_is_closed():
    sim = Simulation(Desk, limits=Limits(calls_per_second=10))
    raw = RawClient(sim).join()
    raw.say(*(raw.call("ring") for _ in range(12)))
    sim.advance(2)
    assert [getattr(event, "code", "ran") for event in raw.events[1:]] == (
        ["ran"] * 10 + ["over_limit"] * 2
    )
    raw.say(*(raw.call("ring") for _ in range(200)))
    assert (sim.world.rings, raw.goodbye.code) == (20, "over_limit")


def test_a_client_that_only_overdoes_the_rate_still_gets_its_share():
    sim = Simulation(Desk, limits=Limits(calls_per_second=10))
    raw = RawClient(sim).join()
    for _ in range(12 * 10):  # 12 a second, for 10 seconds
        raw.say(raw.call("ring"))
        sim.advance(1 / 12)
    assert 100 <= sim.world.rings <= 110


def test_a_client_with_endless_slow_calls_starves_nobody():
    sim = Simulation(Desk, limits=Limits(calls_per_second=10_000))
    hog, (other, _) = RawClient(sim).join(), seat(sim)
    sim.world.work = lambda: sim.stall(0.002)
    sim.world.think()
    hog.say(*(hog.call("ring") for _ in range(1000)))
    assert not hog.is_read
    assert call(sim, other, Desk.ring) < 100
    sim.advance(0)
    assert (sim.world.rings, round(sim.now)) == (1001, 2)
    assert sim.world.ticks >= 40


def test_a_handshake_has_a_deadline():
    sim = Simulation(Desk, limits=Limits(handshake_seconds=2))
    silent, joined = RawClient(sim), RawClient(sim).join()
    sim.advance(2)
    assert (silent.goodbye.code, joined.is_closed) == ("over_limit", False)


def test_clients_can_open_only_so_many_worlds():
    sim = Simulation(Desk, limits=Limits(worlds=2))
    assert RawClient(sim).join(name="bad", options={"a": 1}).goodbye.code == "invalid_options"
    assert RawClient(sim).join(name="\n").goodbye.code == "unknown_world"
    assert RawClient(sim).join(name="second").goodbye is None
    assert RawClient(sim).join(name="third").goodbye.code == "over_limit"
    assert RawClient(sim).join(name="second").goodbye is None


def test_worlds_that_clients_opened_and_left_do_not_use_up_the_limit_for_good():
    sim = Simulation(Desk, limits=Limits(worlds=2))
    RawClient(sim).join(name="second").connection.lost(on_purpose=True)
    sim.advance(3600)
    assert RawClient(sim).join(name="third").goodbye is None


@pytest.mark.parametrize("value", [0, -1, float("nan")])
def test_a_limit_must_be_above_zero(value):
    with pytest.raises(ValueError, match="calls_per_second"):
        Limits(calls_per_second=value)
