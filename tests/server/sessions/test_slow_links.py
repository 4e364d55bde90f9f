"""Slow links and big things, in virtual time. Each case also runs as a client of 0.1."""

import asyncio
import tracemalloc

import pytest

from tests.support.calls import call, fails, seat
from tests.support.inside import runtime_of
from tests.support.wire import RawClient
from thinkwheel import ClientInterface, Entity, FunctionHandler, Limits, World, rpc
from thinkwheel.hosting import connection
from thinkwheel.replication import replicator
from thinkwheel.testing import Simulation
from thinkwheel_client.network import line
from thinkwheel_protocol.wire.messages import Ack, Frame, Joined, Ping, Reply

KB, MB = 1000, 1000_000


class Ears(ClientInterface):
    def hear(self, number: int, noise: str = "") -> None: ...


class Listener(Ears):
    def __init__(self):
        self.heard = []

    def hear(self, number, noise=""):
        self.heard.append(number)


class Crate(Entity):
    load: str = ""

    def think(self):
        self.load = self.load[:-1]
        self.set_next_think(self.world.time + 0.1)


class Studio(World):
    tick_rate = 10
    picture: bytes = b""
    pictures: dict[str, bytes] = {}
    log: list[int] = []
    drawn_at: float = 0
    strokes: int = 0
    drops: int = 0

    def draw(self, size: int) -> None:
        self.picture, self.drawn_at = self.random.randbytes(size), self.time

    def on_drop(self, player):
        self.drops += 1

    @rpc(who="anyone")
    def stroke(self) -> int:
        self.strokes += 1
        return self.strokes

    @rpc(who="anyone")
    def fetch(self, size: int) -> str:
        self.strokes += 1
        return "x" * size

    @rpc(who="anyone")
    async def fetch_later(self, size: int) -> str:
        await asyncio.sleep(1)
        return "x" * size


@pytest.fixture(params=["new", "0.1"])
def any_client(request, monkeypatch):
    if request.param == "0.1":
        monkeypatch.setattr(line, "FEATURES", [])


def link_speed(sim, bandwidth):
    """For the clients that join from now on."""

    def new_network():
        network = plain()
        network.bandwidth = bandwidth
        return network

    plain, sim._new_network = sim._new_network, new_network


def lags(sim, client, seconds, act):
    """After each tick, how old the client's picture is."""
    found = []
    for _ in range(seconds * 10):
        act()
        sim.step()
        found.append(sim.world.time - client.world.drawn_at)
    return found


def submit(client, method, **parameters):
    return client.submit(FunctionHandler.of(method, **parameters))


@pytest.mark.parametrize(
    ("size", "bandwidth", "latency"),
    [(60 * KB, 300 * KB, 0.02), (30 * KB, 100 * KB, 0.02), (5 * KB, 32 * KB, 0.1)],
)
def test_a_slow_client_skips_to_current_values(any_client, size, bandwidth, latency):
    sim = Simulation(Studio, latency=latency)
    ears, quick = Listener(), sim.join()
    link_speed(sim, bandwidth)
    (slow, player), replies = seat(sim, provide=[ears]), []
    frames, began = [], sim.world.tick
    quick.on_frame(lambda: frames.append(quick.tick))

    def note_reply(pending, asked_at):
        replies.append((pending.result(), slow.world.strokes, sim.now - asked_at))

    def act():
        sim.world.draw(size)
        player.send(FunctionHandler.of(Ears.hear, number=sim.world.tick - began))
        submit(slow, Studio.stroke).add_done_callback(lambda p, at=sim.now: note_reply(p, at))

    assert max(lags(sim, slow, 40, act)[40:]) < 2
    assert slow.bytes_received > 0.8 * bandwidth * 40, "it still uses its link"
    assert ears.heard == list(range(len(ears.heard))) and len(ears.heard) > 380
    assert [result for result, _, _ in replies] == list(range(1, len(replies) + 1))
    assert all(result <= strokes and wait < 2 for result, strokes, wait in replies[40:])
    assert set(frames) >= set(range(began + 1, began + 398)), "the other misses nothing"
    sim.advance(3)
    assert (slow.world.picture, sim.world.drops) == (sim.world.picture, 0)


