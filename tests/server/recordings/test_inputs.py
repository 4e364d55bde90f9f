"""What a recording says of who did what."""

import asyncio
import inspect
import re
import zlib

import pytest
from msgspec import msgpack
from msgspec.msgpack import Ext

from tests.server.recordings.fair import Fair, attempt, play_the_fair
from tests.support.calls import unchecked
from tests.support.inside import runtime_of
from tests.support.screens import token_of, use
from thinkwheel import Limits, Recording, RpcError, World, rpc, ui
from thinkwheel.recordings import inputs, refusals
from thinkwheel.recordings.format import HEAD_BYTES
from thinkwheel.testing import Simulation
from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.wire.messages import Answer, Call


@pytest.fixture(scope="module")
def fair(tmp_path_factory):
    return Recording.open(play_the_fair(tmp_path_factory.mktemp("fair")))


def told(recording, *kinds, fields="identity name outcome"):
    return [tuple(getattr(e, name) for name in fields.split()) for e in recording.inputs(*kinds)]


def raw_bytes(recording):
    """All that its files hold, inflated."""
    found = b""
    for part in (part for run in recording.runs for part in run.parts):
        data = (part.folder / part.name).read_bytes()
        for offset, head in part.blocks:
            found += zlib.decompress(data[offset + HEAD_BYTES :][: head.size])
    return found


def test_the_fair_has_every_kind_of_input(fair):
    listed = set(re.findall(r"^\| `(\w+)`", inputs.__doc__, re.MULTILINE))
    assert {each.kind for each in fair.inputs()} == listed == set(inputs.KINDS)
    for run in fair.runs:
        times = [(each.tick, each.time, each.moment) for each in inputs.inputs_of(run)]
        assert all(list(column) == sorted(column) for column in zip(*times, strict=True))


def test_a_kind_that_does_not_exist_is_refused_at_once(fair):
    with pytest.raises(ValueError, match="kind 'calls'; did you mean 'call'"):
        fair.inputs("join", "calls")


def test_a_call_has_its_player_and_its_arguments_as_they_were_before_it_ran(fair):
    buy = next(fair.inputs("call"))
    assert (buy.identity, buy.player, buy.target_class, buy.target) == ("ann", 4, "Guest", 4)
    order = {"flavors": ["plum", "mint"], "wrapper": b"\0\1"}
    assert (buy.name, buy.arguments) == ("buy", {"order": order, "friend": 6})
    assert fair.state_at(buy.tick).of("Ticket") == [] != fair.state_at(buy.tick + 1).of("Ticket")


def test_a_call_has_its_outcome_and_a_refusal_says_that_no_game_code_ran(fair):
    assert told(fair, "call", fields="outcome message refusals")[1:6] == [
        ("ok", "", 0),
        ("too_low", "no", 0),
        ("internal", "ZeroDivisionError: division by zero", 0),
        ("forbidden", "Guest.haggle: not allowed", 1),
        ("unknown_function", "Guest#4 has no rpc 'steal'; a client can call only @rpc methods", 1),
    ]


def test_an_async_call_has_its_outcome_in_its_last_waking(fair):
    races = [each for each in fair.inputs("call") if each.name == "race"]
    last = {(each.moment.run, each.task): each.outcome for each in fair.inputs("task")}
    assert [race.outcome for race in races] == ["waits"] * 3
    assert [last[race.moment.run, race.task] for race in races] == ["ok", "ok", "cancelled"]


def test_comings_and_goings(fair):
    assert told(fair, "join", "spectate", "leave", fields="kind player identity name outcome") == [
        ("join", 4, "ann", "", "ok"),
        ("join", 6, "bob", "", "ok"),
        ("spectate", None, "fan", "", "ok"),
        ("join", None, None, "", "refused"),
        ("join", None, "cy", "", "refused"),
        ("leave", None, "fan", "grace", "ok"),
        ("leave", 6, "bob", "", "ok"),
    ]
    assert next(fair.inputs("join")).arguments == {"hat": "fez"}


