"""TileLayer and TileMap, as a game's code uses them."""

import re
import subprocess
import sys
from typing import Annotated

import numpy
import pytest
from msgspec import Meta

from tests.support.saves import version
from tests.support.tiles import Farm, Raft
from thinkwheel import F32, I8, U8, U64, BadValue, Entity, TileLayer, TileMap, World
from thinkwheel.classes.tiles import changed_since
from thinkwheel.inspector.display import display
from thinkwheel.inspector.forms import type_name
from thinkwheel.testing import Simulation

Level = Annotated[U8, Meta(le=9)]


class Garden(World):
    grass: TileLayer[Level] = TileLayer(70, 40)
    weeds: TileLayer[Level] | None = None


@pytest.fixture
def world():
    return Simulation(Garden).world


def test_cells_are_read_and_written_by_column_and_row(world):
    grass = world.grass
    grass[69, 1] = numpy.uint8(7)
    grass.fill(2, area=(31, 33, 2, 7))
    assert (grass[69, 1], grass.cells[139], grass[numpy.int64(32), 39]) == (7, 7, 2)
    assert (sum(grass.cells), sorted(changed_since(grass, 0))) == (7 + 28, [2, 3, 4])
    before = grass.version
    grass[69, 1] = 7
    grass.fill(0, area=(0, 0, 30, 40))
    assert grass.version == before and grass.cells.readonly


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("grass[-1, 0]", IndexError, "Garden#1.grass: the cell (-1, 0) is not within its 70 col"),
        ("grass[70, 0] = 1", IndexError, "(70, 0)"),
        ("grass[0, 40] = 1", IndexError, "(0, 40)"),
        ("grass[1.5, 0]", TypeError, "two ints"),
        ("grass[3]", TypeError, "[column, row]"),
        ("grass[:, 0] = 1", TypeError, "two ints"),
        ("grass[1, 2] = 10", BadValue, "Garden#1.grass[1, 2]: expected an int from 0 to 9"),
        ("grass[1, 2] = True", BadValue, "expected an int"),
        ("grass.fill(1.0)", BadValue, "expected an int"),
        ("grass.fill(1, (60, 0, 11, 1))", IndexError, "the area (60, 0, 11, 1)"),
        ("grass.fill(1, (5, 5, -1, 1))", IndexError, "the area"),
        ("grass.fill(1, (5, 5))", TypeError, "(column, row, columns, rows)"),
        ("grass[array([1, -1]), array([0, 0])] = 1", IndexError, "(-1, 0)"),
        ("grass[array([1, 2]), 40]", IndexError, "(1, 40)"),
        ("grass[array([1.0]), array([0])]", TypeError, "arrays of ints"),
        ("grass[array([1, 2]), array([1, 2, 3])]", IndexError, "differ in shape"),
        ("grass[array([1, 2]), 0] = array([1, 265])", BadValue, "got 265"),
        ("grass[array([1, 2]), 0] = array([1.0, 2.0])", BadValue, "expected an int"),
        ("grass[array([1, 2]), 0] = array([1, 2, 3])", BadValue, "shape (3,)"),
        ("with grass.edit() as cells: cells[:, 3] = 10", BadValue, "got 10"),
        ("asarray(grass)[0, 0] = 1", ValueError, "read-only"),
        ("grass.columns = 3", AttributeError, "columns"),
        ("world.grass = None", BadValue, "expected a TileLayer"),
        ("world.grass = array([[1]])", BadValue, "to copy an array in, write `with layer.edit()"),
        ("world.grass = TileLayer()", BadValue, "needs a size"),
        ("world.grass = TileLayer(2, 2, fill=10)", BadValue, "Garden#1.grass: expected an int"),
        ("world.grass = TileLayer[U8](2, 2, fill=10)", BadValue, "got 10"),
        ("world.grass = TileLayer[F32](2, 2)", BadValue, "expected an int"),
        ("TileLayer(2, 2)[0, 0]", TypeError, "a blank"),
        ("TileLayer(2, 2).fill(1)", TypeError, "a blank"),
        ("TileLayer(2, 2)[0, 0] = 1", TypeError, "a blank"),
        ("TileLayer(4097, 4096)", ValueError, "at most 16,777,216 in all"),
        ("TileLayer(0, 3)", ValueError, "from 1 to 16,384"),
        ("TileLayer(3)", TypeError, "must be ints"),
    ],
)
def test_a_mistake_says_what_is_wrong_and_changes_nothing(world, code, error, message):
    grass = world.grass
    with pytest.raises(error, match=re.escape(message)):
        exec(code, vars(numpy) | globals() | {"world": world, "grass": grass})
    assert world.grass is grass and not any(grass.cells)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("TileLayer = TileLayer(1, 1)", "say what the layer holds"),
        ("TileLayer[int] = TileLayer(1, 1)", "a sized int"),
        ("TileLayer[str] = TileLayer(1, 1)", "holds bool, float"),
        ("TileLayer[Annotated[float, fixed_point(0.5)]]", "holds bool, float"),
        ("list[TileLayer[U8]] = []", "only be a whole field"),
        ("TileLayer[U8] = TileLayer()", "needs a size"),
        ("TileLayer[U8] = 0", "bad default"),
        ("Smooth[TileLayer[U8]]", "only a number"),
    ],
)
def test_a_wrong_declaration_is_refused(monkeypatch, declaration, message):
    with pytest.raises(TypeError, match=f"Plot.cells: .*{message}"):
        version(monkeypatch, f"class Plot(Entity):\n cells: {declaration}")


