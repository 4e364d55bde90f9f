"""Grass, grazers and hunters, for a class to share. It shows swarms, layers, charts and time."""

from __future__ import annotations

from math import ceil, sqrt
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from thinkwheel import (
    F32,
    U8,
    U16,
    U32,
    FunctionHandler,
    OwnerOnly,
    Player,
    ServerOnly,
    Spatial,
    TileLayer,
    TileMap,
    Transient,
    World,
    fixed_point,
    rpc,
    ui,
)
from thinkwheel.swarm import PerMember, Swarm  # before NumPy, since its error names the extra

# isort: split
import numpy

if TYPE_CHECKING:
    from numpy.typing import NDArray

COLUMNS, ROWS, CELL = 256, 144, 8
WIDTH, HEIGHT = COLUMNS * CELL, ROWS * CELL
TICKS_A_DAY = 2
TALLEST = 7  # grass
FULL = 30  # an animal with this much energy does not eat, and it spends 1 a day
BITE, KILL = 22, 12  # the energy in a mouthful of grass, and in a grazer
ONE_IN, MOST_DOTS = 10, 17_000  # a screen gets a sample, in which the herds still swell and shrink
CHARTED_DAYS, KEPT_DAYS = 400, 20_000
OPEN, WATER, FENCE = range(3)
CENTERS = CELL * numpy.add.outer(numpy.arange(0.5, COLUMNS), 1j * numpy.arange(0.5, ROWS))

GRASS = ["#6e5d33", "#616a33", "#527233", "#457433", "#3a7033", "#316a32", "#2a6331", "#245c30"]
COVER = ["#0000", "#3a7fb0", "#1f140c"]
COLORS = {"Grazers": "#fff0c2", "Hunters": "#ff6a55"}
PLAIN = "#40382e"
RATES = {  # daily chances in 100, with each slider's label and its greatest value
    "growth": ("Grass grows", 40),
    "grazer_births": ("Grazers breed", 20),
    "hunter_births": ("Hunters breed", 20),
    "catches": ("Hunters catch", 20),
}
Tool = Literal["Look", "Grass", "Fence", "Clear"]
TOOLS: dict[Tool, str] = {
    "Look": "Tap an animal to follow it, or drag and zoom.",
    "Grass": "Drag to plant tall grass.",
    "Fence": "Drag to build a fence that no animal can cross.",
    "Clear": "Drag to clear fences and grass.",
}
SPEEDS = (0.5, 1, 2, 4)

Place = Annotated[F32, fixed_point(1)]


class Land(TileMap["Savanna"]):
    grass: TileLayer[U8] = TileLayer()
    cover: TileLayer[U8] = TileLayer()
    soil: ServerOnly[TileLayer[F32]] = TileLayer()

    def lay_out(self, rng: numpy.random.Generator) -> None:
        """Hills are a sum of waves. Lakes fill the hollows, and the soil is best near them."""
        across, down = numpy.indices((COLUMNS, ROWS))
        waves = [rng.normal(0, steep, 2) for steep in numpy.geomspace(0.03, 0.2, 24)]
        height = sum(
            numpy.sin(a * across + b * down + rng.uniform(0, 7)) / (0.05 + numpy.hypot(a, b))
            for a, b in waves
        )
        rank = numpy.argsort(numpy.argsort(height, axis=None)).reshape(COLUMNS, ROWS) / across.size
        with self.cover.edit() as cover, self.soil.edit() as soil, self.grass.edit() as grass:
            cover[:] = numpy.where(rank < 0.04, WATER, OPEN)
            soil[:] = numpy.where(cover == WATER, 0, 1.5 - rank)
            grass[:] = numpy.minimum(soil * rng.uniform(3, 7, soil.shape), TALLEST)

    def grow(self, chance: float, rng: numpy.random.Generator) -> None:
        grows = rng.random((COLUMNS, ROWS), "f4") < chance * numpy.asarray(self.soil)
        with self.grass.edit() as grass:
            grass += grows & (grass < TALLEST)

    def paint(self, tool: Tool, start: tuple[float, float], end: tuple[float, float]) -> None:
        """A stroke with round ends. A fence is thicker than a day's walk, so none steps over."""
        reach = CELL * (1.3 if tool == "Fence" else 6)
        ends = numpy.clip([start, end], -reach, (WIDTH + reach, HEIGHT + reach))
        first, last = ends @ (1, 1j)  # places as x + yi, so that dividing projects onto a line
        (left, top), (right, bottom) = ends.min(0) - reach, ends.max(0) + reach
        near = numpy.s_[span(left, right), span(top, bottom)]
        spots, line = CENTERS[near] - first, last - first
        along = numpy.clip((spots / line).real, 0, 1) if abs(line) > 1 else 0
        with self.cover.edit() as cover, self.grass.edit() as grass:
            brush = (abs(spots - along * line) < reach) & (cover[near] != WATER)
            if tool != "Fence":
                grass[near][brush] = TALLEST if tool == "Grass" else 0
            if tool != "Grass":
                cover[near][brush] = FENCE if tool == "Fence" else OPEN


