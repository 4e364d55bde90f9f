"""Trees and their differences as JSON-shaped data.

    node      [type, {name: value}, [node, ...]]      empty trailing parts are left out
    value     null, a bool, a number, a string, a list, or an object tagged by "$":
                {"$": "bind", "source": id | "this" | "item", "path": [...], ...}
                {"$": "grant", "token": ..., "fill": {parameter: placeholder}, "owed"?: true}
                {"$": "call", "class": ..., "function": ..., "target": id | null,
                 "parameters": {...}, "fill": {parameter: placeholder}}
                {"$": "data", "value": {...}}          an object that is plain data
    placeholder
              {"$": "value", "control"?: name} | {"$": "point" | "cell", "axis"?: 0 | 1}
              | {"$": "item"} | {"$": "dragged"} | {"$": "this"} | {"$": "member"}
              | {"$": "axis", "negative"?: [name], "positive"?: [name], "sticks"?: [name.x]}
              | {"$": "held", "controls": [name]} | {"$": "aim", "entity": id, "sticks"?: [name]}
    patch     {"node": node}                           replaces the tree
              | {"set"?: {name: value}, "unset"?: [name], "children"?: [step, ...]}
    step      ["keep", first, count] | ["edit", index, patch] | ["new", node]

A node's "thinkwheel.actions" is data: {event: [[verb, name], ...]}. A Controller's "on_tick" is a
call, the only one with the last three placeholders, and its "keys" are all their names.

The steps list the new children in order. Their indexes refer to the old children.
"""

from typing import Any

import msgspec

from thinkwheel_protocol.handler import FunctionHandler
from thinkwheel_protocol.ui.node import Node, identities
from thinkwheel_protocol.ui.values import AnyPlaceholder, Binding, Grant, plain
from thinkwheel_protocol.values.plain import Placeholder

Patch = dict[str, Any]


def to_wire(node: Node) -> list[Any]:
    """Return a tree as data. A FunctionHandler is written out in full, so put grants in first."""
    props = {name: _write(name, value) for name, value in node.props.items()}
    if node.children:
        return [node.type, props, [to_wire(child) for child in node.children]]
    return [node.type, props] if props else [node.type]


def from_wire(data: list[Any]) -> Node:
    props = data[1] if len(data) > 1 else {}
    children = data[2] if len(data) > 2 else ()
    return Node(
        data[0],
        {name: _read(value) for name, value in props.items()},
        tuple(from_wire(child) for child in children),
    )


def diff(old: Node, new: Node) -> Patch | None:
    """Return the patch that turns `old` into `new`, or None if they are the same."""
    if old is new:
        return None
    if old.type != new.type:
        return {"node": to_wire(new)}
    changes: Patch = {}
    if changed := {
        name: _write(name, value)
        for name, value in new.props.items()
        if name not in old.props or not _same(old.props[name], value)
    }:
        changes["set"] = changed
    if removed := [name for name in old.props if name not in new.props]:
        changes["unset"] = removed
    steps = _steps(old.children, new.children)
    if steps != ([["keep", 0, len(old.children)]] if old.children else []):
        changes["children"] = steps
    return changes or None


def patch(old: Node, changes: Patch) -> Node:
    """Apply the result of `diff`. Untouched subtrees are shared with `old`."""
    if "node" in changes:
        return from_wire(changes["node"])
    removed = changes.get("unset", ())
    props = {name: value for name, value in old.props.items() if name not in removed}
    props.update((name, _read(value)) for name, value in changes.get("set", {}).items())
    if "children" not in changes:
        return Node(old.type, props, old.children)
    children: list[Node] = []
    for step in changes["children"]:
        if step[0] == "keep":
            children += old.children[step[1] : step[1] + step[2]]
        elif step[0] == "edit":
            children.append(patch(old.children[step[1]], step[2]))
        else:
            children.append(from_wire(step[1]))
    return Node(old.type, props, tuple(children))


def _steps(old: tuple[Node, ...], new: tuple[Node, ...]) -> list[list[Any]]:
    old_index = {name: index for index, name in enumerate(identities(old))}
    steps: list[list[Any]] = []
    for name, child in zip(identities(new), new, strict=True):
        index = old_index.get(name)
        if index is None:
            steps.append(["new", to_wire(child)])
        elif changes := diff(old[index], child):
            steps.append(["edit", index, changes])
        elif steps and steps[-1][0] == "keep" and steps[-1][1] + steps[-1][2] == index:
            steps[-1][2] += 1
        else:
            steps.append(["keep", index, 1])
    return steps


def _same(old: object, new: object) -> bool:
    # True == 1 in Python, but a Text shows them differently.
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def _write(name: str, value: Any) -> Any:
    if isinstance(value, Binding | Grant):
        return plain(value)
    if isinstance(value, FunctionHandler):
        fill = {k: v for k, v in value.parameters.items() if isinstance(v, Placeholder)}
        return {
            "$": "call",
            "class": value.target_class,
            "function": value.function,
            "target": value.target,
            "parameters": {k: v for k, v in value.parameters.items() if k not in fill},
            "fill": plain(fill),
        }
    if isinstance(value, dict):
        return {"$": "data", "value": value}
    if callable(value) or (isinstance(value, list) and any(map(callable, value))):
        raise TypeError(f"{name} holds a Python callable, which cannot be sent to a client")
    return value


def _read(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value["$"] == "data":
        return value["value"]
    if value["$"] == "call":
        parameters = value["parameters"] | msgspec.convert(value["fill"], dict[str, AnyPlaceholder])
        return FunctionHandler(value["class"], value["function"], parameters, value["target"])
    return msgspec.convert(value, Binding | Grant)
