"""A served map in a client's tree. tests/conformance/ui/maps.json has the rules of drawing."""

import math
import random

import pytest

from tests.client.ui.support import fake_map, is_in_holes
from tests.support.screens import refusal, seated, token_of, use
from tests.support.wire import RawClient
from thinkwheel import FunctionHandler, Spatial, Team, TileMap, World, ui
from thinkwheel.space.sight import Walls, in_sight
from thinkwheel.testing import Simulation
from thinkwheel_client.ui import UiTree, draw
from thinkwheel_client.ui.maps.fog import lit_from
from thinkwheel_protocol.ui.wire import from_wire
from thinkwheel_protocol.wire.messages import Show

of = FunctionHandler.of


class Hero(Spatial):
    look = ui.Image(size=9, color="#f00")


class Field(World):
    cell_size = 160
    log: list[str] = []

    def on_create(self):
        self.spawn(TileMap.from_text("\n".join(["." * 200] * 10), tile_size=10))

    def dig(self, cell: tuple[int, int]) -> None:
        self.log.append(f"dig {cell}")

    def fill(self, column: int) -> None:
        self.log.append(f"fill {column}")

    def name_it(self, name: str) -> None: ...


def playing(*nodes):
    sim, client, player = seated(Field)
    hero = sim.world.spawn(Hero(x=50, y=50))
    player.watch(hero, 40, line_of_sight=True)
    player.show("view", ui.Canvas(nodes))
    client.ui.accept_commands("Tiles", "Shade")
    sim.advance(0.5)
    return sim, client, player, hero


def drawn(client, kind):
    return [each for each in client.ui.update() if isinstance(each, kind)]


def is_lit(client, x, y):
    return is_in_holes(drawn(client, draw.Shade)[0].holes, x, y)


def test_what_the_client_lacks_is_not_drawn_until_it_comes_in_reach():
    sim, client, _, hero = playing(ui.Camera(x=1500, y=50))
    assert client.ui.update() == []
    hero.x = 1500
    sim.advance(0.5)
    assert drawn(client, draw.Tiles)


def test_only_a_change_on_the_screen_draws_the_map_again():
    sim, client, _, _ = playing(ui.Camera(x=50, y=50, zoom=8))
    before, level = client.ui.update(), sim.world.tile_map
    level.solid[3, 3] = True
    sim.advance(1)
    assert client.ui.update() is before
    level.layers["text"][3, 3] = ord("#")
    sim.step()
    assert client.ui.update() is not before


def test_a_frontend_that_draws_the_map_itself_keeps_the_looks_the_fog_and_the_bounds():
    _, client, _, _ = playing(ui.Camera(bounds="map", fog=True))
    assert drawn(client, draw.Tiles)
    corner = client.ui.world_to_screen(0, 0)
    client.ui.shows_map = False
    assert not drawn(client, draw.Tiles) and drawn(client, draw.Rect) and is_lit(client, 50, 50)
    assert client.ui.world_to_screen(0, 0) == corner


def test_a_map_that_is_replaced_or_despawned_goes():
    sim, client, _, _ = playing(ui.Camera(x=50, y=50))
    sim.world.tile_map.despawn()
    sim.world.spawn(TileMap.from_text("#", colors={"#": "#010203"}))
    sim.step()
    [tiles] = drawn(client, draw.Tiles)
    assert [(tile.color, *box) for tile, *box in tiles.texture.stamps] == [
        ((1, 2, 3, 255), 0, 0, 32, 32)
    ]
    sim.world.tile_map.despawn()
    sim.step()
    assert not drawn(client, draw.Tiles)


def test_fog_follows_walls_teams_and_what_the_eye_is_inside():
    sim, client, player, hero = playing(ui.Camera(fog=True))
    assert is_lit(client, 85, 52) and not is_lit(client, 95, 52)
    sim.world.tile_map.opaque[6, 5] = True
    sim.step()
    assert not is_lit(client, 85, 52)
    team = sim.world.spawn(Team(members={player}))
    team.watch(sim.world.spawn(Hero(x=300, y=50)), 20)
    hero.parent = sim.world.spawn(Hero(x=200, y=50))
    sim.advance(0.5)
    assert [is_lit(client, x, 52) for x in (45, 310, 210)] == [False, True, True]
    player.sees_all = True
    sim.step()
    assert not drawn(client, draw.Shade)


def test_fog_glides_with_the_look():
    sim, client, _, hero = playing(ui.Camera(fog=True))
    rims = []
    for frame in range(40):
        hero.x += 5 * (frame % 5 == 0)
        sim.advance(0.01)
        rims.append(max(x for x, _ in drawn(client, draw.Shade)[0].holes[0]))
        assert rims[-1] == pytest.approx(client.entities[hero.id].interpolated("x") + 40)
    assert len(set(rims)) > 20


