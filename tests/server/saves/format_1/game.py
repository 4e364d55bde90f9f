"""The game that wrote the format 1 fixture. Change it only as a released game would have to."""

from enum import Enum, Flag
from math import inf, nan
from typing import Annotated, Literal, NamedTuple

from msgspec import Struct

from thinkwheel import (
    F32,
    I8,
    U64,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    Prompts,
    ServerOnly,
    Smooth,
    Spatial,
    Transient,
    World,
    WorldAddress,
    fixed_point,
    rpc,
    ui,
)


class Mood(Enum):
    CALM = "calm"
    WILD = "wild"


class Gem(Struct, frozen=True):
    carats: F32
    mood: Mood


class Ward(Flag):
    FIRE = 1
    ICE = 2


class Step(NamedTuple):
    north: I8
    note: str | None = None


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


class Ledger(Entity):
    """The kinds of field that the other classes do not have."""

    is_open: bool = False
    debt: int = 0
    rate: Annotated[float, fixed_point(0.25)] = 0
    angle: Smooth[F32] = 0
    unknowns: tuple[float, ...] = ()
    ink: Literal["red", "black"] = "black"
    wards: Ward = Ward(0)
    pair: tuple[str, Step] = ("", Step(0))
    seals: frozenset[bytes] = frozenset()
    pages: dict[str, list[int]] = {}
    debtors: dict[Lord, int] = {}
    ally: WorldAddress | None = None
    chores: list[FunctionHandler] = []
    scratch: Transient[int] = 0


ENTRIES = {
    "is_open": True,
    "debt": -(2**63),
    "rate": 1.75,
    "angle": 0.5,
    "ink": "red",
    "wards": Ward.FIRE | Ward.ICE,
    "pair": ("a", Step(-128, "b")),
    "seals": frozenset([b"", b"\1"]),
    "pages": {"$float": [1], "": []},
}


class Keep(World):
    max_players = 1
    letters: list[str] = []

    class Options(Struct, frozen=True):
        floors: int = 1

    def authenticate(self, token, options):
        return token

    def read(self, text: str) -> None:
        self.letters.append(text)


class Castle(World[Lord]):
    migrations = {"Knight.hp": "health"}
    grace_period = 700
    cell_size = 10
    keep_players = True
    log: list[str] = []
    lost: list[Relic] = []
    ledger: Ledger | None = None
    news: set[str] = set()
    gate: list[bool] = []

    class Options(Struct, frozen=True):
        towers: int = 1

    class JoinOptions(Struct, frozen=True):
        banner: str = ""

    def authenticate(self, token, options):
        return token

    def hear(self, answer: bool) -> None:
        self.log.append(f"answer {answer}")

    def hear_about(self, topic: str, answer: bool) -> None:
        self.news.add(f"{topic} {answer}")

    def think(self):
        self.log.append("dawn")

    def note(self, text: str) -> None:
        self.news.add(text)

    def hold_gate(self, is_held: bool) -> None:
        self.gate.append(is_held)

    def move(self, relic: Relic, x: float) -> None:
        pass

    @rpc(who="anyone", durable=True)
    def furnish(self, keep: WorldAddress) -> None:
        ann, bo, cy, _ = self.players.values()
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
        down, up = (FunctionHandler.of(self.hold_gate, is_held=held) for held in (True, False))
        ann.show("keys", ui.Canvas(ui.Key("g", on_press=down, on_release=up)))
        self.add_think_once(FunctionHandler.of(self.note, text="dusk"), 650)
        ann.ask(FunctionHandler.of(Prompts.confirm, question="Yield?"), then=self.hear, timeout=900)
        cy.show("all", self.every_node(knight))
        self.set_next_think(600)
        self.add_think_ctx("never", FunctionHandler.of(Castle.note, text="never"), 1e18)
        self.ledger = self.spawn(Ledger(ally=keep, debtors={bo: 3}, **ENTRIES), audience=[])
        self.ledger.chores = [FunctionHandler("Moat", "fill", {"with": [1, None]})]
        self.ledger.unknowns, self.ledger.scratch = (nan, -inf, -0.0), 1

    def every_node(self, knight):
        note = FunctionHandler.of(self.note, text=ui.value())
        move = FunctionHandler.of(self.move, relic=ui.dragged, x=ui.point.x)
        look = [ui.Tint("#f00"), ui.Fade(0.5), ui.Outline(), ui.Shadow()]
        row = ui.Button(ui.bind(ui.item), on_click=FunctionHandler.of(self.note, text=ui.item))
        send = FunctionHandler.of(self.note, text=ui.value("line"))
        return ui.Canvas(
            ui.Camera(follow=knight, zoom=2),
            ui.Key("w", on_press=FunctionHandler.of(self.note, text="w")),
            ui.Panel(
                ui.Row(ui.Image(sprite="a.png", size=(8, 8), modifiers=look), ui.Spacer()),
                ui.Grid(ui.Box(drag_data=knight.relic, on_drop=move), columns=2),
                ui.List(ui.bind(self, "log"), row, limit=5),
                ui.List(["a", "b"], row),
                ui.Text(ui.bind(self, "ledger.debt", scale=2, format="{:,}", default="none")),
                ui.Text(ui.bind(self, "ledger.rate", countdown=True)),
                ui.Text(ui.bind(self, "ledger.is_open", table={True: "open"})),
                ui.ProgressBar(0.5),
                ui.ToggleGroup(ui.Toggle("A", name="a", value=True), on_change=note),
                ui.ScrollView(ui.Slider(max=9), ui.Scrollbar(value=0.5)),
                ui.Dropdown(["a", "b"], on_change=note),
                ui.InputField(name="line", value="hello"),
                ui.Button("Send", name="send", on_click=send),
                ui.Custom("Map", data={"keys": {"$": 1}}),
            ),
            ui.Modal("Sure?", title="Leave", visible=False),
        )

    @rpc(who="anyone", durable=True)
    def lose(self) -> None:
        *_, di = self.players.values()
        then = FunctionHandler.of(self.hear_about, topic="di")
        di.ask(FunctionHandler.of(Prompts.confirm, question="Stay?"), then=then, default=True)
        di.despawn()
        self.lost[0].despawn()
        self.random.random()
        self.send_to(self.address, FunctionHandler.of(self.note, text="a letter"))
        for text in ("first", "second"):
            self.send_to(self.ledger.ally, FunctionHandler.of(Keep.read, text=text))
