"""The network half in Node, against the real server."""

import asyncio
import json
import os
import subprocess
from enum import Enum
from random import Random

from msgspec import Struct

from tests.browser.support import WEB
from tests.conformance.wire.notation import described
from tests.support.edits import dict_edit, list_edit, outcome, set_edit
from thinkwheel import F32, U64, FunctionHandler, OwnerOnly, Spatial, World, rpc, serve
from thinkwheel.testing import Simulation


class Mood(Enum):
    CALM = "calm"
    WILD = "wild"


class Gem(Struct, frozen=True):
    size: int
    finder: "Crate | None"


class Crate(Spatial):
    count: int = 0
    weight: F32 = 0
    serial: U64 = 0
    mood: Mood | None = None
    secret: OwnerOnly[list[str]] = []
    gem: Gem | None = None
    action: FunctionHandler | None = None
    friends: "set[Crate]" = set()
    walls: set[tuple[int, int]] = set()
    shelves: dict[tuple[int, bytes], list[int]] = {}
    names: dict[str, float] = {}

    def knock(self, times: int) -> None: ...


class Yard(World):
    cell_size = 50
    total: int = 0

    def on_join(self, player):
        player.watch(self.spawn(Crate(), owner=player), 80)

    @rpc(who="anyone")
    def add(self, amount: int) -> int:
        self.total += amount
        if self.total == amount:  # it has run, and its reply will be lost
            self.caller._seat.session.connection.link.abort()
        return self.total


def play_at_random(world, player, random):
    crates = [entity for entity in world.entities.values() if isinstance(entity, Crate)]
    crate, other = random.choice(crates), random.choice(crates)

    def small():
        return random.randrange(4)

    def text():
        return random.choice(["__proto__", "7", "é🙂", ""])

    def assign(name, value):
        return lambda: setattr(crate, name, value)

    shelf = random.choice([*crate.shelves.values(), []])
    random.choice(
        [
            lambda: world.spawn(Crate(x=random.uniform(0, 200))),
            lambda: crate is not crates[0] and crate.despawn(),
            lambda: crate is not crates[0] and setattr(crate, "owner", [player, None][small() % 2]),
            assign("x", random.uniform(0, 200)),
            assign("count", random.randrange(-(2**53) + 1, 2**53) >> random.randrange(53)),
            assign("weight", random.random()),
            assign("serial", random.getrandbits(64)),
            assign("mood", random.choice([None, *Mood])),
            assign("gem", Gem(small(), other)),
            assign("action", FunctionHandler.of(other.knock, small())),
            lambda: crate.friends.symmetric_difference_update({other}),
            lambda: outcome(crate.secret, list_edit(random, text)),
            lambda: outcome(crate.walls, set_edit(random, lambda: (small(), small()))),
            lambda: outcome(crate.shelves, dict_edit(random, lambda: (small(), b"\xff"), list)),
            lambda: outcome(shelf, list_edit(random, small)),
            lambda: outcome(crate.names, dict_edit(random, text, random.random)),
        ]
    )()


def record(seed):
    """The bytes that a Python client got, and what its replica held after each tick."""
    sim, random, steps = Simulation(Yard, seed=seed), Random(seed), []
    client = sim.join()
    network, player = sim.network(client), sim.world.players[client.player_id]
    network.received = []
    network.drop()  # so that the record starts at a Welcome
    sim.advance(1)
    for _ in range(150):
        steps += [{"receive": {"$hex": message.hex()}} for message in network.received]
        network.received.clear()
        fields = {
            entity.id: {f.name: described(getattr(entity, f.name)) for f in entity._schema.fields}
            for entity in client.entities.values()
        }
        steps.append({"ids": sorted(fields), "fields": fields})
        for _ in range(8):
            play_at_random(sim.world, player, random)
        sim.step()
    sim.leave(client)
    return {"name": f"seed {seed}", "steps": steps}


def run_recorded(node, tmp_path, cases):
    script = tmp_path / "recorded.json"
    script.write_text(json.dumps({"cases": cases}))
    run = subprocess.run(
        [node, "--test-reporter=tap", "test/wire/vectors.test.js"],
        cwd=WEB,
        env=os.environ | {"THINKWHEEL_SCRIPT": script.as_uri()},
        capture_output=True,
        text=True,
    )
    assert f"# pass {len(cases)}\n" in run.stdout, run.stdout[-4000:] + run.stderr


def test_it_reads_random_play_as_the_python_sdk_does(node, tmp_path):
    run_recorded(node, tmp_path, [record(seed) for seed in range(4)])


async def test_it_plays_resumes_and_lets_the_process_end(node):
    program = """
        import { connect } from "thinkwheel";
        const client = await connect(process.argv[1]);
        const heard = [];
        client.onStatus((status) => heard.push(status));
        heard.push(await client.world.call("add", { amount: 5 }), client.world.total);
        await client.close();
        console.log(heard.join(" "));
    """
    async with serve(Yard, port=0) as server:
        process = await asyncio.create_subprocess_exec(
            *(node, "--experimental-websocket", "--input-type=module", "-e", program, server.url),
            cwd=WEB,
            stdout=subprocess.PIPE,
        )
        output, _ = await asyncio.wait_for(process.communicate(), 30)
        assert output.decode().split() == ["reconnecting", "connected", "5", "5", "closed"]
        (world,) = server.worlds
        assert (world.total, len(world.players)) == (5, 0)
