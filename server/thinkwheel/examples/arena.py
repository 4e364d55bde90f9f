"""A team shooter. It shows predicted movement, rewound shots, line of sight and bots."""

from __future__ import annotations

from math import atan2, cos, degrees, dist, hypot, radians, remainder, sin
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from thinkwheel import (
    F32,
    U8,
    Circle,
    FunctionHandler,
    OwnerOnly,
    Player,
    ServerOnly,
    Shape,
    Spatial,
    Spectator,
    Spectators,
    Team,
    TileMap,
    World,
    rpc,
    server_only,
    ui,
    wraps_at,
)

MAP = Path(__file__).parent / "arena_assets/arena.tmj"
SIGHT, RANGE, MUZZLE = 240, 160, 13  # a cell is 16 units wide
RUN, WADE, DASH = 3.0, 1.8, 8.0  # units a tick
RELOAD, DASHING, RECHARGE = 7, 5, 45  # ticks
HEALTH, GOAL = 5, 25  # hits to go down, and points to win
BODY = Circle(7.5)
COLORS = {"Red": "#ff6b62", "Blue": "#5cadff"}
NAMES = ("Bolt", "Cog", "Dynamo", "Fuse", "Gizmo", "Piston", "Rivet", "Servo", "Widget")
HELP = "joins. Use two sticks, or WASD, Space and the mouse. Tab has scores, and Enter chat."
INK, GLASS, FOG, PAIN = "#241a33", "#241a33d0", "#241a4080", "#d02a4838"

Axis = Annotated[float, Meta(ge=-1, le=1)]
Angle = Annotated[float, Meta(ge=-180, le=180)]


def this(path: str, **how: Any) -> Any:
    return ui.bind(ui.this, path, **how)


def sprite(frame: int, **props: Any) -> ui.Node:
    """Each team has a sheet in its own colors. arena_assets/make.py numbers the frames."""
    sheet = this("squad.name", format="{}.png")
    return ui.Image(sprite=sheet, frame_size=(32, 32), frame=frame, size=32, crisp=True, **props)


POSES = {
    "stand": ui.Animation([0, 1], fps=2),
    "run": ui.Animation([2, 3, 4, 5], fps=12),
    "dash": ui.Animation([6]),
    "down": ui.Animation(range(7, 13), fps=14, loop=False),
}
BEAM = ui.Box(
    ui.Box(anchor="fill", height=-1.5, color="white"),
    sprite(14, anchor="left", x=-16),
    sprite(15, anchor="right", x=16),
    color=this("squad.color"), pivot=(0, 0.5), x=MUZZLE, width=this("beam"), height=2.5,
)  # fmt: skip
GUN = sprite(13, flip_y=this("faces_left")), ui.Flash(BEAM, on="shot", seconds=0.08)
LOOK = ui.Canvas(
    sprite(17, opacity=this("charge", scale=1 / RECHARGE, default=0)),  # a ring, for the owner
    sprite(0, animations=POSES, animation=this("pose"), flip_x=this("faces_left"), y=-2),
    ui.Box(*GUN, rotation=this("aim"), visible=this("health")),
    ui.Flash(sprite(16, flip_x=this("faces_left"), y=-2), on="hurt"),
    ui.Box(color=INK, size=(16, 3), y=-13, visible=this("health")),
    ui.Image(color=this("squad.color"), fill=this("health", scale=1 / HEALTH), size=(15, 2), y=-13),
    ui.Text(this("fighter.name"), font_size=5, bold=True, y=-18, modifiers=[ui.Outline(INK, 0.4)]),
    [ui.Sound(f"{name}.wav", on=name, volume=0.5) for name in ("shot", "dash", "hurt", "down")],
    order=this("y"),
)


class Fighter(Player):
    """Every client sees it, while its soldier is seen only by those who have it in sight."""

    name: str = ""
    kills: int = 0
    deaths: int = 0


class Squad(Team["Arena"]):
    name: str
    color: str
    score: int = 0


class Line(Struct, frozen=True):
    name: str
    color: str
    text: str


