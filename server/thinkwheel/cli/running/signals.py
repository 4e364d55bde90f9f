"""Ending the process on Ctrl-C or SIGTERM."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Coroutine
from typing import Any


async def until_signal(work: Coroutine[Any, Any, None], deadline: float | None = None) -> None:
    """`deadline` seconds after the signal the process ends, whatever hook or thread is stuck."""
    task = asyncio.create_task(work)

    def stop() -> None:
        if task.cancelling():  # a second signal must not cut the last save short
            return
        task.cancel()
        if deadline is not None and deadline < threading.TIMEOUT_MAX:
            watchdog = threading.Timer(deadline, _give_up)
            watchdog.daemon = True
            watchdog.start()

    if sys.platform != "win32":  # there, asyncio.Runner turns Ctrl-C into a cancellation
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop)
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


def _give_up() -> None:
    os.write(2, b"thinkwheel: the shutdown is stuck, so the process is ended\n")
    os._exit(1)
