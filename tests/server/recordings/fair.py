"""A game with every kind of input, and a play that gives it each. It can be served, too."""

import asyncio
from contextlib import suppress
from enum import Enum
from math import inf

from msgspec import Struct

from tests.support.inside import runtime_of
from tests.support.steps import Axis
from thinkwheel import (
    Circle,
    ClientInterface,
    Entity,
    FunctionHandler,
    Player,
    RpcError,
    ServerOnly,
    Spatial,
    Spectators,
    World,
    WorldAddress,
    rpc,
    ui,
)
from thinkwheel.inspector import handlers, storing
from thinkwheel.inspector.messages import Execute, Store
from thinkwheel.inspector.pausing import Pause
from thinkwheel.testing import Simulation

of = FunctionHandler.of


class Flavor(Enum):
    MINT = "mint"
    PLUM = "plum"


class Order(Struct):
    flavors: list[Flavor]
    wrapper: bytes = b""


class Booth(ClientInterface):
    def guess(self, hint: str) -> int: ...


class Duck(Spatial):
    shape = Circle(4)
    hits: int = 0

    def think(self) -> None:
        self.x = (self.x + 3) % 60
        self.set_next_think(self.world.time)


class Cart(Spatial):
    @rpc(predicted=True)
    def drive(self, dx: Axis) -> None:
        self.x += dx


class Ticket(Entity):
    number: int


class Guest(Player["Fair"]):
    aim: float = 0
    is_waving: bool = False
    guesses: list[int] = []

    @rpc
    def buy(self, order: Order, friend: Player | None = None) -> int:
        self.world.write(f"{[flavor.value for flavor in order.flavors]} for {friend!r}")
        order.flavors.clear()
        return self.world.spawn(Ticket(number=self.world.random.randrange(10**9)), owner=self).id

    @rpc
    def haggle(self, price: int) -> None:
        if price < 0:
            raise RpcError("no", "too_low")
        self.aim = 1 / price

    @rpc(latest=True)
    def point(self, aim: float) -> None:
        self.aim = aim
        self.world.write(f"points while {self.connected=}")

    @rpc
    def shoot(self) -> None:
        if hit := self.world.raycast((-20, 0), (80, 0), Duck, seen_by=self):
            hit.entity.hits += 1
            self.world.write(f"hit at {hit.x}")

    @rpc
    def play(self, seconds: float) -> None:
        self.ask(of(Booth.guess, hint="even"), then=self.guessed, timeout=seconds, default=-1)

    @rpc
    async def race(self, seconds: float) -> None:
        """Its tasks are woken by real timers, an answer and the world's time."""

        async def run(name: str, wait) -> None:
            await wait
            self.world.write(f"{name} is in")

        runners = asyncio.gather(
            run("hare", asyncio.sleep(0.03)),
            run("tortoise", self.world.sleep(0.1)),
            run("guest", self.call(of(Booth.guess, hint="odd"))),
            run("snail", asyncio.sleep(0.2)),
        )
        try:
            await asyncio.wait_for(runners, seconds)
        except TimeoutError:
            self.world.write("the race is called off")
        self.world.write(await asyncio.to_thread(str.upper, "over"))

    @rpc
    async def open_tent(self, name: str) -> None:
        try:
            address = await self.world.create_world(Tent, name=name or None)
        except ValueError as error:
            self.world.write(str(error))
        else:
            self.world.write(address.name)
            self.world.send_to(address, of(Tent.invite, by=self.world.name))

    def wave(self, is_waving: bool) -> None:
        self.is_waving = is_waving

    def guessed(self, number: int) -> None:
        self.guesses.append(number)