class Soldier(Spatial["Arena"]):
    fighter: Fighter
    squad: Squad
    shape: Shape | None = BODY
    health: U8 = HEALTH
    pose: Literal["stand", "run", "dash", "down"] = "stand"
    aim: Annotated[F32, wraps_at(360)] = 0
    faces_left: bool = False
    beam: U8 = 0
    reloading: OwnerOnly[U8] = 0
    charge: OwnerOnly[U8] = RECHARGE
    look = LOOK

    @rpc(predicted=True)
    def step(self, dx: Axis, dy: Axis, aim: Angle, fire: bool, dash: bool) -> None:
        """One tick of play. The server runs it, and so does the player's own client, at once."""
        if not self.health:
            return
        self.move(dx, dy, dash)
        self.aim, self.faces_left = aim, abs(aim) > 90
        self.reloading = max(0, self.reloading - 1)
        if fire and not self.reloading:
            self.reloading, self.beam = RELOAD, self.room_ahead()
            self.emit("shot")
            self.shoot()

    def move(self, dx: float, dy: float, dash: bool) -> None:
        level, push = self.world.tile_map, hypot(dx, dy)
        self.charge = min(self.charge + 1, RECHARGE)
        if dash and push and self.charge == RECHARGE:
            self.charge = 0
            self.emit("dash")
        speed = WADE if level.layers["Water"][level.cell_at(self.x, self.y)] else RUN
        self.pose = "run" if push else "stand"
        if self.charge < DASHING:
            self.pose, speed = "dash", DASH
        self.slide(dx * speed / max(1, push), dy * speed / max(1, push))

    def room_ahead(self) -> int:
        """From the muzzle to the first wall, so that the beam is drawn with no wait."""
        level, dx, dy = self.world.tile_map, cos(radians(self.aim)), sin(radians(self.aim))
        for far in range(4, RANGE + 1, 4):
            if level.solid[level.cell_at(self.x + far * dx, self.y + far * dy)]:
                break
        return max(0, far - MUZZLE)

    @server_only
    def shoot(self) -> None:
        """At the others as this player's screen showed them, a moment ago."""
        friends = [each for each in self.world.entities.of(Soldier) if each.squad is self.squad]
        end = self.x + RANGE * cos(radians(self.aim)), self.y + RANGE * sin(radians(self.aim))
        hit = self.world.raycast(self, end, Soldier, friends, seen_by=self.owner)
        if hit and hit.entity and hit.entity.health and not self.world.winner:
            self.fighter.play_sound("hit.wav", volume=0.4)
            hit.entity.hurt(by=self)

    def hurt(self, by: Soldier) -> None:
        self.health -= 1
        self.emit("hurt" if self.health else "down")
        if not self.health:
            self.pose, self.shape = "down", None  # so that no shot meets it, even rewound
            self.set_next_think_ctx("respawn", self.world.time + 3)
            self.world.count_kill(by, self)

    def on_spawn(self) -> None:
        self.add_think_ctx("respawn", self.respawn)
        self.respawn()

    def respawn(self) -> None:
        self.teleport(*self.world.pick(self.squad.name))
        self.health, self.pose, self.shape = HEALTH, "stand", BODY
        self.set_next_think_ctx("respawn", None)