@pytest.mark.parametrize("name", ["solid", "opaque", "one_way"])
def test_a_maps_walls_are_layers_of_bools(name):
    with pytest.raises(TypeError, match=rf"Cave\.{name}: .*TileLayer\[bool\]"):
        type("Cave", (TileMap,), {"__annotations__": {name: TileLayer[U8]}})(columns=2, rows=2)


def test_a_field_owns_its_layer(world):
    given = TileLayer[U8](3, 2, fill=4)
    world.grass = world.weeds = given
    old, given[0, 0] = world.grass, 200
    world.weeds[1, 1] = 5
    assert (set(world.grass.cells), set(world.weeds.cells)) == ({4}, {4, 5})
    world.grass = world.weeds
    old[0, 0] = 1
    assert world.grass is not world.weeds and (world.grass[0, 0], world.grass[1, 1]) == (4, 5)
    assert Raft().deck is not Raft().deck


def test_numpy_reads_and_writes_many_cells(world):
    grass, view = world.grass, numpy.asarray(world.grass)
    columns, rows = numpy.array([0, 69], "u1"), numpy.array([39, 0], "u1")
    grass[columns, rows] = [3, 4]
    grass[columns[:0], rows[:0]] = 1
    assert view.shape == (70, 40) and (view[0, 39], view[69, 0]) == (3, 4)
    assert grass[columns, rows].tolist() == [3, 4] and sorted(changed_since(grass, 0)) == [2, 3]
    before = grass.version
    with grass.edit() as cells:
        cells[40, 35] = 9
        cells[0, 39] = 3
    assert (grass[40, 35], changed_since(grass, before)) == (9, [4])
    with pytest.raises(ValueError, match="read-only"):
        cells[0, 0] = 1
    numpy.array(grass)[40, 35] = 0
    assert grass[40, 35] == 9


def test_an_edit_that_raises_still_sends_what_it_wrote(world):
    with pytest.raises(KeyError), world.grass.edit() as cells:
        cells[1, 1] = 1
        raise KeyError
    assert changed_since(world.grass, 0) == [0]


@pytest.mark.parametrize(
    ("cell", "good", "bad"),
    [
        (bool, [True, False], [1, 0]),
        (I8, [-128, 127], [0, 128]),
        (U64, [2**64 - 1, 2**63], [-1, 0]),
        (F32, [numpy.inf, 0.5], [numpy.nan, 1e39]),
        (Annotated[float, Meta(ge=0)], [0.0, 1e300], [1.0, numpy.nan]),
        (Annotated[F32, Meta(le=0.1)], [0.0, 0.1], [0.0, 0.11]),
    ],
)
def test_an_array_fits_exactly_if_each_value_does(cell, good, bad):
    many, single = TileLayer[cell](2, 1), TileLayer[cell](2, 1)
    many[numpy.arange(2), 0] = good
    single[0, 0], single[1, 0] = good
    with pytest.raises(BadValue):
        many[numpy.arange(2), 0] = bad
    with pytest.raises(BadValue):
        TileLayer[cell](1, 1, fill=bad[0]).fill(bad[1])
    assert bytes(many.cells) == bytes(single.cells)


