"""A layer is saved a chunk at a time."""

import json
from contextlib import suppress

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.saves.test_big_worlds import metered
from tests.server.saves.test_damage import damage
from tests.support.logs import errors
from tests.support.saves import saved_world, stored, version
from tests.support.tiles import Farm, Valley
from tests.support.workers import eventually
from thinkwheel import SaveError, TileLayer, World, serve
from thinkwheel.classes.tiles import chunk_count
from thinkwheel.maps.map_data import MapObject
from thinkwheel.saves import tiles
from thinkwheel.saves.exchange import from_json, to_json
from thinkwheel.saves.format import read_segments, write_segment
from thinkwheel.scheduling.turns import at_once
from thinkwheel.testing import Simulation
from thinkwheel_client import connect
from thinkwheel_protocol.space.art import LayerArt, MapArt


class Plain(World):
    pass


def noisy_farm(sim, side):
    art = MapArt(layers=tuple(LayerArt(f"Layer {n}") for n in range(30)))
    objects = tuple(MapObject(f"Spot {n}") for n in range(100))
    farm = Farm(columns=side, rows=side, art=art, objects=objects, layers={"a": TileLayer(fill=1)})
    with farm.moisture.edit() as cells:
        cells[:] = numpy.random.default_rng(0).integers(256, size=cells.shape)
    return sim.world.spawn(farm)


def test_a_small_edit_saves_about_one_chunk():
    sim = Simulation(Plain, saves=True)
    farm = noisy_farm(sim, 256)
    sim.advance(1)
    for layer, most in ((farm.moisture, 2100), (farm.layers["a"], 1100), (farm.ore, 1100)):
        before = len(stored(sim).segments)
        layer[100, 100] ^= 5
        sim.advance(1)
        [segment] = stored(sim).segments[before:]
        assert len(segment) < most
    sim.crash()
    after = sim.world.tile_map
    assert (after.art, after.objects) == (farm.art, farm.objects)
    assert after.moisture.cells == farm.moisture.cells
    assert (after.layers["a"][100, 100], after.ore[100, 100]) == (4, 5)


def test_sweeps_keep_the_save_small_and_pack_only_what_changed(monkeypatch):
    sim, packed, pack = Simulation(Plain, saves=True), [], tiles.pack_chunk
    farm = noisy_farm(sim, 96)
    sim.advance(1)
    monkeypatch.setattr(tiles, "pack_chunk", lambda *given: packed.append(1) or pack(*given))
    whole = sum(map(len, stored(sim).segments))
    for turn in range(150):
        farm.moisture[turn % 96, 50] ^= 1
        sim.advance(0.5)
        assert sum(map(len, stored(sim).segments)) < 5 * whole
    assert len(packed) <= 150
    sim.crash()
    assert sim.world.tile_map.moisture.cells == farm.moisture.cells


def test_a_big_map_is_saved_and_loaded_in_turns_and_an_edit_meanwhile_is_kept():
    sim = Simulation(Plain, saves=True)
    farm = noisy_farm(sim, 800)
    farm.art, farm.objects = MapArt(), ()
    with metered(sim) as calls:
        for turn in range(100):
            farm.moisture[turn, turn] = farm.ore[5 * turn, 0] = turn
            sim.advance(0.01)
        sim.advance(5)
        sim.crash()
    assert max(calls) < 3 * chunk_count(farm.solid)  # any pass over a layer takes more
    after = sim.world.tile_map
    assert (after.moisture.cells, after.ore.cells) == (farm.moisture.cells, farm.ore.cells)


async def test_a_map_moves_with_its_world_to_another_worker(postgres_url):
    async with serve(Valley, port=0, store=postgres_url) as first:
        world = await first.open(Valley)
        async with (
            serve(Valley, port=0, store=postgres_url) as second,
            connect(second.url) as client,
        ):
            world.tile_map.moisture[3, 4] = 9
            await first.close()
            moved = await second.open(Valley)
            moved.tile_map.moisture[3, 4] += 1
            await eventually(lambda: client.world.tile_map.moisture[3, 4] == 10)


