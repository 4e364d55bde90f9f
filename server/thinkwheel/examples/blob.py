"""Blobs in a dish. Each core lives, heals, attacks, expands and upgrades in think contexts."""

from math import cos, sin, tau
from typing import Literal

from thinkwheel import U8, OwnerOnly, Player, Spatial, World, rpc

Stance = Literal["expand", "attack", "upgrade"]


class Cell(Spatial):
    health: int = 20


class Core(Cell):
    health: int = 100
    level: U8 = 1
    energy: OwnerOnly[int] = 0
    stance: OwnerOnly[Stance] = "expand"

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
            cell = Cell(x=self.x + 30 * cos(angle), y=self.y + 30 * sin(angle))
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
        self.spawn(Core(x=self.random.uniform(0, 200), y=self.random.uniform(0, 200)), owner=player)
