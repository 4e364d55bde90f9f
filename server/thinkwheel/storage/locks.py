"""Naming the process that holds a file's lock, which SQLite does not tell."""

import re
from contextlib import suppress
from pathlib import Path

_WRITE_LOCK = re.compile(r"^\d+: POSIX +ADVISORY +WRITE +([1-9]\d*) +\w+:\w+:(\d+) ", re.MULTILINE)


def holder_of(*files: Path) -> str:
    """For a message. Only Linux lists its locks.

    To ask with `fcntl` we would have to open the file, and closing it drops our own locks on it.
    """
    with suppress(OSError):
        # Not the device too: on btrfs and overlayfs, `stat` gives another than the list does.
        inodes = {file.stat().st_ino for file in files if file.exists()}
        locks = _WRITE_LOCK.findall(Path("/proc/locks").read_text())
        if pids := sorted({pid for pid, inode in locks if int(inode) in inodes}):
            return " and ".join(map(_described, pids))
    return f"another process, which may be suspended (`lsof {files[0]}` lists the candidates)"


def _described(pid: str) -> str:
    status = Path("/proc", pid, "stat").read_text(errors="replace")
    name, _, rest = status.partition("(")[2].rpartition(") ")
    advice = f", which is suspended (`kill -CONT {pid}` resumes it)" if rest[0] in "Tt" else ""
    return f"process {pid} {name!r}{advice}"
