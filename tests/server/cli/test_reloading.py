"""`serve --dev` as a real process, with real edits and a real client."""

import asyncio
import fcntl
import os
import signal
import socket
import sys
import termios
from functools import partial
from pathlib import Path

import pytest

from tests.support.cli import thinkwheel
from tests.support.dev import dev_server, edit
from tests.support.workers import PATIENCE
from thinkwheel.cli.game import load_game
from thinkwheel.cli.reloading.setup import changed_parts, setup_of
from thinkwheel_client import ConnectionClosed, connect

GAME = """\
import json, pathlib
from thinkwheel import Entity, World, rpc

FLAVOUR = json.loads(pathlib.Path(__file__).with_name("menu.json").read_text())

class Egg(Entity):
    yolks: int = 1

    def hatch(self):
        self.world.chicks.append("old")

class Coop(World):
    chicks: list[str] = []

    @rpc(who="anyone")
    def lay(self) -> None:
        egg = self.spawn(Egg(yolks=2))
        egg.add_think_ctx("hatch", egg.hatch, self.time + 1000)

    @rpc(who="anyone")
    def describe(self) -> list[str]:
        return ["first", FLAVOUR]
"""


@pytest.fixture
def game(tmp_path):
    (tmp_path / "menu.json").write_text('"plain"')
    (tmp_path / "game.py").write_text(GAME)
    return tmp_path / "game.py"


async def until(client, condition):
    changed = asyncio.Event()
    client.on_frame(changed.set)
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await changed.wait()
            changed.clear()


async def test_state_and_pending_thinks_outlive_an_edit_and_errors_change_nothing(game):
    async with dev_server(game) as dev, connect(dev.url) as client:
        await client.world.call("lay")
        [egg], player_id, statuses = client.entities.of("Egg"), client.player_id, []
        client.on_status(statuses.append)

        edit(game, "class Coop(World):", "class Coop(World)")
        report = await dev.said("The old code is still running.")
        assert 'game.py", line 12' in report
        assert "SyntaxError" in report
        assert await client.world.call("describe") == ["first", "plain"]
        assert statuses == []

        # The hook brings the saved think forward, which it can only do if that is still there.
        sooner = "def on_restore(self):\n        self.set_next_think_ctx('hatch', self.world.time)"
        mended = GAME.replace('"old")', f'"new")\n\n    {sooner}').replace("first", "second")
        game.write_text(mended)
        await dev.said("Serving")
        await until(client, lambda: client.world.chicks)
        assert client.world.chicks == ["new"]
        assert await client.world.call("describe") == ["second", "plain"]
        assert (client.entities.of("Egg"), egg.yolks, client.player_id) == ([egg], 2, player_id)
        assert statuses == ["reconnecting", "connected"]


async def test_a_trial_of_new_code_reports_no_drop_of_a_player_who_plays_on(game):
    async with dev_server(game) as dev, connect(dev.url):
        edit(game, "first", "second")
        assert (await dev.said("restored Coop 'main'")).count("dropped from") == 1


async def test_code_that_cannot_load_the_saves_is_not_let_in(game):
    async with dev_server(game) as dev, connect(dev.url) as client:
        statuses = []
        client.on_status(statuses.append)
        edit(game, "class Coop(World)", "class Barn(World)")
        report = await dev.said("The old code is still running.")
        assert "cannot load Coop 'main': it has no world of that name" in report
        assert 'migrations = {"OldClass": "NewClass"' in report
        await client.world.call("lay")
        assert statuses == []

        # As if play had changed the state just after the first trial.
        late = "    def on_restore(self, trials=[]):\n        trials += [1]\n"
        game.write_text(f"{GAME}{late}        assert len(trials) == 1, 'too late'\n")
        assert "too late" in await dev.said("The old code is still running.")
        await until(client, lambda: statuses == ["reconnecting", "connected"])

        game.write_text(GAME.replace("yolks: int = 1", "yolks: str = 'one'"))
        assert "Egg.yolks" in await dev.said("The old code is still running.")
        await client.world.call("lay")
        assert [egg.yolks for egg in client.entities.of("Egg")] == [2, 2]


@pytest.mark.parametrize("migrations", [{"Coop": "Barn"}, {"Coop": "Shed", "Shed": "Barn"}])
async def test_a_world_class_can_be_renamed_by_a_migration(game, migrations):
    async with dev_server(game) as dev:
        async with connect(dev.url) as client:
            await client.world.call("lay")
        edit(game, "class Coop(World):", f"class Barn(World):\n    migrations = {migrations}")
        await dev.said("restored Barn 'main'")
        async with connect(dev.url) as client:
            assert [egg.yolks for egg in client.entities.of("Egg")] == [2]


async def test_after_a_crash_the_next_save_starts_it_again(game):
    game.write_text(f"{GAME}    def on_join(self, player):\n        self.pid = os.getpid()\n")
    edit(game, "import json", "import os, json")
    edit(game, "    chicks:", "    pid: int = 0\n    chicks:")
    async with dev_server(game) as dev, connect(dev.url) as client:
        os.kill(client.world.pid, signal.SIGKILL)
        await dev.said("The server stopped.")
        edit(game, "first", "second")
        await dev.said("Serving")
        await until(client, lambda: client.status == "connected")
        assert await client.world.call("describe") == ["second", "plain"]


