"""Reading a key as it is pressed, with no wait and no Enter."""

import os
import sys
from typing import Any

STDIN = 0

if sys.platform == "win32":
    import msvcrt

    class Keyboard:
        def close(self) -> None:
            pass

        def read(self) -> str:
            return msvcrt.getwch() if msvcrt.kbhit() else ""

else:
    import select
    import termios
    import tty

    class Keyboard:
        """It reads a pipe too, as an editor's console is one."""

        def __init__(self) -> None:
            self._mode: list[Any] | None = None

        def close(self) -> None:
            if self._mode is not None and _is_in_foreground():
                termios.tcsetattr(STDIN, termios.TCSANOW, self._mode)

        def read(self) -> str:
            """All that was typed since the last time, so a pasted line is not taken for keys."""
            try:
                if os.isatty(STDIN):
                    if not _is_in_foreground():  # touching the terminal would stop this job
                        return ""
                    mode = termios.tcgetattr(STDIN)
                    if mode[tty.LFLAG] & termios.ICANON:  # at first, and after Ctrl-Z
                        self._mode = mode
                        tty.setcbreak(STDIN, termios.TCSANOW)
                is_ready = select.select([STDIN], [], [], 0)[0]
                return os.read(STDIN, 4096).decode(errors="replace").strip() if is_ready else ""
            except (OSError, termios.error):  # it is closed, or has hung up
                return ""

    def _is_in_foreground() -> bool:
        try:
            return os.tcgetpgrp(STDIN) == os.getpgrp()
        except OSError:
            return False
