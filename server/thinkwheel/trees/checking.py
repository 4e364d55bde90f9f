"""The walk that checks a tree, for `show` and for looks alike."""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

from msgspec import msgpack

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.ui.node import (
    ACTIONS,
    CONTROLLER,
    POINTS,
    START_HIDDEN,
    TOUCH_ONLY,
    Node,
    Trail,
    describe,
)
from thinkwheel_protocol.ui.values import Binding
from thinkwheel_protocol.ui.wire import to_wire

from ..classes.fields import Field
from .controllers import check_controller
from .paths import Paths
from .placeholders import Named, check_parameters
from .structure import MAX_BYTES, Fault, trails

SignatureOf = Callable[[FunctionHandler[Any]], Signature | None]
"""Checks a handler's target and function. None if it is too early to tell."""


def check_tree(
    title: str,
    root: Node,
    paths: Paths,
    signature_of: SignatureOf,
    step_of: SignatureOf | None = None,
    columns: Mapping[str, Field] | None = None,
) -> Named:
    """Raises ValueError with the path of the first node that is wrong.

    `step_of` checks a Controller's handler. A look has none. `columns` are a swarm's, for its look.
    """
    every = list(trails(title, root))
    named: dict[str, list[Trail]] = {}
    for trail in every:
        if "name" in trail[-1].props:
            named.setdefault(trail[-1].props["name"], []).append(trail)
    for trail in every:
        if trail[-1].type == POINTS and not columns:
            raise ValueError(f"{title}: {describe(trail)}: only a Swarm's look has members to draw")
        for name, value in trail[-1].props.items():
            try:
                if (trail[-1].type, name) == ("Modal", "exclusive") and value is not False:
                    _check_stays_up(trail, every)
                if (trail[-1].type, name) == (POINTS, "color_by"):
                    _check_column(value, columns or {})
                elif isinstance(value, Binding):
                    paths.check(trail, name, value)
                elif isinstance(value, FunctionHandler) and trail[-1].type == CONTROLLER:
                    if step_of is None:
                        raise Fault("every viewer gets a look, so show it to the entity's owner")
                    if signature := step_of(value):
                        check_controller(value, signature, named)
                elif isinstance(value, FunctionHandler):
                    if signature := signature_of(value):
                        check_parameters(value, signature, trail, named)
                elif name == ACTIONS:
                    _check_actions(value, named)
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


def _check_column(name: str, columns: Mapping[str, Field]) -> None:
    if name not in columns:
        raise Fault(f"the swarm has no column {name!r}{nearest(name, columns)}")
    if columns[name].visibility not in ("public", "owner"):
        raise Fault(f"{name!r} is ServerOnly, so no client could color by it")


def _check_actions(actions: dict[str, list[Any]], named: Named) -> None:
    for verb, name in chain(*actions.values()):
        if name is not None and name not in named:
            raise Fault(f"ui.{verb}: no node of this tree is named {name!r}{nearest(name, named)}")


def _check_stays_up(modal: Trail, every: list[Trail]) -> None:
    """The server would go on refusing what is behind a Modal that the client had hidden."""
    actions = chain(*(steps for t in every for steps in t[-1].props.get(ACTIONS, {}).values()))
    hidden = {name for verb, name in actions if verb in ("hide", "toggle")}
    if any(node.props.get(START_HIDDEN) or node.props.get("name") in hidden for node in modal):
        raise Fault("only the server may hide it, so it cannot be start_hidden or ui.hide's target")
    if any(node.props.get(TOUCH_ONLY) for node in modal):
        raise Fault("only the server may hide it, so it cannot be touch_only")