class Bot(Soldier):
    """It plays by the same `step` as a person, with a slow and shaky hand."""

    route: ServerOnly[list[tuple[float, float]]] = []
    strafe: ServerOnly[int] = 1
    alarm: ServerOnly[int] = 0  # for how many ticks it has had a foe in sight

    def think(self) -> None:
        nearby = self.world.near(self.x, self.y, 0.8 * RANGE, Soldier)
        foe, random = next(filter(self.can_hit, nearby), None), self.world.random
        self.alarm = self.alarm + 1 if foe else 0
        if foe:  # it closes in from afar, and then circles
            wanted = self.bearing(foe.x, foe.y) + 18 * sin(self.world.tick / 4 + self.id)
            is_far = dist((self.x, self.y), (foe.x, foe.y)) > RANGE / 2
            self.strafe *= -1 if random.random() < 0.04 else 1
            self.route = []
            way = radians(wanted + self.strafe * (60 if is_far else 105))
        else:
            way = radians(wanted := self.patrol())
        turn = remainder(wanted - self.aim, 360)
        aim, fire = remainder(self.aim + turn / 4, 360), self.alarm > 18 and abs(turn) < 25
        self.step(cos(way), sin(way), aim, fire, dash=fire and random.random() < 0.02)
        self.set_next_think(self.world.time)

    def can_hit(self, other: Soldier) -> bool:
        hit = other.squad is not self.squad and other.health and self.world.raycast(self, other)
        return bool(hit and hit.entity)

    def patrol(self) -> float:
        """The bearing of the next cell on its way to one of the map's posts."""
        level = self.world.tile_map
        if self.route and dist(self.route[0], (self.x, self.y)) < 10:
            del self.route[0]
        if not self.route or dist(self.route[0], (self.x, self.y)) > 40:  # it has respawned
            here, post = level.cell_at(self.x, self.y), level.cell_at(*self.world.pick("Post"))
            self.route = [level.center_of(cell) for cell in level.find_path(here, post) or [here]]
        return self.bearing(*self.route[0])

    def bearing(self, x: float, y: float) -> float:
        return degrees(atan2(y - self.y, x - self.x))


class Arena(World[Fighter]):
    assets = "arena_assets"
    tick_rate = 30
    cell_size = 256
    max_players = 8
    grace_period = 10
    spectators = Spectators(max=20)

    squads: list[Squad] = []
    winner: Squad | None = None
    log: list[Line] = []

    def on_create(self) -> None:
        self.spawn(TileMap.load(MAP, solid="Walls"))
        self.squads = [self.spawn(Squad(name=name, color=COLORS[name])) for name in COLORS]
        while self.add_bot():
            pass

    def pick(self, kind: str) -> tuple[float, float]:
        spot = self.random.choice([each for each in self.tile_map.objects if each.type == kind])
        return spot.x, spot.y

    def on_join(self, player: Fighter) -> None:
        def size(squad: Squad) -> int:  # people are shared out as if there were no bots
            return sum(player.is_bot or not each.is_bot for each in squad.members)

        squad = min(self.squads, key=size)
        if len(squad.members) == 4:  # a bot gives up its seat
            min(squad.members, key=lambda each: (not each.is_bot, each.id)).kick()
        squad.members.add(player)
        taken = {each.name for each in self.players.values()}
        player.name = self.random.choice([name for name in NAMES if name not in taken])
        kind = Bot if player.is_bot else Soldier
        soldier = self.spawn(kind(fighter=player, squad=squad), owner=player)
        squad.watch(soldier, SIGHT, line_of_sight=True, margin=12, linger=0.3)
        if player.is_bot:
            soldier.think()
        else:
            self.tell(soldier, HELP)
            player.show("hud", ui.Canvas(boards(self), controls(soldier)))

    def on_leave(self, player: Fighter) -> None:
        for squad in self.squads:
            squad.members.discard(player)
        if not player.is_bot:
            self.add_bot()

    def on_spectate(self, spectator: Spectator) -> None:
        spectator.sees_all = True  # in a serious match, a player could peek from a second tab
        view = ui.Camera(view_size=(640, 416), bounds="map", pan=True, zoom_range=(1, 4))
        spectator.show("hud", ui.Canvas(view, boards(self)))

    def say(self, soldier: Soldier, text: str) -> None:
        if text.strip():
            self.tell(soldier, f"“{text}”")

    def tell(self, soldier: Soldier, text: str) -> None:
        self.log = [*self.log[-4:], Line(soldier.fighter.name, soldier.squad.color, text)]

    def count_kill(self, killer: Soldier, victim: Soldier) -> None:
        self.tell(killer, f"got {victim.fighter.name}")
        killer.health = min(killer.health + 2, HEALTH)
        killer.fighter.kills += 1
        victim.fighter.deaths += 1
        killer.squad.score += 1
        if killer.squad.score == GOAL:
            self.winner = killer.squad
            self.play_sound("win.wav")
            self.set_next_think(self.time + 6)

    def think(self) -> None:
        """Begin the next round."""
        self.winner = None
        for soldier in self.entities.of(Soldier):
            soldier.squad.score = soldier.fighter.kills = soldier.fighter.deaths = 0
            soldier.respawn()


