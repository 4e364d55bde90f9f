"""What a socket was sent in one turn of the loop, on its way to each kind of transport."""

import asyncio
from unittest.mock import Mock

import pytest

from thinkwheel import Limits
from thinkwheel.transport.site import Site
from thinkwheel.transport.sockets import Sockets
from thinkwheel.transport.websocket import WebSocket


def open_socket(*, is_asyncios=False, tls=None, sockets=None):
    transport = Mock(asyncio.Transport) if is_asyncios else Mock()
    transport.is_closing.return_value = False
    transport.get_extra_info = {"socket": Mock(), "sslcontext": tls}.get
    socket = WebSocket(sockets or Sockets(Limits()), Site([]))
    socket.connection_made(transport)
    socket._is_writable, socket._connection = True, Mock()
    return socket, transport


@pytest.mark.parametrize("kind", [{}, {"is_asyncios": True}, {"tls": object()}])
async def test_only_uvloops_bare_socket_is_given_parts(kind):
    socket, transport = open_socket(**kind)
    socket.send(b"a")
    socket.send(bytes(5000))
    await asyncio.sleep(0)
    parts = [b"\x82\x01a", b"\x82\x7e\x13\x88", bytes(5000)]
    if kind:
        transport.write.assert_called_once_with(b"".join(parts))
    else:
        transport.writelines.assert_called_once_with(parts)


async def test_a_long_message_is_copied_only_if_it_repeats_and_then_once():
    sockets, messages = Sockets(Limits()), {"a": b"a" * 5000, "b": b"b" * 5000}
    transports, header = [], b"\x82\x7e\x13\x88"
    for name in "aaabab":
        socket, transport = open_socket(sockets=sockets)
        socket.send(messages[name])
        transports.append(transport)
    await asyncio.sleep(0)
    second, third = (transports.pop(1).write.call_args.args[0] for _ in range(2))
    assert second == header + messages["a"] and third is second
    for name, transport in zip("abab", transports, strict=True):
        [[given_header, given]] = transport.writelines.call_args.args
        assert given_header == header and given is messages[name]


async def test_nothing_is_written_after_the_eof():
    socket, transport = open_socket()
    socket.send(b"a")
    socket.pause_writing()
    socket.close()
    await asyncio.sleep(0)
    assert [name for name, *_ in transport.mock_calls if "write" in name][-1] == "write_eof"
