"""How the fixture was made: a store as a crash leaves it, and its export.

Once a version is released, its fixture is never made again. A new format gets a new folder.
"""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from game import Castle

from thinkwheel import serve
from thinkwheel.cli import main
from thinkwheel_client import connect

HERE = Path(__file__).parent


class Undecided:
    async def confirm(self, question, seconds):
        await asyncio.Future()


async def play(store, copy):
    async with serve(Castle, port=0, store=store, seed=1) as server:
        await server.open(Castle, options={"towers": 4})
        ann = await connect(server.url, token="ann", options={"banner": "red"})
        ann.provide(Undecided())
        bo = await connect(server.url, token="bo")
        await ann.world.call("furnish")
        await bo.close()
        await ann.world.call("lose")
        with closing(sqlite3.connect(store)) as database:
            database.execute("VACUUM INTO ?", [str(copy)])
        await ann.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.db")
        asyncio.run(play(Path(folder, "live.db"), copy))
        (HERE / "store.sqlite").write_bytes(copy.read_bytes())
        main(["export", "Castle", "--store", str(copy), "--output", str(HERE / "world.json")])