@pytest.mark.parametrize("latency", [0.02, 0.3, 0.8])
def test_a_fast_link_gets_every_tick_however_long_it_is(any_client, latency):
    sim = Simulation(Studio, latency=latency)
    client, frames = sim.join(), []
    lags(sim, client, 20, lambda: sim.world.draw(60 * KB))  # the window grows
    client.on_frame(lambda: frames.append(client.tick))
    lags(sim, client, 10, lambda: sim.world.draw(60 * KB))
    assert frames == list(range(frames[0], frames[0] + 100))


def test_a_link_that_slows_down_and_recovers_is_followed(any_client):
    sim = Simulation(Studio, latency=0.02)
    client = sim.join()
    for bandwidth, most in [(10 * MB, 0.3), (200 * KB, 2), (10 * MB, 0.3)]:
        sim.network(client).bandwidth = bandwidth
        assert max(lags(sim, client, 12, lambda: sim.world.draw(60 * KB))[50:]) < most
    assert sim.world.drops == 0


@pytest.mark.parametrize("ticks", range(5))
def test_a_link_that_fails_all_at_once_is_sent_little_more(ticks):
    sim = Simulation(Studio)
    client = RawClient(sim, acks=True).join()
    for _ in range(50 + ticks):
        sim.world.draw(20 * KB)
        sim.step()
    client.acks, client.messages = False, []
    for _ in range(40):
        sim.world.draw(20 * KB)
        sim.step()
    assert sum(isinstance(message, Frame) for message in client.messages) <= 1.2 * Studio.tick_rate


@pytest.mark.parametrize("size", [300, 4 * KB, 60 * KB])
def test_a_link_with_room_to_spare_is_asked_about_twice_a_second_at_most(size):
    sim = Simulation(Studio)
    client = RawClient(sim, acks=True).join()
    for _ in range(2):  # the window grows in the first
        client.messages = []
        for _ in range(100):
            sim.world.draw(size)
            sim.step()
    pings = sum(isinstance(message, Ping) for message in client.messages)
    assert len(client.messages) - pings == 100 and pings <= 24


def test_a_slow_client_gets_a_big_collections_edits_and_only_a_keys_last(any_client):
    sim = Simulation(Studio, latency=0.02)
    world = sim.world
    world.log, world.pictures = list(range(200_000)), {str(n): bytes(60 * KB) for n in range(20)}
    client = sim.join()
    sim.advance(4)
    sim.network(client).bandwidth = 300 * KB

    def act():
        world.log.append(world.tick)
        world.pictures["7"], world.drawn_at = world.random.randbytes(60 * KB), world.time

    assert max(lags(sim, client, 15, act)[50:]) < 2
    sim.advance(3)
    assert (client.world.log, client.world.pictures) == (world.log, world.pictures)


def test_clients_that_read_nothing_cost_little_and_are_dropped():
    sim = Simulation(Studio)
    deaf = [RawClient(sim).join() for _ in range(40)]
    for _ in range(130):
        sim.world.draw(60 * KB)
        sim.step()
        for client in deaf:
            client.say(client.call("stroke", kind="Studio"))  # talking is not enough
    assert sim.world.drops == 40
    assert sim._host.counters.bytes_sent < 40 * 200 * KB


