"""What release 0.2 saved in saves_0_2/ must open for good, with the same values."""

import json
import shutil
import sqlite3
import zlib
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack
from websockets.asyncio.client import connect as open_socket

from tests.released.protocol_0_2.replay import known_part
from tests.released.saves_0_2.game import (
    Barn,
    Bees,
    Bog,
    Crew,
    Crop,
    Estate,
    Farmer,
    Garden,
    Sack,
    Silo,
    Thing,
    Tool,
)
from tests.support.cli import thinkwheel
from tests.support.logs import errors
from tests.support.screens import click, texts
from tests.support.workers import eventually
from thinkwheel import Circle, Rectangle, Team, serve
from thinkwheel_client import connect
from thinkwheel_protocol.wire.messages import FEATURES, Hello, Resume

FIXTURE = Path(__file__).with_name("saves_0_2")
EXPORTS = sorted(set(FIXTURE.glob("*.json")) - {FIXTURE / "resumes.json"})
RESUMES = json.loads((FIXTURE / "resumes.json").read_text())
LINES = [f"{line:0100}" for line in range(170)]
RANDOM_STATE = {
    "state": 0xA4DB2CFD974FEE43FD314270D1D0E08B,
    "inc": 0x7B9935FCF768AF3D577BFE9117A5ABC7,
}


@pytest.fixture(params=["sqlite", "postgres", "exports"])
def kind(request):
    return request.param


@pytest.fixture
def store(kind, request, tmp_path):
    store = tmp_path / "saves.db"
    if kind == "sqlite":
        shutil.copy(FIXTURE / "store.sqlite", store)
    elif kind == "postgres":
        postgres, store = map(request.getfixturevalue, ("postgres", "postgres_url"))
        dump = (FIXTURE / "postgres.sql").read_text()
        postgres._run("psql", "-Xq", "--set=ON_ERROR_STOP=1", store, input=dump)
        postgres.sql(store, "UPDATE thinkwheel_workers SET seen_at = 0")  # whatever today's date
    else:
        assert [thinkwheel("import", file, "--store", store).code for file in EXPORTS] == [0] * 3
    return store


class Willing:
    def confirm(self, question, seconds):
        return question == "Rest?"


async def test_its_worlds_open_with_all_their_state(kind, store, caplog):
    async with serve(Estate, Barn, Garden, Silo, Bog, port=0, store=store) as server:
        if kind != "exports":
            await eventually(lambda: Estate in map(type, server.worlds))  # its worker had died
            await check_the_rest_of_the_store(server, RESUMES[kind])
        estate, barn, garden = [await server.open(each) for each in (Estate, Barn, Garden)]
        check_enums_and_edits(estate)
        check_maps(estate, garden)
        check_entities(estate)
        await check_players(estate, server.url)
        check_swarm(*estate.entities.of(Bees))
        assert (estate.paused, estate.time_scale) == (True, 4)
        estate.execute(estate.chore)
        estate.run_ticks(100 * estate.tick_rate)
        await eventually(lambda: len(estate.sown) == 4)
        assert estate.sown == [Crop.HOPS, Crop.RYE, Crop.OATS, Crop.FLAX]
        assert await eventually(lambda: barn.crops) == [Crop.FLAX]
    assert errors(caplog) == []


def check_enums_and_edits(estate):
    assert (estate.crop, estate.tools) == (Crop.RYE, Tool.HOE | Tool.RAKE)
    assert estate.sacks == {Crop.FLAX: [Sack(Crop.HOPS)]}
    assert estate.diary == ["first", *LINES[2:]]
    shelves = {line: {1} for line in LINES if line != LINES[3]} | {LINES[2]: {7}, "new": {8}}
    assert list(estate.shelves.items()) == list(shelves.items())


def cells(layer):
    places = ((column, row) for row in range(layer.rows) for column in range(layer.columns))
    return {place: layer[place] for place in places if layer[place]}


def check_maps(estate, garden):
    field, beds = estate.tile_map, garden.tile_map
    assert cells(estate.heat) == {(0, 0): -300, (39, 1): 5}
    assert (field.columns, field.rows, field.tile_size) == (8, 3, 32)
    assert list(cells(field.solid)) == [(3, 0), (3, 1), (0, 2)]
    assert (list(cells(field.opaque)), list(cells(field.one_way))) == ([(3, 0), (3, 1)], [(6, 1)])
    assert (cells(field.moisture), set(cells(field.ore).values())) == ({(1, 2): 9}, {0.5})
    assert bytes(cells(field.layers["text"]).values()) == b"...#.......#..-.#......."

    assert (beds.columns, beds.rows, beds.tile_size, beds.tile_height) == (3, 2, 16, 8)
    assert cells(beds.layers["Soil"]) == {(0, 0): 1, (1, 0): 2**31 + 2, (2, 1): 1}
    [well], [soil] = beds.objects, beds.art.tilesets
    assert (well.name, well.type, well.x, well.y) == ("well", "Spot", 4, 6)
    assert (well.properties, soil.image, len(soil.animations)) == ({"depth": 7}, "soil.png", 1)


