"""The game that `protocol_1.txt` was recorded from. Like that file, it must never change."""

from enum import Enum
from typing import Annotated

from msgspec import Struct

from thinkwheel import (
    F32,
    I16,
    U64,
    ClientInterface,
    FunctionHandler,
    OwnerOnly,
    Player,
    RpcError,
    ServerOnly,
    Smooth,
    Spatial,
    World,
    fixed_point,
    rpc,
    ui,
)


class Flag(Enum):
    BLACK = "black"


class Crew(Struct, frozen=True):
    hands: int = 3


class Lookout(ClientInterface):
    def sight(self, miles: int) -> str: ...


class Ship(Spatial):
    afloat: bool = True
    tons: int = -300
    depth: I16 = -2
    serial: U64 = 2**64 - 1
    speed: Smooth[F32] = 0.5
    heading: float = 0.1
    trim: Annotated[float, fixed_point(0.25, bits=8)] = 1.25
    title: str = "Süd ⛵"
    seal: bytes = b"\0\xff"
    flag: Flag = Flag.BLACK
    berth: tuple[int, str] = (1, "a")
    crew: Crew = Crew()
    escort: "Ship | None" = None
    orders: FunctionHandler | None = None
    log: list[str] = ["launched"]
    ports: set[int] = {1}
    hold: dict[str, list[int]] = {"rum": [1]}
    gold: OwnerOnly[int] = 7
    curse: ServerOnly[int] = 13
    look = ui.Image(ui.Text(ui.bind(ui.this, "title")), color="#123")

    @rpc
    def load(self, barrels: int) -> Crew:
        self.hold["rum"].append(barrels)
        self.hold["tea"] = []
        self.ports.add(2)
        self.ports.remove(1)
        self.log.append("loaded")
        self.gold -= 1
        self.orders = FunctionHandler.of(self.load, 1)
        return self.crew

    @rpc(latest=True)
    def sail(self, x: float) -> None:
        self.x = x


class Sea(World):
    cell_size = 100
    news: str = ""

    def on_join(self, player: Player) -> None:
        ship = self.spawn(Ship(), owner=player)
        ship.escort = self.spawn(Ship(x=10))
        player.watch(ship, 50)
        self.paint(player, "Hail")

    def paint(self, player: Player, label: str) -> None:
        hail = FunctionHandler.of(self.hear, ui.value("words"))
        field = ui.InputField(name="words", value="ahoy")
        player.show("hud", ui.Canvas(ui.Row(field, ui.Button(label, name="hail", on_click=hail))))

    def hear(self, words: str) -> None:
        self.news += words

    @rpc(who="anyone")
    def storm(self) -> None:
        class Wreck(Spatial):  # a class that clients have not heard of
            planks: int = 2

        [ship] = self.caller.owned(Ship)
        self.spawn(Wreck(), owner=self.caller)
        ship.escort.teleport(20, 20)
        self.paint(self.caller, "Help")
        self.caller.ask(FunctionHandler.of(Lookout.sight, 3), then=self.hear, default="")

    @rpc(who="anyone")
    def mutiny(self) -> None:
        ship, wreck = self.caller.owned()
        ship.owner = None
        ship.escort.teleport(9000, 0)
        wreck.despawn()
        self.caller.hide("hud")
        raise RpcError("overboard", code="mutiny")