def test_what_is_no_players_doing(fair):
    assert told(fair, "hold", fields="name") == [("pause",), ("step",), ("resume",)]
    assert told(fair, "execute", "edit") == [("ann", "announce", "ok"), (None, "finale", "ok")]
    assert told(fair, "timeout") == [("bob", "answer", "ok"), ("fan", "grace", "ok")]
    assert told(fair, "create_world", fields="arguments message")[1:] == [
        ({"name": "red"}, ""),
        ({"name": None}, "Tent 'red' exists already"),
    ]
    assert next(fair.inputs("mail")).arguments == {"line": "a tent has opened"}
    assert next(fair.inputs("tempo")).arguments == {"paused": True, "time_scale": 1}
    assert {each.shown is None for each in fair.inputs("step")} == {True, False}


def test_no_credential_is_in_a_recording(tmp_path):
    class Lobby(Fair):
        def on_join(self, player):
            cheer = FunctionHandler.of(self.write, line="hooray")
            player.show("menu", ui.Button("Cheer", name="cheer", on_click=cheer))

        async def authenticate(self, token, options):
            return await super().authenticate(token, options) if token else "<guest>"

    sim = Simulation(Lobby, saves=True, record=tmp_path)
    ann, guest = sim.join(token="ann's secret"), sim.join(guest_key="a guest's own long key")
    with pytest.raises(ConnectionError, match="forged secret is no ticket"):
        sim.join(token="forged secret")
    token = token_of(ann, "cheer")
    use(sim, ann, token)
    for client, filled in ((ann, {"line": "boo"}), (guest, {})):
        with pytest.raises(RpcError):
            use(sim, client, token, **filled)
    sessions = [player._seat.session.id for player in sim.world.players.values()]
    sim.restart()
    sim.advance(2)

    recording = Recording.open(tmp_path)
    outcomes = [outcome for *_, outcome in told(recording, "grant")]
    assert outcomes == ["ok", "unknown_parameter", "forbidden"]
    data = raw_bytes(recording)
    assert b"hooray" in data
    for secret in ("secret", "long key", token, *(each.split("-")[0] for each in sessions)):
        assert secret.encode() not in data


class Quiet(World):
    @rpc(who="anyone")
    def echo(self, value: float) -> None:
        pass

    @rpc(who="anyone")
    async def nap(self) -> str:
        async def sleep():
            return inspect.getcoroutinestate(asyncio.current_task().get_coro())

        [state] = await asyncio.gather(sleep())
        return state


def test_a_flood_of_bad_calls_is_counted_and_hides_no_other_players(tmp_path):
    sim = Simulation(Quiet, record=tmp_path, limits=Limits(calls_per_second=1000))
    flooder, other = sim.join(), sim.join()
    for _ in range(10):
        for number in range(200):
            flooder.send(unchecked(flooder.world, "echo", value=f"{number}" * 1000))
        sim.advance(0.5)
    attempt(sim, other.world, "steal")
    sim.world.close()
    sim.step()

    recording = Recording.open(tmp_path)
    flood = [each for each in recording.inputs("call") if each.player == flooder.player_id]
    assert sum(each.refusals for each in flood) == 2000
    assert len(flood) <= refusals.REFUSALS_AT_ONCE + 6
    assert len(raw_bytes(recording)) < 60_000
    assert (other.player_id, "steal") in told(recording, "call", fields="player name")


@pytest.mark.parametrize("target", [-1, 2**63, 99])
def test_what_no_sdk_would_send_is_refused_and_the_recording_goes_on(target, tmp_path):
    sim = Simulation(Quiet, record=tmp_path)
    client = sim.join()
    session = sim.world.players[client.player_id]._seat.session
    nested = []
    for _ in range(100):
        nested = [nested]
    call = Call(1, "Quiet", "x" * 9000, {"value": nested, "more": {1: Ext(1, b"")}}, target, False)
    for message in (call, Answer(7, Ext(1, b""))):
        session.connection.receive([msgpack.encode(message)])
    sim.step()

    recording = Recording.open(tmp_path)
    assert told(recording, "call", "answer", fields="outcome refusals") == [("no_target", 1)] * 2
    assert recording.check() == []


def test_a_library_can_still_look_at_a_task_of_its_own(tmp_path):
    sim = Simulation(Quiet, record=tmp_path)
    assert attempt(sim, sim.join().world, "nap") == inspect.CORO_RUNNING
    assert sim._loop.get_task_factory() is None


def test_a_world_that_is_not_recorded_has_no_witness():
    inputs = runtime_of(Simulation(Quiet).world).inputs
    assert (inputs.witness, inputs.observers) == (None, [])
