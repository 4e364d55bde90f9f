"""The walk that checks a tree, for `show` and for looks alike."""

from collections.abc import Callable
from typing import Any

from msgspec import msgpack

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.ui.node import Node, Trail, describe
from thinkwheel_protocol.ui.values import Binding
from thinkwheel_protocol.ui.wire import to_wire

from .paths import Paths
from .placeholders import Named, check_parameters
from .structure import MAX_BYTES, Fault, trails

SignatureOf = Callable[[FunctionHandler[Any]], Signature | None]
"""Checks a handler's target and function. None if it is too early to tell."""


def check_tree(title: str, root: Node, paths: Paths, signature_of: SignatureOf) -> Named:
    """Raises ValueError with the path of the first node that is wrong."""
    every = list(trails(title, root))
    named: dict[str, list[Trail]] = {}
    for trail in every:
        if "name" in trail[-1].props:
            named.setdefault(trail[-1].props["name"], []).append(trail)
    for trail in every:
        for name, value in trail[-1].props.items():
            try:
                if isinstance(value, Binding):
                    paths.check(trail, name, value)
                elif isinstance(value, FunctionHandler):
                    if signature := signature_of(value):
                        check_parameters(value, signature, trail, named)
                elif name.startswith("on_"):
                    raise Fault("a tree that is sent needs a FunctionHandler.of(method) here")
                elif callable(value) or (name == "modifiers" and any(map(callable, value))):
                    raise Fault("a Python callable cannot be sent to a client")
            except Fault as fault:
                raise fault.at(title, trail, name) from None
    if len(msgpack.encode(to_wire(root))) > MAX_BYTES:
        largest = max(every, key=lambda trail: len(repr(trail[-1].props)))
        problem = f"the tree is over {MAX_BYTES:,} bytes, and this is its largest node"
        raise ValueError(f"{title}: {describe(largest)}: {problem}")
    return named
