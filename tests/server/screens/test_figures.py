"""Charts and heat maps, from a game's fields to a client's draw list."""

import math
import random

import numpy as np
import pytest

from tests.support.wire import RawClient
from thinkwheel import (
    F32,
    U8,
    Entity,
    FunctionHandler,
    OwnerOnly,
    RpcError,
    ServerOnly,
    TileLayer,
    TileMap,
    World,
    ui,
)
from thinkwheel.testing import Simulation
from thinkwheel_client.ui import UiTree, draw
from thinkwheel_client.ui.controls.chart_data import MOST_READ
from thinkwheel_protocol.wire.messages import FEATURES, GRANT

GREYS = {"palette": ["black", "white"], "range": (0, 254)}


class Plot(Entity):
    soil: TileLayer[F32] = TileLayer(4, 2)
    notes: OwnerOnly[TileLayer[U8]] = TileLayer(2, 2)


class Lab(World):
    grass: TileLayer[U8] = TileLayer(200, 100)
    mines: ServerOnly[TileLayer[bool]] = TileLayer(2, 2)
    counts: list[int] = []
    words: list[str] = []
    runs: dict[str, list[int]] = {}
    days: dict[int, list[list[int]]] = {}
    odds: ServerOnly[list[int]] = []
    plots: list[Plot] = []
    painted: ServerOnly[list[tuple[int, int]]] = []

    def paint(self, cell: tuple[int, int], plot: Plot | None = None) -> None:
        self.painted.append(cell)


@pytest.fixture
def sim():
    return Simulation(Lab, saves=True)


def shown(sim, tree):
    client = sim.join()
    client.ui.accept_commands(*draw.OPTIONAL)
    sim.world.players[client.player_id].show("figure", tree)
    sim.step()
    return client


def textures(client):
    return [each.texture for each in client.ui.update() if isinstance(each, draw.Tiles)]


def lines(tree):
    return [each.points for each in tree.update() if isinstance(each, draw.Line)]


def test_an_edit_remakes_only_its_texture_and_a_new_layer_is_followed(sim):
    client = shown(sim, ui.Tiles(sim.world.grass, name="grass", tile_size=2, **GREYS))
    before = textures(client)
    sim.world.grass[65, 0] = 200
    sim.step()
    after = textures(client)
    assert [a is b for a, b in zip(before, after, strict=True)] == [True, False] + [True] * 6
    assert after[1].pixels[:8] == bytes([0, 0, 0, 255, 201, 201, 201, 255])
    sim.world.grass = TileLayer(3, 1, fill=254)
    sim.step()
    sim.restart()
    sim.advance(3)
    assert client.status == "connected" and client.ui.find("grass").size == [6, 2]
    assert [each.pixels.rstrip(b"\0") for each in textures(client)] == [b"\xff" * 12]


def test_a_huge_layer_costs_only_the_pixels_that_show_it(sim):
    sim.world.grass = TileLayer(2048, 1024)
    client = shown(sim, ui.Tiles(sim.world.grass, width=128))
    assert sum(each.side**2 for each in textures(client)) == 128 * 64


def test_nan_is_clear_and_infinity_is_an_end(sim):
    plot = sim.world.spawn(Plot())
    plot.soil[0, 0], plot.soil[1, 0], plot.soil[2, 0] = math.nan, math.inf, -math.inf
    client = shown(sim, ui.Tiles(plot.soil, tile_size=1, **GREYS))
    assert textures(client)[0].pixels[:12] == bytes([0, 0, 0, 0, *[255] * 4, 0, 0, 0, 255])
    plot.despawn()
    sim.step()
    assert textures(client) == []


def test_a_layer_by_name_is_shown_and_painted(sim):
    level = sim.world.spawn(TileMap.from_text("#.\n.."))
    paint = FunctionHandler.of(sim.world.paint, ui.cell)
    tiles = ui.Tiles(next(iter(level.layers.values())), name="mini", on_click=paint)
    sim.click(shown(sim, tiles), "mini")
    assert sim.world.painted == [(1, 1)]


