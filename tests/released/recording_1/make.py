"""How the fixture was made: a recording with a restart and a crash, and what the live world held.

    python -m tests.released.recording_1.make

Once a version is released, its fixture is never made again. A new format gets a new folder.
"""

import asyncio
import json
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.recording_1.game import Fair, Tent, Walker
from tests.support.inside import runtime_of
from thinkwheel import FunctionHandler, Limits, Recording, RpcError
from thinkwheel.inspector import handlers, storing
from thinkwheel.inspector.messages import Execute, Store
from thinkwheel.inspector.pausing import Pause
from thinkwheel.testing import Simulation

HERE = Path(__file__).parent
TOKEN = "ann:4f1d-a-password-that-nobody-may-read"
GUEST_KEY = "a-guest-key-that-nobody-may-read"

of = FunctionHandler.of


class Keen:
    def confirm(self, question, seconds):
        return True


class Undecided:
    async def confirm(self, question, seconds):
        await asyncio.Future()


def values_in(world):
    """Read from the game's own objects, with no help from the recorder."""
    return {
        "clock": world.clock,
        "weather": world.weather.value,
        "notes": list(world.notes),
        "draws": world.draws[198:],
        "tickets": {player.identity: player.tickets for player in world.players.values()},
        "walkers": [[each.id, each.x, each.hits] for each in world.entities.of(Walker)],
    }


def play(folder):
    """Returns the values at some ticks that survived."""
    sim = Simulation(
        Fair, seed=1, saves=True, latency=0.02, options={"town": "Ely"}, other_worlds=[Tent],
        record=folder, limits=Limits(recorded_bytes=128_000),  # so a run soon needs a second part
    )  # fmt: skip
    values = {}

    def settle(seconds):
        sim.advance(seconds)
        values[sim.world.tick] = values_in(sim.world)
        sim.step()

    ann = sim.join(token=TOKEN, options={"hat": "straw"}, provide=[Keen()])
    guest = sim.join(guest_key=GUEST_KEY, provide=[Undecided()])
    sim.leave(sim.join(token="cy:", spectate=True))
    sim.run(ann.player.call("buy", count=1))
    for count in (-1, "many"):
        with suppress(RpcError):
            sim.run(ann.player.call("buy", count=count))
    with suppress(RpcError):
        sim.call(ann, FunctionHandler("Fair", "cheat", {}))
    sim.click(guest, "buy")
    walker = next(each for each in ann.entities.of("Walker") if each.owner is ann.player)
    stop = ann.steer(walker, lambda: {"dx": 0.25, "throw": True})
    sim.advance(0.5)
    stop()
    sim.call(ann, of(Fair.stir))
    sim.call(ann, of(Fair.pitch_tent))
    settle(2)

    runtime = runtime_of(sim.world)
    pause = Pause(runtime)
    note, finale = of(Fair.note, text="=1+1").to_json(), of(Fair.finish).to_json()
    handlers.execute(runtime, Execute(runtime.uid, note, target=1, id=1))
    storing.store(runtime, Store(runtime.uid, finale, 1, "finale", path=[], was=None, id=2))
    pause.step(2)
    sim.advance(0.2)
    pause.end()
    guest.ui.key_down("g")
    sim.advance(0.2)
    sim.network(guest).drop(1000)
    settle(2)

    sim.restart()
    settle(3)
    sim._recorders.by_runtime[runtime_of(sim.world)].must_be_whole = True
    sim.store.is_failing = True
    sim.step(3)
    sim.run(ann.player.call("buy", count=100))
    sim.step(2)
    sim.store.is_failing = False
    sim.crash()
    settle(3)

    sim.join(token="di:", provide=[Undecided()])
    sim.call(ann, of(Fair.rest, paused=True))
    sim.call(ann, of(Fair.stir))
    sim.advance(1)
    sim.call(ann, of(Fair.rest, paused=False))
    settle(0.5)
    sim.call(ann, of(Fair.finish))
    return values


def main():
    with TemporaryDirectory() as folder:
        values = play(folder)
        (fair,) = (each.path for each in Recording.all_in(folder) if each.world == "Fair")
        shutil.rmtree(HERE / "fair", ignore_errors=True)
        shutil.copytree(fair, HERE / "fair")
    lines = (f'"{tick}": {json.dumps(held)}' for tick, held in values.items())
    (HERE / "values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
