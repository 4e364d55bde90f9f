import enum
import math
import subprocess
import sys
from types import SimpleNamespace

import pytest

from thinkwheel_protocol import ui
from thinkwheel_protocol.ui.node import describe, walk
from thinkwheel_protocol.ui.values import Binding

BLOB = SimpleNamespace(id=7)
SHEET = {"frame_size": (8, 8), "animations": {"walk": ui.Animation(range(4))}}


def test_children_are_flattened_and_strings_become_text():
    health = ui.bind(BLOB, "health")
    column = ui.Column("a", None, False, [ui.Spacer(), (word for word in "b")], health)
    assert column.children == (ui.Text("a"), ui.Spacer(), ui.Text("b"), ui.Text(health))


def test_each_half_of_a_size_can_be_bound():
    node = ui.Image(size=(ui.bind(ui.this, "stats.health"), 4), color=None)
    assert node.props == {"width": Binding("this", ("stats", "health")), "height": 4}


def test_entities_and_enums_become_plain_data():
    door = enum.Enum("Door", {"OPEN": "open"})
    assert ui.bind(BLOB, "door", table={door.OPEN: (1, 2)}).table == (("open", [1, 2]),)
    assert ui.Camera(follow=BLOB).props == {"follow": 7}
    assert ui.Box(drag_data=[BLOB]).props == {"drag_data": [7]}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ui.Text("a", colour="#fff"), "no property 'colour'; did you mean 'color'"),
        (lambda: ui.Image(color="greenish"), "ui.Image: bad color 'greenish': a color is #rgb"),
        (lambda: ui.Box(width=math.nan), "bad width nan"),
        (lambda: ui.Box(width="wide"), "bad width 'wide'"),
        (lambda: ui.Box(padding=(1, 2, 3)), "bad padding"),
        (lambda: ui.Box(anchor="middle"), "bad anchor 'middle': expected .*'center'"),
        (lambda: ui.Chart([], kind="scatter"), "expected 'line' or 'bar'$"),
        (lambda: ui.Points(palette=["#000", "red"]), "bad palette .*: a color is #rgb"),
        (lambda: ui.Camera(fog="grey"), "a color is #rgb"),
        (lambda: ui.Points(colors=["#000"]), "use palette"),
        (lambda: ui.Slider(step=0.1), "use whole=True"),
        (lambda: ui.Box(size=(5, 5, 5)), "size must be a pair"),
        (lambda: ui.Box(name=ui.bind(BLOB, "name")), "cannot be bound"),
        (lambda: ui.Box(modifiers=[ui.Fade("half")]), "expected a list of ui.Tint"),
        (lambda: ui.Button(on_click="hit"), "expected a FunctionHandler"),
        (lambda: ui.Row(5), "a child must be a node"),
        (lambda: ui.Dropdown("abc"), "must be a list of strings"),
        (lambda: ui.Custom("thinkwheel.Sound"), "as only built-in types do"),
        (lambda: ui.Image(sprite="a", frame=2), "give frame_size"),
        (lambda: ui.Image(region=(0, 0, 0, 4)), "bad region"),
        (lambda: ui.Image(**SHEET | {"animations": {"a": ui.Animation([])}}), "bad animations"),
        (lambda: ui.Image(**SHEET | {"animations": ui.bind(BLOB, "a")}), "cannot be bound"),
        (lambda: ui.Image(**SHEET, animation="wlak"), "no animation 'wlak'; did you mean 'walk'"),
        (lambda: ui.Image(**SHEET, animation=ui.bind(BLOB, "a", table={1: "run"})), "'run'"),
        (lambda: ui.Sound("a.wav", volume=50), "ui.Sound: bad volume 50"),
        (lambda: ui.Sound(None), "the name of a file"),
        (lambda: ui.Key(), "at least one key"),
        (lambda: ui.Key("MouseLft"), "did you mean 'MouseLeft'"),
        (lambda: ui.Box(on_click=[print, ui.hide("a"), print]), "at most one other handler"),
        (lambda: ui.Box(on_click=["a"]), "expected a FunctionHandler"),
        (lambda: ui.show(ui.Box()), "ui.show takes the name of a node"),
        (lambda: ui.Box(cursor="hand"), "ui.Box: bad cursor 'hand'"),
        (lambda: ui.Box(start_hidden=ui.bind(BLOB, "a")), "cannot be bound"),
        (lambda: ui.Stick(dead_zone=1), "ui.Stick: bad dead_zone"),
        (lambda: ui.Key("Esc"), "did you mean 'Escape'"),
        (lambda: ui.Key(["w", "a"]), "each name on its own"),
        (lambda: ui.Button(disabled=True), "use enabled=False"),
        (lambda: ui.Box(color=ui.bind(BLOB, "a", table={1: "greenish"})), "in its table"),
        (lambda: ui.Box(visible=ui.bind(BLOB, "a", default="no")), "table or default"),
        (lambda: len(ui.bind(BLOB, "a")), "keep the number in a field"),
        (lambda: ui.bind(object(), "health"), "needs a spawned entity"),
        (lambda: ui.bind(BLOB, "a.__class__"), "not a dotted path"),
        (lambda: ui.bind(BLOB, "a", format="{0.__class__}"), "exactly one field"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_custom_node_keeps_its_own_data_beside_the_properties_of_that_name():
    node = ui.Custom("Chart", data={"cursor": 3}, cursor="crosshair")
    assert node.props == {"cursor": 3, "thinkwheel.cursor": "crosshair"}


def test_a_custom_nodes_data_may_have_any_name():
    data = {"kind": "fuel", "allowed": 1, "props": 2, "children": 3}
    assert ui.Custom("Gauge", data=data) == ui.Node("Gauge", data)


def test_one_number_is_a_square_size():
    assert ui.Box(size=5) == ui.Box(size=(5, 5))


@pytest.mark.parametrize("placeholder", [ui.item, ui.this])
def test_reading_a_part_of_a_placeholder_says_how_to_bind_to_it(placeholder):
    with pytest.raises(AttributeError, match=r"use ui.bind\(ui.\w+, 'rank'\)"):
        _ = placeholder.rank


def test_a_trail_is_described_by_names_and_indexes():
    *_, last = walk(ui.Canvas("a", ui.Column(ui.Button(name="ouch"))))
    assert describe(last) == "Canvas > Column[1] > Button 'ouch'"


def test_mypy_checks_properties(tmp_path):
    lines = [
        "from thinkwheel_protocol import ui",
        "ui.Column('a', ui.Text(ui.bind(ui.this, 'x')), [ui.Image(size=(1, 2))], align='top')",
        "ui.Text('a', colour='#fff')",
        "ui.Row(align='middle')",
        "ui.Slider(max='1')",
    ]
    (tmp_path / "game.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "game.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in report.splitlines() if "error:" in line] == list("345")


@pytest.mark.parametrize(
    "misuse", [lambda b: f"HP {b}", lambda b: "HP " + b, lambda b: not b, lambda b: b == 1, str]
)
def test_a_binding_does_not_pass_for_its_value(misuse):
    with pytest.raises(TypeError, match="has no value on the server"):
        misuse(ui.bind(BLOB, "health"))