@pytest.mark.parametrize(
    ("crates", "size", "bandwidth"),
    [(4000, 2500, 100 * MB), (10, MB, 100 * MB), (2100, 10 * KB, 2.5 * MB), (400, 2500, 40 * KB)],
)
def test_a_snapshot_comes_at_the_pace_of_the_link(any_client, crates, size, bandwidth):
    sim = Simulation(Studio, latency=0.02)
    for _ in range(crates):
        last = sim.world.spawn(Crate(load="x" * size))
    last.set_next_think(sim.world.time)
    link_speed(sim, bandwidth)
    began, client = sim.now, sim.join()
    assert sim.now - began < 1.15 * crates * size / bandwidth + 1.5 + 2 * size / bandwidth
    assert (len(client.entities.of("Crate")), sim.world.drops) == (crates, 0)


def test_a_joining_client_that_reads_nothing_is_sent_one_window():
    sim = Simulation(Studio)
    for _ in range(4000):
        sim.world.spawn(Crate(load="x" * 2500))
    RawClient(sim).join()
    sim.advance(5)
    assert sim._host.counters.bytes_sent < 140 * KB


def test_a_client_joins_a_world_that_spawns_faster_than_its_link(any_client):
    sim = Simulation(Studio, latency=0.02)
    crates = [sim.world.spawn(Crate(load="x" * KB)) for _ in range(200)]

    async def replace_crates():
        while sim.now < 30:
            await asyncio.sleep(0.1)
            for _ in range(20):
                crates.pop(0).despawn()
                crates.append(sim.world.spawn(Crate(load="x" * KB)))

    task = sim._loop.create_task(replace_crates())
    link_speed(sim, 100 * KB)
    client = sim.join()
    assert sim.now < 10 and len(client.entities.of("Crate")) == 200
    task.cancel()
    sim.step()


def test_a_snapshot_that_has_piled_up_is_still_spread_over_ticks(monkeypatch):
    monkeypatch.setattr(replicator, "STREAMED_PER_TICK", 100)
    sim = Simulation(Studio)
    for _ in range(3000):
        sim.world.spawn(Crate(load="x" * 100))
    client = RawClient(sim).join()
    client.say(client.call("stroke", kind="Studio"))
    sim.advance(4)
    client.connection.lost(on_purpose=True)  # so there is no window to wait for
    sim.advance(4)
    assert max(len(m.rows) for m in client.messages if isinstance(m, Frame)) < 25 * KB
    assert (client.events[0], sim.world.strokes) == (Joined(), 1)


def test_calls_sent_before_the_join_do_not_block_the_snapshots_acks():
    sim = Simulation(Studio)
    for _ in range(100):
        sim.world.spawn(Crate(load="x" * 10 * KB))
    client = RawClient(sim, acks=True)
    client.join().say(*(client.call("stroke", kind="Studio") for _ in range(100)))
    sim.advance(1)
    assert [e.result for e in client.events if isinstance(e, Reply)] == list(range(1, 101))


@pytest.mark.parametrize("bandwidth", [100 * MB, 300 * KB])
def test_a_result_of_any_size_is_delivered_even_across_a_cut(bandwidth):
    sim = Simulation(Studio, latency=0.02)
    link_speed(sim, bandwidth)
    client = sim.join()
    big = client.submit(FunctionHandler.of(Studio.fetch, size=9 * MB), timeout=100)
    small = client.submit(FunctionHandler.of(Studio.stroke), timeout=100)
    sim.advance(0.1)
    sim.network(client).drop()
    assert (len(sim.run(big)), sim.run(small), sim.world.drops) == (9 * MB, 2, 1)


def test_a_long_result_outlasts_a_cut_after_an_earlier_resume():
    sim = Simulation(Studio, latency=0.02)
    link_speed(sim, 300 * KB)
    client = sim.join()
    sim.network(client).drop()
    sim.advance(5)
    pending = submit(client, Studio.fetch, size=300 * KB)
    sim.advance(0.2)
    sim.network(client).drop()
    assert len(sim.run(pending)) == 300 * KB


