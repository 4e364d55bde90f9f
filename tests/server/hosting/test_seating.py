import asyncio
import logging

import pytest
from msgspec import Struct

from tests.support.calls import fails, seat
from tests.support.logs import errors
from tests.support.wire import RawClient
from thinkwheel import BadValue, Entity, Player, RpcError, Transient, World, rpc
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed
from thinkwheel_protocol import PROTOCOL_VERSION
from thinkwheel_protocol.wire.messages import Hello, Resume


class Hero(Player):
    score: int = 0


class Avatar(Entity):
    def on_spawn(self):
        self.world.log.append("spawn")

    def on_despawn(self):
        self.world.log.append("despawn")


class Inn(World[Hero]):
    grace_period = 5
    max_players = 4
    log: Transient[list] = []
    host: Hero | None = None

    class Options(Struct):
        beds: int = 1

    class JoinOptions(Struct):
        mood: str = "good"

    async def authenticate(self, token, options):
        await asyncio.sleep(0.1)
        if token == "banned":
            raise RpcError("you are banned")
        if options.mood == "lost":
            raise KeyError(token)
        return token

    def on_create(self):
        self.log.append("create")

    def on_join(self, player):
        self.log.append("join")
        self.spawn(Avatar(), owner=player)
        if player.options.mood == "foul":
            self.spawn(Entity())
            raise OSError("hunter2")

    def on_drop(self, player):
        self.log.append("drop")

    def on_resume(self, player):
        self.log.append("resume")

    def on_leave(self, player):
        self.log.append("leave")

    def on_close(self):
        self.log.append("close")

    @rpc(who="anyone")
    def ring(self) -> None:
        self.log.append("ring")


class Home(Inn):
    keep_players = True


@pytest.fixture
def sim():
    return Simulation(Inn)


def refused(code, match=None):
    return fails(code, match, ConnectionClosed)


def test_a_whole_visit(sim):
    client, hero = seat(sim, token="ann")
    [avatar] = hero.owned(Avatar)
    sim.world.host, hero.score = hero, 3
    sim.step()
    assert (type(hero), hero.identity, hero.connected) == (Hero, "ann", True)
    assert client.world.host is client.player is client.entities[avatar.id].owner
    assert client.player.score == 3
    sim.leave(client)
    assert not sim.world.entities
    sim.world.close()
    sim.step()
    assert sim.world.log == ["create", "join", "spawn", "leave", "despawn", "close"]


def test_options_are_validated_and_read():
    sim = Simulation(Inn, options={"beds": 3})
    assert sim.world.options == Inn.Options(3)
    assert seat(sim, token="a", options={"mood": "fine"})[1].options == Inn.JoinOptions("fine")
    for options in ({"mood": 1}, {"mode": "fine"}):
        with refused("invalid_options", "mood"):
            sim.join(token="b", options=options)
    with pytest.raises(BadValue, match="beds"):
        Simulation(Inn, options={"beds": "3"})


def test_a_guest_has_an_identity_that_does_not_show_its_key():
    sim = Simulation(World)
    first, second, third = (seat(sim, guest_key=key * 16)[1] for key in "aba")
    assert first is third is not second
    assert "a" * 16 not in first.identity


@pytest.mark.parametrize(("token", "reason"), [(None, "not allowed"), ("banned", "you are banned")])
def test_a_refused_client_gets_a_reason_and_no_state(sim, token, reason):
    raw = RawClient(sim).join(token=token)
    sim.advance(1)
    assert raw.messages == [raw.goodbye]
    assert (raw.goodbye.code, raw.is_closed) == ("refused", True)
    assert reason in raw.goodbye.reason


def test_a_token_is_never_logged(sim, caplog):
    caplog.set_level(logging.DEBUG)
    token = "s3cret'\n"
    with refused("join_failed"):
        sim.join(token=token, options={"mood": "lost"})
    sim.leave(sim.join(token=token))
    assert "KeyError" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_join_hook_that_raises_leaves_nothing_behind(sim, caplog):
    raw = RawClient(sim)
    raw.say(Hello(PROTOCOL_VERSION, token="a", options={"mood": "foul"}), raw.call("ring"))
    sim.advance(1)
    assert raw.messages == [raw.goodbye]
    assert raw.goodbye.code == "join_failed"
    assert "hunter2" not in raw.goodbye.reason
    assert len(errors(caplog)) == 1
    assert "ring" not in sim.world.log
    assert not sim.world.entities and not sim.world.players
    assert all(sim.join(token=token).player for token in "abcd")


