"""The client's UI tree. It does no I/O: a frontend feeds it input and draws the list it returns."""

from thinkwheel_client.ui import draw
from thinkwheel_client.ui.accessibility import Accessible
from thinkwheel_client.ui.controls.input_field import EditedField
from thinkwheel_client.ui.events import Event
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.materials import Material
from thinkwheel_client.ui.sounds import Voice as Voice
from thinkwheel_client.ui.text import FixedMetrics, Metrics
from thinkwheel_client.ui.tree import UiTree
from thinkwheel_client.ui.widget import Widget

# `import *` gives only release 0.1's names, since a later one could hide a program's own.
__all__ = [
    "Accessible",
    "EditedField",
    "Event",
    "FixedMetrics",
    "Material",
    "Metrics",
    "Need",
    "UiTree",
    "Widget",
    "draw",
]
_LATER = ["Voice"]
