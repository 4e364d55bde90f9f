"""A world with a heat map and a chart, and what any frontend should draw of them."""

import numpy as np

from thinkwheel import U8, FunctionHandler, Player, TileLayer, World, ui

RED, GREEN, BLUE = [255, 0, 0], [0, 255, 0], [0, 0, 255]


class Paddock(World):
    """Its layer fills the box from (100, 100) to (400, 300), in cells that fit no pixels."""

    heat: TileLayer[U8] = TileLayer(130, 70)
    counts: list[int] = [5, 5]

    def on_join(self, player):
        paint = FunctionHandler.of(self.paint, ui.cell)
        colors = {"palette": ["#00f", "#f00"], "on_down": paint, "on_drag": paint}
        tiles = ui.Tiles(self.heat, position=(100, 100), size=(300, 200), **colors)
        chart = ui.Chart(
            ui.bind(self, "counts"), palette=["#0f0"], y_range=(0, 10), font_size=24,
            position=(500, 100), size=(200, 100), label="Sheep",
        )  # fmt: skip
        export = ui.Button(
            "Export", name="export", on_click=FunctionHandler.of(self.export, player)
        )
        player.show("all", ui.Canvas(tiles, chart, export))

    def paint(self, cell: tuple[int, int]) -> None:
        self.heat[cell] = 1

    def export(self, player: Player) -> None:
        player.download("../run.csv", "day,sheep\n0,Ελλάδα\n")


def check_fresh(picture):
    """No seam, nothing outside the layer, and a level line half way up the chart."""
    is_blue = (picture == BLUE).all(axis=2)
    assert is_blue[100:400, 100:300].all() and is_blue.sum() == 300 * 200
    assert (picture[505:695, 149:151] == GREEN).all() and not (picture[:, 155] == GREEN).all(
        1
    ).any()


def check_changed(picture):
    """After a stroke from (101, 101) to (399, 299), and with counts of [0, 10]."""
    reds = np.argwhere((picture == RED).all(axis=2))
    assert [*reds.min(axis=0), *reds.max(axis=0)] == [100, 100, 399, 299] and len(reds) < 40
    assert [list(picture[x, 200 - (x - 500) // 2]) for x in (520, 600, 680)] == [GREEN] * 3
