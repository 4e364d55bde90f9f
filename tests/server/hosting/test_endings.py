"""A client that was offline when its seat ended: it was transferred, kicked or replaced."""

import asyncio

import pytest
from msgspec import Struct, msgpack

from tests.support.calls import fails, seat
from tests.support.inside import runtime_of
from tests.support.wire import RawClient
from thinkwheel import Player, World, WorldAddress
from thinkwheel.hosting.endings import STORED_SECONDS
from thinkwheel.testing import Simulation
from thinkwheel.testing.network import Socket
from thinkwheel_client import ConnectionClosed
from thinkwheel_protocol import PROTOCOL_VERSION
from thinkwheel_protocol.wire.messages import Hello, Resume

MATCH = WorldAddress("Match", "final")


class Match(World):
    grace_period = 5

    class JoinOptions(Struct):
        side: str = ""

    async def authenticate(self, token, options):
        await asyncio.sleep(0.1)
        return token


class Lobby(Match):
    close_when_empty = True
    sends_on_at: str = ""

    def send_on(self, player: Player, hook: str = "") -> None:
        if hook == self.sends_on_at:
            player.transfer(MATCH, options={"side": "red"})

    def on_join(self, player):
        self.send_on(player, "join")

    def on_drop(self, player):
        self.send_on(player, "drop")

    def on_resume(self, player):
        self.send_on(player, "resume")

    def on_close(self):
        for player in list(self.players.values()):
            self.send_on(player, "close")


class Hall(Lobby):
    close_when_empty = False


