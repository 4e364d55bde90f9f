"""Random input, while the tree changes under it, raises nothing and leaves nothing held."""

import math
import random
from collections import Counter

import pytest

from tests.client.ui.support import FakeHost
from thinkwheel_client.ui import UiTree
from thinkwheel_client.ui.controls.selectable import Selectable
from thinkwheel_protocol import FunctionHandler, ui

KEYS = ["Tab", "Enter", " ", "Escape", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "w"]
KEYS += ["Home", "End", "Backspace", "Delete", "a"]
TEXTS = ["a", "-1.5", "two words\r\n", "👩🏽‍🚀", "\x00", "\ud83d", ""]
PAIRS = {"enter": "exit", "down": "up", "drag_start": "drag_end", "select": "deselect"}


STEERING = {
    "dx": ui.axis("ArrowLeft", "ArrowRight", "stick.x"),
    "fire": ui.held("MouseLeft", "Space", "stick"),
}


def screen(rng, count):
    def some():
        return {"visible": rng.random() < 0.9, "enabled": rng.random() < 0.9}

    counted = {f"on_{name}": count for pair in PAIRS.items() for name in pair}
    controls = [
        ui.Button("b", **some()),
        ui.Image(drag_data=1, tooltip="Drag", **counted),
        ui.ToggleGroup(ui.Toggle("x", **some()), ui.Toggle("y"), **some()),
        ui.Slider(min=rng.choice([0, 1, 2]), whole=rng.random() < 0.5, **some()),
        ui.Scrollbar(steps=3, handle_size=rng.choice([0, 0.5, 1]), **some()),
        ui.Dropdown([str(n) for n in range(rng.choice([0, 2, 12]))], **some()),
        ui.InputField(content=rng.choice(["text", "integer", "decimal", "password"]), **some()),
        ui.InputField(multiline=True, max_length=12, clear_on_submit=True, **some()),
    ]
    return ui.Canvas(
        ui.ScrollView([each for each in controls if rng.random() < 0.9], name="view", **some()),
        ui.Camera(pan=True, zoom_range=(1, 2), on_steer=lambda event: None, **some()),
        ui.Key("w", "MouseRight", on_press=[count, ui.toggle("stick")], on_release=count),
        ui.Key("Enter", on_press=ui.focus("view")),
        ui.Stick(name="stick", anchor="bottom-right", tooltip="Go", on_change=count, **some()),
        ui.Controller(FunctionHandler("Hero", "step", STEERING, 1), **some()),
        rng.random() < 0.1 and ui.Modal(controls[5:]),
    )


def check(seed):
    rng, host, seen = random.Random(seed), FakeHost(), Counter()
    tree = UiTree()._attach(host)
    tree.resize(260, 280)

    def count(event):
        seen[event.type] += 1
        if event.type == "change":
            seen["tilt"] = math.hypot(*event.value)
            assert seen["tilt"] <= 1

    def pointer():
        finger = rng.randrange(3)
        where = {"x": rng.uniform(0, 270), "y": rng.uniform(0, 280)}
        return {**where, "pointer": finger, "touch": finger > 0}

    def tap():
        at = pointer()
        tree.pointer_down(**at)
        tree.pointer_up(**at)

    def frame():
        host.time += rng.choice([0, 0.016, 1])
        tree.update()
        tree.controls()
        assert all(abs(sample().get("dx", 0)) <= 1 for sample in host.samples.values())

    actions = [
        lambda: tree.show("a", screen(rng, count)),
        lambda: tree.pointer_move(**pointer()),
        lambda: tree.pointer_down(button=rng.choice([0, 0, 2]), **pointer()),
        lambda: tree.pointer_up(button=rng.choice([0, 0, 2]), **pointer()),
        lambda: tree.wheel(100, 100, 0, rng.uniform(-99, 99)),
        lambda: tree.key_down(rng.choice(KEYS), rng.random() < 0.2, rng.random() < 0.2),
        lambda: [tree.key_up(key) for key in KEYS],
        lambda: tree.type_text(rng.choice(TEXTS)),
        lambda: tree.set_text(rng.choice(TEXTS), rng.randint(-1, 9), rng.randint(-1, 9)),
        lambda: tree.move_stick("left", rng.uniform(-1, 1), rng.uniform(-1, 1)),
        tap,
        frame,
    ]
    for action in rng.choices(actions, [1, 3, 2, 2, 1, 5, 2, 2, 1, 1, 3, 3], k=600):
        action()
    tree.blur()
    tree.select(None)

    assert all(seen[start] == seen[end] for start, end in {**PAIRS, "press": "release"}.items())
    assert seen["tilt"] == 0
    host.time += 1
    assert not any(host.samples[1]().values())
    for widget in tree._roots()[0].walk():
        assert not (isinstance(widget, Selectable) and (widget.hovered or widget.pressed))


@pytest.mark.parametrize("seed", range(15))
def test_everything_that_starts_ends(seed, caplog):
    check(seed)
    assert not caplog.records
