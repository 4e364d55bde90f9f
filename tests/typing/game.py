"""Type checkers must reject the lines marked `# wrong`, and no others. It is never run."""

from typing import Annotated, assert_type

from msgspec import Meta

from thinkwheel import FunctionHandler, OwnerOnly, Player, Spatial, TileMap, World, rpc
from thinkwheel.swarm import PerMember, Swarm
from thinkwheel.testing import Simulation


class Hero(Player):
    score: int = 0


class Blob(Spatial["Arena"]):
    health: int = 100
    energy: OwnerOnly[int] = 0

    @rpc(who="anyone")
    def hit(self, damage: Annotated[int, Meta(ge=1, le=10)] = 1) -> int:
        self.health -= damage + self.world.round
        self.energy = "full"  # wrong
        self.world.ruond = 1  # wrong
        return self.health


class Arena(World[Hero]):
    tick_rate = 30
    round: int = 0

    def on_join(self, player: Hero) -> None:
        blob = self.spawn(Blob(x=1, health=5), owner=player)
        assert_type(blob, Blob)
        assert_type(player.owned(Blob), list[Blob])
        assert_type(self.near(0, 0, 9, Blob), list[Blob])
        self.caller.score += 1
        self.caller.scoer += 1  # wrong
        assert_type(blob.owner, Hero | None)
        blob.owner = player
        assert_type(self.execute(FunctionHandler.of(blob.hit, damage=3)), int)
        assert_type(FunctionHandler.of(Blob.hit, damage=3).execute(blob), int)
        Blob(helth=5)  # wrong
        Blob(health="5")  # wrong
        Blob(id=5)  # wrong
        player.scoer = 1  # wrong
        FunctionHandler.of(blob.hit, damgae=3)  # wrong
        FunctionHandler.of(blob.hit, damage="3")  # wrong
        FunctionHandler.of(Blob.hit, damgae=3)  # wrong
        FunctionHandler.of(Blob.hit, damage="3")  # wrong
        FunctionHandler.of(Blob.hti)  # wrong


class Field(TileMap):
    season: int = 0


Field(columns=4, rows=4, season=1)
Field(columns=4, rows=4, saeson=1)  # wrong
Arena().tile_map.cell_at(1, 2)
Arena().tile_map.cel_at(1, 2)  # wrong


class Ants(Swarm[Arena]):
    food: PerMember[float] = PerMember(1)
    queen: str = ""
    send_rate = 10
    max_shown = 500

    def think(self) -> None:
        self.food -= self.rng.random(len(self))
        self.x = self.max_shown = 5
        self.remove(self.food <= 0)
        assert_type(self.index_of(3), int)


Ants(queen="Ann").food.maen()  # wrong
Ants().food = 3
assert_type(Simulation(Arena).world, Arena)
