"""A game that saves all that release 0.2 added. Change it only as a released game would have to."""

from copy import deepcopy
from enum import Enum, Flag
from typing import Annotated

from msgspec import Meta, Struct

from thinkwheel import (
    F32,
    I16,
    U8,
    U32,
    Circle,
    FunctionHandler,
    OwnerOnly,
    Player,
    Prompts,
    Rectangle,
    ServerOnly,
    Shape,
    Spatial,
    Team,
    TileLayer,
    TileMap,
    World,
    WorldAddress,
    fixed_point,
    rpc,
    ui,
    wraps_at,
)
from thinkwheel.swarm import PerMember, Swarm

of = FunctionHandler.of

# The fixture was written with these members in the opposite order, so only names can find them.
Crop = Enum("Crop", ["OATS", "RYE", "FLAX", "HOPS"])
Tool = Flag("Tool", ["HOE", "RAKE", "SPADE"])

MAP = """<map orientation="orthogonal" width="3" height="2" tilewidth="16" tileheight="8">
 <tileset firstgid="1" name="soil" tilewidth="16" tileheight="8" tilecount="2" columns="2">
  <image source="soil.png" width="32" height="8"/>
  <tile id="1"><animation><frame tileid="0" duration="100"/></animation></tile>
 </tileset>
 <layer name="Soil" width="3" height="2"><data encoding="csv">1,2147483650,0,0,0,1</data></layer>
 <objectgroup name="Spots">
  <object id="1" name="well" type="Spot" x="4" y="6">
   <properties><property name="depth" type="int" value="7"/></properties>
  </object>
 </objectgroup>
</map>"""
PLAN = """
    ...#....
    ...#..-.
    ........
"""


class Sack(Struct, frozen=True):
    crop: Crop


class Field(TileMap):
    moisture: TileLayer[U8]
    ore: ServerOnly[TileLayer[F32]] = TileLayer(fill=0.5)


class Crew(Team):
    plan: OwnerOnly[str] = ""


class Farmer(Spatial):
    shape = Circle(4)
    angle: Annotated[F32, wraps_at(360)] = 0

    @rpc(predicted=True)
    def step(self, dx: Annotated[float, Meta(ge=-1, le=1)], aim: float, dig: bool) -> None:
        self.slide(8 * dx, 0)
        if dig:
            self.angle = aim


class Thing(Spatial):
    title: str
    shape: Shape | None = None


class Bees(Swarm):
    x: PerMember[Annotated[F32, fixed_point(1 / 8, bits=16)]]
    is_queen: PerMember[bool]
    genes: ServerOnly[PerMember[U32]]


class Hand(Player):
    pass


class Barn(World):
    crops: list[Crop] = []

    def store(self, crop: Crop) -> None:
        self.crops.append(crop)


class Silo(Barn):
    """It has only been sent mail, which is to create it."""


class Bog(World):
    """It has been set aside."""