def test_a_long_result_that_is_repeated_leaves_room_for_other_events(monkeypatch):
    sim = Simulation(Studio, latency=0.02, limits=Limits(queued_bytes=MB))
    link_speed(sim, MB)
    client, player = seat(sim, provide=[ears := Listener()])
    greeting = FunctionHandler.of(Ears.hear, number=1)
    monkeypatch.setattr(Studio, "on_resume", lambda *_: player.send(greeting))
    pending = submit(client, Studio.fetch, size=2 * MB)
    sim.advance(0.2)
    sim.network(client).drop()
    assert (len(sim.run(pending)), ears.heard) == (2 * MB, [1])


@pytest.mark.parametrize("hook", ["on_join", "on_resume"])
def test_a_hook_may_greet_a_client_with_more_events_than_are_kept_for_one_away(hook, monkeypatch):
    def greet(world, player):
        for number in range(20):
            player.send(FunctionHandler.of(Ears.hear, number=number))

    monkeypatch.setattr(Studio, hook, greet)
    sim = Simulation(Studio, limits=Limits(replayed_events=8))
    client = sim.join(provide=[ears := Listener()])
    sim.advance(4)
    sim.network(client).drop()
    sim.advance(2)
    assert ears.heard == list(range(20))


def test_a_result_that_an_old_client_cannot_take_in_time_fails_and_wedges_nothing(monkeypatch):
    monkeypatch.setattr(line, "FEATURES", [])
    sim = Simulation(Studio, latency=0.02)
    link_speed(sim, 300 * KB)
    client = sim.join()
    with fails("outcome_unknown"):
        sim.run(client.submit(FunctionHandler.of(Studio.fetch, size=9 * MB), timeout=100))
    assert call(sim, client, Studio.stroke) == 2


def test_many_big_results_wait_their_turn_and_all_arrive(any_client):
    sim = Simulation(Studio, latency=0.02, limits=Limits(queued_bytes=MB))
    link_speed(sim, 5 * MB)
    client = sim.join()
    pending = [submit(client, Studio.fetch, size=200 * KB) for _ in range(100)]
    assert [len(sim.run(one)) for one in pending] == [200 * KB] * 100


@pytest.mark.parametrize("acks", [None, 0])
def test_replies_that_are_not_acknowledged_are_limited_in_bytes(acks):
    sim = Simulation(Studio)
    client = RawClient(sim).join()
    client.send = lambda message: None
    tracemalloc.start()
    for _ in range(50):
        client.say(*(client.call("fetch", kind="Studio", size=200 * KB) for _ in range(10)))
        if acks is not None:
            client.say(Ack(acks))
        sim.step()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * MB and sim.world.strokes < 25


def test_calls_that_wait_for_that_are_limited_too():
    sim = Simulation(Studio, limits=Limits(queued_bytes=100 * KB))
    client = RawClient(sim).join()
    client.say(*(client.call("fetch", kind="Studio", size=MB) for _ in range(2000)))
    assert (client.goodbye.code, "queued_bytes" in client.goodbye.reason) == ("over_limit", True)


def test_calls_that_have_waited_are_not_held_against_the_rate():
    sim = Simulation(Studio, latency=0.02, limits=Limits(queued_bytes=MB, calls_per_second=20))
    link_speed(sim, 100 * KB)
    client, pending = sim.join(), []
    for _ in range(2):
        submit(client, Studio.fetch, size=500 * KB)
        sim.step()
    for _ in range(60):
        pending.append(submit(client, Studio.stroke))
        sim.step()
    assert [sim.run(one) for one in pending] == list(range(3, 63))


def test_calls_that_wait_are_not_searched_for_acks_again_after_each_reply(monkeypatch):
    searched, decode = [], connection._decode_ack
    monkeypatch.setattr(connection, "_decode_ack", lambda data: searched.append(1) or decode(data))
    sim = Simulation(Studio, limits=Limits(queued_bytes=100 * KB))
    client = RawClient(sim, acks=True).join()
    client.say(*(client.call("fetch", kind="Studio", size=30 * KB) for _ in range(100)))
    sim.advance(11)
    assert sim.world.strokes == 100 and len(searched) < 500


