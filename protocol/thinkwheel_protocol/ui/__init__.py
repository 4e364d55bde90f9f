"""UI trees as data: written on the server and sent, or built on a client."""

from thinkwheel_protocol.ui.build import Child
from thinkwheel_protocol.ui.constructors import (
    Box,
    Button,
    Camera,
    Canvas,
    Column,
    Custom,
    Dropdown,
    Fade,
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
    Spacer,
    Text,
    Tint,
    Toggle,
    ToggleGroup,
)
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.values import Source, bind, dragged, item, point, this, value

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


def __dir__() -> list[str]:
    """Without the submodules, of which `values` and `node` would pass for public names."""
    return __all__
