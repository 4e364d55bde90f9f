"""Two teams lure sheep into their folds with berries. It shows a map, paths, carrying and sight."""

from __future__ import annotations

from itertools import count
from math import dist, hypot, inf
from pathlib import Path
from typing import Any, Literal

from thinkwheel import (
    Circle,
    Flow,
    FunctionHandler,
    OwnerOnly,
    Player,
    Rectangle,
    ServerOnly,
    Spatial,
    Team,
    TileMap,
    Transient,
    World,
    rpc,
    ui,
)

MAP = Path(__file__).parent / "pasture_assets/pasture.tmx"
SIGHT, REACH = 208, 22  # a cell is 16 units wide
SPEED, TROT, AMBLE = 76, 58, 22  # units a second
NOTICE, LOSE = 3.5, 6  # how many cells' walk from berries a sheep takes and loses their scent
GOAL = 5
COLORS = {"Red": "#f2564b", "Blue": "#4d8dff"}
NAMES = ("Wren", "Fox", "Hare", "Lark", "Vole", "Moth", "Newt", "Finch", "Stoat", "Owl", "Toad")
HELP = f"Sheep follow berries. Lead {GOAL} into your fold. Move with WASD or the arrows, or tap."
OUTLINE = ui.Outline("#2b2233", 0.4)

Cell = tuple[int, int]
Way = Literal["up", "left", "down", "right"]
KEYS: dict[Way, str] = {"up": "W", "left": "A", "down": "S", "right": "D"}
BODY_Y = -4  # a picture stands on its entity's place


