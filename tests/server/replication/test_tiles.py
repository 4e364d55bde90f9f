"""Layers of tiles, from the server to a replica."""

from copy import copy
from itertools import count
from random import Random

import numpy
import pytest
from msgspec import msgpack

from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import version
from tests.support.tiles import Farm, Raft, Valley, assert_current, edit_at_random, held, layers_of
from tests.support.wire import RawClient
from thinkwheel import U8, U32, Team, TileLayer, TileMap, World
from thinkwheel.classes.tiles import changed_since, read_chunk
from thinkwheel.replication import tiles
from thinkwheel.sessions import sender
from thinkwheel.testing import Simulation
from thinkwheel_protocol.space import chunks
from thinkwheel_protocol.wire.messages import Welcome


def noise(layer, seed=0):
    with layer.edit() as cells:
        cells[:] = numpy.random.default_rng(seed).integers(256, size=cells.shape)


def bytes_for(sim, client, change):
    received = sim.network(client).received = []
    change()
    sim.step(2)
    return [message for message in received if msgpack.decode(message)[0] == 1]


def raft_of(sim, client):
    return sim.world.players[client.player_id].owned(Raft)[0]


def test_a_player_has_the_chunks_in_reach_when_it_has_joined():
    sim = Simulation(Valley)
    sim.world.tile_map.moisture.fill(3)
    client = sim.join()
    farm, raft = client.world.tile_map, raft_of(sim, client)
    assert held(farm.moisture) == held(farm.solid) == {(0, 0), (1, 0)}
    assert (farm.moisture[63, 31], farm.moisture[64, 0], farm.solid[0, 0]) == (3, None, False)
    assert_current(client.world.grass, sim.world.grass)  # it is no part of the map

    assert bytes_for(sim, client, lambda: sim.world.tile_map.moisture.fill(4, (70, 40, 9, 9))) == []
    raft.teleport(270, 210)
    sim.step()
    assert held(farm.moisture) == {(2, 1), (3, 1), (4, 1), (2, 2), (3, 2), (4, 2)}
    assert (farm.moisture[0, 0], farm.moisture[70, 40], farm.moisture[130, 69]) == (None, 4, None)


def test_a_team_and_sees_all_widen_the_reach():
    sim = Simulation(Valley)
    client = sim.join()
    player, farm = sim.world.players[client.player_id], client.world.tile_map
    team = sim.world.spawn(Team())
    team.members.add(player)
    team.watch(sim.world.spawn(Raft(x=270, y=210)), 1, line_of_sight=True)
    sim.step(2)
    assert {(0, 0), (4, 2)} < held(farm.solid) and (0, 2) not in held(farm.solid)
    player.sees_all = True
    sim.step(2)
    assert len(held(farm.solid)) == 15
    player.sees_all = False
    team.despawn()
    sim.step(2)
    assert held(farm.solid) == {(0, 0), (1, 0)}


@pytest.mark.parametrize("cell", ["bool", "U8", "I16", "U32", "U64", "F32", "float"])
def test_one_changed_cell_is_under_64_bytes(monkeypatch, cell):
    game = version(
        monkeypatch, f"class Lawn(World):\n grass: TileLayer[{cell}] = TileLayer(99, 99)"
    )
    sim = Simulation(game.Lawn)
    client, grass = sim.join(), sim.world.grass
    value = {"bool": True, "U64": 0xFEDCBA9876543210, "F32": 0.1, "float": 0.1}.get(cell, 201)
    [frame] = bytes_for(sim, client, lambda: grass.__setitem__((70, 45), value))
    assert len(frame) < 64 and client.world.grass[70, 45] == grass[70, 45] != 0
    assert bytes_for(sim, client, lambda: grass.__setitem__((70, 45), value)) == []


def test_a_dense_edit_is_packed_once_for_all_its_viewers(monkeypatch):
    class Lawn(World):
        grass: TileLayer[U8] = TileLayer(128, 128)

    sim, packed = Simulation(Lawn), []
    noise(sim.world.grass)
    clients = [sim.join() for _ in range(3)]
    monkeypatch.setattr(tiles, "pack_chunk", lambda *a: packed.append(a) or chunks.pack_chunk(*a))

    def grow():
        with sim.world.grass.edit() as cells:
            cells += 1

    [frame] = bytes_for(sim, clients[0], grow)
    assert len(packed) == 16 and len(frame) < 500
    for client in clients:
        assert_current(client.world.grass, sim.world.grass)


