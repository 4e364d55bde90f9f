"""Charts, heat maps and downloads, in pygame."""

import pygame
import pytest
from pygame.event import Event

from tests.support import figures
from thinkwheel import ui
from thinkwheel.examples.plate import Plate
from thinkwheel.testing import Simulation
from thinkwheel_client.desktop import Frontend, downloads


class Desk:
    def __init__(self, screen):
        self.sim, self.screen = Simulation(figures.Paddock), screen
        self.client = self.sim.join()
        self.player = self.sim.world.players[self.client.player_id]
        self.frontend = Frontend(self.client)

    def picture(self):
        self.sim.advance(0.6)
        self.screen.fill("black")
        self.frontend.draw(self.screen)
        return pygame.surfarray.array3d(self.screen)

    def click(self, name):
        self.picture()
        self.sim.click(self.client, name)

    def texts(self):
        return " ".join(each.label for each in self.client.ui.controls())


@pytest.fixture
def desk(screen, monkeypatch, tmp_path):
    monkeypatch.setattr(downloads.Path, "home", lambda: tmp_path)
    return Desk(screen)


def test_a_player_sees_and_paints(desk):
    figures.check_fresh(desk.picture())
    desk.sim.world.counts = [0, 10]
    desk.frontend.handle(
        [
            Event(pygame.MOUSEBUTTONDOWN, pos=(101, 101), button=1),
            Event(pygame.MOUSEMOTION, pos=(399, 299)),
            Event(pygame.MOUSEBUTTONUP, pos=(399, 299), button=1),
        ]
    )
    figures.check_changed(desk.picture())


@pytest.mark.parametrize("zoom", [0.37, 9, 700, 1e6])
def test_a_heat_map_lies_between_its_neighbors_in_the_world_at_any_zoom(desk, zoom):
    tiles = ui.Tiles(desk.sim.world.heat, palette=["#00f"], opacity=0.5, tile_size=100)
    under, over = ui.Box(color="#f00", size=1e5), ui.Box(color="#0f0", size=20 / zoom)
    layers = enumerate([under, tiles, over])
    canvases = [ui.Canvas(node, world=True, layer=layer) for layer, node in layers]
    desk.player.show("all", ui.Canvas(*reversed(canvases), ui.Camera(zoom=zoom)))
    picture = desk.picture().astype(int)
    assert [*picture[515, 363]] == figures.GREEN and [*picture[100, 100]] == figures.RED
    assert abs(picture[540:, 390:] - [127, 0, 128]).max() <= 2


def test_a_file_is_saved_only_if_the_player_says_so_and_over_no_other(desk, tmp_path):
    folder = tmp_path / "Downloads"
    folder.mkdir()
    (folder / "_run.csv").write_text("mine")
    (folder / "_run (1).csv").symlink_to(tmp_path / "elsewhere")
    desk.player.download("unwanted", b"")
    desk.click("export")
    desk.click("thinkwheel:discard")
    assert f"Save _run.csv (1 kB) in {folder}?" in desk.texts() and len([*folder.iterdir()]) == 2
    desk.player.kick()
    desk.picture()
    assert desk.client.closed and desk.frontend.is_offering
    desk.click("thinkwheel:save")
    assert (folder / "_run (2).csv").read_bytes().decode() == "day,sheep\n0,Ελλάδα\n"
    assert (folder / "_run.csv").read_text() == "mine" and [*tmp_path.iterdir()] == [folder]
    assert len([*folder.iterdir()]) == 3 and not desk.frontend.is_offering


def test_the_plate_s_file_can_be_saved_over_its_dialog(desk, tmp_path):
    sim = Simulation(Plate)
    client = sim.join()
    Frontend(client).update((1024, 720))
    for name in ("plate", "export", "thinkwheel:save"):
        sim.click(client, name)
    assert (tmp_path / "heat.csv").read_text() == f"mean\n0.0\n{50 / 288}\n"


def test_a_file_that_cannot_be_written_is_still_offered(desk, tmp_path):
    tmp_path.rmdir()
    desk.click("export")
    desk.click("thinkwheel:save")
    assert "It could not be saved" in desk.texts()
    tmp_path.mkdir()
    desk.click("thinkwheel:save")
    assert [each.name for each in tmp_path.iterdir()] == ["_run.csv"]