async def test_the_server_does_not_outlive_a_killed_watcher(game):
    async with dev_server(game, TMPDIR=game.parent) as dev:
        dev.process.kill()
        async with asyncio.timeout(PATIENCE):
            await dev.process.stdout.read()  # it ends when every process that holds it has
        with pytest.raises(ConnectionClosed):
            await connect(dev.url)


async def test_a_world_with_no_client_goes_on_and_only_the_games_files_count(game):
    async with dev_server(game, THINKWHEEL_STORE=game.with_name("saves.db")) as dev:
        async with connect(dev.url) as client:
            await client.world.call("lay")
        for name in ("scores.json", "test_game.py", "notes.txt"):
            game.with_name(name).write_text("{}")
        game.with_name("menu.json").write_text('"spicy"')
        assert "Reloading for 'menu.json'\n" in await dev.said("restored Coop 'main'")
        async with connect(dev.url) as client:
            assert await client.world.call("describe") == ["first", "spicy"]
            assert len(client.entities.of("Egg")) == 1
    assert game.with_name("saves.db").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
async def test_it_waits_out_a_broken_start_and_a_signal_leaves_nothing_behind(game, stop):
    scratch = game.with_name("scratch")
    scratch.mkdir()
    game.write_text("import not_installed")
    async with dev_server(game, TMPDIR=scratch, waits=False) as dev:
        assert "not_installed" in await dev.said("Waiting for a save.")
        game.write_text(GAME)
        await dev.wait_for_url()
        assert list(scratch.iterdir()) != []
        os.killpg(dev.process.pid, stop)  # as a terminal does
        assert b"Traceback" not in await dev.process.stdout.read()  # it ends when all have
        assert await dev.process.wait() == 0
    assert list(scratch.iterdir()) == []


async def test_a_port_in_use_ends_it(game):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        async with dev_server(game, "--port", taken.getsockname()[1], waits=False) as dev:
            await dev.said("is in use")
            assert await dev.process.wait() == 1


def test_a_missing_extra_gives_its_install_line(game, monkeypatch):
    monkeypatch.setitem(sys.modules, "watchfiles", None)
    assert "pip install 'thinkwheel[dev]'" in thinkwheel("serve", game, "--dev").err


def test_a_missing_game_is_not_waited_for(tmp_path):
    assert "no such file" in thinkwheel("serve", Path(tmp_path, "absent.py"), "--dev").err


async def test_one_key_in_a_terminal_restarts_the_worlds_and_spares_the_store(game):
    store = game.with_name("saves.db")
    keys, terminal = os.openpty()
    mode = termios.tcgetattr(terminal)
    control = partial(fcntl.ioctl, 0, termios.TIOCSCTTY, 0)
    async with (
        dev_server(game, "--store", store, stdin=terminal, preexec_fn=control) as dev,
        connect(dev.url) as client,
    ):
        await client.world.call("lay")
        os.write(keys, b"r")
        await dev.said("Your --store is left as it is")
        await until(client, lambda: client.status == "connected" and not client.entities.of("Egg"))
    assert termios.tcgetattr(keys) == mode
    os.close(keys)
    os.close(terminal)
    copy = game.with_name("copy.json")
    await asyncio.to_thread(thinkwheel, "export", "Coop", "--store", store, "--output", copy)
    assert '"Egg"' in copy.read_text()


HOOKS = """\
from thinkwheel import Entity, World
EGGS = 3

def hud():
    return "old"

class Egg(Entity):
    yolks: int = 1

class Coop(World):
    def on_create(self):
        self.add_think_once(self.hatch, EGGS)
        self.think()

    def on_join(self, player):
        self.greet(player)

    def greet(self, player):
        player.show("hud", hud())

    def hatch(self):
        return "chick"

    def think(self):
        return "cluck"
"""


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("EGGS = 3", "EGGS = 4", ["Coop.on_create"]),
        ('"old"', '"new"', ["Coop.on_join"]),
        ("int = 1", "int = 2", ["the default of Egg.yolks"]),
        ("int = 1", "int = 1\n    def on_spawn(self): ...", ["Egg.on_spawn"]),
        ("int = 1", "int = 1\n    age: int = 0", []),
        ("self.think()", "self.think(  # at once\n)", []),
        ("chick", "duckling", []),
        ("cluck", "quack", []),
    ],
)
def test_the_edits_that_need_a_restart_are_named(tmp_path, monkeypatch, old, new, parts):
    def setup(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        try:
            return setup_of(load_game(str(tmp_path / f"{name}.py")))
        finally:
            del sys.modules[name]

    monkeypatch.setattr(sys, "path", list(sys.path))
    assert changed_parts(setup("before", HOOKS), setup("after", HOOKS.replace(old, new))) == parts
