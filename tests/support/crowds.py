"""Many sockets at once, and processes with few files to hold them in."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

HANDSHAKE = (
    b"GET / HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


def with_open_files(limit, command):
    """The command, under `ulimit` with these arguments."""
    return ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", *map(str, command)]


@asynccontextmanager
async def handshakes(port, count):
    """Counts their HTTP statuses. Those that became websockets stay open."""
    statuses, writers = Counter(), []
    try:
        for _ in range(count):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writers.append(writer)
            writer.write(HANDSHAKE)
            statuses[status := int((await reader.readuntil(b"\r\n\r\n")).split()[1])] += 1
            if status != 101:
                writer.close()
        yield statuses
    finally:
        for writer in writers:
            writer.close()
        await asyncio.gather(*(w.wait_closed() for w in writers), return_exceptions=True)
