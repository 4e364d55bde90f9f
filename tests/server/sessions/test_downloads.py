"""Files for a player: whole, in order, beside play, and through drops."""

import json
import random
from pathlib import Path

import pytest

from tests.support.wire import RawClient
from thinkwheel import FunctionHandler, Limits, Player, RpcError, Spectators, World
from thinkwheel.sessions.downloads import MAX_FILE_BYTES
from thinkwheel.testing import Simulation
from thinkwheel_client.client import session_of
from thinkwheel_protocol.wire.file_names import plain_file_name
from thinkwheel_protocol.wire.messages import FEATURES, FilePart

BIG = random.Random(1).randbytes(2_000_000)
NAMES = json.loads((Path(__file__).parents[2] / "conformance/file_names.json").read_bytes())


class Office(World):
    spectators = Spectators()
    greeting: str = ""
    ticks: int = 0

    def on_join(self, player):
        if self.greeting:
            player.download("hello.txt", self.greeting)

    def think(self):
        self.ticks += 1
        self.set_next_think(self.time)


@pytest.fixture
def sim():
    return Simulation(Office, latency=0.04, saves=True)


def seated(sim, bandwidth=1e6):
    client = sim.join()
    sim.network(client).bandwidth = bandwidth
    return client, sim.world.players[client.player_id]


def test_files_come_in_order_and_only_to_their_player(sim):
    sim.world.greeting = "Καλημέρα"
    (client, player), (other, _) = seated(sim), seated(sim)
    received = sim.network(other).received = []
    edited = bytearray(b"before")
    for name, data in [("big.bin", BIG), ("empty", b""), ("../a.txt", edited)]:
        player.download(name, data)
    edited[:] = b"after!"
    sim.advance(8)
    hello = "hello.txt", "Καλημέρα".encode()
    assert sim.downloads(client) == [hello, ("big.bin", BIG), ("empty", b""), ("_a.txt", b"before")]
    assert sim.downloads(other) == [hello] and b"big.bin" not in b"".join(received)


def test_a_spectator_gets_one_and_a_bot_does_not_mind(sim):
    client = sim.join(spectate=True)
    sim.world.spectators[0].download("a.csv", "1,2")
    sim.world.add_bot().download("a.csv", "1,2")
    sim.advance(1)
    assert sim.downloads(client) == [("a.csv", b"1,2")]


@pytest.mark.parametrize("bandwidth", [20_000, 200_000, 5_000_000])
def test_play_goes_on_beside_a_long_file(sim, bandwidth):
    client, player = seated(sim, bandwidth)
    sim.world.think()
    data, lags = (BIG * 5)[: 10 * bandwidth], []
    client.on_frame(lambda: lags.append((sim.world.ticks - client.world.ticks) / Office.tick_rate))
    player.download("big.bin", data)
    sim.advance(25)
    assert sim.downloads(client) == [("big.bin", data)]
    assert len(lags) > 400 and 0 < max(lags) <= 0.4


@pytest.mark.parametrize(("bandwidth", "latency"), [(50_000, 0.2), (1e6, 0.2), (200_000, 0.4)])
def test_a_file_takes_most_of_a_long_link_and_play_still_goes_on(sim, bandwidth, latency):
    client, player = seated(sim, bandwidth)
    sim.network(client).latency = latency
    sim.advance(4)
    sim.world.think()
    lags = []
    client.on_frame(lambda: lags.append((sim.world.ticks - client.world.ticks) / Office.tick_rate))
    player.download("big.bin", bytes(int(25 * bandwidth)))
    sim.advance(15)
    before = client.bytes_received
    sim.advance(5)
    assert client.bytes_received - before > 0.9 * 5 * bandwidth
    assert max(lags) - latency <= 0.45


def test_a_link_that_slows_is_soon_clear_for_play_again(sim):
    client, player = seated(sim)
    sim.world.think()
    player.download("big.bin", BIG * 5)
    sim.advance(3)
    sim.network(client).bandwidth = 100_000
    sim.advance(6)
    assert (sim.world.ticks - client.world.ticks) / Office.tick_rate <= 0.4


def test_a_link_that_grows_longer_is_not_taken_for_a_full_one(sim):
    client, player = seated(sim)
    player.download("big.bin", BIG)
    sim.advance(0.5)
    sim.network(client).latency = 0.25
    sim.advance(30)
    assert sim.downloads(client) == [("big.bin", BIG)]


def test_a_file_comes_while_the_world_is_paused(sim):
    client, player = seated(sim)
    sim.world.paused = True
    player.download("big.bin", BIG)
    sim.advance(8)
    assert sim.downloads(client) == [("big.bin", BIG)]