def test_a_client_is_not_silent_while_its_acks_wait_for_an_occupied_world():
    sim = Simulation(Studio, latency=0.02)
    link_speed(sim, 300 * KB)
    client = sim.join()
    lags(sim, client, 1, lambda: sim.world.draw(300 * KB))

    def long_save():
        for _ in range(150):
            sim._loop.now += 0.1
            yield

    sim.run(runtime_of(sim.world).ticker.occupy(long_save()))
    sim.advance(5)
    assert (client.world.picture, sim.world.drops) == (sim.world.picture, 0)


def test_async_results_past_the_limit_fail_alone_and_name_it():
    sim = Simulation(Studio, limits=Limits(queued_bytes=MB))
    link_speed(sim, MB)
    client = sim.join()
    pending = [submit(client, Studio.fetch_later, size=300 * KB) for _ in range(10)]
    assert len(sim.run(pending[0])) == 300 * KB
    with fails("outcome_unknown", r"it ran, but more than queued_bytes \(1000000\)"):
        sim.run(pending[-1])
    assert (call(sim, client, Studio.stroke), sim.world.drops) == (1, 0)


def test_a_client_that_cannot_take_its_events_is_dropped_and_skips_none_unawares(caplog):
    sim = Simulation(Studio, limits=Limits(queued_bytes=MB))
    link_speed(sim, 100 * KB)
    client, player = seat(sim, provide=[ears := Listener()])
    for number in range(100):
        player.send(FunctionHandler.of(Ears.hear, number=number, noise="x" * 60 * KB))
        sim.step()
        if sim.world.drops:
            break
    assert sim.world.drops == 1 and "queued_bytes (1000000)" in caplog.text
    sim.advance(5)
    assert client.status == "connected" and ears.heard == list(range(len(ears.heard)))


@pytest.mark.parametrize("ending", ["kick", "close"])
def test_a_client_that_is_behind_hears_the_last_words_before_its_goodbye(any_client, ending):
    sim = Simulation(Studio, latency=0.02)
    link_speed(sim, 300 * KB)
    client, player = seat(sim, provide=[ears := Listener()])
    lags(sim, client, 3, lambda: sim.world.draw(100 * KB))
    sim.world.draw(100 * KB)
    player.send(FunctionHandler.of(Ears.hear, number=1))
    player.kick() if ending == "kick" else sim.world.close()
    sim.advance(5)
    assert ears.heard == [1] and client.closed is not None


def test_a_client_that_is_kicked_while_behind_sees_its_effects_and_nothing_of_that_tick():
    sim = Simulation(Studio, latency=0.02)
    link_speed(sim, 300 * KB)
    (client, player), world = seat(sim), sim.world
    old, doomed = world.spawn(Crate()), world.spawn(Crate())
    sim.advance(1)
    world.draw(600 * KB)
    sim.step()
    pending, sim.network(client).received = submit(client, Studio.stroke), (received := [])
    old.load, doomed.load, new = "plain", "plain", world.spawn(Crate())
    sim.step(2)
    world.drawn_at, old.load, new.load = 0, "secret", "secret"
    doomed.despawn()
    player.kick()
    assert sim.run(pending) == client.world.strokes == 1
    assert b"secret" not in b"".join(received)


def test_a_client_that_leaves_while_behind_has_its_last_calls_run():
    sim = Simulation(Studio, limits=Limits(queued_bytes=MB))
    client = RawClient(sim).join()
    client.say(*(client.call("fetch", kind="Studio", size=200 * KB) for _ in range(10)))
    sim.advance(1)
    assert sim.world.strokes < 10
    client.connection.lost(on_purpose=True)
    sim.advance(2)
    assert (sim.world.strokes, len(sim.world.players), sim.world.drops) == (10, 0, 0)
