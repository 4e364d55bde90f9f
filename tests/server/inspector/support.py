"""Speaking to the inspector as its page does."""

import asyncio
import json
from contextlib import asynccontextmanager
from itertools import count

from websockets.asyncio.client import connect

from tests.support.workers import PATIENCE

TOKEN = "correct horse battery staple"


class Refused(Exception):
    pass


class Page:
    """One request at a time."""

    def __init__(self, socket):
        self.socket, self.world, self._ids = socket, None, count(1)

    async def ask(self, op, **fields):
        request = {"op": op, "id": next(self._ids), "world": self.world} | fields
        await self.socket.send(json.dumps(request).encode())
        answer = json.loads(await asyncio.wait_for(self.socket.recv(), PATIENCE))
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["result"]

    async def poll(self, **fields):
        return await self.ask("poll", **{"at_once": True} | fields)

    async def until(self, condition, **fields):
        """The first view of the world that meets a condition."""
        async with asyncio.timeout(PATIENCE):
            while not condition(view := (await self.poll(at_once=False, **fields))["world"]):
                pass
        return view

    async def execute(self, handler, target=2):
        text = handler if isinstance(handler, str) else handler.to_json()
        return await self.ask("execute", handler=text, target=target)


async def get(port, path, **headers):
    """The status and the whole text of a response."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    headers = {"Host": f"127.0.0.1:{port}"} | headers
    lines = [f"GET {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    writer.write("\r\n".join([*lines, "", ""]).encode())
    text = (await reader.read()).decode()
    writer.close()
    return int(text.split()[1]), text


async def socket_port(port):
    _, text = await get(port, "/inspector/access")
    return json.loads(text.partition("\r\n\r\n")[2])["port"] or port


@asynccontextmanager
async def visit(port, token="", query=""):
    """A page that has said hello, and shows the first world."""
    url = f"ws://127.0.0.1:{await socket_port(port)}/inspector/socket{query}"
    async with connect(url, origin=f"http://127.0.0.1:{port}", proxy=None, max_size=None) as socket:
        page = Page(socket)
        page.welcome = await page.ask("hello", token=token)
        page.world = next((world["uid"] for world in (await page.poll())["worlds"]), None)
        yield page
