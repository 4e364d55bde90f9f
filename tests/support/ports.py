"""Ports for servers that must know theirs before they start, or that start again on one."""

import socket
import sys


def reserved_port():
    """On loopback. It refuses connections until a server binds it, with SO_REUSEADDR as all do.

    Linux would soon give a port that is merely free to another test's server or client. So a socket
    that never listens stays bound to it, until this process ends.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform == "linux":  # other systems let no second socket bind it
            holder.detach()
    return port
