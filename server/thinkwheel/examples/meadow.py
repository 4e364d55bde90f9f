"""Walk a large meadow and pick berries. A client receives only what is near its walker."""

from math import hypot
from typing import Literal

from thinkwheel import FunctionHandler, Player, ServerOnly, Spatial, World, rpc, ui

EDGE = 6000  # the meadow runs from -EDGE to EDGE
SIGHT = 750
SPEED = 260  # units a second
TRUNK = 30  # how near to a tree's middle a walker can get
COATS = ("#4a8fe7", "#c98a12", "#9a63d8", "#dd7f3c", "#24a9b5", "#d964b4")

Way = Literal["up", "left", "down", "right"]
KEYS: dict[Way, str] = {"up": "w", "left": "a", "down": "s", "right": "d"}


def disc(diameter: float, color: str, x: float = 0, y: float = 0) -> ui.Node:
    return ui.Image(size=(diameter, diameter), radius=diameter / 2, color=color, x=x, y=y)


class Tree(Spatial):
    look = ui.Canvas(
        disc(84, "#00000028", 8, 12),
        disc(84, "#1f5c3d"),
        disc(58, "#28704a", -7, -8),
        disc(26, "#348558", -14, -16),
        order=2,
    )


class Bush(Spatial):
    ripe: bool = True
    look = ui.Canvas(
        disc(36, "#2f7a45"),
        ui.Canvas(
            [disc(11, "#ff5d73", x, y) for x, y in ((-7, -4), (7, -5), (1, 7))],
            visible=ui.bind(ui.this, "ripe"),
        ),
    )

    def pick(self) -> None:
        self.ripe = False
        self.set_next_think(self.world.time + 30)

    def think(self) -> None:
        self.ripe = True


class Walker(Spatial):
    """It thinks on every tick while it walks, and never while it stands."""

    coat: str
    berries: int = 0
    held: ServerOnly[set[Way]] = set()
    target: ServerOnly[tuple[float, float] | None] = None
    look = ui.Canvas(
        disc(32, "#00000030", 3, 5),
        disc(34, "white"),
        disc(28, ui.bind(ui.this, "coat")),
        ui.Text(ui.bind(ui.this, "berries"), bold=True, font_size=13),
        order=1,
    )

    @rpc
    def hold(self, way: Way, down: bool) -> None:
        if down:
            self.held.add(way)
        else:
            self.held.discard(way)
        self.target = None
        self.set_next_think(self.world.time)

    @rpc(latest=True)
    def head_for(self, x: float, y: float) -> None:
        self.target = (on_map(x), on_map(y))
        self.set_next_think(self.world.time)

    def stop(self) -> None:
        self.held, self.target = set(), None

    def think(self) -> None:
        step = SPEED / self.world.tick_rate
        dx: float = ("right" in self.held) - ("left" in self.held)
        dy: float = ("down" in self.held) - ("up" in self.held)
        if self.target:
            dx, dy = self.target[0] - self.x, self.target[1] - self.y
            step = min(step, hypot(dx, dy))
        if not (length := hypot(dx, dy)):
            return
        x, y = self.x + step * dx / length, self.y + step * dy / length
        for tree in self.world.near(x, y, TRUNK, Tree):  # slide around it
            push = TRUNK / max(1, hypot(x - tree.x, y - tree.y))
            x, y = tree.x + (x - tree.x) * push, tree.y + (y - tree.y) * push
        if hypot(on_map(x) - self.x, on_map(y) - self.y) < 0.5:  # arrived, or stuck
            return
        self.x, self.y = on_map(x), on_map(y)
        self.set_next_think(self.world.time)
        for bush in self.world.near(x, y, 36, Bush):
            if bush.ripe:
                bush.pick()
                self.berries += 1


class Meadow(World):
    cell_size = 400  # with this set, a player sees only what it watches or owns

    def on_create(self) -> None:
        for kind in (Tree, Bush):
            for _ in range(4000):
                x, y = self.random.uniform(-EDGE, EDGE), self.random.uniform(-EDGE, EDGE)
                self.spawn(kind(x=x, y=y))

    def on_join(self, player: Player) -> None:
        x, y = self.random.uniform(-150, 150), self.random.uniform(-150, 150)
        coat = COATS[len(self.players) % len(COATS)]
        walker = self.spawn(Walker(x=x, y=y, coat=coat), owner=player)
        player.watch(walker, SIGHT)
        player.show("hud", hud(walker))

    def on_drop(self, player: Player) -> None:
        """The server lets go of held keys by itself, but not of a place that was tapped."""
        for walker in player.owned(Walker):
            walker.stop()

    on_resume = on_drop


def on_map(at: float) -> float:
    return max(-EDGE, min(EDGE, at))


def hud(walker: Walker) -> ui.Node:
    keys = [
        ui.Key(
            letter,
            f"Arrow{way.title()}",
            on_press=FunctionHandler.of(walker.hold, way, True),
            on_release=FunctionHandler.of(walker.hold, way, False),
        )
        for way, letter in KEYS.items()
    ]
    side = 2 * EDGE + 100
    camera = ui.Camera(
        follow=walker,
        view_size=(560, 560),
        on_steer=FunctionHandler.of(walker.head_for, ui.point.x, ui.point.y),
    )
    here = disc(8, walker.coat, *(ui.bind(walker, axis, scale=48 / EDGE) for axis in "xy"))
    return ui.Canvas(
        keys,
        camera,
        ui.Canvas(ui.Image(size=(side, side), color="#4f9a5c"), world=True, layer=-1),
        ui.Panel(
            ui.Text(ui.bind(walker, "berries", format="Berries: {}"), bold=True, name="berries"),
            ui.Text(
                "Walk with WASD or the\narrows, or hold a finger.", font_size=13, color="muted"
            ),
        ),
        ui.Image(here, size=(104, 104), radius=8, color="panel", anchor="top-right", label="Map"),
    )
