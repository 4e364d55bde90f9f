"""How the fixture was made: a store as a crash leaves it, its exports, and those in PostgreSQL.

    python -m tests.server.saves.format_1.make

Once a version is released, its fixture is never made again. A new format gets a new folder.
"""

import asyncio
import re
from pathlib import Path

from tests.server.saves.format_1.game import Castle, Keep
from tests.support.postgres import running_postgres
from thinkwheel import FunctionHandler
from thinkwheel.cli import main
from thinkwheel.storage import directory
from thinkwheel.storage.rows import Plan
from thinkwheel.testing import Simulation

HERE = Path(__file__).parent


class Undecided:
    async def confirm(self, question, seconds):
        await asyncio.Future()


def play(store):
    sim = Simulation(Castle, seed=1, saves=True, options={"towers": 4}, other_worlds=[Keep])
    database = sim.store._database
    ann = sim.join(token="ann", options={"banner": "red"}, provide=[Undecided()])
    bo, cy, _ = (sim.join(token=name) for name in ("bo", "cy", "di"))
    creating = sim.world.create_world(Keep, name="~east", options={"floors": 2}, seats=["ann"])
    sim.call(ann, FunctionHandler.of(Castle.furnish, keep=sim.run(creating)))
    sim.leave(bo)
    ann.ui.key_down("g")
    sim.network(cy).drop(100)
    sim.advance(1)
    ann.send(FunctionHandler.of(Castle.lose))
    while not database._connection.execute("SELECT * FROM thinkwheel_mail").fetchall():
        sim.advance(0.001)

    # A world that has been placed, and that its worker has yet to create.
    plan = Plan({"floors": 3}, {"side": "west"}, ("bo",))
    wanted = directory.Wanted("Keep", "west", plan, is_saved=True)
    database._transact(lambda tx: directory.place(tx, sim._host.worker.info, wanted))
    store.unlink(missing_ok=True)
    database._connection.execute("VACUUM INTO ?", [str(store)])


def dump(exports):
    with running_postgres() as postgres:
        url = postgres.new_database()
        for export in exports:
            main(["import", str(export), "--store", url])
        text = postgres._run("pg_dump", "--inserts", "--no-owner", url)
    return re.sub(r"(?m)^(--.*|SET .*|\\.*|)\n", "", text)


if __name__ == "__main__":
    store, exports = HERE / "store.sqlite", [HERE / "castle.json", HERE / "keep.json"]
    play(store)
    for world, name, export in zip(("Castle", "Keep"), ("main", "~east"), exports, strict=True):
        main(["export", world, f"--name={name}", f"--store={store}", f"--output={export}"])
    (HERE / "postgres.sql").write_text(dump(exports), encoding="utf-8")