def test_a_game_with_no_numpy_loads_none():
    program = """if True:
        import sys, thinkwheel
        from thinkwheel.testing import Simulation
        assert not [n for n in sys.modules if n.startswith("thinkwheel.") and "tile" in n]
        sim = Simulation(thinkwheel.World, saves=True)
        level = sim.world.spawn(thinkwheel.TileMap(columns=40, rows=40))
        level.solid.fill(True, (*level.cell_at(40, 40), 2, 2))
        assert sim.join().world.tile_map.solid[2, 2]
        sim.restart()
        assert sim.world.tile_map.solid[2, 2] and "numpy" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_map_gives_its_size_to_its_layers():
    farm = Farm(columns=5, rows=3, tile_size=16, heat=TileLayer(fill=20))
    farm.layers["Ground"] = TileLayer(fill=7)
    assert (farm.moisture.columns, farm.ore.rows, farm.heat[4, 2]) == (5, 3, 20)
    assert (farm.layers["Ground"][4, 2], farm.tile_height) == (7, 16)
    with pytest.raises(BadValue, match=r"Farm\.layers.*the map's size, 5 x 3, got one of 3 x 5"):
        farm.layers["Roofs"] = TileLayer(3, 5)
    with pytest.raises(KeyError, match=r"no layer 'Roofs', only \['Ground'\]"):
        farm.layers["Roofs"]
    with pytest.raises(AttributeError, match="columns cannot change"):
        farm.columns = 6
    with pytest.raises(BadValue, match="tile_size"):
        Farm(columns=1, rows=1, tile_size=0)


def test_a_subclass_may_set_the_size():
    class Board(TileMap):
        columns = rows = 8
        tile_size = 50

    assert (Board().solid.rows, Board().tile_height, Board(rows=2).rows) == (8, 50, 2)
    with pytest.raises(TypeError, match="needs `columns` and `rows`"):
        TileMap(columns=3)


def test_places_and_cells():
    level = TileMap(columns=5, rows=3, tile_size=16, tile_height=8)
    assert (level.cell_at(16, 15.9), level.cell_at(-0.1, 99)) == ((1, 1), (-1, 12))
    assert level.center_of((2, 1)) == (40, 12)
    cells = level.cell_at(numpy.array([0, 79.9], "f4"), numpy.array([8, 23]))
    level.solid[cells] = True
    assert level.solid[0, 1] is level.solid[4, 2] is True
    for x in (numpy.nan, numpy.array([1, numpy.inf])):
        with pytest.raises(ValueError, match="has no cell"):
            level.cell_at(x, 0)


def test_a_world_has_one_map_whatever_hooks_it_overrides(world):
    class Fussy(TileMap):
        refuses: bool = False

        def on_spawn(self):
            assert self.world.tile_map is self and not self.refuses

        def on_despawn(self):
            pass

    with pytest.raises(AssertionError):
        world.spawn(Fussy(columns=1, rows=1, refuses=True))
    first, second = world.spawn(Fussy.from_text("#")), TileMap.from_text(".")
    with pytest.raises(ValueError, match="at most one TileMap"):
        world.spawn(second)
    first.despawn()
    assert world.tile_map is None and world.spawn(second) is world.tile_map


def test_an_entity_needs_a_layer_that_has_no_default():
    class Plot(Entity):
        soil: TileLayer[U8]

    with pytest.raises(TypeError, match="needs a value for 'soil'"):
        Plot()


def test_the_inspector_shows_a_corner():
    farm = Farm(columns=1000, rows=1000, layers={"Ground": TileLayer()})
    farm.layers["Ground"][1, 0] = 7
    [(name, node)] = display(farm.layers)["items"]
    assert (name, node["text"], len(node["items"])) == (
        '"Ground"',
        "TileLayer[U32](1000, 1000)",
        16,
    )
    assert node["items"][0] == ["row 0", {"kind": "number", "text": "0 7" + " 0" * 14 + " …"}]
    assert type_name(Farm._layout.fields["heat"].type) == "TileLayer[F32] | None"


def test_a_wrong_cell_is_quoted_with_the_way_out(world):
    with pytest.raises(TypeError, match=re.escape("not (1.5, 2); `cell_at` gives")):
        world.grass[1.5, 2]
    with pytest.raises(TypeError, match=re.escape("Got (40.0, 8.0)")):
        TileMap.from_text("..").find_path((40.0, 8.0), (0, 0))
    with pytest.raises(TypeError, match="is a blank"):
        TileLayer()[0, 0]


def test_a_fill_that_does_not_fit_is_refused_with_its_class():
    with pytest.raises(TypeError, match=r"Lawn\.grass: bad default: .* 0 to 9, got 10"):

        class Lawn(World):
            grass: TileLayer[Level] = TileLayer(2, 2, fill=10)


def test_a_class_can_be_made_by_calling_type():
    body = {"__annotations__": {"grass": "TileLayer[Level]"}, "grass": TileLayer(2, 2, fill=3)}
    lawn = type("Lawn", (World,), body)
    assert (lawn.__module__, Simulation(lawn).world.grass[1, 1]) == (__name__, 3)