def test_an_export_holds_the_cells():
    sim = Simulation(Valley, saves=True)
    sim.advance(1)
    sim.world.tile_map.moisture[129, 69] = 9
    sim.advance(1)
    text = to_json(saved_world(sim), "Valley", "main")
    plain = json.loads(text)["entities"][1]["fields"]["moisture"]
    assert (plain["columns"], plain["format"], list(plain["chunks"])) == (130, "u8", ["14"])
    imported = read_segments([write_segment(from_json(text.encode()).saved)], 1)
    farm = Farm(columns=130, rows=70)
    plain = imported.entities[1].fields["moisture"]
    at_once(tiles.restore_layers(farm, Farm._layout.fields["moisture"], plain))
    assert farm.moisture.cells == sim.world.tile_map.moisture.cells


GAME = """
from msgspec import Meta

class Farm(TileMap):
    water: TileLayer[U8]

class Game(World):
    migrations = {}

    def on_create(self):
        self.spawn(Farm(columns=40, rows=33)).water[39, 32] = 200
"""


def upgraded(monkeypatch, field, migrations="{}"):
    sim = Simulation(version(monkeypatch, GAME).Game, saves=True)
    sim.advance(1)
    sim.world.tile_map.water[0, 0] = 1
    sim.advance(1)
    source = GAME.replace("water: TileLayer[U8]", field).replace("{}", migrations)
    sim.crash(world=version(monkeypatch, source).Game)
    return sim.world.tile_map


@pytest.mark.parametrize("cell", ["I16", "U64", "F32", "Annotated[U8, Meta(le=200)]"])
def test_a_new_number_type_takes_the_values_that_fit(monkeypatch, cell):
    water = upgraded(monkeypatch, f"water: TileLayer[{cell}]").water
    assert (water[0, 0], water[39, 32], sum(water.cells)) == (1, 200, 201)


def test_a_layer_can_be_renamed_or_added(monkeypatch):
    fields = "wet: TileLayer[U8]; salt: TileLayer[U8]; sun: TileLayer[F32] = TileLayer(fill=2)"
    farm = upgraded(monkeypatch, fields, '{"Farm.water": "wet"}')
    assert (farm.wet[39, 32], farm.salt[39, 32], farm.sun[39, 32]) == (200, 0, 2)


@pytest.mark.parametrize(
    ("field", "problem"),
    [
        ("water: TileLayer[I8]", "Farm.water: expected an int from -128 to 127, got 200"),
        ("water: TileLayer[bool]", "Farm.water: expected a bool"),
        ("water: TileLayer[Annotated[U8, Meta(ge=1)]]", "got 0"),
        ("water: dict[str, TileLayer[U8]]", "Farm.water.*not a layer"),
        ("water: list[int] = []", "Farm.water: expected a list"),
        ("pass", "Farm.water: unknown field"),
    ],
)
def test_a_layer_that_no_longer_fits_is_refused(monkeypatch, caplog, field, problem):
    with pytest.raises(SaveError, match=problem):
        upgraded(monkeypatch, field)
    errors(caplog)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_layer_loads_or_is_refused(data):
    farm = Farm(columns=40, rows=2)
    farm.moisture.fill(3)
    plain = at_once(tiles.BigLayers(farm.moisture).whole())
    if data.draw(st.booleans()):
        plain["chunks"]["0"] = plain["chunks"]["0"][: data.draw(st.integers(0, 9))]
        plain["chunks"]["0"] += data.draw(st.binary(max_size=9))
    else:
        damage(plain, data.draw)
    with suppress(ValueError):
        at_once(tiles.restore_layers(farm, Farm._layout.fields["moisture"], plain))
    assert len(farm.moisture.cells) == 80
