"""Keeps widgets in step with their nodes, and dirties as little as each change allows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from thinkwheel_client.ui import dirty
from thinkwheel_client.ui import props as kinds
from thinkwheel_client.ui.bindings import Reader, Scope
from thinkwheel_protocol.ui.bindings import Evaluator
from thinkwheel_protocol.ui.node import ACTIONS, TOUCH_ONLY, Node, identities
from thinkwheel_protocol.ui.values import Binding

if TYPE_CHECKING:
    from thinkwheel_client.ui.widget import Widget


def set_node(widget: Widget, node: Node) -> None:
    if node is not widget.node:
        widget.node = node
        refresh(widget)


def refresh(widget: Widget) -> None:
    """Evaluate the properties and compose the children again, and dirty what has changed."""
    if widget._removed:  # by the handler of the event that it is still dealing with
        return
    context, scope = widget.tree._context, widget._scope
    context.bindings.forget(widget)
    before, props = widget.props, dict(widget.defaults)
    for name, value in widget.node.props.items():
        if isinstance(value, Binding):
            value = reader_for(widget).evaluate(value, scope.entity, scope.item)
            value = kinds.accept(widget.node.type, name, value)
        if value is not None:
            props[name] = value
    if ACTIONS in props:  # an event that only has actions is heard all the same
        props = dict.fromkeys(f"on_{event}" for event in props[ACTIONS]) | props
    if widget._hidden or (props.get(TOUCH_ONLY) and not context.has_touch):
        props["visible"] = False
    widget.props = props
    if hasattr(widget, "_layer"):
        _dirty(widget, before)
    else:
        _locate(widget)
    widget.changed(before)
    widget._adopt(widget.compose())


def reader_for(widget: Widget) -> Evaluator:
    context = widget.tree._context
    return Reader(context.host, context.bindings, widget)


def _dirty(widget: Widget, before: Mapping[str, Any]) -> None:
    props = widget.props
    if before.get("label") != props.get("label"):
        widget.tree._context.scene.dirty = True  # a frontend mirrors it with the next list
    for name in {**before, **props}:
        # A custom widget may draw any of its properties, such as its `value`.
        if (name in kinds.INERT and not widget._is_custom) or name.startswith("on_"):
            continue
        old, new = before.get(name), props.get(name)
        if old == new and type(old) is type(new):
            continue
        if name == "order" and None not in (old, new):  # as a walker's does on every frame
            widget.tree._context.scene.track(widget)
        elif name in kinds.STRUCTURE:
            relocate(widget)
        elif name in kinds.MATERIAL:
            dirty.material(widget)
        elif name in widget._redrawn_by:
            dirty.vertices(widget)
        elif name in kinds.PLACEMENT:
            dirty.placement(widget)
            dirty.material(widget)
            dirty.bounds(widget)
            if name == "scale" and widget.parent and widget.parent.props.get("use_scale"):
                dirty.layout(widget)
        else:
            dirty.layout(widget)
            dirty.placement(widget)
            dirty.vertices(widget)


def _locate(widget: Widget) -> None:
    """Work out where the widget belongs, and dirty it at every level."""
    parent = widget.parent
    widget.visible = (parent is None or parent.visible) and widget.props.get("visible", True)
    widget._space = widget if widget._is_space or not parent else parent._space  # type: ignore[assignment]
    widget._layer = widget if widget._is_layer or not parent else parent._layer
    widget._needs, widget._stale = [None, None], [True, True]
    widget._drawn = widget._bounds = widget._buckets = None
    widget.tree._context.scene.track(widget)
    if widget._is_space:
        dirty.layout(widget)
    dirty.placement(widget)
    dirty.vertices(widget)


def relocate(root: Widget) -> None:
    for widget in root.walk():
        _locate(widget)
    if root.parent:
        _dirty_parent(root.parent)


def _dirty_parent(parent: Widget) -> None:
    dirty.layout(parent)
    dirty.drawn(parent)
    dirty.bounds(parent)


def adopt(parent: Widget, nodes: Sequence[Node]) -> None:
    """Make the children match `nodes`. A child that stays keeps its state."""
    children = parent.children
    if len(nodes) == len(children) and all(map(_in_place, children, nodes)):
        for child, node in zip(children, nodes, strict=True):
            set_node(child, node)
    else:
        _reconcile(parent, identities(nodes), nodes, lambda index, child: parent._scope)


def repeat(
    parent: Widget, nodes: Sequence[Node], names: Sequence[str], items: Sequence[Any]
) -> None:
    """Show the first node once for each item. A row follows its name."""

    def scope_for(index: int, child: Widget | None) -> Scope:
        if child is None:
            return Scope(parent._scope.entity, items[index])
        if child._scope.item != items[index]:
            child._scope.item = items[index]
            parent.tree._context.bindings.outdated.update(dict.fromkeys(child.walk()))
        return child._scope

    _reconcile(parent, names, list(nodes[:1]) * len(items), scope_for)


def _in_place(child: Widget, node: Node) -> bool:
    old = child.node
    return old is node or (
        old.type == node.type
        and all(old.props.get(n) == node.props.get(n) for n in ("key", "name"))
    )


def _reconcile(
    parent: Widget,
    names: Sequence[str],
    nodes: Sequence[Node],
    scope_for: Callable[[int, Widget | None], Scope],
) -> None:
    """Give each node the child that had its name before, or a new one."""
    before = parent.children
    spare = {child._identity: child for child in before}
    children = []
    for index, (name, node) in enumerate(zip(names, nodes, strict=True)):
        child = spare.pop(name, None)
        scope = scope_for(index, child)
        if child is None:
            child = parent.tree._context.create(parent, node, scope)
            child._identity = name
        else:
            set_node(child, node)
        child._index = index
        children.append(child)
    parent.children = children
    for child in spare.values():
        remove(child)
    if children != before:
        _dirty_parent(parent)
        parent.tree._context.scene.reordered()


def remove(root: Widget) -> None:
    for widget in root.walk():
        widget.visible, widget._removed = False, True
        root.tree._context.bindings.forget(widget)
        root.tree._context.scene.track(widget)