def sprite(frame: int, **props: Any) -> ui.Node:
    region = (frame % 5 * 16, frame // 5 * 16, 16, 16)
    return ui.Image(sprite="sprites.png", region=region, size=16, crisp=True, **props)


def body(stand: list[int], walk: list[int]) -> ui.Node:
    return ui.Image(
        sprite="sprites.png",
        frame_size=(16, 16),
        animations={"stand": ui.Animation(stand, fps=1.5), "walk": ui.Animation(walk, fps=9)},
        animation=ui.bind(ui.this, "doing"),
        flip_x=ui.bind(ui.this, "faces_left"),
        size=16,
        y=BODY_Y,
        crisp=True,
    )


def standing(*parts: ui.Node) -> ui.Node:
    """What is further south is drawn in front."""
    return ui.Canvas(*parts, order=ui.bind(ui.this, "y"))


class Farm(Team["Pasture"]):
    name: str
    sheep: int = 0


class Gate(Spatial["Pasture"]):
    color: str
    is_open: bool = False
    shape = Rectangle(16, 16)
    look = standing(
        sprite(12, visible=ui.bind(ui.this, "is_open", table={True: False, False: True})),
        sprite(13, visible=ui.bind(ui.this, "is_open"), y=-4),
        sprite(14, color=ui.bind(ui.this, "color"), y=-22),
    )

    def swing(self, is_open: bool) -> None:
        """It is a cell of the map, so paths and flows know of it at once."""
        self.is_open = is_open
        self.world.tile_map.solid[cell_of(self)] = not is_open


class Bush(Spatial["Pasture"]):
    ripe: bool = True
    look = standing(sprite(10), sprite(11, visible=ui.bind(ui.this, "ripe")))

    def pick(self) -> Basket:
        self.ripe = False
        self.set_next_think(self.world.time + 20)
        return self.world.spawn(Basket(x=self.x, y=self.y))

    def think(self) -> None:
        self.ripe = True


class Basket(Spatial["Pasture"]):
    holder: Walker | None = None
    flow: Transient[Flow | None] = None
    look = ui.Canvas(sprite(4), order=10_000)

    def scent(self) -> Flow:
        """One search serves every sheep, until the basket leaves its cell."""
        cell = cell_of(self.holder or self)
        if self.flow is None or self.flow.goal != cell:
            self.flow = self.world.tile_map.flow_to(cell)
        return self.flow

    def think(self) -> None:
        """It has lain on the ground for a while, and is eaten up."""
        if self.holder is None:
            self.despawn()


class Creature(Spatial["Pasture"]):
    """It thinks on every tick while it walks, and seldom while it stands."""

    doing: Literal["stand", "walk"] = "stand"
    faces_left: bool = False
    route: ServerOnly[list[tuple[float, float]]] = []
    shape = Circle(4.5)

    def walk(self, dx: float, dy: float, step: float) -> None:
        before, length = (self.x, self.y), hypot(dx, dy) or 1
        self.slide(step * dx / length, step * dy / length)
        self.doing = "walk" if dist(before, (self.x, self.y)) > step / 10 else "stand"
        if abs(dx) > length / 10:
            self.faces_left = dx < 0

    def follow_route(self, speed: float) -> None:
        dx, dy = self.route[0][0] - self.x, self.route[0][1] - self.y
        step = speed / self.world.tick_rate
        self.walk(dx, dy, step)
        if self.doing == "stand":  # a gate has shut
            self.route = []
        elif hypot(dx, dy) < 1.5 * step:
            del self.route[0]


class Sheep(Creature):
    ribbon: str = "#0000"
    is_lured: bool = False
    farm: ServerOnly[Farm | None] = None
    look = standing(
        body(stand=[5, 7, 7, 5, 7], walk=[5, 6]),
        sprite(
            8, color=ui.bind(ui.this, "ribbon"), flip_x=ui.bind(ui.this, "faces_left"), y=BODY_Y
        ),
        sprite(9, visible=ui.bind(ui.this, "is_lured"), scale=0.6, y=-13),
    )

    def on_spawn(self) -> None:
        self.set_next_think(self.world.time)

    def think(self) -> None:
        if not self.route:
            self.route = [self.spot_in(cell) for cell in self.choose_way()]
        if self.route:
            self.follow_route(TROT if self.is_lured else AMBLE)
            self.world.count_in(self)
            if not self.is_lured and self.smelled():
                self.route = []
        else:
            self.doing = "stand"
        self.set_next_think(self.world.time + (0 if self.doing == "walk" else 0.25))

    def smelled(self) -> tuple[float, Flow] | None:
        most = LOSE if self.is_lured else NOTICE
        baskets = self.world.near(self.x, self.y, 16 * (most + 2), Basket)
        ways = [(flow.distance(cell_of(self)), flow) for flow in map(Basket.scent, baskets)]
        near = [(far, flow) for far, flow in ways if far is not None and far <= most]
        return min(near, key=lambda way: way[0], default=None)

    def choose_way(self) -> list[Cell]:
        here, random, scent = cell_of(self), self.world.random, self.smelled()
        level, self.is_lured = self.world.tile_map, scent is not None
        if scent:
            far, flow = scent
            if far > 1.5 and (step := flow.next(here)):
                return [step]
            if not self.touching(Creature):
                return []
            aside = here[0] + random.randint(-1, 1), here[1] + random.randint(-1, 1)
            has_room = (flow.distance(aside) or inf) <= 1.5
            return (level.find_path(here, aside) or [])[1:] if has_room else []
        if random.random() > 0.08:
            return []
        grass = here[0] + random.randint(-2, 2), here[1] + random.randint(-2, 2)
        return (level.find_path(here, grass, limit=12) or [])[1:]

    def spot_in(self, cell: Cell) -> tuple[float, float]:
        """Off the middle, so that a flock does not stand in one place."""
        (x, y), random = self.world.tile_map.center_of(cell), self.world.random
        return x + random.uniform(-3.5, 3.5), y + random.uniform(-3.5, 3.5)


class Walker(Creature):
    name: str
    coat: str
    farm: Farm
    basket: Basket | None = None
    action: OwnerOnly[str] = ""
    held: ServerOnly[set[Way]] = set()
    look = standing(
        sprite(3, color=ui.bind(ui.this, "coat"), y=BODY_Y),
        body(stand=[0], walk=[1, 0, 2, 0]),
        ui.Text(ui.bind(ui.this, "name"), font_size=5, bold=True, y=8, modifiers=[OUTLINE]),
    )

    @rpc
    def hold(self, way: Way, down: bool) -> None:
        self.held = self.held | {way} if down else self.held - {way}
        self.route = []
        self.set_next_think(self.world.time)

    @rpc(latest=True)
    def head_for(self, x: float, y: float) -> None:
        """Around whatever is in the way, or else straight up to it."""
        level = self.world.tile_map
        x, y = (max(0, min(at, 10_000)) for at in (x, y))
        path = level.find_path(cell_of(self), level.cell_at(x, y))
        self.route = [*map(level.center_of, (path or [])[1:-1]), (x, y)]
        self.set_next_think(self.world.time)

    @rpc
    def use(self) -> None:
        match self.at_hand():
            case Gate() as gate:
                if not (gate.is_open and gate.touching(Creature)):
                    gate.swing(not gate.is_open)
            case Bush() as bush:
                self.lift(bush.pick())
            case Basket() as basket if basket is not self.basket:
                self.lift(basket)
            case Basket():
                self.put_down()
        self.set_next_think(self.world.time)

    def at_hand(self) -> Spatial[Any] | None:
        things = (
            thing
            for thing in self.world.near(self.x, self.y, REACH)
            if isinstance(thing, Gate)
            or (not self.basket and isinstance(thing, Bush) and thing.ripe)
            or (not self.basket and isinstance(thing, Basket) and not thing.holder)
        )
        return next(things, self.basket)

    def lift(self, basket: Basket) -> None:
        self.basket, basket.holder = basket, self
        basket.attach(self, (0, -14))

    def put_down(self) -> None:
        if basket := self.basket:
            self.basket = basket.holder = None
            basket.detach()
            basket.y = self.y
            basket.set_next_think(self.world.time + 12)

    def stop(self) -> None:
        self.held, self.route = set(), []

    def think(self) -> None:
        if self.route:
            self.follow_route(SPEED)
        else:
            dx = ("right" in self.held) - ("left" in self.held)
            dy = ("down" in self.held) - ("up" in self.held)
            self.walk(dx, dy, SPEED / self.world.tick_rate)
        match self.at_hand():
            case Gate(is_open=is_open):
                self.action = "Shut the gate" if is_open else "Open the gate"
            case Basket() as basket if basket is self.basket:
                self.action = "Put down"
            case thing:
                self.action = "Take berries" if thing else ""
        self.set_next_think(self.world.time + (0 if self.doing == "walk" else 0.25))


class Pasture(World):
    assets = "pasture_assets"
    cell_size = 128  # with this set, a player sees only what it or its team watches

    farms: list[Farm] = []
    news: str = ""

    def on_create(self) -> None:
        self.spawn(TileMap.load(MAP, solid=["Walls", "Fences", "Water"], opaque="Walls"))
        self.farms = [self.spawn(Farm(name=name)) for name in COLORS]
        self.think()

    def think(self) -> None:
        """Begin a round."""
        self.news = ""
        for walker in self.entities.of(Walker):
            walker.put_down()
            walker.stop()
            walker.teleport(*self.start_of(walker.farm))
        for kind in (Sheep, Bush, Basket, Gate):
            for old in self.entities.of(kind):
                old.despawn()
        for farm in self.farms:
            farm.sheep = 0
        for spot in self.tile_map.objects:
            match spot.type:
                case "Sheep":
                    self.spawn(Sheep(x=spot.x, y=spot.y))
                case "Bush":
                    self.spawn(Bush(x=spot.x, y=spot.y))
                case "Gate":
                    self.spawn(Gate(x=spot.x, y=spot.y, color=COLORS[spot.name])).swing(False)

    def start_of(self, farm: Farm) -> tuple[float, float]:
        [spot] = (s for s in self.tile_map.objects if (s.type, s.name) == ("Start", farm.name))
        return spot.x + self.random.uniform(-16, 16), spot.y

    def farm_at(self, x: float, y: float) -> Farm | None:
        for fold in self.tile_map.objects:
            if (
                fold.type == "Fold"
                and 0 <= x - fold.x < fold.width
                and 0 <= y - fold.y < fold.height
            ):
                return next(farm for farm in self.farms if farm.name == fold.name)
        return None

    def count_in(self, sheep: Sheep) -> None:
        if (farm := self.farm_at(sheep.x, sheep.y)) is sheep.farm:
            return
        if sheep.farm:
            sheep.farm.sheep -= 1
        sheep.farm, sheep.ribbon = farm, COLORS[farm.name] if farm else "#0000"
        if farm:
            farm.sheep += 1
            if farm.sheep >= GOAL and not self.news:
                self.news = f"{farm.name} wins!"
                self.set_next_think(self.time + 6)

    def on_join(self, player: Player) -> None:
        farm = min(self.farms, key=lambda farm: len(farm.members))
        taken = {walker.name for walker in self.entities.of(Walker)}
        name = next(name for name in map(name_of, count()) if name not in taken)
        x, y = self.start_of(farm)
        walker = Walker(x=x, y=y, name=name, coat=COLORS[farm.name], farm=farm)
        self.spawn(walker, owner=player)
        farm.members.add(player)
        farm.watch(walker, SIGHT, line_of_sight=True, margin=8, linger=0.5)
        player.show("hud", hud(walker))

    def on_drop(self, player: Player) -> None:
        """The server lets go of held keys by itself, but not of a place that was tapped."""
        for walker in player.owned(Walker):
            walker.stop()

    on_resume = on_drop

    def on_leave(self, player: Player) -> None:
        for walker in player.owned(Walker):
            walker.put_down()


def cell_of(thing: Spatial[Pasture]) -> Cell:
    level: TileMap[Any] = thing.world.tile_map
    return level.cell_at(thing.x, thing.y)


def name_of(number: int) -> str:
    lap, place = divmod(number, len(NAMES))
    return f"{NAMES[place]} {lap + 1}" if lap else NAMES[place]


def hud(walker: Walker) -> ui.Node:
    world, use = walker.world, FunctionHandler.of(walker.use)
    keys = [
        ui.Key(
            f"Key{letter}",
            f"Arrow{way.title()}",
            on_press=FunctionHandler.of(walker.hold, way, True),
            on_release=FunctionHandler.of(walker.hold, way, False),
        )
        for way, letter in KEYS.items()
    ]
    camera = ui.Camera(
        follow=walker,
        view_size=(200, 230),
        bounds="map",
        fog="#14284858",
        on_steer=FunctionHandler.of(walker.head_for, ui.point.x, ui.point.y),
    )
    scores = [
        ui.Text(
            ui.bind(farm, "sheep", format=f"{farm.name} {{}}/{GOAL}"),
            name=farm.name,
            color=COLORS[farm.name],
            bold=True,
            font_size=18,
        )
        for farm in world.farms
    ]
    news = ui.bind(world, "news")
    return ui.Canvas(
        keys,
        ui.Key("Space", "KeyE", on_press=use),
        camera,
        ui.Panel(
            ui.Row(scores, spacing=14),
            ui.Text(f"You are {walker.name}, of the {walker.farm.name} farm.", font_size=13),
            ui.Text(HELP, font_size=13, color="muted"),
            width=236,
            padding=10,
            spacing=4,
        ),
        ui.Button(
            ui.bind(walker, "action", format="{} (Space)"),
            name="use",
            on_click=use,
            visible=ui.bind(walker, "action"),
            anchor="bottom",
            height=48,
        ),
        ui.Panel(ui.Text(news, font_size=36, bold=True), visible=news, anchor="center", y=-110),
    )
