"""`python guard.py PID SECONDS` kills its parent that long after the first input, if it lives on.

The input is the parent's stack at the signal. With none, it ends when the pipe closes.
"""

import os
import signal
import sys
import time

POLL_SECONDS = 0.02


def guard(parent: int, seconds: float) -> None:
    if not (stack := os.read(0, 1)):
        return
    deadline = time.monotonic() + seconds
    while os.getppid() == parent:
        if time.monotonic() >= deadline:
            os.kill(parent, signal.SIGKILL)
            stack += os.read(0, 2**16)
            os.write(2, b"thinkwheel: the shutdown is stuck, so the process is killed\n" + stack)
            return
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    guard(int(sys.argv[1]), float(sys.argv[2]))
