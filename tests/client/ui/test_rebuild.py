"""After any edits, an incremental rebuild equals a fresh one, and indexed hits equal a scan."""

import random

import pytest

from tests.client.ui.support import FakeHost, SpriteMetrics
from thinkwheel_client.ui import UiTree
from thinkwheel_client.ui.raycast import is_hit
from thinkwheel_protocol.ui import Node
from thinkwheel_protocol.ui.node import walk
from thinkwheel_protocol.ui.values import Binding
from thinkwheel_protocol.ui.wire import diff, patch

CONTAINERS = ["Box", "Row", "Column", "Panel", "Grid", "Image", "Button", "Canvas", "ScrollView"]
LEAVES = ["Text", "Text", "Text", "Image", "Spacer", "Slider", "ProgressBar", "InputField"]
RARE = ["Modal", "List", "Toggle", "Dropdown"]
CHOICES = {
    "text": ["", "a", "several words that wrap", Binding(1, ("word",))],
    "items": [[1, 2], Binding(1, ("items",))],
    "width": [0, 40, 130, Binding(1, ("size",))],
    "height": [25, 90],
    "x": [-30, 45],
    "y": [10, 200],
    "anchor": ["fill", "center", "bottom-right", "fill-top"],
    "pivot": [[0, 1]],
    "margin": [4],
    "padding": [3, [9, 1]],
    "spacing": [0, 13],
    "align": ["center", "bottom-right"],
    "visible": [False, Binding(1, ("flag",))],
    "enabled": [False],
    "ignore_layout": [True],
    "ignore_parent_groups": [True],
    "min_width": [70],
    "max_width": [50],
    "flex_width": [1],
    "flex_height": [2],
    "fit_width": ["min", "preferred"],
    "fit_height": ["preferred"],
    "expand_width": [True],
    "control_height": [False],
    "reverse": [True],
    "use_scale": [True],
    "vertical": [True],
    "direction": ["horizontal", "both"],
    "cell": [[30, 20]],
    "columns": [2],
    "rows": [3],
    "scale": [0.5, 2],
    "rotation": [30],
    "yaw": [60, 150],
    "opacity": [0, 0.5],
    "color": ["#f00", "accent"],
    "sprite": ["a.png"],
    "radius": [6],
    "fill": [0.5],
    "clip": [True],
    "clip_padding": [5],
    "mask": [True, "hidden"],
    "maskable": [False],
    "order": [-1, 3],
    "world": [True],
    "raycast_padding": [-15],
    "modifiers": [[["shadow", "#000", 1, 1]]],
    "key": [1, 2],
}
FIELDS = {
    "word": ["x", "a much longer text"],
    "items": [[], [3], [2, 3, 1]],
    "size": [10, 300],
    "flag": [True, False],
}


def random_props(rng, count):
    return {name: rng.choice(CHOICES[name]) for name in rng.sample(list(CHOICES), count)}


def random_node(rng, depth):
    props = {"text": rng.choice(CHOICES["text"]), **random_props(rng, rng.randint(0, 3))}
    if depth == 0:
        return Node(rng.choice(LEAVES), props)
    count = 20 if depth == 1 and rng.random() < 0.05 else rng.randint(0, 3)
    children = tuple(random_node(rng, rng.randrange(depth)) for _ in range(count))
    return Node(rng.choice(CONTAINERS * 3 + RARE), props, children)


def edited(rng, root):
    *ancestors, old = rng.choice(list(walk(root)))
    props, children = dict(old.props), list(old.children)
    action = rng.randrange(7)
    if action == 0 and props:
        del props[rng.choice(list(props))]
    elif action == 1 and old.type not in LEAVES:
        children.insert(rng.randint(0, len(children)), random_node(rng, 2))
    elif action == 2 and children:
        children.pop(rng.randrange(len(children)))
    elif action == 3:
        rng.shuffle(children)
    else:
        props |= random_props(rng, 1)
    new = Node(old.type, props, tuple(children))
    for parent in reversed(ancestors):
        siblings = tuple(new if child is old else child for child in parent.children)
        old, new = parent, Node(parent.type, parent.props, siblings)
    return new


def scan(tree, x, y):
    return [
        widget
        for layer in reversed(tree._scene.layers)
        for widget in reversed(list(layer.walk()))
        if widget.visible
        and widget._layer is layer
        and is_hit(widget, *layer._space.from_screen(x, y))
    ]


def check(seed):
    rng = random.Random(seed)
    host = FakeHost()
    host.fields[1] = {name: values[0] for name, values in FIELDS.items()}
    root = Node("Canvas", {}, tuple(random_node(rng, 3) for _ in range(3)))
    tree = UiTree(metrics=SpriteMetrics())._attach(host)
    tree.show("a", shown := root)
    tree.update()
    for _ in range(25):
        for _ in range(rng.randint(1, 3)):
            before, root = root, edited(rng, root)
            if changes := diff(before, root):
                shown = patch(shown, changes)
                tree.show("a", shown)
        field = rng.choice(list(FIELDS))
        host.fields[1][field] = rng.choice(FIELDS[field])
        tree._looks.changed(1, [field])
        if rng.random() < 0.1:
            tree.resize(rng.choice([200, 800]), rng.choice([150, 600]))

        fresh = UiTree(metrics=SpriteMetrics())._attach(host)
        fresh.resize(*tree.screen)
        fresh.show("a", root)
        assert tree.update() == fresh.update()
        for _ in range(3):
            x, y = rng.uniform(0, 200), rng.uniform(0, 150)
            assert tree.raycast(x, y) == scan(tree, x, y)


@pytest.mark.parametrize("seed", range(40))
def test_incremental_rebuild_equals_a_fresh_one(seed, caplog):
    check(seed)
    assert not caplog.records
