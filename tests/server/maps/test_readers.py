"""Maps from Tiled and from text. The JSON samples are Tiled 1.8's own exports of the TMX ones."""

import gzip
import json
import shutil
import struct
import tracemalloc
import zlib
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.saves import version
from thinkwheel import MapObject, TileMap, World
from thinkwheel.maps.tiled import read_tiled
from thinkwheel.testing import Simulation
from thinkwheel_protocol.space.art import FLIP_DIAGONAL, FLIP_X, LayerArt, TileAnimation, TileImage

SAMPLES = Path(__file__).parents[2] / "support/maps"
GROUND = '<tileset firstgid="1" source="tilesets/ground.tsx"/>'
GIDS = [1, 0, 5 | FLIP_X, 2, 3 | FLIP_DIAGONAL, 12]
PACKED = struct.pack("<6I", *GIDS)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "assets")


def tmx(folder, body="", tilesets=GROUND, prolog="", **attributes):
    attributes = {"width": 3, "height": 2, "tilewidth": 16, "tileheight": 16} | attributes
    listed = " ".join(f'{name}="{value}"' for name, value in attributes.items())
    (folder / "map.tmx").write_text(f"{prolog}<map {listed}>{tilesets}{body}</map>", "utf-8")
    return folder / "map.tmx"


def layer(data="1,0,0,0,0,0", attributes='encoding="csv"', name="Ground"):
    return f'<layer name="{name}" width="3" height="2"><data {attributes}>{data}</data></layer>'


def packed(data, compression):
    return layer(b64encode(data).decode(), f'encoding="base64" compression="{compression}"')


def sheet(source, more=""):
    image = f'<image source="{source}" {more}/>'
    return f'<tileset firstgid="1" name="own" tilewidth="16" tileheight="16">{image}</tileset>'


def marked(cells):
    return {(x, y) for x in range(cells.columns) for y in range(cells.rows) if cells[x, y]}


def spawned(level, folder):
    class Valley(World):
        assets = folder

    return Simulation(Valley).world.spawn(level)


@pytest.mark.parametrize("name", ["village", "infinite"])
def test_tmx_and_json_give_the_same_map(name):
    xml, other = (read_tiled(SAMPLES / f"{name}.{end}", "Walls") for end in ("tmx", "tmj"))
    assert xml == replace(other, file=xml.file)


def test_layers_keep_their_gids_and_take_on_their_groups_settings():
    level = TileMap.load(SAMPLES / "village.tmx")
    assert (level.columns, level.rows, level.tile_size, level.tile_height) == (10, 8, 16, 16)
    assert list(level.layers) == ["Ground", "Walls", "Things", "Roof", "Walls 2", "Secret"]
    assert (level.layers["Walls"][1, 3], level.layers["Walls 2"][7, 2]) == (17 | FLIP_DIAGONAL, 15)
    assert level.art.background == "#203040"
    assert level.art.layers[3:] == (
        LayerArt("Roof", 5, -2, 0.4, "#ff8040", over=True),
        LayerArt("Walls 2", 4, -2, 0.5, over=True),
        LayerArt("Secret", visible=False),
    )
    other = TileMap.load(SAMPLES / "overlaps.tmx")
    assert (other.tile_size, other.tile_height, other.art.render_order) == (24, 12, "left-up")


def test_tilesets_are_named_from_the_worlds_assets():
    level = TileMap.load(SAMPLES / "village.tmx")
    assert level.art.images[0] == "tilesets/tall.png"  # no field ever holds a path of this disk
    spawned(level, SAMPLES.parent)
    tall, ground, keyed, things = level.art.tilesets
    assert (tall.tile_height, tall.offset_x, tall.offset_y) == (32, 2, -3)
    assert (ground.image, ground.first_gid) == ("maps/tilesets/ground.png", 4)
    assert (ground.columns, ground.count, ground.margin, ground.spacing) == (4, 12, 2, 1)
    assert ground.animations == (TileAnimation(8, ((8, 200), (9, 300))),)
    assert keyed.transparent == "#ff00ff"
    assert things.images == (
        TileImage(0, "maps/tilesets/wide thing.png", 0, 0, 40, 24),
        TileImage(3, "maps/tilesets/small.png", 0, 0, 8, 10),
    )


