"""The games that these exchanges were recorded from. Like them, they must never change."""

import math
from enum import Enum
from typing import Annotated

from msgspec import Meta

from thinkwheel import (
    F32,
    I16,
    U8,
    Circle,
    FunctionHandler,
    OwnerOnly,
    Player,
    Prompts,
    Rectangle,
    Shape,
    Spatial,
    Spectator,
    Spectators,
    TileLayer,
    TileMap,
    World,
    WorldAddress,
    fixed_point,
    rpc,
    server_only,
    ui,
    wraps_at,
)
from thinkwheel.swarm import PerMember, Swarm

of = FunctionHandler.of
Axis = Annotated[float, Meta(ge=-1, le=1)]


class Tiles(World):
    """Two chunks wide, with a wall between."""

    cell_size = 8
    heat: TileLayer[I16] = TileLayer(2, 2)

    def on_create(self) -> None:
        self.spawn(TileMap.from_text("..#" + "." * 61, tile_size=4))

    def on_join(self, player: Player) -> None:
        player.watch(self.spawn(Spatial(x=2, y=2), owner=player), 10, line_of_sight=True)
        heat = ui.Tiles(self.heat, name="heat", size=40, on_click=of(self.warm, ui.cell))
        player.show("view", ui.Canvas(heat, ui.Camera(bounds="map", fog="#0008")))

    def warm(self, cell: tuple[int, int]) -> None:
        self.heat[cell] = -300
        self.tile_map.solid[1, 0] = True

    @rpc(who="anyone")
    def leap(self) -> None:
        self.caller.owned(Spatial)[0].teleport(250, 2)


class Ants(Swarm):
    x: PerMember[Annotated[F32, fixed_point(1 / 8, bits=16)]]
    load: OwnerOnly[PerMember[U8]]
    is_red: PerMember[bool]

    @rpc(who="anyone")
    def squash(self, member: int) -> None:
        self.remove(self.ids == member)
        self.x[1:] -= 0.5
        self.load[0] = 200
        self.add(1, x=-4, y=0.1, is_red=True)

    look = ui.Points(size=4, color_by="is_red", on_click=of(squash, member=ui.member))


class Swarms(World):
    def on_join(self, player: Player) -> None:
        self.spawn(Ants(), owner=player).add(400, x=range(0, 4000, 10), y=0, load=7)


class Gait(Enum):
    WALK = "walk"
    RUN = "run"


class Crate(Spatial):
    shape: Shape | None = Rectangle(4, 40, solid=True)


