"""Hop about a pond and catch dragonflies. It shows sprite sheets, sound and an angle that wraps."""

from math import cos, hypot, radians, sin
from typing import Annotated, Literal

from thinkwheel import F32, FunctionHandler, Player, ServerOnly, Spatial, World, rpc, ui, wraps_at

SHORE = 330  # the pond's radius
LEAP = 140
HOP_SPEED, FLIGHT_SPEED = 320, 70  # units a second
BITE = 30
TINTS = ("white", "#ffe08a", "#9fd8ff", "#ffb0c8")


class Lily(Spatial):
    look = ui.Canvas(
        ui.Image(sprite="sheet.png", region=(24, 12, 12, 12), size=60, crisp=True), order=-1
    )


class Dragonfly(Spatial):
    heading: Annotated[F32, wraps_at(360)] = 0
    look = ui.Canvas(
        ui.Image(
            sprite="sheet.png",
            frame_size=(12, 12),
            animations={"fly": ui.Animation([6, 7], fps=16)},
            animation="fly",
            rotation=ui.bind(ui.this, "heading"),
            size=36,
            crisp=True,
        ),
        ui.Sound("buzz.wav", volume=0.3, reach=180),
        order=1,
    )

    def on_spawn(self) -> None:
        self.set_next_think(self.world.time)

    def think(self) -> None:
        is_leaving = hypot(self.x, self.y) > SHORE - 60
        turn = 9 if is_leaving else self.world.random.uniform(-9, 9)
        self.heading = (self.heading + turn) % 360
        step = FLIGHT_SPEED / self.world.tick_rate
        self.x += step * cos(radians(self.heading))
        self.y += step * sin(radians(self.heading))
        self.set_next_think(self.world.time)


class Frog(Spatial):
    tint: str
    doing: Literal["sit", "hop", "croak"] = "sit"
    faces_left: bool = False
    eaten: int = 0
    goal: ServerOnly[tuple[float, float]] = (0, 0)
    look = ui.Image(
        name="frog",
        sprite="sheet.png",
        frame_size=(12, 12),
        animations={
            "sit": ui.Animation([0] * 15 + [1], fps=6),
            "hop": ui.Animation([2, 3], fps=5, loop=False),
            "croak": ui.Animation([4, 5], fps=10),
        },
        animation=ui.bind(ui.this, "doing"),
        flip_x=ui.bind(ui.this, "faces_left"),
        color=ui.bind(ui.this, "tint"),
        size=48,
        crisp=True,
    )

    @rpc(latest=True)
    def hop(self, x: float, y: float) -> None:
        if self.doing != "hop":
            dx, dy = within(LEAP, x - self.x, y - self.y)
            self.goal = within(SHORE - 24, self.x + dx, self.y + dy)
            self.doing, self.faces_left = "hop", dx < 0
            self.set_next_think(self.world.time)

    @rpc
    def croak(self) -> None:
        if self.doing == "sit":
            self.doing = "croak"
            self.world.play_sound("croak.wav", at=self)
            self.set_next_think(self.world.time + 0.4)

    def think(self) -> None:
        if self.doing == "hop":
            way = self.goal[0] - self.x, self.goal[1] - self.y
            dx, dy = within(HOP_SPEED / self.world.tick_rate, *way)
            self.x, self.y = self.x + dx, self.y + dy
            self.eat()
            if (dx, dy) != way:
                self.set_next_think(self.world.time)
                return
            self.world.play_sound("splash.wav", at=self, volume=0.6)
        self.doing = "sit"

    def eat(self) -> None:
        for dragonfly in self.world.near(self.x, self.y, BITE, Dragonfly):
            dragonfly.despawn()
            hatch(self.world)
            self.eaten += 1
            if self.owner is not None:
                self.owner.play_sound("gulp.wav")


class Pond(World):
    assets = "pond_assets"

    def on_create(self) -> None:
        for number in range(1, 15):  # a spiral, as in a sunflower
            distance, angle = 72 * number**0.5, 2.4 * number
            self.spawn(Lily(x=distance * cos(angle), y=distance * sin(angle)))
        for _ in range(5):
            hatch(self)

    def on_join(self, player: Player) -> None:
        x, y = self.random.uniform(-90, 90), self.random.uniform(-90, 90)
        tint = TINTS[(len(self.players) - 1) % len(TINTS)]
        player.show("hud", hud(self.spawn(Frog(x=x, y=y, tint=tint), owner=player)))


def hatch(world: World) -> None:
    """At the shore, and heading for the middle."""
    heading = world.random.uniform(0, 360)
    x, y = (-0.8 * SHORE * along(radians(heading)) for along in (cos, sin))
    world.spawn(Dragonfly(x=x, y=y, heading=heading))


def within(limit: float, x: float, y: float) -> tuple[float, float]:
    """The same direction, and no longer than `limit`."""
    share = limit / max(limit, hypot(x, y))
    return x * share, y * share


def hud(frog: Frog) -> ui.Node:
    croak = FunctionHandler.of(frog.croak)
    hop = FunctionHandler.of(frog.hop, ui.point.x, ui.point.y)
    water = ui.Image(
        size=2 * SHORE, radius=SHORE, color="#2b6c8f", border=6, border_color="#6b5a3a"
    )
    return ui.Canvas(
        ui.Camera(follow=frog, view_size=(420, 420), on_down=hop),
        ui.Key("Space", on_press=croak),
        ui.Canvas(ui.Image(size=9000, color="#35603c"), water, world=True, layer=-1),
        ui.Panel(
            ui.Text(ui.bind(frog, "eaten", format="Dragonflies: {}"), bold=True, name="eaten"),
            ui.Text("Click or tap to hop at one.", font_size=13, color="muted"),
        ),
        ui.Button("Croak (Space)", name="croak", on_click=croak, anchor="bottom-left", height=44),
    )
