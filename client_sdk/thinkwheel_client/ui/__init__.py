"""The client's UI tree. It does no I/O: a frontend feeds it input and draws the list it returns."""

from thinkwheel_client.ui import draw
from thinkwheel_client.ui.accessibility import Accessible
from thinkwheel_client.ui.controls.input_field import EditedField
from thinkwheel_client.ui.events import Event
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.materials import Material
from thinkwheel_client.ui.sounds import Voice
from thinkwheel_client.ui.text import FixedMetrics, Metrics
from thinkwheel_client.ui.tree import UiTree
from thinkwheel_client.ui.widget import Widget

__all__ = [
    "Accessible",
    "EditedField",
    "Event",
    "FixedMetrics",
    "Material",
    "Metrics",
    "Need",
    "UiTree",
    "Voice",
    "Widget",
    "draw",
]