def test_a_loaded_map_is_saved_whole_and_its_objects_and_path_are_not_sent(folder):
    class Valley(World):
        assets = folder

        def on_create(self):
            self.spawn(TileMap.load(folder / "village.tmx"))

    sim = Simulation(Valley, saves=True)
    before, place = sim.world.tile_map, folder.parent.name.encode()
    art, objects = before.art, before.objects
    sim.network(sim.join()).received = received = []
    (folder / "village.tmx").unlink()
    sim.restart()
    sim.advance(5)
    assert (sim.world.tile_map.art, sim.world.tile_map.objects) == (art, objects)
    sent = b"".join(received)
    assert b"tilesets/tall.png" in sent and b"No dogs" not in sent and place not in sent


def test_solid_and_opaque_come_from_layers_groups_and_tiles():
    rock, window, smoke, walls = (1, 1), (2, 1), (3, 1), {(0, 3), (1, 3), (9, 7), (7, 2)}
    level = TileMap.load(SAMPLES / "village.tmx", solid="Walls")
    assert marked(level.solid) == walls | {rock, window}
    assert marked(level.opaque) == walls | {rock, smoke}
    level = TileMap.load(SAMPLES / "village.tmx", solid=["House", "Secret"], opaque="Walls 2")
    assert marked(level.solid) == {(7, 1), (8, 1), (7, 2), (5, 6), rock, window}
    assert marked(level.opaque) == {(7, 2), smoke}


def test_a_one_way_tile_is_not_solid(folder):
    file = tmx(folder, layer() + layer("0,1,0,0,0,0", name="Ledges"))
    found = read_tiled(file, ["Ground", "Ledges"], one_way="Ledges")
    assert (found.solid[:2], found.opaque[:2], found.one_way[:2]) == (b"\1\0", b"\1\0", b"\0\1")
    assert read_tiled(file).one_way is None


def test_objects():
    shop, start, patrol, pool, thing, rock, note = TileMap.load(SAMPLES / "village.tmx").objects
    assert (shop.name, shop.type, shop.layer, shop.center) == ("Café", "Shop", "Spots", (34, 32.5))
    assert repr(shop.properties) == repr(
        {"code": "007", "exit": 2, "floors": 2, "open": False, "paint": "#ff000080", "price": 3.0}
        | {"sign": "Tea & cake\nNo dogs"}
    )
    assert start == MapObject("start", x=50, y=70, id=2, layer="Spots", shape="point")
    assert patrol.points == ((20, 30), (40, 25), (50.5, 38))
    assert (pool.shape, pool.visible, note.text) == ("ellipse", False, "Keep out")
    assert (thing.x, thing.y, thing.gid) == (26, 60, 20 | FLIP_X)
    assert (rock.name, rock.type, rock.gid, rock.x, rock.y) == ("rock", "Rock", 8, 42, 100)
    assert rock.properties == {"age": 7, "moss": True, "solid": True, "weight": 9}


@pytest.mark.parametrize(
    ("alignment", "rotation", "corner", "center"),
    [
        ("unspecified", 0, (100, 84), (108, 92)),
        ("unspecified", 90, (116, 100), (108, 108)),
        ("center", 0, (92, 92), (100, 100)),
        ("topright", 180, (116, 100), (108, 92)),
    ],
)
def test_a_tile_object_is_placed_by_its_top_left(folder, alignment, rotation, corner, center):
    tileset = sheet("tilesets/keyed.png").replace("name=", f'objectalignment="{alignment}" name=')
    body = f'<objectgroup><object gid="1" x="100" y="100" rotation="{rotation}"/></objectgroup>'
    [found] = TileMap.load(tmx(folder, body, tileset)).objects
    assert (found.x, found.y, *found.center) == pytest.approx(corner + center)


def test_a_template_finds_its_tileset_in_a_map_that_has_embedded_it(folder):
    tileset = (folder / "tilesets/ground.tsx").read_text().partition("?>")[2]
    tileset = tileset.replace('version="1.8"', 'firstgid="30"').replace(
        "ground.", "tilesets/ground."
    )
    body = with_object('template="templates/rock.tx"')
    assert TileMap.load(tmx(folder, body, tileset)).objects[0].gid == 34
    with pytest.raises(ValueError, match=r"rock\.tx: its tileset .* is not one of the map's"):
        TileMap.load(tmx(folder, body, sheet("tilesets/tall.png")))