def controls(soldier: Soldier) -> list[ui.Node]:
    step = FunctionHandler.of(
        soldier.step,
        dx=ui.axis("KeyA", "KeyD", "ArrowLeft", "ArrowRight", "LeftStick.x", "move.x"),
        dy=ui.axis("KeyW", "KeyS", "ArrowUp", "ArrowDown", "LeftStick.y", "move.y"),
        aim=ui.aim(soldier, "RightStick", "aim"),
        fire=ui.held("MouseLeft", "GamepadRightTrigger", "RightStick", "aim"),
        dash=ui.held("Space", "GamepadLeftTrigger", "GamepadA", "dash"),
    )
    say = FunctionHandler.of(soldier.world.say, soldier, ui.value()), ui.focus()
    chat = [ui.show("chat"), ui.focus("chat")]
    veil = ui.bind(soldier, "health", table={0: PAIN}, default="clear")
    thumb: dict[str, Any] = {"anchor": "bottom-right", "touch_only": True}
    return [
        ui.Controller(step),
        ui.Camera(follow=soldier, view_size=(280, 250), bounds="map", fog=FOG, cursor="crosshair"),
        ui.Box(anchor="fill", margin=0, color=veil, raycast=False),
        ui.Flash(on="hurt", anchor="fill", margin=0, color=PAIN, seconds=0.07),
        ui.Stick(name="move", anchor="bottom-left", touch_only=True),
        ui.Stick(name="aim", gamepad="right", **thumb),
        ui.Button("Dash", name="dash", y=-140, size=(76, 56), color=GLASS, **thumb),
        ui.Button("Chat", on_click=chat, anchor="top-right", color=GLASS, touch_only=True),
        ui.Key("Enter", on_press=chat),
        ui.InputField(
            name="chat", label="Chat", anchor="top", size=(340, 52), max_length=80,
            start_hidden=True, clear_on_submit=True, on_submit=say, on_deselect=ui.hide("chat"),
        ),
    ]  # fmt: skip


def boards(arena: Arena) -> list[ui.Node]:
    """What players and spectators both see."""
    name, kills, deaths, color, text = (
        ui.bind(ui.item, field) for field in ("name", "kills", "deaths", "color", "text")
    )
    line = ui.Row(label(name, color=color), label(text, max_width=280), spacing=5, align="top-left")
    red, blue = (label(ui.bind(each, "score"), 28, color=each.color) for each in arena.squads)
    winner = ui.bind(arena, "winner.name", format="{} wins!", default="")

    def row(*cells: Any, **props: Any) -> ui.Node:
        return ui.Row([label(cell, width=72, **props) for cell in cells])

    def table(squad: Squad) -> list[ui.Node]:
        best_first: dict[str, Any] = {"sort_by": "kills", "descending": True}
        members = ui.List(ui.bind(squad, "members"), row(name, kills, deaths), **best_first)
        return [row(squad.name, "Kills", "Deaths", color=squad.color), members]

    scores = red, label(f"first to {GOAL}"), blue
    return [
        ui.Button(*scores, label="Scores", on_click=ui.toggle("scores"), anchor="top", color=GLASS),
        ui.List(ui.bind(arena, "log"), line, y=60, spacing=2),
        label(winner, 48, color=ui.bind(arena, "winner.color"), anchor="center", y=-90),
        ui.Key("Tab", "GamepadBack", on_press=ui.show("scores"), on_release=ui.hide("scores")),
        ui.Panel(*map(table, arena.squads), name="scores", anchor="center", start_hidden=True),
    ]


def label(text: Any, size: int = 14, **props: Any) -> ui.Node:
    """It can be read over any ground, and shot through."""
    outline = [ui.Outline(INK, size / 12)]
    return ui.Text(text, font_size=size, bold=True, modifiers=outline, raycast=False, **props)