def span(low: float, high: float) -> slice:
    """The columns, or the rows, between two places."""
    return slice(max(0, int(low / CELL)), int(high / CELL) + 1)


def cells_at(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """One number for each place's cell: its index in a layer's `cells`."""
    cells: NDArray[Any] = (y / CELL).astype(int) * COLUMNS + (x / CELL).astype(int)
    return cells


def one_in_each_cell(cells: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """For each cell, one of these rows that is in it, or -1."""
    chosen = numpy.full(COLUMNS * ROWS, -1)
    chosen[cells[rows]] = rows
    return chosen


class Herd(Swarm["Savanna"]):
    x: PerMember[Place] = PerMember()
    y: PerMember[Place] = PerMember()
    heading: ServerOnly[PerMember[F32]] = PerMember()
    energy: ServerOnly[PerMember[F32]] = PerMember()
    born: ServerOnly[PerMember[U32]] = PerMember()
    young: ServerOnly[PerMember[U16]] = PerMember()
    stride: ClassVar[float]

    def scatter(self, count: int) -> None:
        open_cells = numpy.flatnonzero(numpy.asarray(self.world.land.cover.cells) == OPEN)
        row, column = divmod(self.rng.choice(open_cells, count), COLUMNS)
        x, y = CELL * (numpy.stack([column, row]) + self.rng.uniform(0, 0.99, (2, count)))
        self.remove(numpy.arange(len(self)))
        self.bear(x, y, self.rng.uniform(1, FULL, count))

    def bear(self, x: NDArray[Any], y: NDArray[Any], energy: NDArray[Any]) -> None:
        heading = self.rng.uniform(0, 2 * numpy.pi, len(x))
        self.add(len(x), x=x, y=y, heading=heading, energy=energy, born=self.world.day)

    def roam(self) -> NDArray[Any]:
        """Each veers a little and walks on, or turns back at an obstacle. Returns their cells."""
        self.heading += self.dice() - 0.5
        x = self.x + self.stride * numpy.cos(self.heading)
        y = self.y + self.stride * numpy.sin(self.heading)
        cover = numpy.asarray(self.world.land.cover.cells)
        stopped = (x < 0) | (x >= WIDTH) | (y < 0) | (y >= HEIGHT)
        ahead, here = cover.take(cells_at(x, y), mode="clip"), cover[cells_at(self.x, self.y)]
        stopped |= (ahead != OPEN) & (ahead != here)  # one that a fence was built on walks out
        self.heading[stopped] += numpy.pi
        self.x, self.y = numpy.where(stopped, self.x, x), numpy.where(stopped, self.y, y)
        self.energy -= 1
        return cells_at(self.x, self.y)

    def breed(self, chance: float) -> None:
        """A parent must be well fed, and gives half of its energy to its young."""
        parents = numpy.flatnonzero((self.energy > FULL / 2) & (self.dice() < chance))
        self.energy[parents] /= 2
        self.young[parents] += 1
        self.bear(self.x[parents], self.y[parents], self.energy[parents])

    def die(self, rows: NDArray[Any], fate: str) -> None:
        for tag in self.world.entities.of(Tag):
            if tag.herd is self and tag.member in self.ids[rows]:
                tag.herd, tag.news = None, f"{fate} on day {self.world.day:,}."
        self.remove(rows)

    def dice(self) -> NDArray[Any]:
        return self.rng.random(len(self), "f4")

    @rpc(who="anyone")
    def follow(self, member: int) -> None:
        visitor = self.world.caller
        if visitor.tool == "Look" and member in self.ids:  # it may have died since it was drawn
            visitor.let_go()
            tag = Tag(herd=self, member=member, title=f"{type(self).__name__[:-1]} {member:,}")
            visitor.tag = self.world.spawn(tag, owner=visitor, audience=[visitor])
            tag.track()


def dots(kind: str, size: float) -> ui.Node:
    follow = FunctionHandler.of(Herd.follow, ui.member)
    return ui.Points(size=size, color=COLORS[kind], on_click=follow)


class Grazers(Herd):
    stride = 0.8 * CELL
    look = dots("Grazers", 5)

    def graze(self) -> NDArray[Any]:
        """In each cell that has grass, one hungry grazer takes a bite. Returns their cells."""
        cells = self.roam()
        eater = one_in_each_cell(cells, numpy.flatnonzero(self.energy < FULL))
        eater = eater.reshape(ROWS, COLUMNS).T
        with self.world.land.grass.edit() as grass:
            bitten = (eater >= 0) & (grass > 0)
            grass -= bitten
        self.energy[eater[bitten]] += BITE
        return cells


class Hunters(Herd):
    stride = CELL
    look = dots("Hunters", 6)

    def hunt(self, prey_cells: NDArray[Any], chance: float) -> NDArray[Any]:
        """A hungry hunter has a chance at each grazer in its cell. Returns the rows of the prey."""
        cells = self.roam()
        crowd = numpy.bincount(prey_cells, minlength=COLUMNS * ROWS)[cells]
        lucky = numpy.flatnonzero((self.energy < FULL) & (self.dice() < chance * crowd))
        hunter = one_in_each_cell(cells, lucky)
        self.energy[hunter[hunter >= 0]] += KILL
        prey: NDArray[Any] = one_in_each_cell(prey_cells, numpy.arange(len(prey_cells)))
        return prey[hunter >= 0]


class Tag(Spatial["Savanna"]):
    """A ring round the animal that its owner follows, and what is known of that animal."""

    herd: Herd | None
    member: int
    title: str
    news: str = ""
    energy: float = 0
    look = ui.Box(
        ui.Image(size=7, radius=4, color="white"),
        size=34,
        radius=17,
        border=4,
        border_color=ui.bind(ui.this, "herd", table={None: "#fff5"}, default="#4de1ff"),
        blocks_raycasts=False,
    )

    def track(self) -> None:
        if (herd := self.herd) is not None:
            row = herd.index_of(self.member)
            self.x, self.y, self.energy = herd.x[row], herd.y[row], herd.energy[row]
            age = self.world.day - int(herd.born[row])
            self.news = f"Age in days: {age}. Young: {herd.young[row]}."


class Visitor(Player["Savanna"]):
    tool: OwnerOnly[Tool] = "Look"
    tag: OwnerOnly[Tag | None] = None
    brush: Transient[tuple[float, float] | None] = None

    def take(self, tool: Tool) -> None:
        self.tool = tool

    def drag(self, point: tuple[float, float]) -> None:
        if self.tool != "Look":
            self.world.land.paint(self.tool, self.brush or point, point)
            self.brush = point

    def lift(self) -> None:
        self.brush = None

    def let_go(self) -> None:
        if self.tag:
            self.tag.despawn()


class Savanna(World[Visitor]):
    tick_rate = 10

    growth: int = 20
    grazer_births: int = 7
    hunter_births: int = 6
    catches: int = 6

    leader: Visitor | None = None
    pace: str = ""
    day: int = 0
    days: list[int] = []
    history: dict[str, list[int]] = {}
    log: ServerOnly[list[str]] = []

    @property
    def land(self) -> Land:
        return self.entities.of(Land)[0]

    @property
    def herds(self) -> tuple[Grazers, Hunters]:
        return self.entities.of(Grazers)[0], self.entities.of(Hunters)[0]

    def on_create(self) -> None:
        self.spawn(Land(columns=COLUMNS, rows=ROWS, tile_size=CELL))
        self.spawn(Grazers())
        self.spawn(Hunters())
        self.start_again()

    def start_again(self) -> None:
        for visitor in self.players.values():
            visitor.let_go()
        self.day, self.days, self.log = 0, [], []
        self.history = {"Grazers": [], "Hunters": []}
        grazers, hunters = self.herds
        self.land.lay_out(grazers.rng)
        grazers.scatter(int(1.7 * COLUMNS * ROWS))
        hunters.scatter(COLUMNS * ROWS)
        self.end_day()

    def think(self) -> None:
        """One day."""
        grazers, hunters = self.herds
        self.day += 1
        self.land.grow(self.growth / 100, grazers.rng)
        grazers.die(hunters.hunt(grazers.graze(), self.catches / 100), "Eaten")
        for herd, births in ((grazers, self.grazer_births), (hunters, self.hunter_births)):
            herd.die(numpy.flatnonzero(herd.energy <= 0), "Starved")
            herd.breed(births / 100)
        for tag in self.entities.of(Tag):
            tag.track()
        self.end_day()

    def end_day(self) -> None:
        row = [self.day]
        self.days.append(self.day)
        del self.days[:-CHARTED_DAYS]
        cost = sum(map(len, self.herds)) * sqrt(self.time_scale)  # a fast dot takes more bytes
        one_in = max(ONE_IN, cost / MOST_DOTS)
        for herd, counts in zip(self.herds, self.history.values(), strict=True):
            herd.max_shown = ceil(len(herd) / one_in)
            row.append(len(herd))
            counts.append(len(herd))
            del counts[:-CHARTED_DAYS]
        row += [numpy.asarray(self.land.grass).sum(), *(getattr(self, rate) for rate in RATES)]
        self.log.append(",".join(map(str, row)))
        del self.log[:-KEPT_DAYS]
        self.set_next_think(self.time + TICKS_A_DAY / self.tick_rate)

    def on_join(self, visitor: Visitor) -> None:
        self.leader = self.leader or visitor
        visitor.show("ground", ground(self.land))
        visitor.show("hud", hud(visitor))

    def on_drop(self, visitor: Visitor) -> None:
        visitor.lift()

    def on_leave(self, visitor: Visitor) -> None:
        if visitor is self.leader:
            others = [other for other in self.players.values() if other is not visitor]
            self.leader = max(others, key=lambda other: other.connected, default=None)
            self.show_controls()

    # None of these is an rpc. Only the leader is shown their controls, so no one else can run them.

    def set_rate(self, rate: str, chance: int) -> None:
        setattr(self, rate, chance)

    def set_pace(self, paused: bool, speed: float) -> None:
        self.paused, self.time_scale = paused, speed
        self.pace = "Paused" if paused else "" if speed == 1 else f"{speed:g}x"
        self.show_controls()

    def step(self) -> None:
        self.set_pace(True, self.time_scale)
        self.run_ticks(TICKS_A_DAY)

    def download(self) -> None:
        header = ",".join(["day", "grazers", "hunters", "grass", *RATES])
        self.caller.download("savanna.csv", "\n".join([header, *self.log, ""]))

    def show_controls(self) -> None:
        if self.leader:
            self.leader.show("hud", hud(self.leader))


def ground(land: Land) -> ui.Node:
    grass = ui.Tiles(land.grass, palette=GRASS, range=(0, TALLEST))
    cover = ui.Tiles(land.cover, palette=COVER, range=(OPEN, FENCE))
    return ui.Canvas(grass, cover, world=True, layer=-1)


def hud(visitor: Visitor) -> ui.Node:
    """It grows with the screen, from a phone to a wall."""
    world, leads = visitor.world, visitor is visitor.world.leader
    camera = ui.Camera(
        position=(WIDTH / 2, HEIGHT / 2),
        view_size=(HEIGHT / 3, HEIGHT),
        bounds="map",
        zoom_range=(0.5, 8),
        pan=ui.bind(visitor, "tool", table={"Look": True}, default="secondary"),
        on_steer=FunctionHandler.of(visitor.drag, ui.point),
        on_up=FunctionHandler.of(visitor.lift),
    )
    heading = ui.Row(
        ui.Text(ui.bind(world, "day", format="Day {:,}"), font_size=18, bold=True, wrap=False),
        ui.Text(ui.bind(world, "pace"), name="pace", color="warning", font_size=13, wrap=False),
        ui.Spacer(),
        button("Chart", ui.toggle("chart"), flex_width=0),
        button("Rates", ui.toggle("rates"), flex_width=0) if leads else None,
        spacing=6,
    )
    return ui.Canvas(
        camera,
        panel(heading, census(world), controls(world) if leads else None),
        panel(card(visitor), toolbar(visitor), anchor="bottom-left"),
        reference_size=(380, 700),
    )


def panel(*parts: Any, **props: Any) -> ui.Node:
    return ui.Panel(*parts, color="#1b1712", width=348, padding=10, spacing=6, radius=10, **props)


def button(text: str, on_click: Any, **props: Any) -> ui.Node:
    style: dict[str, Any] = {"name": text, "color": PLAIN, "padding": 8, "flex_width": 1}
    return ui.Button(ui.Text(text, font_size=14, wrap=False), on_click=on_click, **style | props)


def census(world: Savanna) -> list[ui.Node]:
    counts = [
        ui.Text(ui.bind(herd, "count", format=f"{{:,}} {kind.lower()}"), color=color, width=160)
        for herd, (kind, color) in zip(world.herds, COLORS.items(), strict=True)
    ]
    chart = ui.Chart(
        ui.bind(world, "history"),
        name="chart",
        label="Animals on each day",
        x_values=ui.bind(world, "days"),
        y_range=(0, None),
        palette=[*COLORS.values()],
        legend=False,
        height=140,
    )
    return [ui.Row(counts), chart]


def card(visitor: Visitor) -> ui.Node:
    energy = ui.bind(visitor, "tag.energy")
    facts = ui.Column(
        ui.Text(ui.bind(visitor, "tag.title"), name="title", bold=True),
        ui.Text(ui.bind(visitor, "tag.news"), name="news", font_size=13),
        spacing=0,
        flex_width=1,
    )
    return ui.Row(
        facts,
        ui.Column(ui.Text("Energy", font_size=13), ui.ProgressBar(energy, max=FULL, width=60)),
        button("Let go", FunctionHandler.of(visitor.let_go), flex_width=0),
        visible=ui.bind(visitor, "tag"),
    )


def toolbar(visitor: Visitor) -> list[ui.Node]:
    tools = [
        button(
            tool,
            FunctionHandler.of(visitor.take, tool),
            color=ui.bind(visitor, "tool", table={tool: "accent"}, default=PLAIN),
            height=44,
        )
        for tool in TOOLS
    ]
    hint = ui.Text(ui.bind(visitor, "tool", table=TOOLS), font_size=13, color="muted")
    return [hint, ui.Row(tools, spacing=6)]


def controls(world: Savanna) -> list[ui.Node]:
    paused, speed = world.paused, world.time_scale
    pause = FunctionHandler.of(world.set_pace, not paused, speed)
    speeds = [
        button(
            f"{each:g}x",
            FunctionHandler.of(world.set_pace, paused, each),
            color="accent" if each == speed else PLAIN,
        )
        for each in SPEEDS
    ]
    clock = ui.Row(
        button("Play" if paused else "Pause", pause, name="Pause", width=64, flex_width=0),
        button("Step", FunctionHandler.of(world.step), tooltip="Run one day"),
        speeds,
        spacing=4,
    )
    sliders = [
        ui.Row(
            ui.Text(label, width=110, font_size=14),
            ui.Slider(
                name=rate,
                label=label,
                value=ui.bind(world, rate),
                max=most,
                whole=True,
                on_change=FunctionHandler.of(world.set_rate, rate, ui.value()),
                flex_width=1,
            ),
            ui.Text(ui.bind(world, rate, format="{}%"), width=34, font_size=14, align="right"),
        )
        for rate, (label, most) in RATES.items()
    ]
    download = FunctionHandler.of(world.download)
    run = ui.Row(
        button("Start again", FunctionHandler.of(world.start_again), tooltip="On new land"),
        button(
            "Download CSV", download, tooltip=f"Each day of this run, up to the last {KEPT_DAYS:,}"
        ),
    )
    return [clock, ui.Column(sliders, run, name="rates", spacing=6)]