def test_a_rush_for_seats_fills_exactly_all_of_them(sim):
    hellos = [{"token": "banned"}, {"token": "x", "options": {"mood": "foul"}}] * 5
    hellos += [{"token": f"guest {number}"} for number in range(10)]
    clients = [RawClient(sim).say(Hello(PROTOCOL_VERSION, name="main", **h)) for h in hellos]
    sim.advance(1)
    codes = [client.goodbye and client.goodbye.code for client in clients]
    assert codes == ["refused", "join_failed"] * 5 + [None] * 4 + ["full"] * 6
    assert len(sim.world.players) == 4


def test_a_locked_world_admits_only_those_who_return():
    sim = Simulation(Home)
    sim.leave(sim.join(token="ann"))
    sim.world.locked = True
    with refused("locked"):
        sim.join(token="bob")
    assert sim.join(token="ann").player.connected


def test_a_second_connection_takes_over(sim):
    first, second = sim.join(token="ann"), sim.join(token="ann")
    sim.advance(60)
    assert (first.closed.code, second.status) == ("replaced", "connected")
    assert first.player_id == second.player_id
    assert sim.world.log[1:] == ["join", "spawn", "resume"]


def test_a_replaced_client_that_was_offline_does_not_take_the_seat_back(sim):
    first = sim.join(token="ann")
    sim.network(first).drop(2)
    second = sim.join(token="ann")
    sim.advance(10)
    assert (first.status, second.status) == ("closed", "connected")


def test_the_late_close_of_an_old_socket_starts_no_leave(sim):
    old = RawClient(sim).join(token="ann")
    sim.advance(1)
    resume = Resume(old.messages[0].world_uid, old.messages[0].session, 0)
    new = RawClient(sim).join(token="ann", resume=resume)
    sim.advance(1)
    old.connection.lost(on_purpose=True)
    sim.advance(6)
    assert new.messages[0].session == resume.session
    assert not new.is_closed
    assert sim.world.log[1:] == ["join", "spawn", "resume"]


def test_a_dropped_player_keeps_its_seat_for_the_grace_period(sim):
    (client, hero), *_ = [seat(sim, token=token) for token in "abcd"]
    sim.network(client).drop(100)
    sim.advance(4.5)
    assert (hero.connected, hero.alive, sim.world.log[-1]) == (False, True, "drop")
    with refused("full"):
        sim.join(token="e")
    sim.advance(1)
    assert (hero.alive, sim.world.log[-2:]) == (False, ["leave", "despawn"])
    assert sim.join(token="e").player.connected


def test_a_return_is_a_new_player_unless_the_world_keeps_them():
    for world_class, is_kept in ((Inn, False), (Home, True)):
        sim = Simulation(world_class)
        first = sim.join(token="ann")
        sim.leave(first)
        assert (sim.join(token="ann").player_id == first.player_id) is is_kept
        assert sim.world.log.count("resume") == is_kept


def test_a_kick_gives_its_reason_and_the_client_stays_away(sim):
    client, hero = seat(sim, token="ann")
    hero.kick("rude")
    sim.advance(60)
    assert (client.closed.code, client.closed.reason) == ("kicked", "rude")
    assert not sim.world.players


def test_a_kick_reaches_a_client_that_was_offline(sim):
    client, hero = seat(sim, token="ann")
    sim.network(client).drop(1)
    sim.step()
    hero.kick("rude")
    sim.advance(10)
    assert not sim.world.players
    assert (client.closed.code, client.closed.reason) == ("kicked", "rude")


def test_ids_are_never_reused_and_an_entity_spawns_once(sim):
    first = sim.world.spawn(Avatar())
    first.despawn()
    first.despawn()
    assert sim.world.log[1:] == ["spawn", "despawn"]
    assert sim.world.spawn(Avatar()).id > first.id
    with pytest.raises(ValueError, match="spawned already"):
        sim.world.spawn(first)


def test_what_a_despawn_hook_rescues_survives(sim):
    class Bomb(Entity):
        def on_despawn(self):
            coin.parent = None

    box = sim.world.spawn(Entity())
    sim.world.spawn(Bomb(), parent=box)
    coin = sim.world.spawn(Entity(), parent=box)
    box.despawn()
    assert coin.alive


@pytest.mark.parametrize(
    ("setting", "value"),
    [("tick_rate", 0), ("cell_size", -1), ("grace_period", float("inf")), ("grace_period", None)],
)
def test_a_setting_that_cannot_work_fails_at_class_definition(setting, value):
    with pytest.raises((TypeError, ValueError), match=setting):
        type(World)("Made", (World,), {setting: value, "__module__": __name__})