def check_entities(estate):
    ann, bo, bot = estate.players.values()
    [crew], [farmer] = estate.entities.of(Crew), ann.owned(Farmer)
    _, scout, hat = estate.entities.of(Thing)
    assert [(p.is_bot, p.sees_all) for p in (ann, bo, bot)] == [(0, 0), (0, 1), (1, 0)]
    assert (ann.options.likes, bot.options.likes) == (Crop.OATS, Crop.RYE)
    assert (set(crew.members), crew.plan) == ({ann, bot}, "dig")
    assert set(estate.entities.of(Team)[-1].members) == {bo}
    assert (list(scout.audience), list(scout.shared_with)) == ([crew], [crew])
    assert (scout.shape, hat.shape) == (Rectangle(8, 2, one_way=True), Circle(1))
    assert (hat.carrier, hat.x, hat.y, farmer.angle) == (farmer, 16.5, 10, 350)


def check_swarm(bees):
    assert (list(bees.ids), list(bees.x), list(bees.y)) == ([1, 3, 4], [1.5, 3, 4], [16] * 3)
    assert (list(bees.is_queen), list(bees.genes)) == ([1, 0, 0], [5, 2**32 - 1, 2**32 - 1])
    state = bees.rng.bit_generator.state  # NumPy may change what a Generator draws from it
    assert (bees.max_shown, state["has_uint32"], state["uinteger"]) == (2, 1, bees.world.next_draw)
    assert (state["bit_generator"], state["state"]) == ("PCG64", RANDOM_STATE)
    assert bees.add(1)[0] > 4


async def check_players(estate, url):
    async with connect(url, "Estate", token="ann", provide=[Willing()]) as ann:
        assert [thing.title for thing in ann.entities.of("Thing")] == ["scout", "hat"]
        assert (ann.entities.of("Crew")[0].plan, ann.clock.paused) == ("dig", True)
        await eventually(lambda: estate.sown)
        estate.paused, estate.time_scale = False, 1
        ann.ui.resize(800, 600)
        ann.ui.update()
        ann.ui.key_down("d", code="KeyD")
        await eventually(lambda: ann.entities.of("Farmer")[0].x > 91)  # against the wall
        assert ann.entities.of("Thing")[-1].x == pytest.approx(92.5, abs=0.01)
        estate.paused, estate.time_scale = True, 4

    async with connect(url, "Estate", token="bo") as bo:
        assert len(bo.entities.of("Thing")) == 3
        bo.ui.resize(800, 1200)
        assert "Sown" not in texts(bo)
        assert "Bees: 1, 3, 2" in bo.ui.find("chart").text
        click(bo, "sow"), click(bo, "heat")
        await eventually(lambda: 99 in cells(estate.heat).values())
        assert "Sown" in texts(bo)


async def check_the_rest_of_the_store(server, resumes):
    async def goodbye(token):
        async with open_socket(server.url) as socket:
            resume = Resume(*resumes[token])
            hello = Hello(1, "Estate", "main", token, resume=resume, features=FEATURES)
            await socket.send(msgpack.encode(hello))
            return msgpack.decode(await socket.recv())

    assert (await goodbye("cy"))[:3] == [3, "kicked", "for trampling"]
    _, code, _, _, (*address, _, _) = await goodbye("di")
    assert (code, address) == ("moved", ["Barn", "main"])
    silo = await server.open(Silo, "~new")
    assert await eventually(lambda: silo.crops) == [Crop.HOPS]
    with pytest.raises(ValueError, match="set aside"):
        await server.open(Bog)


@pytest.mark.parametrize("kind", ["sqlite"])
def test_its_store_has_edits_and_exports_as_it_always_has(store):
    with closing(sqlite3.connect(store)) as database:
        segments = [data for (data,) in database.execute("SELECT data FROM thinkwheel_segments")]
    fields = {f for data in segments for *_, each in msgpack.decode(data)["shapes"] for f in each}
    edited = {field.split()[0] for field in fields if "as edits" in field}
    assert edited >= {"diary", "shelves", "heat", "layers", "ids", "genes"}
    for file in EXPORTS:
        expected, again = exported(file), store.with_name("again.json")
        assert (
            thinkwheel("export", expected["world"], "--store", store, "--output", again).code == 0
        )
        assert known_part(expected, exported(again)) == expected


def exported(file):
    """With its chunks inflated, since each build of zlib deflates in its own way."""

    def inflate(part):
        if "chunks" in part:
            chunks = sorted((number, b64decode(text)) for number, text in part["chunks"].items())
            part["chunks"] = [(n, data[:2], zlib.decompress(data[2:], -15)) for n, data in chunks]
        return part

    return json.loads(file.read_bytes(), object_hook=inflate)
