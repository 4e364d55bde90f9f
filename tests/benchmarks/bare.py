"""The floor under matches: its reads and writes, with no game and no framework between them.

It takes the place of serving.py, and answers the same load with frames of about the same size.
"""

import json
import os
import select
import socket
import sys
import time

from games import TICK
from msgspec import msgpack

from thinkwheel_protocol.wire import messages as wire

ROW_BYTES = 200


def framed(message):
    payload = msgpack.encode(message)
    size = bytes([len(payload)]) if len(payload) < 126 else b"\x7e" + len(payload).to_bytes(2)
    return b"\x82" + size + payload


GREETING = b"HTTP/1.1 101\r\n\r\n" + framed(wire.Frame(1, 0, b"", [wire.Joined()]))
FRAME = framed(wire.Frame(1000, 1000, bytes(ROW_BYTES), []))


def main():
    listener, poller = socket.create_server(("127.0.0.1", 0), backlog=1024), select.epoll()
    accepting, asking = listener.fileno(), sys.stdin.fileno()
    for descriptor in (accepting, asking):
        poller.register(descriptor, select.EPOLLIN)
    print(listener.getsockname()[1], flush=True)
    clients, ticks, began = [], 0, time.monotonic()
    while True:
        for descriptor, _ in poller.poll(max(0, began + ticks * TICK - time.monotonic())):
            if descriptor == accepting:
                client, _ = listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                client.sendall(GREETING)
                poller.register(client, select.EPOLLIN)
                clients.append(client.detach())
            elif not os.read(descriptor, 4096):
                return
            elif descriptor == asking:
                usage = {"cpu": time.process_time(), "ticks": ticks, "at": time.monotonic()}
                print(json.dumps(usage), flush=True)
        if time.monotonic() >= began + ticks * TICK:
            ticks += 1
            for descriptor in clients:
                os.write(descriptor, FRAME)


if __name__ == "__main__":
    main()