@pytest.mark.parametrize("followed", ["carrier", "rider", None])
def test_a_rider_is_drawn_locked_to_its_carrier(followed):
    sim, client, player, carrier = playing()
    rider, gaps = None, set()
    for frame in range(150):
        if frame % 5 == 0:
            carrier.x += 3.3
        if frame == 20:  # on the move
            rider = sim.world.spawn(Hero())
            rider.attach(carrier, (5, -3.3))
            follow = {"carrier": carrier, "rider": rider}.get(followed)
            player.show("view", ui.Camera(follow=follow, zoom=1.5))
        if frame == 90:
            carrier.teleport(20, 60)
        sim.advance(0.01)
        origins = drawn(client, draw.Origin)[1:]
        if len(origins) == 2:
            gaps.add((origins[1].x - origins[0].x, origins[1].y - origins[0].y))
    assert gaps == {(8, -5)}


@pytest.mark.parametrize("seed", range(12))
def test_the_floor_is_lit_where_the_server_would_show_a_point(seed):
    rng = random.Random(seed)
    width, height = rng.choice([(16, 16), (24, 12), (1, 3)])
    rows = [[int(rng.random() < 0.05 + seed / 40) for _ in range(14)] for _ in range(14)]
    data = fake_map({}, {"tile_size": width, "tile_height": height, "opaque": rows})
    walls = Walls(bytes(cell for row in rows for cell in row), 14, 14, width, height)
    answers = set()
    for _ in range(8):
        x, y = rng.uniform(-1, 15), rng.uniform(-1, 15)
        x, y = (round(x), round(y * 2) / 2) if rng.random() < 0.4 else (x, y)  # on an edge
        x, y, radius = x * width, y * height, rng.uniform(2, 9) * max(width, height)
        holes = lit_from(data, x, y, radius, True)
        for _ in range(80):
            angle, far = rng.uniform(0, math.tau), rng.uniform(0, 1.1)
            at = x + far * radius * math.cos(angle), y + far * radius * math.sin(angle)
            column, row = data.cell_at(*at)
            if 0.99 < far < 1 or (0 <= column < 14 and 0 <= row < 14 and rows[row][column]):
                continue
            seen = bool(in_sight(walls, x, y, radius, 0, [[(True, *at, None)]]))
            assert is_in_holes(holes, *at) == seen, (x, y, radius, at)
            answers.add(seen)
    assert answers == {False, True}


def test_a_click_gives_its_cell_and_the_server_takes_only_those_of_the_map():
    sim, client, player, _ = playing()
    player.show("view", ui.Camera(name="ground", on_click=of(sim.world.dig, ui.cell)))
    sim.step()
    for point in ((35, 99), (35, 100)):
        client.ui.pointer_down(*client.ui.world_to_screen(*point))
        client.ui.pointer_up(*client.ui.world_to_screen(*point))
    sim.advance(0.2)
    token = token_of(client, "ground")
    use(sim, client, token, cell=[199, 0])
    for cell in ([200, 0], [0, -1], [0.5, 1], [True, 1], [1], [1, 2, 3], "ab", None):
        assert refusal(sim, client, token, cell=cell) == "invalid_parameter"
    sim.world.tile_map.despawn()
    assert refusal(sim, client, token, cell=[0, 0]) == "invalid_parameter"
    assert sim.world.log == ["dig (3, 9)", "dig (199, 0)"]


def test_a_release_off_the_map_gives_the_nearest_cell():
    sim, client, player, _ = playing()
    down, up = of(sim.world.fill, ui.cell.column), of(sim.world.fill, ui.cell.column)
    player.show("view", ui.Camera(name="ground", on_down=down, on_up=up))
    sim.step()
    client.ui.pointer_down(*client.ui.world_to_screen(75, 5))
    client.ui.pointer_up(*client.ui.world_to_screen(-75, 5))
    sim.advance(0.2)
    use(sim, client, token_of(client, "ground", "on_down"), column=1)
    use(sim, client, token_of(client, "ground", "on_up"), column=5000)
    assert sim.world.log == ["fill 7", "fill 0", "fill 1", "fill 199"]


def test_a_cell_that_cannot_be_given_is_refused_when_the_tree_is_shown():
    sim, _, player, _ = playing()
    with pytest.raises(ValueError, match=r"cannot take ui\.cell"):
        player.show("view", ui.Camera(on_click=of(sim.world.name_it, ui.cell)))
    with pytest.raises(ValueError, match="pressed at no point"):
        player.show("view", ui.Key("f", on_press=of(sim.world.dig, ui.cell)))


def test_an_old_client_goes_without_fog_and_is_turned_away_from_a_cell():
    class Void(World):
        def dig(self, cell: tuple[int, int]) -> None: ...

    sim = Simulation(Void)
    client = RawClient(sim).join(name=sim.world.name)
    [player] = sim.world.players.values()
    player.show("view", ui.Camera(fog=True, bounds="map", zoom=2))
    sim.step()
    shown = [from_wire(event.tree) for event in client.events if isinstance(event, Show)]
    assert shown == [ui.Camera(zoom=2)]
    player.show("view", ui.Camera(on_click=of(sim.world.dig, ui.cell)))
    sim.step()
    assert client.goodbye.code == "version_mismatch" and '"tiles"' in client.goodbye.reason


def test_an_unknown_command_cannot_be_accepted():
    with pytest.raises(ValueError, match="'Tile' is not one of"):
        UiTree().accept_commands("Tile")
