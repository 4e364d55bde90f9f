"""Ending the process on Ctrl-C or SIGTERM, by a deadline, whatever is stuck.

what is stuck                          what ends the process
nothing                                the work, once it is cancelled
the loop, a hook or another thread     a timer thread
native code that holds the GIL         a guard process, as no Python can run in this one
"""

import asyncio
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Coroutine
from contextlib import ExitStack
from pathlib import Path
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)
HEAD_START = 0.25
"""Seconds that the timer has over the guard, which can leave no exit code."""


async def until_signal(work: Coroutine[Any, Any, None], deadline: float | None = None) -> None:
    """Within `deadline` seconds of the signal, the process has ended."""
    task, loop = asyncio.create_task(work), asyncio.get_running_loop()
    seconds = deadline if deadline is not None and deadline < threading.TIMEOUT_MAX else None
    guard, is_stopping = None, False

    def stop(*_: object) -> None:
        """Unlike a handler of the loop's, it runs while game code holds the loop."""
        nonlocal is_stopping
        if is_stopping:  # a second signal must not cut the last save short
            return
        is_stopping = True
        loop.call_soon_threadsafe(task.cancel)
        if seconds is not None:
            timer = threading.Timer(seconds - HEAD_START, _give_up)
            timer.daemon = True
            timer.start()

    with ExitStack() as undo:
        if sys.platform != "win32":  # there, asyncio.Runner turns Ctrl-C into a cancellation
            os.register_at_fork(after_in_child=undo.close)  # a child's signals are not ours
            for number in SIGNALS:
                undo.callback(signal.signal, number, signal.signal(number, stop))
            if seconds is not None:
                guard = _start_guard(seconds, undo)
        await asyncio.wait([task])
    if guard is not None and not is_stopping:
        await asyncio.to_thread(os.waitpid, guard, 0)
    if not task.cancelled():
        task.result()


def _give_up() -> None:
    os.write(2, b"thinkwheel: the shutdown is stuck, so the process is ended\n")
    os._exit(1)


def _start_guard(seconds: float, undo: ExitStack) -> int:
    """It learns of a signal from faulthandler, which writes to its pipe without the GIL."""
    theirs, ours = os.pipe()
    undo.callback(os.close, ours)
    os.set_blocking(ours, False)
    script = str(Path(__file__).with_name("guard.py"))
    try:
        pid = os.posix_spawn(
            sys.executable,
            [sys.executable, "-I", "-S", script, str(os.getpid()), str(seconds)],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, theirs, 0)],
            setsigmask=SIGNALS,  # which a terminal or systemd sends to all of us
        )
    finally:
        os.close(theirs)
    for number in SIGNALS:
        faulthandler.register(number, ours, all_threads=False, chain=True)
        undo.callback(faulthandler.unregister, number)
    return pid