@pytest.mark.parametrize("silently", [False, True])
def test_a_file_goes_on_after_a_drop(sim, silently):
    client, player = seated(sim, 300_000)
    player.download("big.bin", BIG)
    for _ in range(2):
        sim.advance(2.5)
        assert sim.downloads(client) == []
        sim.network(client).drop(1, silently=silently)
        sim.advance(0.5)
        player.download("late", b"")
    sim.advance(28)
    assert sim.downloads(client) == [("big.bin", BIG), ("late", b""), ("late", b"")]
    assert client.bytes_received < 1.01 * len(BIG)


def test_a_file_goes_on_after_a_drop_that_cuts_short_the_repeat_of_its_parts(sim):
    client, player = seated(sim)
    player.download("big.bin", BIG)
    sim.advance(1.3)
    for _ in range(2):
        sim.network(client).drop(1)
        sim.advance(1.8)
    sim.advance(5)
    assert sim.downloads(client) == [("big.bin", BIG)]


def test_a_crash_ends_a_file_and_the_next_is_whole(sim):
    client, player = seated(sim)
    shares = []
    session_of(client).downloads.on_progress.add(lambda name, share: shares.append(share))
    player.download("big.bin", BIG)
    sim.advance(1.5)
    sim.crash()
    sim.advance(5)
    sim.world.players[client.player_id].download("next", b"whole")
    sim.advance(1)
    assert sim.downloads(client) == [("next", b"whole")]
    assert shares[0] > 0 and shares[-1] is None


@pytest.mark.parametrize("end", [lambda p: p.kick(), lambda p: p.world.close()])
def test_a_file_that_is_offered_at_the_end_arrives(sim, end):
    client, player = seated(sim)
    player.download("scores.bin", BIG)
    end(player)
    sim.advance(5)
    assert client.closed and sim.downloads(client) == [("scores.bin", BIG)]


def test_the_last_files_do_not_count_against_a_client_that_is_behind():
    sim = Simulation(Office, limits=Limits(queued_bytes=100_000))
    client, player = seated(sim)
    sim.network(client).stall(2)
    sim.world.greeting = "x" * 200_000
    sim.step(2)
    for name in "abc":
        player.download(name, BIG[:200_000])
    player.kick()
    sim.advance(5)
    assert sim.downloads(client) == [(name, BIG[:200_000]) for name in "abc"]


def test_too_much_is_refused_at_once(sim):
    client, player = seated(sim)
    most = bytes(MAX_FILE_BYTES)
    for data in (most + b"!", "é" * (MAX_FILE_BYTES // 2 + 1)):
        with pytest.raises(ValueError, match=r"'a'.* at most 33,554,432 bytes"):
            player.download("a", data)
    with pytest.raises(TypeError, match="bytes or text, not list"):
        player.download("a", [1])
    player.download("a", most)
    player.download("b", most)
    with pytest.raises(RpcError, match="c must wait"):
        player.download("c", most)
    sim.advance(0.2)
    assert client.status == "connected"


@pytest.mark.parametrize("at_the_join", [False, True])
def test_an_older_client_is_turned_away(sim, at_the_join):
    sim.world.greeting = "hello" * at_the_join
    client = RawClient(sim).join(name=sim.world.name, features=[*set(FEATURES) - {"downloads"}])
    for player in list(sim.world.players.values()):
        player.download("a", b"a")
    sim.step()
    assert client.goodbye.code == "version_mismatch" and "downloads" in client.goodbye.reason
    assert not any(isinstance(each, FilePart) for each in client.events)


def test_a_handler_for_it_says_what_to_do_instead(sim):
    _, player = seated(sim)
    with pytest.raises(TypeError, match=r"cannot carry .* Player\.download, so call it from"):
        FunctionHandler.of(player.download, "a.csv", "1,2")


def test_a_game_s_own_download_wins():
    class Pirate(Player):
        download: int = 3

    class Bay(World[Pirate]):
        def download(self):
            return "mine"

    sim = Simulation(Bay)
    assert (sim.join().player.download, sim.world.download()) == (3, "mine")


def test_a_name_is_made_plain_once_and_for_all():
    assert [plain_file_name(given) for given, _ in NAMES] == [plain for _, plain in NAMES]
    dice = random.Random(1)
    parts = ["..", ".", " ", "/", "\\", "C:", "nul", "é" * 49, " " * 99, "\ud800", "\n", ".csv"]
    for _ in range(2000):
        name = plain_file_name("".join(dice.choices(parts, k=dice.randint(0, 8))))
        assert name == plain_file_name(name) == Path(name).name and 0 < len(name.encode()) <= 200