@pytest.fixture(autouse=True)
def nothing_fails(caplog):
    yield
    logged = [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"]
    assert [line for line in logged if "simulated store is failing" not in line] == []


@pytest.fixture(params=["today's client", "a client of 0.1"])
def any_client(request, monkeypatch):
    def send(socket, message, send=Socket.send):
        items = msgpack.decode(message)
        send(socket, msgpack.encode(items[:12]) if items[0] == 0 else message)

    if "0.1" in request.param:
        monkeypatch.setattr(Socket, "send", send)


def simulation(world=Lobby, **how):
    others = {Lobby, Hall, Match} - {world}
    return Simulation(world, other_worlds=others, latency=0.02, **how)


def away(sim, seconds=1, **how):
    client, player = seat(sim, token="ann", **how)
    sim.network(client).drop(seconds)
    sim.advance(0.1)
    return client, player


def assert_arrives(sim, client, seconds=20):
    sim.advance(seconds)
    assert (client.status, client.closed, client.world_name) == ("connected", None, "final")
    [match] = (world for world in sim.worlds if world.address == MATCH)
    assert match.players[client.player_id].options.side == "red"


@pytest.mark.usefixtures("any_client")
@pytest.mark.parametrize("saves", [False, True])
class TestATransferOutlives:
    @pytest.mark.parametrize("silently", [False, True])
    def test_a_lobby_that_it_empties(self, saves, silently):
        sim = simulation(saves=saves)
        client, player = seat(sim, token="ann")
        sim.world.send_on(player)
        sim.network(client).drop(1, silently=silently)  # with the Goodbye on its way
        assert_arrives(sim, client)
        assert not sim.world.alive

    def test_a_close_and_a_new_world_of_that_name(self, saves):
        sim = simulation(Hall, saves=saves)
        client, player = away(sim)
        sim.world.send_on(player)
        sim.world.close()
        sim.step()
        sim.join(token="bob")
        assert_arrives(sim, client)

    @pytest.mark.parametrize("hook", ["drop", "resume", "close"])
    def test_a_cut_just_as_a_hook_makes_it(self, saves, hook):
        sim = simulation(saves=saves)
        sim.world.sends_on_at = hook
        client, _ = away(sim)
        if hook == "close":
            sim.world.close()
        while sim.world.alive:
            sim.advance(0.01)
        sim.network(client).drop(1)
        assert_arrives(sim, client)

    def test_a_close_while_its_client_is_being_authenticated(self, saves):
        sim = simulation(Hall, saves=saves)
        sim.world.sends_on_at = "close"
        client, _ = away(sim)
        while not sim._host.runtimes["Hall", "main"].seating.handshakes:
            sim.advance(0.01)
        sim.world.close()
        assert_arrives(sim, client)

    @pytest.mark.parametrize("world", [Lobby, Hall])
    def test_one_cut_after_another(self, saves, world):
        for delay in range(12):
            sim = simulation(world, saves=saves)
            client, player = away(sim, 0.1)
            sim.world.send_on(player)
            for _ in range(3):
                sim.advance(0.3 + delay * 0.03)
                sim.network(client).drop()
            assert_arrives(sim, client)


@pytest.mark.usefixtures("any_client")
@pytest.mark.parametrize("world", [Lobby, Hall])
@pytest.mark.parametrize("end", [Simulation.crash, Simulation.restart])
class TestAcrossProcesses:
    def test_a_transfer_outlives_its_server(self, world, end):
        sim = simulation(world, saves=True)
        client, player = away(sim, 2)
        sim.world.send_on(player)
        sim.advance(0.2)
        end(sim)
        assert_arrives(sim, client)

    def test_a_restored_world_transfers_a_player_who_is_not_back_yet(self, world, end):
        sim = simulation(world, saves=True)
        client, player = away(sim, 2)
        end(sim)
        sim.world.send_on(sim.world.players[player.id])
        assert_arrives(sim, client)


def test_the_last_word_of_a_world_that_a_shutdown_closes_is_kept():
    class Tent(Lobby):
        saved = False

    sim = simulation(Tent, saves=True)
    sim.world.sends_on_at = "close"
    client, _ = away(sim)
    sim.restart()
    assert_arrives(sim, client)


def test_a_client_waits_for_a_store_that_is_down_to_say_where_it_was_sent():
    sim = simulation(saves=True)
    client, player = away(sim)
    sim.store.is_failing = True
    sim.world.send_on(player)
    sim.advance(10)
    sim.store.is_failing = False
    assert_arrives(sim, client)


def test_a_crowd_is_transferred_at_once():
    sim = Simulation(Hall, other_worlds=[Match])
    client, _ = away(sim, 5)
    for number in range(300):
        RawClient(sim).say(Hello(PROTOCOL_VERSION, "Hall", "main", str(number)))
    sim.advance(0.2)
    assert len(sim.world.players) == 301
    for player in list(sim.world.players.values()):
        sim.world.send_on(player)
    assert_arrives(sim, client)


@pytest.mark.parametrize("name", ["second", None])
def test_a_player_is_sent_on_from_a_restored_world_that_never_got_to_greet_it(name):
    sim = simulation(Hall, saves=True)
    client, player = seat(sim, token="ann")
    address = sim.run(sim.world.create_world(Lobby if name is None else Hall, name=name))
    [hop] = (world for world in sim.worlds if world.address == address)
    player.transfer(address)
    while not hop.players:
        sim.advance(0.001)
    sim.network(client).drop(4)
    sim.advance(1)
    sim.crash()
    sim.advance(1)
    [hop] = (world for world in sim.worlds if world.address == address)
    hop.send_on(*hop.players.values())
    assert_arrives(sim, client)


@pytest.mark.usefixtures("any_client")
def test_a_player_who_is_sent_back_stays_back_through_drops_and_crashes():
    sim = simulation(Hall, saves=True)
    client, player = away(sim)
    sim.world.send_on(player)
    assert_arrives(sim, client)
    sim.worlds[-1].players[client.player_id].transfer(sim.world.address)
    for mishap in (sim.step, sim.network(client).drop, sim.crash):
        mishap()
        sim.advance(3)
        assert (client.status, client.world_name) == ("connected", "main")


def test_a_player_can_be_transferred_to_the_world_that_it_is_in():
    sim = simulation(Hall)
    client, player = seat(sim, token="ann")
    player.transfer(sim.world.address)
    sim.advance(1)
    assert client.status == "connected" and client.player_id > player.id


def test_a_kick_outlives_the_world_too():
    sim = simulation()
    client, player = away(sim)
    player.kick("rude \ud800")
    sim.advance(10)
    assert (client.closed.code, client.closed.reason) == ("kicked", "rude ?")


def test_another_player_cannot_learn_where_one_was_sent():
    sim = simulation()
    ann, bob = (RawClient(sim).join(world="Lobby", name="main", token=name) for name in "ab")
    sim.advance(1)
    sim.world.send_on(sim.world.players[ann.messages[0].player_id])
    sim.world.close()
    sim.advance(1)
    uid, own = bob.messages[0].world_uid, bob.messages[0].session
    for session, code in [
        (own, "world_closed"),
        ("\0", "world_closed"),
        (ann.messages[0].session, "moved"),
    ]:
        back = RawClient(sim).join(world="Lobby", name="main", resume=Resume(uid, session, 0))
        assert back.goodbye.code == code


def test_the_store_forgets_an_ending_in_time():
    sim = simulation()
    client, player = away(sim, STORED_SECONDS + 1, reconnect_seconds=2 * STORED_SECONDS)
    sim.world.send_on(player)
    sim.advance(STORED_SECONDS + 10)
    assert client.closed.code == "world_closed"
    sim.join(token="bob")
    count = sim.store._database.transact(lambda tx: tx.run("SELECT * FROM thinkwheel_endings"))
    assert sim.run(count) == []


@pytest.mark.parametrize("is_private", [False, True])
def test_a_world_closes_as_a_newcomer_is_getting_in(is_private):
    sim = simulation(Hall)
    address = sim.run(sim.world.create_world(Lobby, name=None if is_private else "second"))
    last = sim.join(Lobby, name=address.name, token="ann")
    sim._loop.call_later(0.08, sim.worlds[-1].players[last.player_id].kick)
    if is_private:
        with fails("world_closed", kind=ConnectionClosed):
            sim.join(Lobby, name=address.name, token="bob")
    else:
        assert sim.join(Lobby, name=address.name, token="bob").player_id == last.player_id


@pytest.mark.usefixtures("any_client")
@pytest.mark.parametrize("meanwhile", ["nothing", "the phone drops", "a restart"])
def test_a_laptop_that_wakes_does_not_evict_the_phone(meanwhile):
    sim = simulation(Hall, saves=True)
    laptop, _ = away(sim, 20)
    sim.advance(10)
    phone = sim.join(token="ann")
    statuses = []
    laptop.on_status(statuses.append)
    sim.advance(9.5)
    if meanwhile == "the phone drops":
        for _ in range(4):
            sim.network(phone).drop(1)
            sim.advance(2)
    elif meanwhile == "a restart":
        sim.network(phone).drop(4.5)
        sim.restart()
    sim.advance(20)
    assert (laptop.closed.code, phone.status) == ("replaced", "connected")
    assert "connected" not in statuses or meanwhile == "a restart"  # which leaves the seat free


def test_a_laptop_that_wakes_to_a_transfer_does_not_evict_the_phone_there():
    sim = simulation()
    laptop, player = away(sim, 10)
    sim.world.send_on(player)
    phone = sim.join(Match, name="final", token="ann")
    sim.advance(20)
    assert (laptop.closed.code, phone.status) == ("replaced", "connected")


def test_a_player_who_is_transferred_as_it_plays_takes_over_from_its_other_client():
    sim = simulation()
    laptop, player = seat(sim, token="ann")
    phone = sim.join(Match, name="final", token="ann")
    sim.world.send_on(player)
    assert_arrives(sim, laptop)
    assert phone.closed.code == "replaced"


def test_a_laptop_alone_gets_back_in_though_its_first_welcome_is_lost():
    sim = simulation(Hall)
    laptop, _ = away(sim, 10)
    sim.advance(6)
    while not sim.world.players:
        sim.advance(0.005)
    sim.network(laptop).drop(silently=True)
    sim.advance(30)
    assert laptop.status == "connected"


@pytest.mark.parametrize("session", [None, "0123456789abcdef"])
def test_an_attempt_that_was_given_up_does_not_end_the_one_after_it(session):
    sim = simulation(Hall)
    first = RawClient(sim).join(world="Hall", token="ann")
    sim.advance(1)
    resume = Resume(first.messages[0].world_uid, session or first.messages[0].session, 0)
    if session:  # as if a worker of 0.1 had given it
        first.connection.lost(on_purpose=True)
    attempts = []
    for _ in range(2):
        attempts.append(RawClient(sim).join(world="Hall", name="main", token="ann", resume=resume))
        sim.advance(1)
    assert [(a.is_closed, a.goodbye) for a in attempts] == [(True, None), (False, None)]


@pytest.mark.parametrize("ran_on_0_1", [False, True])
def test_a_world_forgets_its_endings_once_a_worker_of_0_1_has_run_it(ran_on_0_1):
    """That worker may have let the player back in, with a session that says nothing of when."""
    sim = simulation(Hall, saves=True)
    sim.world.send_on(seat(sim, token="ann")[1])
    sim.advance(1)
    sim.restart()
    sim.run(sim._host.shut_down())
    if ran_on_0_1:
        sim.store._database._connection.execute("UPDATE thinkwheel_worlds SET epoch = epoch + 1")
    sim._come_back(0, None)
    resume = Resume(runtime_of(sim.world).uid, "0123456789abcdef", 0)
    client = RawClient(sim).join(world="Hall", name="main", token="ann", resume=resume)
    sim.advance(1)
    assert client.is_closed != ran_on_0_1


@pytest.mark.parametrize("has_another_device", [False, True])
def test_a_session_of_0_1_can_be_sent_back_to_a_world_that_it_has_left(has_another_device):
    def connect(world, name, **how):
        client = RawClient(sim).join(world=world, name=name, token="ann", **how)
        sim.advance(0.5)
        return client

    sim = simulation(Hall)
    sim.advance(2)
    connect("Hall", "main")
    sim.world.send_on(*sim.world.players.values())
    RawClient(sim).join(world="Match", name="final", token="bob")
    sim.advance(0.5)
    [match] = (world for world in sim.worlds if world.address == MATCH)
    resume = Resume(runtime_of(match).uid, "0123456789abcdef", 0)  # from a worker of 0.1
    connect("Match", "final", resume=resume).connection.lost()
    sim.advance(0.5)
    _, player = match.players.values()
    assert not player.connected
    player.transfer(WorldAddress("Hall", "main"))
    sim.advance(0.5)
    if has_another_device:
        connect("Hall", "main")
    transfer = connect("Match", "final", resume=resume).goodbye.moved_to.transfer
    goodbye = connect("Hall", "main", transfer=transfer).goodbye
    assert (goodbye and goodbye.code) == ("replaced" if has_another_device else None)
