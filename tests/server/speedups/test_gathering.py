"""What a socket was sent in one turn of the loop, on its way to the transport."""

import asyncio
from unittest.mock import Mock

from thinkwheel import Limits
from thinkwheel.transport.site import Site
from thinkwheel.transport.sockets import Sockets
from thinkwheel.transport.websocket import WebSocket


def open_socket(sockets=None):
    transport = Mock(is_closing=lambda: False)
    socket = WebSocket(sockets or Sockets(Limits()), Site([]))
    socket.connection_made(transport)
    socket._is_writable, socket._connection = True, Mock()
    return socket, transport


async def test_a_turns_messages_leave_in_one_write():
    socket, transport = open_socket()
    socket.send(b"a")
    socket.send(bytes(5000))
    await asyncio.sleep(0)
    transport.write.assert_called_once_with(b"\x82\x01a\x82\x7e\x13\x88" + bytes(5000))


async def test_sockets_share_a_long_message_and_get_no_other_in_its_place():
    sockets, long, other = Sockets(Limits()), b"a" * 5000, b"b" * 5000
    opened = [open_socket(sockets) for _ in range(4)]
    for (socket, _), message in zip(opened, [long, long, other, long], strict=True):
        socket.send(message)
    await asyncio.sleep(0)
    written = [transport.write.call_args.args[0] for _, transport in opened]
    assert written == [b"\x82\x7e\x13\x88" + message for message in (long, long, other, long)]
    assert written[0] is written[1]


async def test_nothing_is_written_after_the_eof():
    socket, transport = open_socket()
    socket.send(b"a")
    socket.pause_writing()
    socket.close()
    await asyncio.sleep(0)
    assert [name for name, *_ in transport.mock_calls if "write" in name][-1] == "write_eof"
