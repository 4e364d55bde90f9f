"""A game with a parameter and a field of every kind."""

import asyncio
import enum
import math
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from thinkwheel import (
    I64,
    U64,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    RpcError,
    ServerOnly,
    Spatial,
    Transient,
    World,
    rpc,
)


class Element(enum.Enum):
    FIRE = "fire"
    FROST = "frost"
    STORM = "storm"


class Ward(enum.Flag):
    HEAT = 1
    COLD = 2
    VOID = 2**62


class Spot(Struct, frozen=True):
    x: float
    y: float = 1.5


class Area(Struct, frozen=True):
    centre: Spot
    shape: Literal["ring", "cone"] = "ring"


class Hit(NamedTuple):
    damage: int
    victim: "Goblin"
    element: Element


class Goblin(Spatial):
    name: str = "Grub"
    health: int = 100
    weakness: Element = Element.FIRE

    def on_spawn(self) -> None:
        self.add_think_ctx("wander", self.wander, self.world.time)

    def wander(self) -> None:
        self.x += self.world.random.uniform(-1, 1)
        self.set_next_think_ctx("wander", self.world.time)


class Wizard(Spatial):
    name: str = "Merrow"
    mana: OwnerOnly[int] = 50
    seed: ServerOnly[U64] = 2**64 - 1
    foe: Goblin | None = None
    on_hurt: ServerOnly[FunctionHandler | None] = None
    spells: ServerOnly[dict[str, list[FunctionHandler]]] = {}
    combo: ServerOnly[list[FunctionHandler]] = []
    scratch: Transient[Any] = None

    def on_spawn(self) -> None:
        self.spells = {"rest": [FunctionHandler.of(Wizard.meditate, gain=3)]}
        self.set_next_think(self.world.time + 600)
        self.add_think_ctx("rest", FunctionHandler.of(self.meditate, gain=2), self.world.time + 60)
        self.add_think_ctx("nap", self.meditate)

    @rpc(who="anyone")
    def meditate(self, gain: int = 1) -> int:
        """Win back some mana."""
        self.mana += gain
        return self.mana

    @rpc(who="anyone", latest=True)
    def walk(self, x: float) -> None:
        self.x = x

    def blast(
        self,
        victim: Goblin,
        power: Annotated[int, Meta(ge=1, le=10)] = 3,
        element: Element = Element.FROST,
        loud: bool = True,
        color: str = "#f80",
    ) -> Hit:
        """Throw a bolt at one goblin."""
        victim.health -= power
        self.foe, self.scratch = victim, (loud, color)
        return Hit(power, victim, element)

    def enchant(
        self,
        area: Area,
        route: list[Spot] = [Spot(1)],  # noqa: B006, B008
        runes: dict[I64, str] = {},  # noqa: B006
        wards: Ward = Ward.HEAT,
        seed: U64 = 2**64 - 1,
        chance: Annotated[float, Meta(ge=0, le=1)] = 0.25,
        reach: float = math.inf,
        note: str | None = None,
        then: FunctionHandler | None = None,
        extra: Any = None,
    ) -> U64:
        self.scratch = {name: value for name, value in locals().items() if name != "self"}
        return seed

    @rpc(who="anyone")
    async def ponder(self, fail: bool = False) -> str:
        await asyncio.sleep(0)
        if fail:
            raise RpcError("no idea")
        return "eureka"

    def greet(self) -> Player | None:
        return self.world.caller

    async def greet_later(self) -> Player | None:
        await asyncio.sleep(0)
        return self.world.caller

    def fumble(self) -> float:
        return 1 / 0

    def boast(self) -> int:
        return "many"

    def juggle(self, *balls: int) -> None:
        pass


class Pebble(Entity):
    weight: int = 0


class Tower(World):
    tick_rate = 50

    def on_create(self) -> None:
        self.spawn(Wizard())
        for name in ("Grub", "Old Snag", "Nib"):
            self.spawn(Goblin(name=name, x=0.1))
