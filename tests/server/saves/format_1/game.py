"""The game that wrote the format 1 fixture. Change it only as a released game would have to."""

from enum import Enum
from math import inf

from msgspec import Struct

from thinkwheel import (
    F32,
    U64,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    Prompts,
    ServerOnly,
    Spatial,
    World,
    rpc,
    ui,
)


class Mood(Enum):
    CALM = "calm"
    WILD = "wild"


class Gem(Struct, frozen=True):
    carats: F32
    mood: Mood


class Relic(Entity):
    title: str
    seal: bytes = b""
    serial: U64 = 0
    worth: float = 0.0
    gems: list[Gem] = []
    marks: set[tuple[int, int]] = set()
    prices: dict[int, str] = {}


class Knight(Spatial):
    health: int = 100
    gold: OwnerOnly[int] = 0
    plan: ServerOnly[FunctionHandler | None] = None
    relic: Relic | None = None

    def think(self):
        self.world.log.append("think")

    def rest(self):
        self.world.log.append("rest")

    def heal(self, by: int) -> None:
        self.health += by
        self.world.log.append(f"heal {by}")


class Lord(Player):
    rank: int = 0


class Castle(World[Lord]):
    cell_size = 10
    keep_players = True
    log: list[str] = []
    lost: list[Relic] = []

    class Options(Struct, frozen=True):
        towers: int = 1

    class JoinOptions(Struct, frozen=True):
        banner: str = ""

    def authenticate(self, token, options):
        return token

    def hear(self, answer: bool) -> None:
        self.log.append(f"answer {answer}")

    @rpc(who="anyone", durable=True)
    def furnish(self) -> None:
        ann, bo = self.players.values()
        ann.rank, self.labels["mode"], self.locked = 3, "siege", True
        knight = self.spawn(Knight(x=12.5, y=-3, health=40, gold=9), owner=ann, audience=[ann, bo])
        knight.relic = self.spawn(Relic(title="Grâl 🏆", seal=b"\0\xff", worth=inf), parent=knight)
        knight.relic.serial, knight.relic.gems = 2**64 - 1, [Gem(0.5, Mood.WILD)]
        knight.relic.marks, knight.relic.prices = {(1, 2)}, {7: "seven"}
        knight.shared_with, knight.plan = [bo], FunctionHandler.of(knight.heal, by=1)
        knight.add_think_ctx("heal", FunctionHandler.of(knight.heal, by=5), 600)
        knight.set_next_think(600)
        knight.add_think_ctx("rest", knight.rest, 600)
        knight.add_think_ctx("idle", knight.rest)
        ann.watch(knight, 15)
        bo.reveal(knight)
        self.spawn(Spatial(x=20))
        self.lost.append(self.spawn(Relic(title="Ring")))
        heal = ui.Button("Heal", name="heal", on_click=FunctionHandler.of(knight.heal, by=10))
        ann.show("hud", ui.Canvas(ui.Column(ui.Text(ui.bind(knight, "health")), heal)))
        ann.ask(FunctionHandler.of(Prompts.confirm, question="Yield?"), then=self.hear, timeout=900)

    @rpc(who="anyone", durable=True)
    def lose(self) -> None:
        self.lost[0].despawn()
        self.random.random()
