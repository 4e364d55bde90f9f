"""One tree on one player's screen: checked, with a token in place of each handler."""

from __future__ import annotations

import logging
import secrets
from dataclasses import dataclass, field, replace
from functools import lru_cache
from inspect import iscoroutinefunction
from typing import Any

from msgspec import structs

from thinkwheel_protocol import ErrorCode, FunctionHandler, HandlerError
from thinkwheel_protocol.handler import placeholders_of, resolve_function, title_of
from thinkwheel_protocol.signature import Signature, signature_of
from thinkwheel_protocol.ui.node import CONTROLLER, STICK, Node, Trail, identities
from thinkwheel_protocol.ui.values import ENDS, Aim, Binding, Dragged, Grant, Item, This, Value
from thinkwheel_protocol.values.scalars import NoneType
from thinkwheel_protocol.wire.messages import LATEST_MARK

from ..classes.rpc import Rpc
from ..model.actor import Actor
from ..model.registry import Registry
from ..model.spectator import Spectator
from ..replication.viewer import Viewer
from ..trees.checking import check_tree
from ..trees.paths import Paths
from ..trees.placeholders import CONTROLS, control_for
from ..trees.structure import Fault, is_switched_off

logger = logging.getLogger("thinkwheel")

TOKEN_BYTES = 9
NO_TOKEN = ""
"""On a node that is switched off. It still needs a handler, or a click would go to its parent."""

_PAIRS = [(f"on_{start}", f"on_{end}") for start, end in ENDS.items()]

Place = tuple[str, ...]
"""Where a node is, in words that stay the same from one version of its tree to the next."""


@dataclass(slots=True)
class Granted:
    token: str
    place: Place
    handler: FunctionHandler[Any]
    trail: Trail
    target_id: int
    rpc: Rpc | None
    """None if the target had gone by the time of a save."""
    controls: dict[str, Trail]
    """For each parameter that takes a control's value, that control."""
    frozen: frozenset[str] = frozenset()
    """Those parameters whose control the player has never been able to touch."""
    release: Granted | None = None
    """For what can be held: a key, a button, a drag, a hover or the focus."""
    is_release: bool = False
    at_rest: dict[str, list[int]] = field(default_factory=dict)
    """For a Stick, the values that make a call of this grant its own release."""