class Estate(World[Hand]):
    cell_size = 64
    grace_period = 1e10  # for which the store keeps a kick or a transfer, too

    crop: Crop = Crop.OATS
    tools: Tool = Tool(0)
    sacks: dict[Crop, list[Sack]] = {}
    chore: FunctionHandler | None = None
    heat: TileLayer[I16] = TileLayer(40, 2)
    diary: list[str] = []
    shelves: dict[str, set[int]] = {}
    counts: list[int] = [1, 3, 2]
    next_draw: int = 0
    sown: list[Crop] = []

    class JoinOptions(Struct, frozen=True):
        likes: Crop = Crop.OATS

    def authenticate(self, token, options):
        return token

    def sow(self, crop: Crop) -> None:
        self.sown.append(crop)

    def hear(self, answer: bool, crop: Crop) -> None:
        self.sown.append(crop)

    def warm(self, cell: tuple[int, int]) -> None:
        self.heat[cell] = 99

    def steer(self, way: tuple[float, float]) -> None:
        pass

    @rpc(who="anyone", durable=True)
    def furnish(self) -> None:
        ann, bo, *_ = self.players.values()
        self.spawn(Field.from_text(PLAN, one_way="-", colors={"-": "#37c"})).moisture[1, 2] = 9
        self.heat[0, 0] = -300

        bot = self.add_bot({"likes": Crop.RYE})
        crew = self.spawn(Crew(members={ann, bot}, plan="dig"))
        farmer = self.spawn(Farmer(x=16, y=16, angle=350), owner=ann)
        ann.watch(farmer, 400, line_of_sight=True, margin=2, linger=0.5)
        self.spawn(Thing(title="behind the wall", x=144, y=16))
        scout = self.spawn(Thing(title="scout", x=240, y=80), audience=crew)
        scout.shape, scout.shared_with = Rectangle(8, 2, one_way=True), [crew]
        crew.watch(scout, 10, line_of_sight=True)
        self.spawn(Thing(title="hat", shape=Circle(1, solid=False))).attach(farmer, (0.5, -6))
        bo.sees_all = True
        self.spawn(Team(members={bo}))

        bees = self.spawn(Bees())
        bees.add(4, x=[1.5, 2, 3, 4], y=16, is_queen=[True, False, False, False], genes=2**32 - 1)
        bees.max_shown = 2
        bees.rng.integers(2**32)

        self.crop, self.tools = Crop.RYE, Tool.HOE | Tool.RAKE
        self.sacks, self.chore = {Crop.FLAX: [Sack(Crop.HOPS)]}, of(self.sow, Crop.OATS)
        self.add_think_ctx("sow", of(self.sow, Crop.FLAX), 100)
        then = of(self.hear, crop=Crop.HOPS)
        ann.ask(of(Prompts.confirm, question="Rest?"), then=then, timeout=900)

        self.diary = [f"{line:0100}" for line in range(170)]
        self.shelves = {line: {1} for line in self.diary}
        ann.show("controls", self.controls(farmer))
        bo.show("figures", self.figures())
        self.time_scale, self.paused = 4, True

    def controls(self, farmer):
        dx, dig = ui.axis("KeyA", "KeyD", "move.x"), ui.held("MouseLeft")
        return ui.Canvas(
            ui.Controller(of(farmer.step, dx=dx, aim=ui.aim(farmer, "RightStick"), dig=dig)),
            ui.Stick(name="move", touch_only=True, on_change=of(self.steer, ui.value())),
            ui.Camera(follow=farmer, bounds="map", fog=True, pan="secondary"),
        )

    def figures(self):
        walk = {"walk": ui.Animation([0, 1], fps=8)}
        sow = [of(self.sow, Crop.RYE), ui.show("note")]
        return ui.Column(
            ui.Chart({"Bees": ui.bind(self, "counts")}, name="chart", kind="bar", height=100),
            ui.Tiles(self.heat, name="heat", range=(0, 9), on_click=of(self.warm, ui.cell)),
            ui.Image(sprite="a.png", frame_size=(8, 8), animations=walk, animation="walk", size=8),
            ui.Button("Sow", name="sow", on_click=sow, tooltip="Rye", cursor="pointer"),
            ui.Text("Sown", name="note", start_hidden=True),
            ui.List(ui.bind(self, "counts"), ui.Text(ui.bind(ui.item)), lazy=True),
            ui.Modal("Sure?", exclusive=True, visible=False),
            ui.Sound("hum.wav", volume=0.5),
        )

    @rpc(who="anyone", durable=True)
    def edit(self) -> None:
        """All of this is saved as edits to what `furnish` saved."""
        self.diary[0:2] = ["first"]
        self.shelves[self.diary[1]].add(7)
        self.shelves[self.diary[1]].remove(1)
        self.shelves["new"] = {8}
        del self.shelves[self.diary[2]]
        self.heat[39, 1] = 5
        self.tile_map.layers["text"][0, 2] = ord("#")
        self.tile_map.solid[0, 2] = True
        [bees] = self.entities.of(Bees)
        bees.remove([1])
        bees.genes[0] = 5
        self.next_draw = int(deepcopy(bees.rng).integers(2**32))

    @rpc(who="anyone", durable=True)
    def send_away(self) -> None:
        _, _, cy, di, _ = self.players.values()
        cy.kick("for trampling")
        di.transfer(WorldAddress("Barn", "main"))
        self.send_to(WorldAddress("Barn", "main"), of(Barn.store, Crop.FLAX))
        self.send_to(WorldAddress("Silo", "~new"), of(Silo.store, Crop.HOPS), create=True)


class Garden(World):
    """Its map came from a file of Tiled's, which is gone."""
