"""A small game whose recording has every kind of entry, and every kind of input.

So that it runs again on any platform, it uses no function such as `sin`, and of `random` only
`random()`, whose stream Python keeps.
"""

import asyncio
from enum import Enum

from msgspec import Struct

from thinkwheel import (
    F32,
    GUEST,
    U8,
    U16,
    Circle,
    FunctionHandler,
    OwnerOnly,
    Player,
    Prompts,
    RpcError,
    ServerOnly,
    Spatial,
    Spectators,
    Team,
    TileLayer,
    World,
    WorldAddress,
    rpc,
    server_only,
    ui,
)
from thinkwheel.swarm import PerMember, Swarm


class Weather(Enum):
    FINE = "fine"
    WET = "wet"


class Prize(Struct, frozen=True):
    title: str
    worth: int


class Walker(Spatial):
    shape = Circle(4, solid=True)
    hits: OwnerOnly[int] = 0

    @rpc(predicted=True)
    def step(self, dx: F32, throw: bool) -> None:
        self.x += dx
        if throw:
            self.throw()

    @server_only
    def throw(self) -> None:
        if self.world.raycast(self, (self.x, 100), seen_by=self.owner):
            self.hits += 1


class Coconut(Spatial):
    shape = Circle(20, solid=True)
    prize: ServerOnly[Prize | None] = None


class Wasps(Swarm):
    send_rate = 2
    age: ServerOnly[PerMember[U16]] = PerMember(0)


class Family(Team):
    pass


class Visitor(Player):
    tickets: int = 0

    @rpc
    def buy(self, count: int) -> int:
        if count < 0:
            raise RpcError("no refunds")
        self.tickets += count
        return self.tickets


class Tent(World):
    close_when_empty = False

    def on_create(self):
        self.send_to(
            WorldAddress("Fair", "main"), FunctionHandler.of(Fair.note, text="the tent is up")
        )


class Fair(World[Visitor]):
    tick_rate = 10
    grace_period = 1
    cell_size = 64
    spectators = Spectators(max=1)
    close_when_empty = False

    clock: int = 0
    weather: Weather = Weather.FINE
    notes: list[str] = []
    draws: ServerOnly[list[int]] = []
    ground: TileLayer[U8] | None = None
    finale: FunctionHandler | None = None

    class Options(Struct, frozen=True):
        town: str = ""

    class JoinOptions(Struct, frozen=True):
        hat: str = ""

    def authenticate(self, token, options):
        return GUEST if token is None else token.partition(":")[0] or None

    def on_create(self):
        self.labels["town"] = self.options.town
        self.ground, self.draws = TileLayer(3, 2), list(range(200))
        self.spawn(Coconut(x=10, y=50, prize=Prize("goldfish", -3)))
        self.spawn(Wasps()).add(2, x=[1.5, -2.0], y=[0, 4])
        self.spawn(Family())
        self.set_next_think(self.time)

    def think(self):
        self.clock = self.tick
        self.entities.of(Wasps)[0].age += 1
        self.set_next_think(self.time)

    def on_join(self, player):
        self.entities.of(Family)[0].members.add(player)
        player.watch(self.spawn(Walker(x=len(self.players) * 10), owner=player), 200)
        buy = ui.Button("Buy", name="buy", on_click=FunctionHandler.of(player.buy, count=2))
        down, up = (FunctionHandler.of(self.note, text=text) for text in ("down", "up"))
        player.show("hud", ui.Canvas(buy, ui.Key("g", on_press=down, on_release=up)))

    def note(self, text: str) -> None:
        self.notes.append(text)

    def hear(self, answer: bool) -> None:
        self.note(f"answer {answer}")

    @rpc(who="anyone")
    def stir(self) -> None:
        coconut = self.entities.of(Coconut)[0]
        self.weather, self.ground[2, 1] = Weather.WET, 9
        self.draws.append(int(self.random.random() * 1000))
        coconut.teleport(12, 60)
        coconut.emit("thud")
        self.play_sound("bell.wav", at=coconut, volume=0.5)
        wasps = self.entities.of(Wasps)[0]
        if self.paused:
            wasps.remove([0])
            wasps.add(1, x=7, age=wasps.age[0])
        for player in self.players.values():
            question = FunctionHandler.of(Prompts.confirm, question="Again?")
            player.ask(question, then=self.hear, timeout=0.5)

    @rpc(who="anyone")
    async def pitch_tent(self) -> None:
        await asyncio.gather(asyncio.sleep(0.1), asyncio.sleep(0.2))
        await self.create_world(Tent, name="tent")
        self.note(await asyncio.to_thread(str.upper, "pegged"))

    @rpc(who="anyone")
    def rest(self, paused: bool) -> None:
        self.paused = paused

    @rpc(who="anyone")
    def finish(self) -> None:
        self.close("the fair is over")
