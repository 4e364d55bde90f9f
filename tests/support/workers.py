"""Real `thinkwheel serve` processes.

async with Workers(game, "--store", url) as workers:
    first, second = await workers.start(2)
"""

import asyncio
import re
import signal
import subprocess
import sys
from contextlib import suppress
from inspect import isawaitable
from pathlib import Path

from tests.support.crowds import with_open_files

ROOT = Path(__file__).parents[2]
PATIENCE = 30


async def eventually(condition, seconds=PATIENCE):
    """The first true result of a function, for states that no event announces."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := await result if isawaitable(result) else result:
                return result
            await asyncio.sleep(0.05)


class Worker:
    url: str

    def __init__(self, process):
        self.process, self.pid = process, process.pid
        self.log = ""
        """Its stdout and stderr so far."""
        self._grown = asyncio.Event()
        self._reading = asyncio.create_task(self._read())

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    async def logged(self, pattern, times=1):
        """Wait for a pattern to have appeared this often, and return its last match."""
        async with asyncio.timeout(PATIENCE):
            while len(found := list(re.finditer(pattern, self.log))) < times:
                assert not self._reading.done(), f"it ended without {pattern!r}:\n{self.log}"
                self._grown.clear()
                await self._grown.wait()
        return found[-1]

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            self.process.send_signal(number)

    async def end(self, number=signal.SIGTERM):
        """Its exit code, once it and every process that shares its output have ended."""
        self.send_signal(number)
        async with asyncio.timeout(PATIENCE):
            await asyncio.shield(self._reading)
            return await self.process.wait()

    async def _read(self):
        while data := await self.process.stdout.read(2**16):
            self.log += data.decode(errors="replace")
            self._grown.set()
        self._grown.set()


class Workers:
    """At the end it kills whatever is left, and prints the logs for pytest to show."""

    def __init__(self, game, *arguments, open_files=None, python=sys.executable):
        """`game` is a file or a module. Every worker gets `arguments`, and that `ulimit`."""
        self._command = [python, "-m", "thinkwheel", "serve", game, "--port=0", *arguments]
        if open_files:
            self._command = with_open_files(open_files, self._command)
        self.all = []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await asyncio.gather(*(worker.end(signal.SIGKILL) for worker in self.all))
        for worker in self.all:
            print(f"--- process {worker.pid}\n{worker.log}")

    async def start(self, count):
        """Start some together, and wait until they serve."""
        return await asyncio.gather(*(self.start_one() for _ in range(count)))

    async def start_one(self, *arguments):
        worker = await self.launch(*arguments)
        worker.url = (await worker.logged(r"Serving .* at (ws\S+)\n"))[1]
        return worker

    async def launch(self, *arguments):
        process = await asyncio.create_subprocess_exec(
            *map(str, [*self._command, *arguments]),
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.all.append(worker := Worker(process))
        return worker

    def with_pid(self, pid):
        return next(worker for worker in self.all if worker.pid == pid)