def test_a_layer_of_an_unknown_type_is_not_dropped_silently(folder):
    file = folder / "village.tmj"
    file.write_bytes(file.read_bytes().replace(b'"tilelayer"', b'"TileLayer"'))
    with pytest.raises(ValueError, match=r"'TileLayer' - at `\$.layers\[0\].type"):
        TileMap.load(file)


def test_an_infinite_map_is_cut_to_its_tiles_and_moved_with_its_objects():
    level = TileMap.load(SAMPLES / "infinite.tmx", solid="Walls")
    assert (level.columns, level.rows) == (8, 4)
    assert marked(level.layers["Ground"]) == {(0, 0), (2, 1), (3, 2), (5, 3)}
    assert marked(level.solid) == {(2, 1), (7, 2)}
    assert level.cell_at(level.objects[0].x, level.objects[0].y) == (0, 0)


@pytest.mark.parametrize(
    "body",
    [
        layer("\r\n" + ",\r\n".join(map(str, GIDS)) + "\r\n"),
        layer("".join(f'<tile gid="{gid}"/>' if gid else "<tile/>" for gid in GIDS), ""),
        layer(f"\n   {b64encode(PACKED).decode()}\n  ", 'encoding="base64"'),
        packed(zlib.compress(PACKED), "zlib"),
        packed(gzip.compress(PACKED), "gzip"),
    ],
    ids=["csv", "xml", "base64", "zlib", "gzip"],
)
def test_every_layer_format(folder, body):
    assert TileMap.load(tmx(folder, body)).layers["Ground"].cells.tolist() == GIDS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["village.tmx", "village.tmj"])
def test_files_that_have_been_through_windows(folder, name, encoding):
    before, text = read_tiled(folder / name), (folder / name).read_text("utf-8")
    text = text.replace("tilesets\\/", "tilesets\\\\").replace("tilesets/", "tilesets\\")
    (folder / name).write_text(
        text.replace("UTF-8", encoding[:6].strip("-")), encoding, newline="\r\n"
    )
    assert read_tiled(folder / name) == before


def test_an_old_tmx_with_a_doctype_no_image_size_and_no_types(folder):
    solid = '<tile id="1"><properties><property name="solid" value="True"/></properties></tile>'
    tileset = sheet("tilesets/keyed.png").replace("</tileset>", solid + "</tileset>")
    doctype = '<!DOCTYPE map SYSTEM "map.dtd">'
    level = TileMap.load(tmx(folder, layer("1,2,0,0,0,0"), tileset, doctype))
    assert (level.art.tilesets[0].count, marked(level.solid)) == (4, {(1, 0)})


def test_an_old_json_with_tiles_and_properties_by_name(folder):
    size = {"width": 2, "height": 1}
    tileset = {"firstgid": 1, "image": "tilesets/keyed.png", "tilewidth": 16, "tileheight": 16}
    tileset |= {"tileproperties": {"1": {"solid": "true"}}, "tiles": {"0": {"type": "Well"}}}
    spot = {"gid": 1, "x": 0, "y": 16, "width": 0, "height": 0, "type": "", "properties": {"n": 3}}
    layers = [{"name": "A", "data": [1, 2]} | size, {"type": "objectgroup", "objects": [spot]}]
    whole = {"version": 1, "tilewidth": 16, "tileheight": 16, "tilesets": [tileset]}
    (folder / "old.json").write_text(json.dumps(whole | size | {"layers": layers}))
    level = TileMap.load(folder / "old.json")
    [well] = level.objects
    assert (well.type, well.y, well.height, well.properties) == ("Well", 0, 16, {"n": 3})
    assert marked(level.solid) == {(1, 0)}


def test_what_newer_versions_write(folder):
    tileset = """<tileset firstgid="1" tilerendersize="grid" fillmode="preserve-aspect-fit">
        <tile id="2" x="4" y="2" width="10" height="12"><image source="tilesets/tall.png"/></tile>
        </tileset>"""
    body = """<objectgroup class="Places"><object class="Chest"><properties>
        <property name="loot" type="class" propertytype="Loot"><properties>
        <property name="gold" type="int" value="3"/></properties></property>
        </properties></object></objectgroup>"""
    level = spawned(TileMap.load(tmx(folder, body, tileset)), folder)
    [chest], [things] = level.objects, level.art.tilesets
    assert (chest.type, chest.properties) == ("Chest", {"loot": {"gold": 3}})
    assert things.fit == "contain"
    assert things.images == (TileImage(2, "tilesets/tall.png", 4, 2, 10, 12),)


