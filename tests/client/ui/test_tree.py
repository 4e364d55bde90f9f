"""What the shared vectors cannot say: Python callables, custom types and what is left behind."""

import gc

import pytest
from msgspec import Struct
from msgspec.structs import replace

from tests.client.ui.support import FakeHost
from thinkwheel_client.ui import Need, UiTree, Widget, draw
from thinkwheel_protocol import ui
from thinkwheel_protocol.ui.values import Grant


def click(tree, name):
    point = tree.find(name).screen_center
    tree.pointer_down(*point)
    tree.pointer_up(*point)


def texts(tree):
    return [command.text for command in tree.update() if isinstance(command, draw.Text)]


class Dial(Widget):
    def content_size(self, axis):
        return Need(30, 30)

    def shapes(self):
        return [draw.Text(0, 0, f"at {self.props['angle']}", draw.WHITE, 10)]


def test_a_custom_type_can_be_registered_after_it_is_shown(caplog):
    host = FakeHost()
    host.fields[1] = {"angle": 5}
    tree = UiTree()._attach(host)
    dial = ui.Custom("Dial", name="dial", data={"angle": ui.bind(host.entity(1), "angle")})
    tree.show("a", ui.Row(dial, "after"))
    assert texts(tree) == ["after"]
    assert "no widget is registered for 'Dial'" in caplog.text

    tree.register("Dial", Dial)
    assert texts(tree) == ["at 5", "after"]
    assert tree.find("dial").size == [30, 30]
    host.fields[1]["angle"] = 6
    tree._looks.changed(1, ["angle"])
    assert texts(tree) == ["at 6", "after"]


@pytest.mark.parametrize("name", ["value", "items", "label"])
def test_a_custom_widget_is_measured_and_drawn_again_for_a_property_that_ours_only_hold(name):
    class Gauge(Widget):
        def content_size(self, axis):
            return Need(0, len(self.props[name]))

        def shapes(self):
            return [draw.Text(0, 0, f"{self.props[name]} in {self.size[0]}", draw.WHITE, 10)]

    tree = UiTree()
    tree.register("Gauge", Gauge)
    for text in ("low", "full"):
        tree.show("a", ui.Custom("Gauge", data={name: text}))
        assert texts(tree) == [f"{text} in {len(text)}"]


def test_a_change_made_during_a_rebuild_lands_in_the_same_frame():
    tree = UiTree()

    def modifier(material):
        tree.show("late", ui.Text("late"))
        return replace(material, opacity=0.2)

    tree.show("a", ui.Text("first", modifiers=[modifier]))
    assert texts(tree) == ["first", "late"]
    assert tree.update()[1].color[3] == 51


def test_a_failing_modifier_or_filter_costs_only_its_node(caplog):
    def fail(*_):
        raise RuntimeError

    tree = UiTree()
    tree.show("a", ui.Canvas(ui.Text("bad", modifiers=[fail], raycast_filter=fail), "good"))
    assert texts(tree) == ["good"]
    assert [widget.text for widget in tree.raycast(20, 20)] == ["good"]
    assert len(caplog.records) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda hide: ui.Button(name="it", on_down=hide),
        lambda hide: ui.Toggle(name="it", on_change=hide),
        lambda hide: ui.Slider(name="it", on_change=hide),
        lambda hide: ui.InputField(name="it", on_select=hide),
        lambda hide: ui.Dropdown(["a"], name="it", on_click=hide),
    ],
)
def test_a_handler_may_remove_its_own_control(make, caplog):
    tree = UiTree()
    tree.show("a", make(lambda event: tree.hide("a")))
    click(tree, "it")
    assert (tree.update(), tree.selected, caplog.records) == ([], None, [])


def test_a_row_of_structs_is_read_by_field_and_sent_as_plain_data():
    class Offer(Struct, frozen=True):
        price: int
        seller: object

    host = FakeHost()
    host.fields[1] = {"offers": [Offer(5, host.entity(9))]}
    tree = UiTree()._attach(host)
    row = ui.Button(ui.bind(ui.item, "price"), name="buy", on_click=Grant(1, {"offer": ui.item}))
    tree.show("a", ui.List(ui.bind(host.entity(1), "offers"), row))
    click(tree, "buy")
    assert texts(tree) == ["5"]
    assert host.log == [["fire", 1, {"offer": {"price": 5, "seller": 9}}]]


def test_an_unchanged_frame_returns_the_same_list():
    tree = UiTree()
    tree.show("a", ui.Button("a"))
    assert tree.update() is tree.update()


def test_theme_colors_can_be_changed():
    tree = UiTree()
    tree.show("a", ui.Button())
    tree.update()
    tree.set_colors({"accent": "#010203"})
    assert tree.update()[1].color == (1, 2, 3, 255)
    with pytest.raises(ValueError, match="acent"):
        tree.set_colors({"acent": "#fff"})


def test_looks_that_come_and_go_leave_nothing_behind():
    def live_widgets():
        tree.update()
        gc.collect()
        return sum(isinstance(each, Widget) and each.tree is tree for each in gc.get_objects())

    host = FakeHost()
    tree = UiTree()._attach(host)
    before = live_widgets()
    for entity in range(1, 50):
        host.fields[entity] = {"ends": 100}
        look = ui.Row(ui.bind(ui.this, "ends", countdown=True), ui.bind(ui.this, "unset"))
        tree._looks.appeared(entity, look)
    assert live_widgets() > before
    for entity in range(1, 50):
        tree._looks.left(entity)
    assert live_widgets() == before


def test_world_to_screen_follows_the_camera():
    tree = UiTree()
    tree.show("view", ui.Camera(position=(100, 50), zoom=2))
    assert tree.world_to_screen(110, 45) == (420, 290)
    assert tree.screen_to_world(420, 290) == (110, 45)
