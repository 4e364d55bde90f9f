import asyncio
import os
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from thinkwheel import World, serve
from thinkwheel.examples.gallery import Gallery
from thinkwheel_client import connect


async def get(server, path, **headers):
    def request():
        connection = HTTPConnection("127.0.0.1", server.port, timeout=10)
        try:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read(), response.headers
        finally:
            connection.close()

    return await asyncio.to_thread(request)


@pytest.fixture
async def server(tmp_path):
    folder = tmp_path / "art"
    (folder / "tiles").mkdir(parents=True)
    (tmp_path / "art-private").mkdir()
    for name in ("tiles/é 1#.PNG", "a.png", ".draft.png", "game.py", "../outside.png"):
        (folder / name).write_bytes(name.encode())
    (tmp_path / "art-private" / "b.png").write_bytes(b"private")
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    (folder / "up").symlink_to(tmp_path)
    (folder / "loop.png").symlink_to(folder / "loop.png")
    os.mkfifo(folder / "pipe.png")

    class Painted(World):
        assets = folder

    class Bare(World):
        pass

    async with serve(Painted, Bare, port=0) as server:
        yield server


async def test_a_client_finds_a_file_by_its_name(server):
    async with connect(server.url, "Painted") as client:
        url = urlsplit(client.asset_url("tiles/é 1#.PNG"))
    assert (url.scheme, url.port) == ("http", server.port)
    status, body, headers = await get(server, url.path)
    assert (status, body.decode(), headers["Content-Type"]) == (200, "tiles/é 1#.PNG", "image/png")


async def test_a_file_is_sent_again_only_once_it_has_changed(server, tmp_path):
    path = "/assets/Painted/a.png"
    known = {"If-None-Match": (await get(server, path))[2]["ETag"]}
    assert (await get(server, path, **known))[:2] == (304, b"")
    (tmp_path / "art" / "a.png").write_bytes(b"repainted")
    assert (await get(server, path, **known))[:2] == (200, b"repainted")


async def test_nothing_else_is_served(server, tmp_path):
    names = [
        *("../outside.png", "%2e%2e/outside.png", "..%2foutside.png", "..\\outside.png"),
        *("tiles/../../outside.png", "../art-private/b.png", str(tmp_path / "outside.png")),
        *("link.png", "up/outside.png", "up/art-private/b.png", "loop.png", "pipe.png"),
        *(".draft.png", "game.py", "tiles", "", "a.png%00", "missing.png", "x" * 999 + ".png"),
    ]
    paths = [*(f"/assets/Painted/{name}" for name in names), "/assets/Bare/a.png", "/assets/"]
    assert {path: (await get(server, path))[0] for path in paths} == dict.fromkeys(paths, 404)


async def test_a_file_past_the_limit_is_refused(server, tmp_path):
    os.truncate(tmp_path / "art" / "a.png", 16 * 2**20 + 1)
    status, body, _ = await get(server, "/assets/Painted/a.png")
    assert (status, body) == (403, b"An asset may have 16,777,216 bytes.\n")


async def test_the_folder_is_relative_to_the_file_that_names_it():
    class Annex(Gallery):
        pass

    async with serve(Annex, port=0) as server:
        status, _, headers = await get(server, "/assets/Annex/gem.svg")
    assert (status, headers["Content-Security-Policy"]) == (200, "sandbox")


async def test_a_missing_folder_stops_the_server_from_starting():
    class Careless(World):
        assets = "sprits"

    with pytest.raises(ValueError, match=r"Careless.assets: there is no folder .*sprits"):
        await serve(Careless, port=0)