def test_an_image_layer_is_left_out_with_a_warning(folder, caplog):
    body = '<imagelayer name="Sky" x="3.5"><image source="sky.png"/></imagelayer>' + layer()
    assert list(TileMap.load(tmx(folder, body)).layers) == ["Ground"]
    assert "map.tmx: the image layer 'Sky' is not drawn" in caplog.text


def chunks(*places, side=1):
    listed = (f'<chunk x="{x}" y="{y}" width="{side}" height="{side}">1</chunk>' for x, y in places)
    return layer("".join(listed))


def with_object(attributes, inside=""):
    return f'<objectgroup name="Spots"><object id="4" {attributes}>{inside}</object></objectgroup>'


BAD_INT = '<properties><property name="hp" type="int" value="lots"/></properties>'


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"orientation": "isometric"}, "the map is isometric"),
        ({"orientation": "hexagonal"}, "the map is hexagonal"),
        ({"body": packed(b"", "zstd")}, "layer 'Ground': its zstd compression cannot be read"),
        ({"body": packed(b"junk", "zlib")}, "layer 'Ground': its data is damaged"),
        ({"body": layer("1,2,-3,4,5,6")}, "its data is damaged"),
        ({"body": layer("1,2")}, "should have 3 x 2 cells, and has only 2"),
        ({"body": layer(), "tilesets": ""}, "layer 'Ground': no tileset has the tile 1"),
        ({"tilesets": sheet("tilesets/Tall.PNG")}, "Tall.PNG is missing; did you mean 'tall.png'"),
        ({"tilesets": sheet("C:/art/tall.png")}, "is missing; keep it beside the map"),
        ({"tilesets": sheet("")}, "tileset 'own': an image is embedded"),
        ({"tilesets": GROUND.replace("ground", "lost")}, "tileset tilesets/lost.tsx is missing"),
        ({"tilesets": '<tileset source="village.tmx"/>'}, "village.tmx: it holds a map, not a"),
        ({"body": with_object('template="no.tx"')}, "object 4 of layer 'Spots': the template no"),
        ({"body": with_object('x="nan"')}, r"objects\[0\].x"),
        ({"body": with_object("", BAD_INT)}, "the int property 'hp' has the value 'lots'"),
        ({"width": 5000, "height": 5000}, "5,000 x 5,000 cells; the most is 16,777,216"),
        ({"width": 4096, "height": 4096, "body": 9 * layer()}, "in 9 layers; the most is"),
        ({"width": 0}, "so it is empty"),
        ({"tilewidth": 0}, "tilewidth"),
        ({"infinite": 1, "body": chunks((0, 0), (90_000, 0))}, "90,001 x 1 cells; the most"),
        ({"infinite": 1, "body": chunks((0, 0), side=50_000)}, "more than 134,217,728 cells"),
        ({"infinite": 1}, "has no tiles"),
        ({"prolog": '<!DOCTYPE map [<!ENTITY a "aaaa">]>'}, "its DOCTYPE has declarations"),
        ({"prolog": "hello"}, "not a map in Tiled's XML or JSON format"),
        ({"body": "<layer>"}, "mismatched tag: line 1"),
        ({"body": 5000 * "<group>" + 5000 * "</group>"}, "not a valid map"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_the_file_and_the_cause(folder, parts, cause):
    with pytest.raises(ValueError, match=rf"map\.tmx: .*{cause}"):
        TileMap.load(tmx(folder, **parts))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("walls", "the layer 'walls', which does not exist; did you mean 'Walls'"),
        ("Lava", "does not exist; its tile layers are 'Ground', 'Walls', "),
        ("Spots", "'Spots', which is not a tile layer"),
    ],
)
def test_solid_must_name_a_tile_layer(name, cause):
    with pytest.raises(ValueError, match=rf"village\.tmx: `solid` names .*{cause}"):
        TileMap.load(SAMPLES / "village.tmx", solid=["Walls", name])


