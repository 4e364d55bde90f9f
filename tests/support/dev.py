"""`thinkwheel serve --dev` as a real process."""

import asyncio
import os
import re
import sys
from asyncio.subprocess import PIPE, STDOUT
from contextlib import asynccontextmanager


class DevServer:
    def __init__(self, process):
        self.process = process

    async def said(self, words):
        """What it has printed since the last call, up to the line with these words."""
        text = ""
        async with asyncio.timeout(30):
            while words not in text:
                line = await self.process.stdout.readline()
                assert line, f"it ended without saying {words!r}:\n{text}"
                text += line.decode()
        return text

    async def restart_worlds(self):
        self.process.stdin.write(b"r\n")
        await self.said("Restarting the worlds")
        return await self.said("Serving")

    async def wait_for_url(self):
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)", await self.said("Serving"))[1])
        self.url = f"ws://127.0.0.1:{self.port}"


@asynccontextmanager
async def dev_server(game, *flags, waits=True, stdin=PIPE, preexec_fn=None, **variables):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "thinkwheel", "serve", game, "--dev", "--port", "0"),
        *map(str, flags),
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdin=stdin,
        stdout=PIPE,
        stderr=STDOUT,
        start_new_session=True,
        preexec_fn=preexec_fn,
    )
    try:
        dev = DevServer(process)
        if waits:
            await dev.wait_for_url()
        yield dev
    finally:
        if process.returncode is None:
            process.terminate()
        print((await process.communicate())[0].decode())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