def test_a_value_once_read_stays_and_shares_what_did_not_change():
    sim, heard = Simulation(Valley), []
    sim.world.tile_map.layers = {"Ground": TileLayer(), "Roofs": TileLayer()}
    client = sim.join()
    farm, before = client.world.tile_map, client.world.tile_map.layers
    client.on_change(lambda entity, old: heard.append((entity, old)))
    sim.world.tile_map.layers["Ground"][1, 1] = 9
    sim.step()
    assert heard == [(farm, {"layers": before})]
    assert (before["Ground"][1, 1], farm.layers["Ground"][1, 1]) == (0, 9)
    assert farm.layers["Roofs"] is before["Roofs"]
    assert farm.layers["Ground"].chunk(1, 0) is before["Ground"].chunk(1, 0) is not None


def test_what_a_player_may_not_see_never_reaches_its_socket():
    sim = Simulation(Valley)
    owner, other = sim.join(), sim.join()
    farm, raft, secret = sim.world.tile_map, raft_of(sim, owner), Random(1).randbytes(32)
    wire = {client: [] for client in (owner, other)}
    for client, received in wire.items():
        sim.network(client).received = received

    def hide(layer, *cells):
        """Returns its chunk as it would be sent whole, and as a diff."""
        for cell, byte in zip(cells, secret, strict=True):
            layer[cell] = byte
        [number] = changed_since(layer, 0)
        chunk = read_chunk(layer, number), layer.cells.itemsize
        return chunks.pack_chunk(*chunk), chunks.pack_chunk(*chunk, True)

    ore = hide(farm.ore, *((n, 0) for n in range(32)))
    far = hide(farm.moisture, *((96 + n, 69) for n in range(32)))
    hold = hide(raft.hold, *((0, n) for n in range(32)))
    sim.step()
    for client in wire:
        sim.network(client).drop()
    sim.advance(3)
    sent = [[form in b"".join(wire[c]) for form in (*ore, *far, *hold)] for c in wire]
    assert sent == [[False] * 4 + [True] * 2, [False] * 6]
    assert other.status == "connected" and other.entities[raft.id].hold is None


class Plain(World):
    pass


def test_a_big_map_comes_at_the_pace_of_the_link_and_holds_up_nothing_else(monkeypatch):
    monkeypatch.setattr(tiles, "BYTES_PER_FRAME", 8000)
    sim = Simulation(Plain)
    early = sim.join()
    network = sim.network(early)
    network.bandwidth, network.received = 100_000, []
    farm = sim.world.spawn(Farm(columns=640, rows=640))
    noise(farm.moisture)
    sim.advance(2)
    raft = sim.world.spawn(Raft())
    sim.advance(1.5)
    assert raft.id in early.entities and 0 < len(held(early.world.tile_map.moisture)) < 400
    sim.advance(3)
    assert_current(early.world.tile_map.moisture, farm.moisture)
    assert max(map(len, network.received)) < 10_000
    assert_current(sim.join().world.tile_map.moisture, farm.moisture)


def test_a_join_ends_though_the_layer_changes_faster_than_the_link_carries_it():
    class Storm(World):
        sea: TileLayer[U8] = TileLayer(512, 512)

        def think(self):
            noise(self.sea, self.tick)
            self.set_next_think(self.time + 0.5)

        on_create = think

    sim = Simulation(Storm)
    client = sim.join()
    sim.network(client).bandwidth = 150_000
    sim.network(client).drop()
    sim.advance(8)
    assert client.status == "connected" and len(held(client.world.sea)) == 256


def test_an_edit_too_big_for_one_frame_is_sent_afresh_and_never_shown_stale(monkeypatch):
    monkeypatch.setattr(tiles, "MOST_DIFFS", 8)
    monkeypatch.setattr(tiles, "CHUNKS_PER_FRAME", 4)
    sim = Simulation(Plain)
    moisture = sim.world.spawn(Farm(columns=128, rows=128)).moisture
    farm = sim.join().world.tile_map
    moisture.fill(1, (0, 0, 128, 96))
    for count_held in (8, 12, 16):
        sim.step()
        assert len(held(farm.moisture)) == count_held
        assert_current(farm.moisture, moisture, is_whole=False)


def test_a_layer_with_such_an_edit_on_every_tick_still_loads(monkeypatch):
    monkeypatch.setattr(tiles, "MOST_DIFFS", 8)
    monkeypatch.setattr(tiles, "CHUNKS_PER_FRAME", 4)

    class Tide(World):
        sea: TileLayer[U8] = TileLayer(128, 128)

        def think(self):
            self.sea.fill(self.tick % 256)
            self.set_next_think(self.time)

    sim = Simulation(Tide)
    early = sim.join()
    sim.world.think()
    sim.step(8)
    for _ in range(8):
        sim.step()
        assert_current(early.world.sea, sim.world.sea)
    sim = Simulation(Tide)
    sim.world.think()
    assert len(held(sim.join().world.sea)) == 16


