"""Runs `thinkwheel ARGUMENTS`. For each line of input, it kills that with SIGKILL and runs another.

Each is a fork, since starting Python would take most of a round.
"""

import os
import signal
import sys

from thinkwheel.cli import main

if __name__ == "__main__":
    wants_another = True
    while wants_another:
        if (pid := os.fork()) == 0:
            sys.exit(main(sys.argv[1:]))
        wants_another = bool(sys.stdin.readline())
        os.kill(pid, signal.SIGKILL)
        print(f"ended with {os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])}", flush=True)
