"""What a client does and sees in each exchange. This is how the recordings were made:

    python -m tests.released.protocol_0_2.scenes

Once a version is released, its recordings are never made again. A later one gets its own folder.
"""

import asyncio
from pathlib import Path

import pytest

from tests.released.exchange import record
from tests.released.protocol_0_2 import game
from tests.support.screens import click, texts
from thinkwheel import RpcError
from thinkwheel.testing import Simulation

SCENES = {}
WORKED_OUT = ("whole", "real", "shots")


def scene(play):
    SCENES[play.__name__] = play
    return play


def simulation(name):
    return Simulation(getattr(game, name.title()))


def recording(name):
    return Path(__file__).with_name(f"{name}.txt")


def join(sim, **how):
    return sim.join(guest_key="0123456789abcdef", **how)


def call(sim, entity, function, **parameters):
    sim.run(entity.call(function, **parameters))
    sim.advance(0.5)


@scene
def tiles(sim):
    client = join(sim)
    level = client.world.tile_map
    assert (level.columns, level.rows, level.tile_size) == (64, 1, 4)
    assert [level.solid[column, 0] for column in (1, 2, 63)] == [False, True, None]
    assert level.layers["text"][2, 0] == ord("#")
    click(client, "heat")
    sim.advance(0.5)
    heat = client.world.heat
    assert (heat[0, 0], heat[1, 1], level.solid[1, 0]) == (0, -300, True)
    call(sim, client.world, "leap")
    assert (level.solid[2, 0], level.layers["text"][63, 0]) == (None, ord("."))


@scene
def swarms(sim):
    client = join(sim)
    sim.advance(1)
    [ants] = client.entities.of("Ants")
    assert (list(ants.ids), list(ants.x)) == (list(range(1, 401)), list(range(0, 4000, 10)))
    assert (ants.count, set(ants.y), set(ants.load), any(ants.is_red)) == (400, {0}, {7}, False)
    client.ui.pointer_down(*client.ui.world_to_screen(10, 0))
    client.ui.pointer_up(*client.ui.world_to_screen(10, 0))
    sim.advance(0.5)
    assert (list(ants.ids[:2]), ants.ids[-1], list(ants.load[:2])) == ([1, 3], 401, [200, 7])
    assert (list(ants.x[:2]), ants.x[-1], ants.is_red[-1]) == ([0, 19.5], -4, True)
    assert ants.y[-1] == pytest.approx(0.1)


@scene
def prediction(sim):
    client, emitted = join(sim), []
    [runner] = client.entities.of("Runner")
    client.on_emit(lambda _, name: emitted.append((name, *map(runner.interpolated, WORKED_OUT))))
    client.ui.update()
    client.ui.move_stick("right", 0, 1)
    client.ui.key_down("d", code="KeyD")
    sim.advance(0.8)
    client.ui.key_up("d", code="KeyD")
    client.ui.key_down(" ", code="Space")
    client.ui.key_up(" ", code="Space")
    sim.advance(1)
    assert (runner.x, runner.gait, runner.bumps) == (pytest.approx(38, abs=0.01), "run", 1)
    assert (runner.angle, runner.whole, runner.real, runner.shots) == (90, 18, 3.868154, 1)
    assert emitted == [("shot", 18, 3.868154, 0)]  # by the program, before the server had shot
    call(sim, client.world, "hurry")
    assert client.clock.time_scale == 2


@scene
def pacing(sim):
    """Its first inputs come too early, so the server tells it to wait."""
    client, heights = join(sim), set()
    [skater] = client.entities.of("Skater")
    for _ in range(2):
        skater.predict(dx=1)
    for _ in range(30):
        skater.predict(dx=1)
        heights.add((skater.y, skater.interpolated("y")))
        sim.step()
    assert (0, 5) in heights  # the program teleported it, before the server had
    skater.predict(dx=0)
    sim.advance(1)
    assert (skater.x, skater.y) == (1, 5)


@scene
def moments(sim):
    client, heard = join(sim), []
    rider, cart = sorted(client.entities.of("Spatial"), key=lambda each: each.y)
    client.on_emit(lambda entity, name: heard.append((entity, name)))
    client.on_sound(lambda *sound: heard.append(sound))
    assert (rider.x, rider.y, cart.interpolated("heading")) == (1.5, -2, 350)
    assert texts(client) == []
    sim.advance(1)
    sim.run(cart.call("roll"))
    headings = [sim.advance(0.02) or cart.interpolated("heading") % 360 for _ in range(15)]
    assert headings[-1] == 10 and not any(10 < heading < 350 for heading in headings)
    assert set(heard) == {(cart, "ring"), ("rumble.wav", 0.5, (10, 0), 30)}
    assert (rider.x, texts(client)) == (11.5, ["Ring"])
    call(sim, cart, "unload")
    assert (rider.x, cart.x) == (11.5, 20)


@scene
def time(sim):
    class Undecided:
        async def confirm(self, question, seconds):
            try:
                await asyncio.Future()
            finally:
                withdrawn.append(question)

    withdrawn, client = [], join(sim, provide=[Undecided()])
    call(sim, client.world, "ask_and_think_again")
    assert withdrawn == ["Sure?"]
    for scale in (0, 0.25, 4):
        call(sim, client.world, "set_speed", scale=scale)
        began = client.clock.now()
        sim.advance(0.2)
        assert (client.clock.paused, client.clock.time_scale) == (not scale, scale or 1)
        assert client.clock.now() - began == pytest.approx(0.2 * scale, abs=0.03)


@scene
def pieces(sim):
    client = join(sim)
    assert client.world.scroll == "a" * 140_000
    call(sim, client.world, "export")
    assert sim.downloads(client) == [("run.csv", b"day\n" + b"0" * 70_000)]


@scene
def controls(sim):
    client = join(sim)
    assert {"Nest", "row 3"} <= set(texts(client)) and "Shown" not in texts(client)
    assert "Ants: 1, 3, 2" in client.ui.find("chart").text
    click(client, "more")
    assert "Shown" in texts(client)
    click(client, "pad")
    client.ui.key_down("z", code="KeyW")
    client.ui.move_stick("left", 0, -1)
    sim.advance(0.5)
    assert client.world.notes == ["more", "press", "release", "key", "(0.0, -1.0)"]
    assert [(each.name, each.volume) for each in client.ui.take_voices()] == [("hum.wav", 0.5)]


@scene
def spectating(sim):
    client = join(sim, spectate=True)
    click(client, "cheer")
    with pytest.raises(RpcError) as refusal:
        call(sim, client.world, "score")
    assert (client.player_id, client.world.cheers, refusal.value.code) == (0, 1, "forbidden")


@scene
def transfer(sim):
    client = join(sim)
    client.world.send("go")
    sim.advance(1)
    assert (client.world_name, client.status) == ("next", "connected")


if __name__ == "__main__":
    for name, play in SCENES.items():
        record(recording(name), simulation(name), play)
