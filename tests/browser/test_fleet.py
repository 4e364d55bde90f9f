"""The JavaScript SDK against real workers."""

import asyncio
import json
from signal import SIGKILL
from subprocess import PIPE

from tests.browser.support import WEB
from tests.server.fleet.support import TOWN
from tests.support.workers import PATIENCE, Workers

PROGRAM = """
    import { connect, listWorlds } from "thinkwheel";
    const [, url] = process.argv;
    const back = (client) =>
        new Promise((done) => client.onStatus((s) => s === "connected" && done()));
    const say = (value) => console.log(JSON.stringify(value));

    const here = await connect(url, { world: "Bank", name: "here" });
    const there = await connect(url, { world: "Bank", name: "there", labels: { side: "far" } });
    say([await here.world.call("pid"), await there.world.call("pid")]);

    here.world.send("travel", { to: { world: "Bank", name: "there" } });
    await back(here);
    say([here.worldName, await here.world.call("pid"), (await here.world.call("whoami"))[1]]);

    const { worlds } = await listWorlds(url, { world: "Bank", labels: { side: "far" } });
    await there.close();
    await here.world.call("deposit", { number: 7 });
    const returned = back(here);
    say(worlds.map((world) => world.name));
    await returned;
    say([await here.world.call("pid"), (await here.world.call("books")).get("deposits")]);
    await here.close();
"""


async def test_it_follows_a_redirect_a_transfer_and_a_worker_that_started_later(node, tmp_path):
    async def heard():
        return json.loads(await asyncio.wait_for(process.stdout.readline(), PATIENCE))

    async with Workers(TOWN, "--store", tmp_path / "saves.db") as workers:
        door, owner = await workers.start(2)
        process = await asyncio.create_subprocess_exec(
            *(node, "--experimental-websocket", "--input-type=module", "-e", PROGRAM, door.url),
            cwd=WEB,
            stdout=PIPE,
        )
        try:
            pids = await heard()
            assert set(pids) == {door.pid, owner.pid}
            assert await heard() == ["there", pids[1], "back"]
            assert await heard() == ["there"]

            heir = await workers.start_one()
            leaving, killed = sorted((door, owner), key=lambda worker: worker.pid != pids[1])
            await killed.end(SIGKILL)
            await leaving.end()
            assert await heard() == [heir.pid, [7]]
            assert await asyncio.wait_for(process.wait(), PATIENCE) == 0
        finally:
            if process.returncode is None:
                process.kill()
            await process.communicate()