class Fair(World[Guest]):
    grace_period = 1
    max_players = 3
    spectators = Spectators()
    diary: ServerOnly[list[str]] = []
    stalls: set[str] = {"hoopla", "darts", "candy", "tarot"}
    finale: FunctionHandler | None = None

    class Options(Struct):
        ducks: int = 1

    class JoinOptions(Struct):
        hat: str = "none"

    def on_create(self) -> None:
        self.write(", ".join(self.stalls))
        for _ in range(self.options.ducks):
            self.spawn(Duck(x=self.random.uniform(0, 60))).think()

    def on_restore(self) -> None:
        self.write("restored")

    async def authenticate(self, token, options):
        await asyncio.sleep(0.01)
        if token.startswith("forged"):
            raise RpcError(f"{token} is no ticket")
        return token.removesuffix("'s secret")

    def on_join(self, player: Guest) -> None:
        self.spawn(Cart(y=50), owner=player)
        if player.options.hat == "dunce":
            raise RpcError("not in that hat")
        wave = of(player.wave, is_waving=True), of(player.wave, is_waving=False)
        player.show("keys", ui.Key("w", on_press=wave[0], on_release=wave[1]))

    def on_spectate(self, spectator) -> None:
        self.write(f"{spectator.identity} watches")
        spectator.show("cheer", ui.Key("c", on_press=of(self.write, line="hooray")))

    def on_drop(self, player: Guest) -> None:
        self.write(f"{player.identity} dropped")

    def on_resume(self, player: Guest) -> None:
        self.write(f"{player.identity} is back in a {player.options.hat}")

    def on_leave(self, player: Guest) -> None:
        self.write(f"{player.identity} left")

    def on_close(self) -> None:
        self.write("closed")

    def write(self, line: str) -> None:
        self.diary.append(f"{self.tick}: {line}")

    async def announce(self, line: str) -> None:
        await asyncio.sleep(0.1)
        self.write(line)

    @rpc(who="anyone")
    def set_pace(self, paused: bool, scale: float) -> None:
        """A scale of 0 is as fast as it can go."""
        self.paused, self.time_scale = paused, scale or inf

    @rpc(who="anyone")
    def shut(self) -> None:
        self.close()


class Tent(World):
    def invite(self, by: str) -> None:
        self.send_to(WorldAddress("Fair", by), of(Fair.write, line="a tent has opened"))


class Guesser:
    def __init__(self, number=4):
        self.number = number

    async def guess(self, hint: str) -> int:
        if self.number is None:
            await asyncio.sleep(1000)
        return self.number


def attempt(sim, entity, function, **parameters):
    """Its result, or the code that it failed with."""
    try:
        return sim.run(entity.call(function, **parameters))
    except RpcError as error:
        return error.code


def play_the_fair(folder, **arguments):
    """Three runs: one crashes, one is suspended, and one closes."""
    sim = Simulation(
        Fair, options={"ducks": 2}, latency=0.03, saves=True, other_worlds=[Tent], record=folder,
        **arguments,
    )  # fmt: skip
    ann = sim.join(token="ann's secret", options={"hat": "fez"}, provide=[Guesser()])
    bob = sim.join(token="bob's secret", provide=[Guesser(None)])
    fan = sim.join(token="fan's secret", spectate=True)
    for how in ({"token": "forged secret"}, {"token": "cy", "options": {"hat": "dunce"}}):
        with suppress(ConnectionError):
            sim.join(**how)
    [cart] = (each for each in ann.entities.of("Cart") if each.owner is ann.player)
    axis = {"dx": 1}
    ann.steer(cart, lambda: axis)

    order = {"flavors": ["plum", "mint"], "wrapper": b"\0\1"}
    attempt(sim, ann.player, "buy", order=order, friend=bob.player_id)
    for price in (4, -1, 0):
        attempt(sim, ann.player, "haggle", price=price)
    attempt(sim, ann.entities[bob.player_id], "haggle", price=2)
    attempt(sim, ann.player, "steal")
    attempt(sim, ann.player, "shoot")
    axis = {}
    for guest in (ann, bob):
        attempt(sim, guest.player, "play", seconds=0.3)
        attempt(sim, guest.player, "race", seconds=0.5)
    for name in ("", "red", "red"):
        attempt(sim, ann.player, "open_tent", name=name)

    for client, key in ((bob, "w"), (fan, "c")):
        client.ui.update()
        client.ui.key_down(key)
    sim.advance(0.2)
    attempt(sim, bob.player, "point", aim=1.5)
    sim.network(bob).drop(0.2)
    sim.advance(1.5)

    runtime, world = runtime_of(sim.world), sim.world
    pause = Pause(runtime)
    announce = of(Fair.announce, line="the inspector calls").to_json()
    handlers.execute(runtime, Execute("", announce, world.id, ann.player_id, id=1))
    storing.store(runtime, Store("", announce, world.id, "finale", [], None, id=2))
    pause.step(2)
    sim.advance(0.3)
    pause.end()

    attempt(sim, ann.world, "set_pace", paused=True, scale=1)
    attempt(sim, bob.player, "play", seconds=0.3)
    sim.network(fan).drop(5)
    sim.advance(1.5)
    world.paused, world.time_scale = False, 3
    sim.advance(0.3)
    sim.crash()
    sim.advance(0.9)
    attempt(sim, ann.world, "set_pace", paused=False, scale=1)
    bob.send(FunctionHandler("Guest", "race", {"seconds": 9}, bob.player_id))
    sim.advance(0.15)
    sim.restart()
    sim.advance(0.9)
    sim.leave(bob)
    attempt(sim, ann.world, "shut")
    sim.advance(0.1)
    [recording] = folder.glob("Fair-*")
    return recording
