"""Blobs in a dish. Each core lives, heals, attacks, expands and upgrades in think contexts."""

from math import cos, sin, tau
from typing import Literal, get_args

from thinkwheel import U8, FunctionHandler, OwnerOnly, Player, Spatial, World, rpc, ui

Stance = Literal["expand", "attack", "upgrade"]
COLORS = ("#4cd295", "#f0566a", "#86b6ff", "#f5b942", "#c792ea")
TEAM_COLOR = ui.bind(ui.this, "team", table=dict(enumerate(COLORS)))
HEALTH = ui.bind(ui.this, "health")


class Cell(Spatial):
    health: int = 20
    team: U8 = 0
    look = ui.Image(color=TEAM_COLOR, size=(16, 16), radius=8, opacity=0.6)


class Core(Cell):
    health: int = 100
    level: U8 = 1
    energy: OwnerOnly[int] = 0
    stance: OwnerOnly[Stance] = "expand"
    look = ui.Canvas(
        ui.Image(color=TEAM_COLOR, size=(32, 32), radius=16, anchor="center"),
        ui.Text(ui.bind(ui.this, "level"), color="black", bold=True, anchor="center"),
        ui.ProgressBar(HEALTH, max=100, color="text", size=(32, 3), anchor="center", y=-21),
        order=1,  # above the cells
    )

    def on_spawn(self) -> None:
        self.set_next_think(self.world.time)
        for work in (self.heal, self.attack, self.expand, self.upgrade):
            self.add_think_ctx(work.__name__, work, self.world.time + 1)

    def think(self) -> None:
        self.energy += 2 + self.level
        self.set_next_think(self.world.time + 0.5)

    def heal(self) -> None:
        self.health = min(100, self.health + self.level)
        self.set_next_think_ctx("heal", self.world.time + 2)

    def attack(self) -> None:
        for cell in self.world.near(self.x, self.y, 150, Cell):
            if cell.owner is not self.owner and self.spend(4, "attack"):
                cell.health -= 10 * self.level
                if cell.health <= 0:
                    cell.despawn()
                break
        self.set_next_think_ctx("attack", self.world.time + 1)

    def expand(self) -> None:
        if self.spend(5, "expand"):
            angle = self.world.random.uniform(0, tau)
            cell = Cell(x=self.x + 30 * cos(angle), y=self.y + 30 * sin(angle), team=self.team)
            self.world.spawn(cell, owner=self.owner)
        self.set_next_think_ctx("expand", self.world.time + 1.5)

    def upgrade(self) -> None:
        if self.spend(15 * self.level, "upgrade"):
            self.level += 1
        if self.level < 5:
            self.set_next_think_ctx("upgrade", self.world.time + 3)

    def spend(self, cost: int, purpose: Stance) -> bool:
        """What the stance does not favour waits for three times the energy."""
        if self.energy < (cost if purpose == self.stance else 3 * cost):
            return False
        self.energy -= cost
        return True

    @rpc
    def steer(self, stance: Stance) -> None:
        self.stance = stance

    @rpc
    def size(self) -> int:
        return len(self.owner.owned(Cell)) if self.owner else 0


class Dish(World):
    def on_join(self, player: Player) -> None:
        x, y = self.random.uniform(0, 200), self.random.uniform(0, 200)
        core = self.spawn(Core(x=x, y=y, team=len(self.players) % len(COLORS)), owner=player)
        hud = ui.Panel(
            ui.Text(ui.bind(core, "level", format="Level {}", default="Eaten"), bold=True),
            ui.Text(ui.bind(core, "energy", format="Energy {}")),
            ui.ToggleGroup(
                [ui.Toggle(stance.title(), name=stance) for stance in get_args(Stance)],
                on_change=FunctionHandler.of(core.steer, ui.value()),
            ),
            anchor="top-left",
            margin=16,
        )
        camera = ui.Camera(follow=core, zoom=2, zoom_range=(0.5, 4), pan=True)
        player.show("hud", ui.Canvas(camera, hud))
