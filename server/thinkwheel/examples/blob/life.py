"""The rules. A blob is a core and the cells that it holds, and each of them thinks for itself."""

from __future__ import annotations

from math import dist
from pathlib import Path
from typing import TYPE_CHECKING

from thinkwheel import OwnerOnly, RpcError, ServerOnly, Smooth, Spatial, load_handlers, rpc

from . import looks

if TYPE_CHECKING:
    from .dish import Dish  # noqa: F401

FULL_ENERGY = 100
BITE_COST = 2
PRICES = (25, 45, 70, 95)  # of each level of an upgrade
MOURNING_SECONDS = 5


class Cell(Spatial["Dish"]):
    """One place in the dish. Unless it is growing or withering, it sleeps."""

    food: bool = False
    core: Core | None = None
    strength: float = 0
    fed: bool = True
    swell: Smooth[float] = 1
    neighbors: ServerOnly[list[Cell]] = []
    look = looks.CELL

    def on_spawn(self) -> None:
        self.add_think_ctx("ripen", self.ripen)
        self.add_think_ctx("bulge", self.bulge)

    def join(self, core: Core) -> None:
        self.core, self.strength, self.fed = core, 1, True
        self.jolt(0.4)

    def jolt(self, swell: float) -> None:
        self.swell = swell
        self.set_next_think_ctx("bulge", self.world.time)
        self.set_next_think_ctx("ripen", self.world.time + 2)

    def bulge(self) -> None:
        self.swell = min(1, self.swell + 0.12)
        if self.swell < 1:
            self.set_next_think_ctx("bulge", self.world.time)

    def ripen(self) -> None:
        """Toughen while the core feeds it. Cut off, wither and come free."""
        if self.core is None:
            return
        self.strength = min(self.core.skin, self.strength + (1 if self.fed else -1.5))
        if self.strength <= 0:
            self.core, self.strength, self.fed = None, 0, True
        elif self.strength < self.core.skin or not self.fed:
            self.set_next_think_ctx("ripen", self.world.time + 2)


