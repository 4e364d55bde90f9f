"""The command, and who its port answers."""

import asyncio
import signal
import socket
import subprocess
import sys
from urllib.request import urlopen

import pytest
from websockets.asyncio.client import connect as open_socket
from websockets.exceptions import InvalidStatus

from tests.server.replay.heist import Heist, record_heist
from tests.support.cli import thinkwheel
from thinkwheel import Recording
from thinkwheel.replay.serving import ReplayServer
from thinkwheel.replay.timeline import Timeline
from thinkwheel_client import ConnectionClosed, connect


@pytest.fixture(scope="module")
def heist(tmp_path_factory):
    record_heist(folder := tmp_path_factory.mktemp("heist"))
    return folder


def server_of(folder, recorded_assets=Heist.assets, assets=None):
    timeline = Timeline(Recording.open(folder))
    timeline.assets = str(recorded_assets)
    return ReplayServer(timeline, 0, assets)


async def get(server, path, host=None):
    """The status, and the head of the response."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    writer.write(
        f"GET {path} HTTP/1.1\r\nHost: {host or 'localhost'}:{server.port}\r\n\r\n".encode()
    )
    head = (await reader.read()).partition(b"\r\n\r\n")[0].decode()
    writer.close()
    return int(head.split()[1]), head


async def test_only_its_own_page_on_this_machine_is_answered(heist, caplog):
    async with server_of(heist) as server:
        url = f"ws://127.0.0.1:{server.port}"
        assert [each.getsockname()[0] for each in server._listener.sockets] == ["127.0.0.1"]
        for path in ("/", "/thinkwheel/browser.js", "/assets/Heist/sheet.png"):
            status, head = await get(server, path)
            assert status == 200 and "Cross-Origin-Resource-Policy: same-origin" in head
            assert "Access-Control" not in head
            assert (await get(server, path, host="rebound.example"))[0] == 403
        for path in ("/", "/controls"):
            for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
                with pytest.raises(InvalidStatus, match="403"):
                    await open_socket(url + path, origin=origin)
        with pytest.raises(ConnectionClosed, match="open the replay's page"):
            await connect(url, token="a guess")
    assert "--origin" not in caplog.text  # it has no such flag


async def test_a_recording_names_assets_only_inside_the_current_folder(
    heist, tmp_path, monkeypatch
):
    for folder in ("game/art", "private"):
        (tmp_path / folder).mkdir(parents=True)
        for name in ("a.png", "a.py"):
            (tmp_path / folder / name).touch()
    (tmp_path / "game/link").symlink_to(tmp_path / "private")
    monkeypatch.chdir(tmp_path / "game")

    async def outcome(recorded, assets=None):
        async with server_of(heist, tmp_path / recorded, assets) as server:
            for name in ("a.py", "../../private/a.png"):
                assert (await get(server, f"/assets/Heist/{name}"))[0] == 404
            status, _ = await get(server, "/assets/Heist/a.png")
            return status, server.replay.assets_problem.rpartition("which is ")[2]

    assert await outcome("game/art") == (200, "")
    assert await outcome("game/gone") == (404, "not there")
    for recorded in ("private", "game/../private", "game/link", "game/\0"):
        assert await outcome(recorded) == (404, "outside the current folder")
    assert await outcome("game/gone", assets=tmp_path / "private") == (200, "")


def test_the_command_says_why_it_cannot_start(heist, tmp_path):
    def problem(*arguments):
        code, _, error = thinkwheel("replay", *arguments)
        assert code == 1 and error.count("\n") == 1
        return error

    (tmp_path / "notes.txt").write_text("hello")
    assert "No such file" in problem(tmp_path / "missing")
    assert "not a recording" in problem(tmp_path / "notes.txt")
    assert "--assets: there is no folder" in problem(heist, "--assets", tmp_path / "missing")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "is in use; choose another" in problem(heist, "--port", busy.getsockname()[1])


def test_the_command_serves_until_ctrl_c(heist, tmp_path):
    command = [sys.executable, "-m", "thinkwheel", "replay", heist, "--port=0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("Watch at")).split()[2]
            with urlopen(url) as page:
                assert b"<title>Replay</title>" in page.read()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
