"""Paint a hot plate. It shows a heat map, a chart and a download."""

from thinkwheel import U8, FunctionHandler, OwnerOnly, Player, TileLayer, World, ui

of = FunctionHandler.of


class Painter(Player):
    heat: OwnerOnly[TileLayer[U8]] = TileLayer(24, 12)
    means: OwnerOnly[list[float]] = [0]

    def warm(self, cell: tuple[int, int]) -> None:
        self.heat[cell] = min(self.heat[cell] + 50, 200)
        self.means.append(sum(self.heat.cells) / len(self.heat.cells))
        del self.means[:-500]

    def export(self) -> None:
        self.download("heat.csv", "mean\n" + "".join(f"{mean}\n" for mean in self.means))


class Plate(World[Painter]):
    def on_join(self, me: Painter) -> None:
        warm = of(me.warm, ui.cell)
        content = [
            ui.Tiles(me.heat, name="plate", range=(0, 200), on_down=warm, on_drag=warm),
            ui.Chart({"Mean heat": ui.bind(me, "means")}, x_title="Strokes", height=160),
            ui.Button("Download as CSV", name="export", on_click=of(me.export)),
        ]
        me.show("plate", ui.Modal(content, title="Paint the plate"))