class Runner(Spatial):
    """Its program has every kind of operation."""

    shape = Circle(2)
    gait: Gait = Gait.WALK
    bumps: OwnerOnly[U8] = 0
    angle: Annotated[F32, wraps_at(360)] = 0
    whole: int = 0
    real: float = 0
    shots: int = 0

    @rpc(predicted=True)
    def step(self, dx: Axis, aim: float, fire: bool) -> None:
        level = self.world.tile_map
        if level is None or not (dx or fire):
            return
        cell = level.cell_at(self.x, self.y)
        is_rough = level.layers["text"][cell] in (35, 126) and not level.solid[cell]
        self.gait = Gait.WALK if is_rough else Gait.RUN
        if self.slide(dx * self.world.speed * (2 if self.gait is Gait.RUN else 1), 0).x > 0:
            self.bumps = min(1, self.bumps + 1)
        if fire:
            self.angle = aim
            self.whole, self.real = self.count(cell[0]), self.measure(level.center_of(cell)[1])
            self.emit("shot")
            self.shoot()

    def count(self, n: int) -> int:
        total = 0
        for i in range(1, 9, 2):
            if i == 3:
                continue
            if i >= 7:
                break
            total += (n**2 // i) % 5 + ((i & 6) | (~i ^ -8)) - abs(-i) + int(+i <= 1 < n)
        return total + round(2.5) + math.floor(1.5 * n) + math.ceil(n / 4) + math.trunc(-n / 2)

    @staticmethod
    def measure(y: float) -> float:
        turn = math.atan2(math.sin(y), math.cos(y)) + math.atan(math.tan(y))
        turn += math.asin(1 / y) + math.acos(1 / y) + math.log(math.exp(1 / y))
        is_plain = bool(math.isfinite(y)) != (math.isinf(y) or math.isnan(y))
        size = math.hypot(math.sqrt(y), math.fabs(-y)) + math.copysign(math.fmod(y, 3), -1)
        return round(max(float(is_plain), size) + math.degrees(math.radians(turn)), 6)

    @server_only
    def shoot(self) -> None:
        self.shots += 1


class Prediction(World):
    speed: F32 = 2

    def on_create(self) -> None:
        self.spawn(TileMap.from_text("..~.....", tile_size=8))
        self.spawn(Crate(x=42, y=4))

    def on_join(self, player: Player) -> None:
        runner = self.spawn(Runner(x=4, y=4), owner=player)
        dx, aim = ui.axis("KeyA", "KeyD", "LeftStick.x"), ui.aim(runner, "RightStick")
        step = of(runner.step, dx=dx, aim=aim, fire=ui.held("Space"))
        player.show("controls", ui.Controller(step))

    @rpc(who="anyone")
    def hurry(self) -> None:
        self.time_scale = 2


class Skater(Spatial):
    @rpc(predicted=True)
    def step(self, dx: Axis) -> None:
        self.x += dx
        if self.x > 30:
            self.teleport(0, 5)


class Pacing(World):
    def on_join(self, player: Player) -> None:
        self.spawn(Skater(), owner=player)


class Cart(Spatial):
    heading: Annotated[F32, wraps_at(360)] = 350
    look = ui.Image(
        ui.Sound("bell.wav", on="ring"),
        ui.Flash(ui.Text("Ring"), on="ring", seconds=2),
        sprite="cart.png",
        frame_size=(8, 8),
        animations={"roll": ui.Animation([2, 3], fps=4, loop=False)},
        animation="roll",
        flip_x=True,
        crisp=True,
    )

    @rpc(who="anyone")
    def roll(self) -> None:
        self.x, self.heading = 10, 10
        self.emit("ring")
        self.world.play_sound("rumble.wav", at=self, volume=0.5, reach=30)

    @rpc(who="anyone")
    def unload(self) -> None:
        self.riders[0].detach()
        self.x = 20


class Moments(World):
    def on_create(self) -> None:
        self.spawn(Spatial()).attach(self.spawn(Cart()), (1.5, -2))


class Time(World):
    @rpc(who="anyone")
    def set_speed(self, scale: float) -> None:
        self.paused, self.time_scale = not scale, scale or 1

    @rpc(who="anyone")
    async def ask_and_think_again(self) -> None:
        asking = self.start_task(self.caller.call(of(Prompts.confirm, question="Sure?")))
        await self.sleep(0.5)
        asking.cancel()


class Pieces(World):
    scroll: str = "a" * 140_000

    @rpc(who="anyone")
    def export(self) -> None:
        self.caller.download("run.csv", b"day\n" + b"0" * 70_000)


class Controls(World):
    counts: list[int] = [1, 3, 2]
    notes: list[str] = []

    def on_join(self, player: Player) -> None:
        press, release = (of(self.note, text) for text in ("press", "release"))
        counts, lean = ui.bind(self, "counts"), of(self.lean, ui.value())
        column = ui.Column(
            ui.Chart({"Ants": counts}, name="chart", kind="bar", title="Nest", height=100),
            ui.List(counts, ui.Text(ui.bind(ui.item, format="row {}")), lazy=True),
            ui.Button("More", name="more", on_click=[of(self.note, "more"), ui.toggle("more2")]),
            ui.Text("Shown", name="more2", start_hidden=True, tooltip="Tip", cursor="help"),
            ui.Box(name="pad", size=20, color="#f00", on_down=press, on_up=release),
            ui.Image(sprite="a.png", region=(0, 0, 4, 4), flip_y=True, size=4, touch_only=True),
            ui.Stick(name="stick", on_change=lean),
            ui.Key("KeyW", "GamepadA", on_press=of(self.note, "key")),
            ui.Sound("hum.wav", volume=0.5),
            ui.Modal("Sure?", exclusive=True, visible=False),
        )
        player.show("controls", column)

    def note(self, text: str) -> None:
        self.notes.append(text)

    def lean(self, way: tuple[float, float]) -> None:
        self.note(str(way))


class Spectating(World):
    spectators = Spectators(max=1)
    cheers: int = 0

    def on_spectate(self, spectator: Spectator) -> None:
        spectator.show("stand", ui.Button("Cheer", name="cheer", on_click=of(self.cheer)))

    def cheer(self) -> None:
        self.cheers += 1

    @rpc(who="anyone")
    def score(self) -> None:
        pass


class Transfer(World):
    @rpc(who="anyone")
    def go(self) -> None:
        self.caller.transfer(WorldAddress("Transfer", "next"))