class Core(Spatial["Dish"]):
    """A player steers the core that it owns. One with no owner is a bot."""

    name: str
    home: ServerOnly[Cell]
    size: int = 0
    health: float = looks.FULL_HEALTH
    gaze: tuple[float, float] = (0, 0)
    energy: OwnerOnly[float] = 30
    income: OwnerOnly[float] = 0
    goal: OwnerOnly[Cell | None] = None
    levels: OwnerOnly[dict[str, int]] = {}
    affordable: OwnerOnly[dict[str, bool]] = {}
    mutation: OwnerOnly[str | None] = None
    eaten_by: OwnerOnly[str | None] = None
    eaten_at: ServerOnly[float] = 0
    appetite: ServerOnly[float] = 4  # energy a second
    bite: ServerOnly[float] = 1  # strength that one bite takes
    skin: ServerOnly[float] = 3  # strength that its cells grow to
    spread: ServerOnly[float] = 0.3  # free cells a second
    look = looks.CORE

    def on_spawn(self) -> None:
        self.levels = dict.fromkeys(UPGRADES, 0)
        self.settle(self.home)
        self.set_next_think(self.world.time)
        for work in (self.heal, self.expand, self.scheme):
            self.add_think_ctx(work.__name__, work, self.world.time + self.world.random.random())
        self.add_think_ctx("attack", self.attack)
        self.add_think_ctx("upgrade", self.upgrade)

    @rpc
    def aim(self, x: float, y: float) -> None:
        """Reach for the cell nearest to a point, through whatever is in the way."""
        cells = self.world.near(x, y, 2 * looks.SPACING, Cell)
        if not cells or not self.world.playing:
            return
        if self.goal is None:  # or fast clicks would keep putting the bite off
            self.set_next_think_ctx("attack", self.world.time + 0.1)
        self.goal = cells[0]
        far = max(1, distance(self, self.goal))
        self.gaze = (2 * (self.goal.x - self.x) / far, 2 * (self.goal.y - self.y) / far)

    @rpc
    def buy(self, upgrade: str) -> None:
        if self.mutation:
            return  # a double tap, made before the buttons were switched off
        if not self.can_buy(upgrade):
            raise RpcError("You cannot buy that now.")
        self.energy -= PRICES[self.levels[upgrade]]
        self.mutation = upgrade
        self.set_next_think_ctx("upgrade", self.world.time + 1)

    def think(self) -> None:
        """Live."""
        self.energy = min(FULL_ENERGY, self.energy + self.income / 4)
        self.affordable = {name: self.can_buy(name) for name in UPGRADES}
        if self.world.time > self.eaten_at + MOURNING_SECONDS:
            self.eaten_by = None
        self.set_next_think(self.world.time + 0.25)

    def heal(self) -> None:
        """Mend the core, and feed the cells that are still joined to it."""
        self.health = min(looks.FULL_HEALTH, self.health + 0.5)
        body = self.body()
        for cell in self.world.cells:
            if cell.core is self and cell.fed != (cell in body):
                cell.fed = not cell.fed
                cell.jolt(0.8)
        self.size = len(body)
        self.income = self.appetite + sum(cell.food for cell in body)
        self.set_next_think_ctx("heal", self.world.time + 0.5)

    def expand(self) -> None:
        """Creep into free cells, at no cost."""
        if free := [cell for cell in self.border() if cell.core is None]:
            min(free, key=lambda cell: distance(cell, self)).join(self)
        self.set_next_think_ctx("expand", self.world.time + 1 / self.spread)

    def attack(self) -> None:
        """Take one bite toward the goal."""
        goal = self.goal
        if goal is None or goal in self.body():
            self.goal = None
            return
        if self.energy >= BITE_COST:
            self.energy -= BITE_COST
            self.chew(min(self.border(), key=lambda cell: distance(cell, goal)))
        self.set_next_think_ctx("attack", self.world.time + 0.15)

    def upgrade(self) -> None:
        if self.mutation:
            UPGRADES[self.mutation].execute(self)
            self.levels[self.mutation] += 1
            self.mutation = None

    def scheme(self) -> None:
        """Play as a bot, by the calls that a player has."""
        random = self.world.random
        if self.owner is None and self.energy > random.uniform(30, 110):
            upgrade = random.choice(list(UPGRADES))
            if self.can_buy(upgrade) and random.random() < 0.25:
                self.buy(upgrade)
            elif others := [cell for cell in self.world.cells if cell.core is not self]:
                prey = max(random.choices(others, k=40), key=self.appeal)
                self.aim(prey.x, prey.y)
        self.set_next_think_ctx("scheme", self.world.time + random.uniform(1, 4))

    def appeal(self, cell: Cell) -> float:
        """Bots like what is near, food, cores, and whatever the leader has."""
        worth = 1 + cell.food
        if rival := cell.core:
            worth += rival.home is cell
            return worth * rival.size / 50 / distance(self, cell)
        return worth / distance(self, cell)

    def can_buy(self, upgrade: str) -> bool:
        level = self.levels.get(upgrade, len(PRICES))
        is_busy = self.mutation is not None or not self.world.playing
        return not is_busy and level < len(PRICES) and self.energy >= PRICES[level]

    def mutate(
        self, appetite: float = 0, bite: float = 0, skin: float = 0, spread: float = 0
    ) -> None:
        """The handlers in upgrades.toml call this."""
        self.appetite += appetite
        self.bite += bite
        self.skin += skin
        self.spread += spread
        for cell in self.body():
            cell.jolt(0.8)

    def chew(self, cell: Cell) -> None:
        rival = cell.core
        cell.jolt(0.7)
        if rival and rival.home is cell:
            rival.health -= self.bite
            if rival.health <= 0:
                self.swallow(rival)
        else:
            cell.strength -= self.bite
            if cell.strength <= 0:
                cell.join(self)

    def swallow(self, rival: Core) -> None:
        """Take its whole body. It starts again, as far from the other cores as it can."""
        for cell in rival.body():
            cell.join(self)
        cores = self.world.cores
        rival.settle(max(self.world.cells, key=lambda c: min(distance(c, o) for o in cores)))
        rival.health, rival.energy, rival.goal = looks.FULL_HEALTH, FULL_ENERGY, None
        rival.eaten_by, rival.eaten_at = self.name, self.world.time
        self.world.post(self.name, f"swallowed {rival.name}!")

    def settle(self, home: Cell) -> None:
        self.home = home
        self.teleport(home.x, home.y)
        for cell in (home, *home.neighbors):
            cell.join(self)

    def body(self) -> dict[Cell, None]:
        """The cells that are joined to the core. A dict has an order, so a seed replays."""
        body, edge = {self.home: None}, [self.home]
        while edge:
            for cell in edge.pop().neighbors:
                if cell.core is self and cell not in body:
                    body[cell] = None
                    edge.append(cell)
        return body

    def border(self) -> list[Cell]:
        return [other for cell in self.body() for other in cell.neighbors if other.core is not self]


def distance(one: Cell | Core, other: Cell | Core) -> float:
    return dist((one.x, one.y), (other.x, other.y))


UPGRADES = load_handlers(Path(__file__).with_name("upgrades.toml"), [Core])
