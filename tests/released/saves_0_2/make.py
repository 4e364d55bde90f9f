"""How the fixture was made: real servers wrote both stores, which are as a crash leaves them.

    python -m tests.released.saves_0_2.make

Once a version is released, its fixture is never made again. A later one gets a folder of its own.
"""

import asyncio
import json
import re
import shutil
import sqlite3
import sys
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from msgspec import msgpack
from websockets.asyncio.client import connect as open_socket

from tests.support.postgres import running_postgres
from thinkwheel import TileMap, serve
from thinkwheel.cli import main
from thinkwheel.examples.files import write_png
from thinkwheel_client import connect
from thinkwheel_protocol.wire.messages import FEATURES, Hello

HERE = Path(__file__).parent
EXPORTS = {world: HERE / f"{world.lower()}.json" for world in ("Estate", "Barn", "Garden")}


class Undecided:
    async def confirm(self, question, seconds):
        await asyncio.Future()


def earlier_game():
    """The game, with its enums numbered the other way round."""
    source = re.sub(r'(= (Enum|Flag)\("\w+", \[.*\])', r"\1[::-1]", (HERE / "game.py").read_text())
    game = sys.modules[f"{__package__}.game"] = ModuleType(f"{__package__}.game")
    exec(compile(source, HERE / "game.py", "exec"), vars(game))
    return game


def prepare_garden(game, folder):
    game.Garden.assets = folder
    (folder / "garden.tmx").write_text(game.MAP)
    write_png(folder / "soil.png", ["." * 32] * 8, {".": "664422ff"})


async def play(game, store, folder, copy_store):
    """Returns what a kicked and a transferred client would resume with."""
    async with serve(game.Barn, game.Bog, game.Garden, port=0, store=store) as server:
        await server.open(game.Barn), await server.open(game.Bog)
        (await server.open(game.Garden)).spawn(TileMap.load(folder / "garden.tmx", solid="Soil"))

    estate = serve(game.Estate, game.Bog, port=0, store=store, seed=1)
    async with estate as server, AsyncExitStack() as stack:
        await server._host.worker.database.transact(blame_the_bog)
        with suppress(ValueError):
            await server.open(game.Bog)

        def join(token):
            joining = connect(server.url, "Estate", token=token, provide=[Undecided()])
            return stack.enter_async_context(joining)

        ann, _, resumes = await join("ann"), await join("bo"), {}
        for name in ("cy", "di"):
            socket = await stack.enter_async_context(open_socket(server.url))
            await socket.send(msgpack.encode(Hello(1, "Estate", "main", name, features=FEATURES)))
            resumes[name] = [*msgpack.decode(await socket.recv())[7:9], 0]
        for function in ("furnish", "edit", "send_away"):
            await ann.world.call(function)
        copy_store()
    return resumes


async def blame_the_bog(tx):
    """As two hung workers would have."""
    await tx.run("DELETE FROM thinkwheel_suspects")
    await tx.run(
        """INSERT INTO thinkwheel_suspects (uid, hangs, holder, hung_at)
        SELECT uid, 2, 'Bog.think', now_seconds() FROM thinkwheel_worlds WHERE class = 'Bog'"""
    )


def make_sqlite(game, folder):
    def copy_store():
        (HERE / "store.sqlite").unlink(missing_ok=True)
        with closing(sqlite3.connect(store)) as database:
            database.execute("PRAGMA page_size = 512")  # of the copy, whose tables are all small
            database.execute("VACUUM INTO ?", [str(HERE / "store.sqlite")])

    store = folder / "saves.db"
    resumes = asyncio.run(play(game, store, folder, copy_store))
    copy = shutil.copy(HERE / "store.sqlite", folder)
    for world, file in EXPORTS.items():
        assert main(["export", world, f"--store={copy}", f"--output={file}"]) == 0
    return resumes


def make_postgres(game, folder):
    def copy_store():
        text = postgres._run("pg_dump", "--inserts", "--no-owner", url)
        (HERE / "postgres.sql").write_text(re.sub(r"(?m)^(--.*|SET .*|\\.*|)\n", "", text))

    with running_postgres() as postgres:
        url = postgres.new_database()
        return asyncio.run(play(game, url, folder, copy_store))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        given = earlier_game(), Path(folder)
        prepare_garden(*given)
        resumes = {"sqlite": make_sqlite(*given), "postgres": make_postgres(*given)}
    (HERE / "resumes.json").write_text(json.dumps(resumes) + "\n")
