"""`import *` gives what it gave in release 0.1, so that it hides none of a program's own names."""

import importlib
import subprocess
import sys

import pytest

from tests.released.surface import exports

NUMBERS = "F32 I8 I16 I32 I64 U8 U16 U32 U64"
CALLS = "ClientInterface CloseCode ErrorCode FunctionHandler HandlerError RpcError"
SHARED = f"""{NUMBERS} {CALLS} BadValue HandlerFileError OwnerOnly Prompts ServerOnly Smooth
    Transient fixed_point load_handlers"""
GIVEN = {
    "thinkwheel": f"""{SHARED} GUEST AsgiApp Entities Entity Limits Player SaveError Server Spatial
        StoreError World WorldAddress asgi rpc serve ui""",
    "thinkwheel.testing": "Network SimulatedStore Simulation",
    "thinkwheel_protocol": f"{SHARED} PROTOCOL_VERSION",
    "thinkwheel_protocol.ui": """Box Button Camera Canvas Child Column Custom Dropdown Fade Grid
        Image InputField Key List Modal Node Outline Panel ProgressBar Row ScrollView Scrollbar
        Shadow Slider Source Spacer Text Tint Toggle ToggleGroup bind dragged item point this
        value""",
    "thinkwheel_client": f"""{CALLS} Client Connecting ConnectionClosed Entities Entity Listing
        Polled Status WorldClock WorldInfo connect list_worlds""",
    "thinkwheel_client.desktop": "Frontend Renderer play",
    "thinkwheel_client.typed": """DEFAULT ClientInterface FunctionHandler Record Reply TypedClient
        TypedEntity""",
    "thinkwheel_client.ui": """Accessible EditedField Event FixedMetrics Material Metrics Need
        UiTree Widget draw""",
    "thinkwheel_client.ui.draw": """WHITE Color Command Origin PopClip PopMask PushClip PushMask
        Rect Shape Sprite Text""",
}


@pytest.mark.parametrize("module", GIVEN)
def test_it_gives_the_first_names_and_the_later_ones_come_by_name(module):
    names = {}
    exec(f"from {module} import *", names)
    assert names.keys() - {"__builtins__"} == set(GIVEN[module].split())
    exec(f"from {module} import {', '.join(exports(importlib.import_module(module)))}", {})


def test_it_keeps_a_game_s_own_class_and_loads_nothing_more():
    program = """if True:
        import sys, thinkwheel
        class Team: pass
        before = set(sys.modules)
        from thinkwheel import *
        print(Team.__module__, set(sys.modules) - before)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "__main__ set()\n"