def test_a_secret_layer_is_refused(sim):
    player, plot = sim.world.players[sim.join().player_id], sim.world.spawn(Plot())
    with pytest.raises(ValueError, match=r"Lab\.mines is never sent"):
        player.show("a", ui.Tiles(sim.world.mines))
    with pytest.raises(ValueError, match="notes is OwnerOnly"):
        player.show("a", ui.Tiles(plot.notes))
    plot.audience = []
    with pytest.raises(ValueError, match="may not see Plot"):
        player.show("a", ui.Tiles(plot.soil))


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda w: ui.Tiles(ui.bind(w, "counts")), "'counts' is not a TileLayer"),
        (lambda w: ui.Tiles(TileLayer[U8](2, 2)), "a TileLayer that is in a field"),
        (lambda w: ui.Tiles(w.grass, range=(1, 1)), "from a lower number"),
        (lambda w: ui.Tiles(w.grass, palette=[]), "bad palette"),
        (lambda w: ui.Tiles(w.grass, palette=["green"]), "bad palette"),
        (lambda w: ui.Chart(ui.bind(w, "words")), "'words' is not a list of numbers"),
        (lambda w: ui.Chart({"a": ui.bind(w, "counts.0")}), "series 'a': 'counts.0' is not a"),
        (lambda w: ui.Chart([ui.bind(w, "counts")]), "give several series by name"),
        (lambda w: ui.Chart([(0, 5), (1, 7)]), "each x in x_values"),
        (lambda w: ui.Chart({"Sheep": 5, "Wolves": 2}, kind="bar"), "their names as x_values"),
        (lambda w: ui.Chart(w.odds), "Lab.odds is never sent"),
        (lambda w: ui.Chart("counts"), "must be a list or a binding"),
        (lambda w: ui.Chart({str(n): [] for n in range(17)}), "at most 16 series"),
        (lambda w: ui.Chart([], y_range=(2, 1)), "from a lower number"),
        (lambda w: ui.Chart([], x_range=(0, math.nan)), "bad x_range"),
    ],
)
def test_a_mistake_is_named(sim, make, problem):
    player = sim.world.players[sim.join().player_id]
    with pytest.raises((TypeError, ValueError), match=problem):
        player.show("a", make(sim.world))


def test_whole_numbers_of_any_size_are_plotted(sim):
    client = sim.join()
    grains = ui.Chart([1, 2**64, -(10**30), 10**400], name="grains", kind="bar")
    sim.world.players[client.player_id].show("a", grains)
    sim.step()
    assert client.ui.find("grains").text == "Bar chart. 1, 1.845e19, -1e30."


def test_a_cell_must_be_on_the_layer_of_its_own_row(sim):
    world = sim.world
    small, big = world.plots = [world.spawn(Plot()), world.spawn(Plot(soil=TileLayer(9, 9)))]
    paint = FunctionHandler.of(world.paint, ui.cell, ui.item)
    row = ui.Tiles(ui.bind(ui.item, "soil"), name="soil", on_click=paint)
    client = shown(sim, ui.List(ui.bind(world, "plots"), row))
    token = client.ui.find("soil").props["on_click"].token
    sim.call(client, FunctionHandler(GRANT, token, {"cell": [8, 8], "plot": big.id}))
    for cell in ([8, 8], [-1, 0], [0, 2], [0.5, 0], None):
        with pytest.raises(RpcError, match="not something that you were offered"):
            sim.call(client, FunctionHandler(GRANT, token, {"cell": cell, "plot": small.id}))
    assert world.painted == [(8, 8)]


def test_a_stroke_that_ends_off_the_layer_gives_the_nearest_cell(sim):
    paint = FunctionHandler.of(sim.world.paint, ui.cell)
    client = shown(sim, ui.Tiles(sim.world.grass, tile_size=2, on_down=paint, on_up=paint))
    client.ui.pointer_down(20, 30)
    client.ui.pointer_up(700, 500)
    sim.step()
    assert sim.world.painted == [(2, 7), (199, 99)]