class Screen:
    def __init__(
        self,
        viewer: Viewer,
        registry: Registry,
        key: str,
        tree: Node,
        previous: Screen | None,
        *,
        is_restored: bool = False,
    ) -> None:
        """A restored tree was right when it was shown, though its entities may have gone since."""
        self._viewer, self._player, self._registry = viewer, viewer.player, registry
        self._is_restored = is_restored
        paths = Paths(type(registry.world), self._class_of)
        self._title = f"show({key!r})"
        self._named = check_tree(self._title, tree, paths, self._signature_of, self._step_of)

        self.written = tree
        self.grants: dict[str, Granted] = {}
        self.draggable: list[Trail] = []
        self.exclusive: list[Trail] = []  # the Modals that may end the grants behind them
        self._tokens: dict[Place, tuple[str, FunctionHandler[Any]]] = {}
        self._touchable: set[Place] = set()  # controls that are on now, or were before
        self._untouchable: set[tuple[int, ...]] = set()  # the others, as the ids along their trails
        self.sent = self._seal((tree,), (key, *identities([tree])), previous)
        for grant in self.grants.values():
            grant.frozen = frozenset(
                name
                for name, control in grant.controls.items()
                if tuple(map(id, control)) in self._untouchable
            )

    def _seal(self, trail: Trail, place: Place, previous: Screen | None) -> Node:
        node = trail[-1]
        if node.type == CONTROLLER:  # it grants nothing: an entity takes inputs from its owner
            return node
        if "drag_data" in node.props:
            self.draggable.append(trail)
        if node.type == "Modal" and "exclusive" in node.props:
            self.exclusive.append(trail)
        if node.type in CONTROLS:
            if not is_switched_off(trail) or (previous and place in previous._touchable):
                self._touchable.add(place)
            else:
                self._untouchable.add(tuple(map(id, trail)))
        tokens = {
            name: self._grant(value, trail, (*place, name), previous)
            for name, value in node.props.items()
            if isinstance(value, FunctionHandler)
        }
        if node.type == "Key" and tokens.keys() >= {"on_press", "on_release"}:
            self._pair(tokens["on_press"], tokens["on_release"])
        if node.type == STICK and "on_change" in tokens:
            self._pair_with_rest(tokens["on_change"])
        for start, end in _PAIRS if len(tokens) > 1 else ():
            if tokens.keys() >= {start, end} and self._pair(tokens[start], tokens[end]):
                tokens[end] = structs.replace(tokens[end], owed=True)
        if not (tokens or node.children):
            return node
        children = tuple(
            self._seal((*trail, child), (*place, identity), previous)
            for child, identity in zip(node.children, identities(node.children), strict=True)
        )
        return Node(node.type, node.props | tokens, children)

    def _grant(
        self, handler: FunctionHandler[Any], trail: Trail, place: Place, previous: Screen | None
    ) -> Grant:
        placeholders: Any = placeholders_of(handler)
        if is_switched_off(trail):
            return Grant(NO_TOKEN, placeholders)
        target = self._target_of(handler)
        rpc = None if target is None else rpc_for(handler, target)
        if rpc and rpc.who != "anyone" and isinstance(self._viewer.player, Spectator):
            problem = f"{title_of(handler)} has a `who` rule, which only a player can pass"
            raise Fault(problem).at(self._title, trail, place[-1])
        # The same handler in the same place keeps its token, so a click on its way still counts.
        token, before = (previous and previous._tokens.get(place)) or (NO_TOKEN, None)
        if before != handler:
            # A Stick's moves would be stale after a drop, and so many as to pass the rate limit.
            is_stick = (trail[-1].type, place[-1]) == (STICK, "on_change")
            mark = LATEST_MARK if is_stick or (rpc and rpc.latest) else ""
            token = mark + secrets.token_urlsafe(TOKEN_BYTES)
        self._tokens[place] = (token, handler)
        controls = {
            name: control_for(placeholder, trail, self._named)
            for name, placeholder in placeholders.items()
            if isinstance(placeholder, Value)
        }
        target_id = 0 if target is None else target.id
        self.grants[token] = Granted(token, place, handler, trail, target_id, rpc, controls)
        return Grant(token, placeholders)

    def _pair(self, on_press: Grant, on_release: Grant) -> bool:
        """The server can stand in for the client only where the press tells it all it needs."""
        release = self.grants.get(str(on_release.token))
        known = [each for each in on_press.fill.values() if not isinstance(each, Value)]
        if not (release and release.rpc) or release.rpc.is_async:
            return False
        if any(each not in known for each in on_release.fill.values()):
            return False
        self.grants[str(on_press.token)].release, release.is_release = release, True
        return True

    def _pair_with_rest(self, on_change: Grant) -> None:
        grant = self.grants.get(str(on_change.token))
        if grant is None or grant.rpc is None:
            return
        if grant.rpc.is_async:
            fault = Fault("it cannot be async, since the server runs it to stop a lost player")
            raise fault.at(self._title, grant.trail, "on_change")
        stick = grant.trail[-1]
        grant.at_rest = {name: [0, 0] for name, to in grant.controls.items() if to[-1] is stick}
        if grant.at_rest:
            grant.release = replace(grant, is_release=True)

    def _target_of(self, handler: FunctionHandler[Any]) -> Actor | None:
        if handler.target is not None:
            return self._registry.get(handler.target)
        for actor in (self._registry.world, self._player):
            if isinstance(actor, Actor) and actor.is_a(handler.target_class):
                return actor
        raise Fault(
            f"{title_of(handler)} has no target; pass FunctionHandler.of an entity's method"
        )

    def _signature_of(self, handler: FunctionHandler[Any]) -> Signature | None:
        if any(isinstance(placeholder, This) for placeholder in placeholders_of(handler).values()):
            raise Fault("ui.this means nothing outside a look")
        if (target := self._living_target(handler)) is None:
            return None
        try:
            rpc, function = rpc_for(handler, target), resolve_function(handler, type(target))
        except HandlerError as error:
            raise Fault(str(error)) from None
        if handler.function not in target._layout.for_grants:  # an rpc has all its annotations
            for name, placeholder in placeholders_of(handler).items():
                if isinstance(placeholder, Item | Dragged) and name not in function.__annotations__:
                    problem = "or an entity would arrive as its id and a Struct as a dict"
                    raise Fault(f"{title_of(handler)}: annotate {name!r}, {problem}")
        return rpc.signature

    def _step_of(self, handler: FunctionHandler[Any]) -> Signature | None:
        if (target := self._living_target(handler)) is None:
            return None
        step = target._layout.step
        if step is None or step.name != handler.function:
            advice = "mark it @rpc(predicted=True), or give it to a ui.Key or a ui.Stick"
            raise Fault(f"{title_of(handler)} is not predicted; {advice}")
        for aim in placeholders_of(handler).values():
            origin = self._registry.get(aim.entity) if isinstance(aim, Aim) else None
            if origin is not None and not origin._axes:
                raise Fault(f"ui.aim: {origin!r} is not a Spatial, so it has no place to aim from")
        signature: Signature = step.signature
        if not self._is_restored:
            if target._access is None or target._access.owner is None:
                advice = "a Controller does nothing until its entity has `owner=player`"
                _warn_once(f"{self._title}: nobody owns the {type(target).__name__}, and {advice}")
            return signature
        # The method may have gained parameters since. A client lets those rest.
        for each in signature.parameters:
            if each.required and each.name not in handler.parameters:
                problem = f"a saved Controller gives {signature.title} no {each.name!r}"
                _warn_once(f"{self._title}: {problem}; show it again in on_resume")
        optional = tuple(structs.replace(each, required=False) for each in signature.parameters)
        return structs.replace(signature, parameters=optional)

    def _living_target(self, handler: FunctionHandler[Any]) -> Actor | None:
        target = self._target_of(handler)
        if target is None and not self._is_restored:
            raise Fault(f"{title_of(handler)}: there is no entity {handler.target} in this world")
        return target

    def _class_of(self, binding: Binding) -> type[Actor] | None:
        if not isinstance(binding.source, int):
            raise Fault("ui.this means nothing outside a look")
        player, actor = self._player, self._registry.get(binding.source)
        if self._is_restored:
            return None if actor is None else type(actor)
        if actor is None:
            raise Fault(f"there is no entity {binding.source}; it has despawned or is not spawned")
        if not self._viewer.may_see(actor):
            raise Fault(f"{player!r} may not see {actor!r}")
        field = actor._layout.fields.get(binding.path[0]) if binding.path else None
        if field and field.visibility == "owner" and not self._viewer.may_see(actor, field.name):
            raise Fault(f"{actor!r}.{field.name} is OwnerOnly, and {player!r} may not see it")
        return type(actor)


@lru_cache(64)
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def rpc_for(handler: FunctionHandler[Any], target: Actor) -> Rpc:
    function = resolve_function(handler, type(target))
    if (step := target._layout.step) and step.name == handler.function:
        problem = "is predicted, so only its owner's inputs run it; give it to a ui.Controller"
        raise HandlerError(ErrorCode.UNKNOWN_FUNCTION, title_of(handler), problem)
    if declared := target._layout.for_grants.get(handler.function):
        return declared

    # What a method returns was not written for clients, unless it is an rpc.
    def run(actor: Actor, /, **arguments: Any) -> None:
        function(actor, **arguments)

    async def run_async(actor: Actor, /, **arguments: Any) -> None:
        await function(actor, **arguments)

    signature = structs.replace(signature_of(function), result=NoneType())
    return Rpc.of(run_async if iscoroutinefunction(function) else run, signature, "anyone")
