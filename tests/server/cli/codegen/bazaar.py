"""A game with every kind of type, and with names and text that are awkward in generated code."""

from enum import Enum, Flag
from typing import Literal, NamedTuple

from msgspec import Struct

import thinkwheel
from thinkwheel import (
    I64,
    U64,
    ClientInterface,
    Entity,
    FunctionHandler,
    OwnerOnly,
    ServerOnly,
    Spatial,
    TileLayer,
    TileMap,
    Transient,
    World,
    rpc,
)
from thinkwheel.swarm import PerMember, Swarm

AWKWARD = '"\'\\\n*/ ${x} `\u2028 é 😀 """'
Motto = Enum("Motto", {"PLAIN": "plain", "not a name": AWKWARD, "class": "keyword"})


class Rarity(Enum):
    COMMON = 1
    RARE = 2


class Trait(Flag):
    SHARP = 1
    CURSED = 2


class Tile(Struct, frozen=True):
    column: int
    row: int = 4


class Receipt(NamedTuple):
    total: int
    place: Tile


class SecretLedger(Struct, frozen=True):
    secret_margin: int = 0


class Haggling(ClientInterface):
    def offer(self, price: int, note: str = "secret default") -> bool: ...


class Player(thinkwheel.Player):
    gold: OwnerOnly[int] = 10


class Promise(Entity):
    int: bool = False
    property: bytes = b""


class Stall(Spatial):
    place: Tile = Tile(1, 2)
    stock: dict[Tile, list[str]] = {Tile(1, 2): ["axe"]}
    rarity: Rarity = Rarity.RARE
    traits: Trait = Trait.SHARP
    motto: Motto = Motto["not a name"]
    serial: I64 = 7
    keeper: Player | None = None
    visitors: set[Player] = set()
    pair: tuple[int, str] = (1, "a")
    action: FunctionHandler | None = None
    secret_ledger: ServerOnly[SecretLedger] = SecretLedger()
    secret_cache: Transient[object] = None

    @rpc(who="anyone")
    def buy(self, count: int, place: Tile, mode: Literal["cash", "credit"] = "cash") -> Receipt:
        """A secret docstring."""
        return Receipt(3 * count, place)

    @rpc(who="anyone")
    def hire(self, keeper: Player, timeout: str = "") -> None:
        self.keeper = keeper

    def secret_restock(self) -> None: ...


class Forge(Stall):
    heat: float = 0

    @rpc(who="anyone")
    def stoke(self) -> float:
        return self.heat


class Ruin(Stall):
    serial: ServerOnly[I64] = 0
    buy = hire = None


class Bazaar(World[Player]):
    class JoinOptions(Struct, frozen=True):
        nick: str = "stranger"
        lucky: int = 7

    greeting: str = ""

    def on_join(self, player: Player) -> None:
        self.greeting = f"{player.options.nick} {player.options.lucky}"
        self.spawn(Forge())

    @rpc(who="anyone")
    async def haggle(self, price: int) -> bool:
        return await self.caller.call(FunctionHandler.of(Haggling.offer, price))


class Cart(Spatial):
    @rpc(predicted=True)
    def roll(self, push: float, gear: Rarity, brake: bool) -> None:
        if gear is Rarity.RARE and not brake:
            self.x += push


class Pigeons(Swarm):
    rings: OwnerOnly[PerMember[U64]]
    secret_roost: ServerOnly[PerMember[bool]]


class Square(TileMap):
    puddles: TileLayer[U64] | None = None
    secret_drains: ServerOnly[TileLayer[bool]]
