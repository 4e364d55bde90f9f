import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thinkwheel_protocol import ui
from thinkwheel_protocol.handler import FunctionHandler
from thinkwheel_protocol.ui.node import map_props
from thinkwheel_protocol.ui.values import Binding, Grant
from thinkwheel_protocol.ui.wire import diff, from_wire, patch, to_wire

HIT = FunctionHandler("Blob", "hit", {"damage": 1, "at": ui.point.x, "who": ui.this})
VALUES = [0, False, 1, True, "a", [1, 2], {"$": "bind"}, HIT, Grant(3, {"text": ui.value("chat")})]
VALUES.append(Binding("item", ("a", "b"), True, table=((1, "x"),), format="{}!", default=0))

kinds = st.sampled_from(["Row", "Text"])
props = st.dictionaries(st.sampled_from(["key", "a", "b"]), st.sampled_from(VALUES))
trees = st.recursive(
    st.builds(ui.Node, kinds, props),
    lambda inner: st.builds(ui.Node, kinds, props, st.lists(inner, max_size=5).map(tuple)),
    max_leaves=12,
)


def sent(data):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(data))


@settings(derandomize=True, deadline=None)
@given(trees, trees)
def test_a_patch_turns_one_tree_into_the_other(old, new):
    received = from_wire(sent(to_wire(old)))
    assert diff(old, received) is None
    changes = diff(old, new)
    patched = received if changes is None else patch(received, sent(changes))
    deterministic = msgspec.json.Encoder(order="sorted").encode
    assert deterministic(to_wire(patched)) == deterministic(to_wire(new))


def test_a_small_change_is_a_small_patch_that_shares_the_rest():
    def board(first, changed):
        rows = (ui.Text("new" if n == changed else n, key=n) for n in range(first, 1000))
        return ui.Column(rows)

    old = board(0, None)
    changes = diff(old, board(1, 500))
    steps = [["keep", 1, 499], ["edit", 500, {"set": {"text": "new"}}], ["keep", 501, 499]]
    assert changes == {"children": steps}
    assert patch(old, changes).children[0] is old.children[1]


def test_a_callable_cannot_be_sent():
    with pytest.raises(TypeError, match="on_click holds a Python callable"):
        to_wire(ui.Button(on_click=print))


def test_map_props_replaces_and_drops():
    tree = ui.Row(ui.Button(on_click=HIT), name="row")
    mapped = map_props(tree, lambda trail, name, value: Grant(len(trail)) if value is HIT else None)
    assert mapped == ui.Row(ui.Button(on_click=Grant(2)))