@pytest.mark.parametrize("feature", ["charts", "heat_maps"])
def test_an_older_client_is_turned_away(sim, feature):
    client = RawClient(sim).join(name=sim.world.name, features=[*set(FEATURES) - {feature}])
    player = sim.world.players[client.messages[0].player_id]
    player.show("a", ui.Row(ui.Chart([1]), ui.Tiles(sim.world.grass)))
    sim.step()
    assert client.goodbye.code == "version_mismatch" and feature in client.goodbye.reason
    assert len(client.events) == 1  # Joined


def test_one_more_value_in_a_long_chart_is_a_few_bytes(sim):
    sim.world.counts = list(range(20_000))
    client = shown(sim, ui.Chart({"Sheep": ui.bind(sim.world, "counts")}))
    before, drawn = client.bytes_received, lines(client.ui)
    sim.world.counts.append(0)
    del sim.world.counts[0]
    sim.step()
    assert client.bytes_received - before < 50
    assert lines(client.ui)[0][-1][1] == drawn[0][0][1]  # it ends as low as it began


def charted(*series, **props):
    tree = UiTree()
    tree.accept_commands("Line")
    tree.show("chart", ui.Chart(*series, name="chart", **props))
    return tree


def test_a_long_list_is_drawn_with_few_points_and_keeps_a_spike():
    values = np.zeros(MOST_READ)
    values[12_345], values[777] = 9, math.nan
    (line,) = lines(charted(values, width=100, height=50, y_range=(0, 9)))
    assert len(line) <= 2 * 100 and min(y for _, y in line) == 0


def test_of_a_longer_list_only_so_many_values_are_read():
    class Counted(list):
        reads = 0

        def __getitem__(self, index):
            found = super().__getitem__(index)
            self.reads += len(found) if isinstance(index, slice) else 1
            return found

    tree, values = charted([]), Counted(range(40 * MOST_READ))
    tree.show("chart", ui.Node("thinkwheel.Chart", {"name": "chart", "series": values}))
    assert len(lines(tree)) == 1 and "to 1,999,999" in tree.find("chart").text
    assert values.reads < 2 * MOST_READ  # for the picture, and for the words


def test_any_numbers_at_any_size_are_drawn_inside_the_chart(caplog):
    dice = random.Random(1)
    odd = [0, 1, -1, 1e300, -1e300, 1e308, 5e-324, 1e-290, 2**63, 1 + 2**-52, 1e15, math.nan, None]
    limits = [(None, None), (0, None), (None, -1e15), (0, 1e-300), (1e15 - 1, 1e15), (1e15, None)]
    for _ in range(300):
        pool = dice.sample(odd, dice.randint(1, 3))
        values, xs = ([dice.choice(pool) for _ in range(dice.randint(0, 30))] for _ in range(2))
        size = dice.choice([(0, 0), (130, 90), (360, 220), (1900, 1000)])
        props = {"x_range": dice.choice(limits), "y_range": dice.choice(limits), "size": size}
        props |= {"kind": dice.choice(["line", "bar"]), "x_values": dice.choice([None, xs])}
        tree = charted({"a": values}, **props)
        drawn = tree.update()
        places = [at for line in lines(tree) for at in line]
        places += [(each.x, each.y) for each in drawn if isinstance(each, draw.Rect | draw.Text)]
        assert all(-4 <= x <= size[0] + 4 and -4 <= y <= size[1] + 4 for x, y in places), props
        assert len(drawn) < 150
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("series", "follows"),
    [
        (lambda w: w.counts, True),
        (lambda w: {"a": w.counts}, True),
        (lambda w: w.runs, True),
        (lambda w: w.runs["a"], True),
        (lambda w: w.days[7][0], True),
        (lambda w: list(w.counts), False),
        (lambda w: w.runs.pop("a"), False),
    ],
)
def test_a_chart_follows_a_list_that_is_in_a_field(sim, series, follows):
    world = sim.world
    world.counts, world.runs, world.days = [1, 2], {"a": [1, 2]}, {7: [[1, 2]]}
    client = shown(sim, ui.Chart(series(world), name="chart"))
    world.counts, world.runs, world.days = [1, 2, 3], {"a": [1, 2, 3]}, {7: [[1, 2, 3]]}
    sim.advance(6)  # its text changes seldom
    client.ui.update()
    assert f"{3 if follows else 2} values" in client.ui.find("chart").text
