"""Runs the vectors that every SDK shares. tests/conformance/README.md has their format."""

import json
from array import array
from functools import partial
from pathlib import Path

import msgspec
import pytest

from tests.client.ui.support import FakeHost, SpriteMetrics, fake_map, is_in_holes
from thinkwheel_client.ui import UiTree, draw
from thinkwheel_client.ui.dots import within
from thinkwheel_client.ui.internal import press_again, show_emission, show_map, show_watches
from thinkwheel_client.ui.layout import measure
from thinkwheel_protocol.ui.formatting import format_value
from thinkwheel_protocol.ui.node import map_props
from thinkwheel_protocol.ui.wire import from_wire, patch

CASES = [
    pytest.param(case["steps"], id=f"{path.stem}: {case['name']}")
    for path in sorted((Path(__file__).parents[2] / "conformance" / "ui").glob("*.json"))
    for case in json.loads(path.read_text(encoding="utf-8"))
]


def matches(actual, expected):
    if isinstance(expected, dict) and expected:
        return isinstance(actual, dict) and all(
            key in actual and matches(actual[key], value) for key, value in expected.items()
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list | tuple)
            and len(actual) == len(expected)
            and all(map(matches, actual, expected))
        )
    if type(expected) in (int, float):
        return type(actual) in (int, float) and abs(actual - expected) <= 0.002
    return type(actual) is type(expected) and actual == expected


def rect_of(widget):
    left, top, right, bottom = widget.screen_box
    return [left, top, right - left, bottom - top]


