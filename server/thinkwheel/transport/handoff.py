"""Passing accepted connections from a supervisor to its workers.

The supervisor peeks at the request line, and sends the socket itself to the worker that it names.
After that it has no part in the connection, so several workers behind one port cost no relaying.
"""

from __future__ import annotations

import asyncio
import re
import socket

PARAMETER = "process"
READY = b"!"

_NAMED = re.compile(rb"[^\r\n]*[?&]%s=(\d{1,4})\b" % PARAMETER.encode())
_LONGEST_LINE = 8192


def url_for(base: str, process: int) -> str:
    return f"{base}{'&' if '?' in base else '?'}{PARAMETER}={process}"


async def named_process(client: socket.socket) -> int | None:
    """Wait for the request line, and leave it unread. Raises OSError if the client gives up."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    while True:
        readable.clear()
        loop.add_reader(client.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(client.fileno())
        start = client.recv(_LONGEST_LINE, socket.MSG_PEEK)
        if not start:
            raise ConnectionResetError
        if b"\n" in start or len(start) == _LONGEST_LINE:
            named = _NAMED.match(start)
            return int(named[1]) if named else None
        await asyncio.sleep(0.05)  # what we peeked at keeps it readable


def hand_over(channel: socket.socket, client: socket.socket) -> bool:
    """False if that worker is gone, or has stopped taking connections."""
    try:
        socket.send_fds(channel, [b"."], [client.fileno()])
    except OSError:
        return False
    return True
