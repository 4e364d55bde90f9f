"""What an older client is sent in place of a tree or a class that uses features which it lacks.

Decoration is left out. Anything else raises the Refusal that turns the client away.
"""

from collections.abc import Iterable
from functools import cache
from typing import TypeVar

from msgspec import structs

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.ui.features import needs_of, needs_of_node
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.wire import from_wire, to_wire
from thinkwheel_protocol.wire.messages import SCHEMA_KEYS, Feature, Need
from thinkwheel_protocol.wire.schema import ClassSchema, FieldSchema

from ..scheduling.lifecycle import Refusal

Entry = TypeVar("Entry", ClassSchema, FieldSchema)
Lacking = frozenset[Feature]

_BLANK = Node("Box", {"visible": False})
_keys_of = cache(structs.fields)


def lacking(features: Iterable[str]) -> Lacking:
    """Ours that are not among those of a Hello."""
    return frozenset(Feature).difference(features)


def require(lacks: Lacking, feature: Feature) -> None:
    _is_left_out(lacks, [Need(feature)])


def tree_without(lacks: Lacking, root: Node) -> Node:
    return (_node_without(lacks, root) or _BLANK) if lacks else root


def class_without(lacks: Lacking, schema: ClassSchema) -> ClassSchema:
    if not lacks:
        return schema
    return structs.replace(
        _keys_without(lacks, schema),
        fields=tuple(_keys_without(lacks, field) for field in schema.fields),
        look=schema.look and to_wire(tree_without(lacks, from_wire(schema.look))),
    )


def _node_without(lacks: Lacking, node: Node) -> Node | None:
    if _is_left_out(lacks, needs_of_node(node)):
        return None
    props = {
        name: value
        for name, value in node.props.items()
        if not _is_left_out(lacks, needs_of(node, name, value))
    }
    children = tuple(kept for child in node.children if (kept := _node_without(lacks, child)))
    if node.type == "List" and not children:  # it cannot do without a row
        children = (_BLANK,)
    return Node(node.type, props, children)


def _keys_without(lacks: Lacking, entry: Entry) -> Entry:
    left_out = {
        key.name: key.default
        for key in _keys_of(type(entry))
        if (need := SCHEMA_KEYS.get((type(entry), key.name)))
        and getattr(entry, key.name) != key.default
        and _is_left_out(lacks, [need])
    }
    return structs.replace(entry, **left_out)


def _is_left_out(lacks: Lacking, needs: list[Need]) -> bool:
    unmet = [need for need in needs if need.feature in lacks]
    for need in unmet:
        if not need.is_decoration:
            raise Refusal(
                CloseCode.VERSION_MISMATCH,
                f'this game needs a newer client, with the feature "{need.feature}"',
            )
    return bool(unmet)