class Run:
    def __init__(self):
        self.host = FakeHost()
        self.tree = UiTree(metrics=SpriteMetrics())._attach(self.host)
        self.stencils = {}
        self.shown = {}
        self.failures = 0
        self.drawn = None

    def node(self, data):
        return data and map_props(from_wire(data), self.prop)

    def prop(self, trail, name, value):
        if name.startswith("on_") and isinstance(value, str):
            return partial(self.handle, value)
        if name == "raycast_filter":
            return lambda x, y: x < value
        if name == "modifiers" and value == "record":
            return [partial(self.record, trail[-1].props["name"])]
        return value

    def record(self, name, material):
        self.stencils[name] = material.stencil
        return material

    def handle(self, action, event):
        entry = f"{event.target.name} {event.type}"
        detail = {"clicks": event.clicks, "value": event.value}
        self.host.log.append([entry, detail[action]] if action in detail else entry)
        if action == "decline":
            event.decline()
        elif action == "immediate":
            event.immediate = True
        elif action == "unselect":
            self.tree.select(None)
        elif action == "throw":
            self.failures += 1
            raise RuntimeError("thrown by a vector")

    def step(self, op, *args):
        host, tree = self.host, self.tree
        match op, *args:
            case "expect", *query, expected:
                actual = self.observe(tree.update(), *query)
                assert matches(actual, expected), f"{query}: {actual!r} is not {expected!r}"
            case "show", key, data:
                self.shown[key] = self.node(data)
                tree.show(key, self.shown[key])
            case "patch", key, changes:
                self.shown[key] = patch(self.shown[key], changes)
                tree.show(key, self.shown[key])
            case "appear", id, fields, *rest:
                host.fields[id] = dict(fields)
                tree._looks.appeared(id, self.node(rest[0]) if rest else None, *rest[1:])
            case "set", id, fields:
                host.fields[id].update(fields)
                tree._looks.changed(id, fields)
            case "swarm", id, columns, look:
                host.fields[id] = {}
                self.step("block", id, columns)
                tree._looks.swarm_appeared(id, self.node(look))
            case "block", id, columns:
                self.step("set", id, {name: array("d", each) for name, each in columns.items()})
            case "pause", is_paused:
                host.paused = is_paused
            case "walk", id, x, y:
                host.moved.append((id, x, y))
            case "emit", id, name, is_mine:
                show_emission(tree, id, name, is_mine)
            case "leave", id:
                del host.fields[id]
                tree._looks.left(id)
            case "map", art, fields:
                show_map(tree, fields and fake_map(art, fields))
            case "carry", pairs:
                tree._looks.carried(dict(pairs))
            case "watches", watches:
                show_watches(tree, watches)
            case "frames", count, seconds:
                tree.update()
                for _ in range(count):
                    host.time += seconds
                    tree.update()
            case "click", name:
                self.step("tap", *tree.find(name).screen_center)
            case "tap", *where:
                tree.pointer_down(*where)
                tree.pointer_up(*where)
            case "press", key, *modifiers:
                tree.key_down(key, *modifiers)
                tree.key_up(key, *modifiers[2:3])
            case ("reconnect",):
                press_again(tree)
            case (("select" | "activate"), name):
                getattr(tree, op)(tree.find(name))
            case "scroll_to", name, axis, offset:
                tree.find(name).scroll_to(axis, offset)
            case ("reset",):
                tree.update()
                tree._take_work()
                host.log.clear()
            case _:
                getattr(tree, op)(*args)

    def observe(self, drawn, *query):
        tree = self.tree
        textures = [command.texture for command in drawn if isinstance(command, draw.Tiles)]
        match query:
            case "rect", name:
                return rect_of(tree.find(name))
            case "need", name:
                return [measure(tree.find(name), axis) for axis in (0, 1)]
            case "get", name, attribute:
                widget = tree.find(name)
                return getattr(widget, attribute if hasattr(widget, attribute) else f"_{attribute}")
            case "hits", x, y:
                return [widget.name for widget in tree.raycast(x, y) if widget.name]
            case "world", x, y:
                return tree.screen_to_world(x, y)
            case "format", template, value:
                return format_value(template, value)
            case "inputs", entity, count:
                return [self.host.samples[entity]() for _ in range(count)]
            case "values", entity, name, count:
                return [self.host.samples[entity]().get(name) for _ in range(count)]
            case ("steered",):
                return sorted(self.host.samples)
            case "uses", key:
                return tree.key_down(key)
            case ("log",):
                log, self.host.log = self.host.log, []
                return log
            case ("selected",):
                return tree.selected and tree.selected.name
            case ("cursor",):
                return tree.cursor
            case ("tooltip",):
                return rect_of(tree._scene.layers[-1].children[0])
            case ("draw",):
                return msgspec.to_builtins(drawn, enc_hook=list)
            case ("redrawn",):
                before, self.drawn = self.drawn, drawn
                return drawn is not before
            case ("reds",):
                return [command.color[0] for command in drawn if isinstance(command, draw.Rect)]
            case ("points",):
                return [
                    [x, y, *each.colors[4 * each.levels[row] :][:4]]
                    for each in drawn
                    if isinstance(each, draw.Points)
                    for row, x, y in within(each, (-1e9, -1e9, 1e9, 1e9))
                ]
            case ("places",):
                return [point[:2] for point in self.observe(drawn, "points")]
            case ("stamps",):
                return [[[tile.region, *box] for tile, *box in each.stamps] for each in textures]
            case ("mosaics",):
                return [
                    [n for n in mosaic.cells if n] for each in textures for mosaic in each.mosaics
                ]
            case ("texels",):
                colors = (zip(*[iter(each.pixels)] * 4, strict=True) for each in textures)
                return [[color for color in each if color[3]] for each in colors]
            case ("lines",):
                return [command.points for command in drawn if isinstance(command, draw.Line)]
            case "lit", points:
                return [is_in_holes(drawn[-1].holes, *point) for point in points]
            case ("sprites",):
                return [command.uv for command in drawn if isinstance(command, draw.Sprite)]
            case ("voices",):
                return [[v.name, v.volume, v.pan, v.loop] for v in tree.take_voices()]
            case ("texts",):
                return [command.text for command in drawn if isinstance(command, draw.Text)]
            case ("work",):
                return msgspec.to_builtins(tree._take_work())
            case ("stencils",):
                return self.stencils
            case ("controls",):
                return [[c.role, c.label, c.value, c.enabled, c.selected] for c in tree.controls()]
        raise ValueError(f"unknown query {query}")


@pytest.mark.parametrize("steps", CASES)
def test_vector(steps, caplog):
    run = Run()
    for number, step in enumerate(steps):
        try:
            run.step(*step)
        except AssertionError as error:
            pytest.fail(f"step {number}: {error}", pytrace=False)
    assert sum(record.levelname == "ERROR" for record in caplog.records) == run.failures