def test_chunks_that_nobody_holds_are_let_go():
    sim = Simulation(Valley)
    sim.leave(sim.join())
    sim.advance(1)
    state = runtime_of(sim.world)._replicator._tiles
    assert (state._feeds, state._owed, state._map) == ({}, {}, None)


OLD_GAMES = {
    "class Game(World): grass: TileLayer[U8] = TileLayer(4, 4)": False,
    "class Game(World):\n def on_create(self): self.spawn(TileMap.from_text('#'))": False,
    "class Game(World): grass: ServerOnly[TileLayer[U8]] = TileLayer(4, 4)": True,
    "class Game(World): pass": True,
    "class TileMap(Entity): rows: int = 2\n"
    "class Game(World):\n def on_create(self): self.spawn(TileMap()), self.spawn(TileMap())": True,
}


@pytest.mark.parametrize(("source", "may_play"), OLD_GAMES.items())
def test_an_old_client_plays_unless_it_would_be_sent_a_layer(monkeypatch, source, may_play):
    game = version(monkeypatch, f"from thinkwheel import TileLayer, TileMap\n{source}")
    old = RawClient(Simulation(game.Game)).join()
    assert isinstance(old.messages[0], Welcome) == may_play
    if may_play:
        assert old.goodbye is None and b"layer\xa4item" not in msgpack.encode(old.messages)
    else:
        assert old.goodbye.code == "version_mismatch" and '"tiles"' in old.goodbye.reason


def test_an_old_client_is_turned_away_when_a_map_comes(monkeypatch):
    sim = Simulation(version(monkeypatch, "class Game(World): pass").Game)
    old = RawClient(sim).join()
    before = len(old.messages)
    sim.world.spawn(TileMap(columns=2, rows=2, layers={"a": TileLayer[U32](2, 2)}))
    sim.step(2)
    assert old.messages[before:] == [old.goodbye] and '"tiles"' in old.goodbye.reason


def cells_of(state):
    return {(id, *key): bytes(layer.cells) for id in state for key, layer in state[id].items()}


def state_of(world):
    actors = (world, *world.entities.values())
    return {a.id: {key: copy(layer) for key, layer in layers_of(a).items()} for a in actors}


@pytest.mark.parametrize("seed", range(2))
def test_at_random_every_replica_and_every_save_is_the_world_at_some_instant(
    monkeypatch, caplog, seed
):
    monkeypatch.setattr(tiles, "CHUNKS_PER_FRAME", [3, 1024][seed % 2])
    monkeypatch.setattr(tiles, "MOST_DIFFS", [2, 4096][seed % 2])
    monkeypatch.setattr(sender, "FIRST_WINDOW", 4000)
    monkeypatch.setattr(sender, "LEAST_WINDOW", 4000)
    sim, random, moves = Simulation(Valley, seed=seed, saves=True), Random(seed), count(1)
    clients = [sim.join() for _ in range(3)]
    sim.network(clients[1]).bandwidth = 3000
    sim.advance(1)
    history, was_behind = {0: state_of(sim.world)}, False

    def check(client, *, is_settled=False):
        then = history[client.world.moves]
        for entity in (client.world, *client.entities.values()):
            for key, layer in layers_of(entity).items():
                is_whole = is_settled and entity is not client.world.tile_map
                assert_current(layer, then[entity.id][key], is_whole=is_whole)

    for _ in range(120):
        for _ in range(random.randrange(6)):
            edit_at_random(sim.world, random)
        sim.world.moves = next(moves)
        history[sim.world.moves] = state_of(sim.world)
        if random.random() < 0.03:
            sim.network(random.choice(clients)).drop()
        if random.random() < 0.02:
            random.choice([sim.crash, sim.restart])()
            assert cells_of(state_of(sim.world)) == cells_of(history[sim.world.moves])
            sim.advance(4)
        sim.step()
        for client in clients:
            check(client)
        state = runtime_of(sim.world)._replicator._tiles
        was_behind |= any(holding.stale for owed in state._owed.values() for holding in owed)
    sim.advance(60)
    for client in clients:
        assert client.world.moves == sim.world.moves
        check(client, is_settled=True)
        if (farm := client.world.tile_map) is not None:
            under = sim.world.tile_map.cell_at(raft_of(sim, client).x, raft_of(sim, client).y)
            is_inside = 0 <= under[0] < farm.columns and 0 <= under[1] < farm.rows
            assert (farm.moisture[under] is not None) == is_inside
    assert was_behind and errors(caplog) == []