def test_a_layer_is_not_inflated_past_its_size(folder):
    file = tmx(folder, packed(zlib.compress(bytes(30_000_000)), "zlib"))
    tracemalloc.start()
    with pytest.raises(ValueError, match="should have 3 x 2 cells, and has more"):
        read_tiled(file)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_000_000


@pytest.mark.parametrize(
    ("image", "assets", "cause"),
    [
        ("tall.png", None, "it has images, so set Valley.assets"),
        ("tall.png", "templates", r"tall\.png is outside Valley\.assets"),
        (".hidden/tall.png", ".", "is not served"),
        ("tall.tiff", ".", "save it as a PNG"),
    ],
)
def test_an_image_that_clients_could_not_fetch_stops_the_spawn(folder, image, assets, cause):
    (folder / image).parent.mkdir(exist_ok=True)
    shutil.copy(folder / "tilesets/tall.png", folder / image)
    level = TileMap.load(tmx(folder, layer(), sheet(image)))
    with pytest.raises(ValueError, match=rf"map\.tmx: .*{cause}"):
        spawned(level, assets and folder / assets)
    if image == "tall.png":
        assert spawned(level, folder).art.images == ["tall.png"]


def test_a_map_from_text():
    text = "\r\n    #~é\r\n    # \r\n  "
    level = TileMap.from_text(text, solid="#~", opaque="#", tile_size=10, colors={"~": "#07F"})
    assert (level.columns, level.rows, level.tile_size) == (3, 2, 10)
    assert "".join(map(chr, level.layers["text"].cells)) == "#~é#  "
    assert (marked(level.solid), marked(level.opaque)) == (
        {(0, 0), (1, 0), (0, 1)},
        {(0, 0), (0, 1)},
    )
    colors = dict(level.art.colors)
    assert colors[ord("~")] == "#0077ff" and colors[ord("#")] != colors[ord("é")] == colors[32]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "\n  \n"}, "so it is empty"),
        ({"text": "##\n#\t#"}, "row 2 of the map has a tab"),
        ({"text": ["##"]}, "one string of lines"),
        ({"text": "#" * 20_000}, "16,384 on a side"),
        ({"solid": ["wall"]}, "single characters, not 'wall'"),
        ({"colors": {"#": "red"}}, "not 'red'"),
        ({"tile_size": 0}, "tile_size"),
    ],
)
def test_bad_text(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TileMap.from_text(**{"text": "#."} | arguments)


def test_a_map_keeps_its_own_properties_and_no_client_hears_them(folder):
    listed = (
        '<property name="password" value="swordfish"/><property name="par" type="int" value="3"/>'
    )
    file = tmx(folder, f"<properties>{listed}</properties>", tilesets="")
    sim = Simulation(World, saves=True)
    received = sim.network(client := sim.join()).received = []
    sim.world.spawn(TileMap.load(file))
    sim.step()
    assert client.world.tile_map is not None and b"swordfish" not in b"".join(received)
    sim.restart()
    assert sim.world.tile_map.properties == {"password": "swordfish", "par": 3}
    assert TileMap.from_text("#").properties == {}


UNFIT = """
from thinkwheel import TileMap, ui
class Unfit(TileMap):
    later: "Later | None" = None  # so the class is checked only at its first spawn
    look = ui.Box()
class Later(Entity): pass
"""


def test_a_map_that_was_not_spawned_leaves_no_trace_and_can_be_spawned_later(folder, monkeypatch):
    class Served(World):
        assets = folder

    game = version(monkeypatch, UNFIT)
    bare, served = Simulation(World).world, Simulation(Served).world
    level = TileMap.load(tmx(folder, layer()))
    with pytest.raises(ValueError, match="it has images"):
        bare.spawn(level)
    with pytest.raises(TypeError, match="only a Spatial"):
        bare.spawn(game.Unfit(columns=1, rows=1))
    assert bare.tile_map is None
    assert served.spawn(level).art.images == ["tilesets/ground.png"]


def test_load_refuses_arguments_that_it_cannot_use(folder):
    with pytest.raises(TypeError, match="`tile_size` cannot be given"):
        TileMap.load(tmx(folder, layer()), tile_size=32)
    with pytest.raises(TypeError, match="`solid` takes the names of layers, not None"):
        TileMap.load(tmx(folder, layer()), solid=None)
