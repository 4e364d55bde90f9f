"""A game with a secret of each kind, each spelled out so that it can be looked for in raw bytes."""

import asyncio
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from thinkwheel import (
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    Prompts,
    RpcError,
    ServerOnly,
    Spatial,
    TileMap,
    World,
    examples,
    rpc,
    ui,
)
from thinkwheel.testing import Simulation

MARKUP = '<img src=x onerror="alert(1)">'


class Thief(Spatial):
    look = ui.Image("sheet.png", size=8, name="thief")
    label: str = ""
    pocket: OwnerOnly[str] = ""

    @rpc(predicted=True)
    def walk(self, across: Annotated[float, Meta(ge=-1, le=1)] = 0) -> None:
        self.x += across


class Loot(Entity):
    label: str = ""


class Crook(Player):
    @rpc
    def say(self, text: str) -> None:
        if text == "please":
            raise RpcError("crooks are not polite")
        self.world.said = text
        self.show("said", ui.Text(f"I said {text}", anchor="bottom"))


class Heist(World[Crook]):
    """Ann is west of the wall, and Bob east of it."""

    tick_rate, cell_size, grace_period = 10, 20, 1
    assets = Path(examples.__file__).with_name("pond_assets")
    said: str = ""
    combination: ServerOnly[str] = "secret of the server"

    class JoinOptions(Struct):
        name: str = "Bot"

    def on_create(self):
        self.spawn(TileMap.from_text("..#..\n" * 3, tile_size=10))

    def on_join(self, crook):
        name = crook.options.name
        thief = Thief(x=45 if name == "Bob" else 5, y=15, label=f"{name} in sight")
        thief.pocket = f"{name} in pocket"
        self.spawn(thief, owner=crook)
        self.spawn(Loot(label=f"{name} inside"), parent=thief)
        self.spawn(Loot(label=f"{name} as audience"), audience=[crook])
        crook.watch(thief, 100, line_of_sight=True)
        tree = ui.Canvas(
            ui.Camera(follow=thief, view_size=(100, 100), fog=True),
            ui.Controller(FunctionHandler.of(thief.walk, ui.axis("KeyA", "KeyD"))),
            ui.Button(f"{name} on screen", on_click=FunctionHandler.of(crook.say, "hi"), name="hi"),
            ui.ScrollView(ui.Box(size=(50, 900)), size=(80, 80), anchor="left", name="scroll"),
        )
        crook.show("hud", tree)

    def on_answer(self, answer):
        pass


class Undecided(Prompts):
    async def choose(self, question, options, seconds=None):
        await asyncio.Event().wait()


def record_heist(folder):
    """Ann joins at once. Bob comes after a second, with markup, and leaves after four.

    Then Ann is asked a question, and never answers.
    """
    sim = Simulation(Heist, record=folder)
    ann = sim.join(options={"name": "Ann"})
    sim.advance(1)
    bob = sim.join(options={"name": "Bob"})
    bob.player.send("say", text=MARKUP)
    bob.player.send("say", text="please")
    for _ in range(30):
        sim.step()
        sim.world.players[ann.player.id].owned(Thief)[0].y += 0.25
    ids = ann.player.id, bob.player.id
    sim.leave(bob)
    question = FunctionHandler.of(Prompts.choose, MARKUP, [MARKUP])
    ann.provide(Undecided())
    sim.world.players[ids[0]].ask(question, then=sim.world.on_answer, timeout=9)
    sim.advance(1)
    ann.player.send("say", text="bye")
    sim.advance(0.2)
    return ids
