"""`thinkwheel serve`, as a real process."""

import asyncio
import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE

import pytest
import trustme

from tests.support.workers import PATIENCE
from thinkwheel_client import FunctionHandler, connect

SERVE = [sys.executable, "-m", "thinkwheel", "serve"]
GAME = """\
from thinkwheel import World
from rules import GREETING

class Arena(World):
    greeting: str = GREETING

    def on_close(self):
        print("closed", flush=True)

class Lobby(World):
    pass

Default = Lobby
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "game.py").write_text(GAME, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "rules.py").write_text("GREETING = 'hello'")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@contextmanager
def serving(*arguments):
    command = [*SERVE, *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as run:
        try:
            banner = run.stdout.readline()
            assert "Serving Arena, Lobby at" in banner
            yield run, re.search(r"\w+://127\.0\.0\.1:\d+", banner)[0]
        finally:
            run.kill()


def failure(*arguments):
    run = subprocess.run([*SERVE, *arguments], capture_output=True, text=True, timeout=30)
    assert run.returncode == 1
    return run.stderr.splitlines()


@pytest.mark.parametrize(("game", "stop"), [("game.py", signal.SIGINT), ("game", signal.SIGTERM)])
async def test_a_signal_closes_worlds_tells_clients_and_exits_cleanly(game, stop):
    with serving(game) as (process, url):
        async with connect(url, "Arena", reconnect_seconds=0) as client:
            assert client.world.greeting == "hello"
            process.send_signal(stop)
            assert (await client.wait_closed()).code == "shutdown"
        output, log = await asyncio.to_thread(process.communicate, timeout=PATIENCE)
    assert (process.returncode, output.splitlines()[-1]) == (0, "closed")
    assert "joined" in log
    assert "Traceback" not in log


async def test_tls_and_limits_come_from_the_command_line():
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path("cert.pem")
    issued.private_key_pem.write_to_path("key.pem")
    flags = ["--cert", "cert.pem", "--key", "key.pem", "--limit", "message_bytes=500"]
    with serving("game.py", *flags) as (_, url):
        async with connect(url, "Arena", ssl=trusting) as client:
            client.send(FunctionHandler("Arena", "x" * 500))
            assert (await client.wait_closed()).code == "over_limit"


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert failure("game.py", "--port", str(port)) == [
            f"thinkwheel: port {port} is in use; choose another with --port"
        ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rules.py", "has no World"),
        ("missing.py", "no such file"),
        ("missing.module", "no such file or module"),
        (".", "'.' is a folder; name a file in it, as in game.py"),
        ("coins", "'coins' is a folder; name a file in it, as in coins/game.py"),
        ("coins/", "is a folder"),
        ("game.py --cert missing.pem", "missing.pem"),
    ],
)
def test_a_mistake_is_one_line_with_its_cause(folder, arguments, cause):
    (folder / "coins").mkdir()
    [line] = failure(*arguments.split(), "--port", "0")
    assert cause in line


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "not_installed"),
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("import thinkwheel\nclass Box(thinkwheel.Entity):\n  size: object", "Box.size"),
    ],
)
def test_a_broken_game_shows_only_its_own_frames(folder, source, cause):
    (folder / "game.py").write_text(source)
    *details, last = failure("game.py")
    assert last.startswith("thinkwheel: cannot load game.py")
    assert cause in last
    files = re.findall(r'File "(.*?)"', "\n".join(details))
    assert set(files) == {str(folder / "game.py")}
