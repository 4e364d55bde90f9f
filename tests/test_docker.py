"""docker/: its nginx configuration in front of real workers, and its pins."""

import asyncio
import os
import re
import shutil
import subprocess
import tomllib
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
import websockets

from tests.support.crowds import handshakes, with_open_files
from tests.support.ports import reserved_port
from tests.support.workers import Workers, eventually
from thinkwheel import Limits, World, rpc, serve
from thinkwheel_client import connect
from thinkwheel_client.client import session_of

ROOT = Path(__file__).parents[1]
DOCKER = ROOT / "docker"
LOCAL_FILES = """access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;"""


def copy_changed(name, folder, changes):
    text = (DOCKER / name).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text)


@contextmanager
def nginx(folder, addresses):
    """The shipped configuration, with its addresses and paths changed, in one small process."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("needs nginx; on Debian: `sudo apt-get install nginx-light`")
    copy_changed("nginx.conf", folder, addresses)
    local = {
        "include /etc/nginx/conf.d/*.conf;": f"{LOCAL_FILES} include nginx.conf;",
        "worker_processes auto;": "worker_processes 1; daemon off; pid nginx.pid;",
        "worker_rlimit_nofile 41000;": "worker_rlimit_nofile 4096;",  # within any hard limit
    }
    copy_changed("nginx-main.conf", folder, local)
    command = [program, "-p", folder, "-c", "nginx-main.conf", "-e", "error.log"]
    with subprocess.Popen(with_open_files("-Sn 1024", command)) as process:
        try:
            yield
        finally:
            process.terminate()


def status_of(url):
    try:
        with urlopen(url) as response:
            return response.status
    except HTTPError as error:
        error.close()
        return error.code
    except OSError:
        return None


async def test_clients_reach_every_worker_through_one_port_and_outlive_one(tmp_path, postgres_url):
    public_urls = re.findall(r'"--public-url", "(.*)"\]', (DOCKER / "compose.yaml").read_text())
    arguments = ["--store", postgres_url, "--metrics"]
    async with Workers("tests.server.fleet.town", *arguments) as workers, AsyncExitStack() as stack:
        a, b = await asyncio.gather(*(workers.start_one("--public-url", u) for u in public_urls))
        public = f"127.0.0.1:{reserved_port()}"
        addresses = {"worker-a:8765": f"127.0.0.1:{a.port}", "worker-b:8765": f"127.0.0.1:{b.port}"}
        stack.enter_context(nginx(tmp_path, addresses | {"listen 8080": f"listen {public}"}))
        await eventually(lambda: status_of(f"http://{public}/readyz") == 200)
        assert status_of(f"http://{public}/?world=Bank") == 200
        assert status_of(f"http://{public}/metrics") == 404
        async with websockets.connect(f"ws://{public}", origin=f"http://{public}"):
            pass  # the page's own origin gets in

        async def join(name):
            return await stack.enter_async_context(connect(f"ws://{public}", "Bank", name=name))

        owners = []
        for name in "0123":
            first, second = await join(name), await join(name)  # nginx takes turns
            owners.append(await first.world.call("pid"))
            assert await second.world.call("pid") == owners[-1]
        assert set(owners) == {a.pid, b.pid}

        await first.world.call("deposit", number=7)
        back = asyncio.Event()
        first.on_status(lambda status: status == "connected" and back.set())
        assert await workers.with_pid(owners[-1]).end() == 0
        await asyncio.wait_for(back.wait(), 40)
        assert await first.world.call("pid") != owners[-1]
        assert (await first.world.call("books"))["deposits"] == [7]


async def test_one_nginx_process_holds_more_players_than_its_defaults_allow(tmp_path):
    class Empty(World):
        pass

    async with serve(Empty, port=0, limits=Limits(handshake_seconds=600)) as server:
        port = reserved_port()
        addresses = dict.fromkeys(["worker-a:8765", "worker-b:8765"], f"127.0.0.1:{server.port}")
        with nginx(tmp_path, addresses | {"listen 8080": f"listen 127.0.0.1:{port}"}):
            await eventually(lambda: asyncio.to_thread(status_of, f"http://127.0.0.1:{port}/"))
            async with handshakes(port, 600) as statuses:
                assert statuses == {101: 600}
    assert "./nginx-main.conf:/etc/nginx/nginx.conf" in (DOCKER / "compose.yaml").read_text()


def test_the_image_pins_all_that_it_installs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = re.search(r"/source\[(.*)\]", (DOCKER / "Dockerfile").read_text())[1].split(",")
    needed = project["dependencies"] + [
        r for e in extras for r in project["optional-dependencies"][e]
    ]
    pins = (DOCKER / "constraints.txt").read_text().replace("_", "-").split()
    assert {pin.partition("==")[0] for pin in pins} == {re.match(r"[\w-]+", r)[0] for r in needed}


class Easel(World):
    picture: bytes = b""
    version: int = 0

    @rpc(who="anyone")
    def draw(self) -> int:
        self.picture, self.version = self.random.randbytes(60_000), self.version + 1
        return self.version


async def test_the_buffers_of_nginx_and_the_kernel_do_not_hide_a_slow_client(tmp_path):
    async with serve(Easel, port=0) as server:
        port = reserved_port()
        addresses = dict.fromkeys(["worker-a:8765", "worker-b:8765"], f"127.0.0.1:{server.port}")
        with nginx(tmp_path, addresses | {"listen 8080": f"listen 127.0.0.1:{port}"}):
            await eventually(lambda: asyncio.to_thread(status_of, f"http://127.0.0.1:{port}/"))
            async with connect(server.url) as quick, connect(f"ws://127.0.0.1:{port}") as slow:
                socket = session_of(slow)._line._wire._socket.transport
                socket.pause_reading()
                for _ in range(30):
                    await quick.world.call("draw")
                socket.resume_reading()
                assert await slow.world.call("draw") == slow.world.version == 31
                assert slow.world.picture == server.worlds[0].picture
                assert slow.bytes_received < 6 * 60_000
