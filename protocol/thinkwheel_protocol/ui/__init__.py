"""UI trees as data: written on the server and sent, or built on a client."""

# isort: skip_file

from thinkwheel_protocol.ui.actions import (
    focus as focus,
    hide as hide,
    show as show,
    toggle as toggle,
)
from thinkwheel_protocol.ui.build import Child
from thinkwheel_protocol.ui.constructors import (
    Animation as Animation,
    Box,
    Button,
    Camera,
    Canvas,
    Column,
    Controller as Controller,
    Custom,
    Dropdown,
    Fade,
    Flash as Flash,
    Grid,
    Image,
    InputField,
    Key,
    List,
    Modal,
    Outline,
    Panel,
    ProgressBar,
    Row,
    Scrollbar,
    ScrollView,
    Shadow,
    Slider,
    Sound as Sound,
    Spacer,
    Stick as Stick,
    Text,
    Tint,
    Toggle,
    ToggleGroup,
)
from thinkwheel_protocol.ui.figures import Chart as Chart, Tiles as Tiles
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.points import Points as Points
from thinkwheel_protocol.ui.steering import aim as aim, axis as axis, held as held
from thinkwheel_protocol.ui.values import (
    Source,
    bind,
    cell as cell,
    dragged,
    item,
    member as member,
    point,
    this,
    value,
)

# `import *` gives only release 0.1's names, since a later one could hide a program's own.
__all__ = [
    "Box",
    "Button",
    "Camera",
    "Canvas",
    "Child",
    "Column",
    "Custom",
    "Dropdown",
    "Fade",
    "Grid",
    "Image",
    "InputField",
    "Key",
    "List",
    "Modal",
    "Node",
    "Outline",
    "Panel",
    "ProgressBar",
    "Row",
    "ScrollView",
    "Scrollbar",
    "Shadow",
    "Slider",
    "Source",
    "Spacer",
    "Text",
    "Tint",
    "Toggle",
    "ToggleGroup",
    "bind",
    "dragged",
    "item",
    "point",
    "this",
    "value",
]
_LATER = [
    "Animation",
    "Chart",
    "Controller",
    "Flash",
    "Points",
    "Sound",
    "Stick",
    "Tiles",
    "aim",
    "axis",
    "cell",
    "focus",
    "held",
    "hide",
    "member",
    "show",
    "toggle",
]


def __dir__() -> list[str]:
    """Without the submodules, of which `values` and `node` would pass for public names."""
    return [*__all__, *_LATER]
