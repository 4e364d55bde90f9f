"""The trees that are shown, by key, and the kind of widget that each type of node gets."""

import logging
from itertools import count

from thinkwheel_client.ui.bindings import Scope
from thinkwheel_client.ui.camera import Camera
from thinkwheel_client.ui.canvas import Canvas
from thinkwheel_client.ui.controller import Controller
from thinkwheel_client.ui.controls.buttons import Button, Toggle, ToggleGroup
from thinkwheel_client.ui.controls.chart import Chart
from thinkwheel_client.ui.controls.flash import Flash
from thinkwheel_client.ui.controls.graphics import Image, ProgressBar, Text
from thinkwheel_client.ui.controls.groups import Column, Grid, Panel, Row, Spacer
from thinkwheel_client.ui.controls.input_field import InputField
from thinkwheel_client.ui.controls.lists import List
from thinkwheel_client.ui.controls.points import Points
from thinkwheel_client.ui.controls.popups import Dropdown, Modal
from thinkwheel_client.ui.controls.scroll_view import ScrollView
from thinkwheel_client.ui.controls.tiles import Tiles
from thinkwheel_client.ui.controls.tracks import Scrollbar, Slider
from thinkwheel_client.ui.keyboard import Key
from thinkwheel_client.ui.reconcile import refresh, remove, set_node
from thinkwheel_client.ui.sounds import Sound
from thinkwheel_client.ui.sticks import Stick
from thinkwheel_client.ui.widget import Tree, Widget
from thinkwheel_protocol.ui.node import OURS, Node

logger = logging.getLogger("thinkwheel_client")

_BUILT_IN: tuple[type[Widget], ...] = (
    *(Canvas, Row, Column, Panel, Grid, Spacer, List, Image, Text, ProgressBar, Button, Toggle),
    *(ToggleGroup, Slider, Scrollbar, ScrollView, Dropdown, InputField, Modal, Camera, Key),
)
_ADDED: tuple[type[Widget], ...] = (
    Chart,
    Controller,
    Flash,
    Points,
    Sound,
    Stick,
    Tiles,
)  # their types start with OURS


class Content:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._types = {kind.__name__: kind for kind in _BUILT_IN}
        self._types |= {OURS + kind.__name__: kind for kind in _ADDED}
        self._types["Box"] = Widget
        self._registered: set[str] = set()
        self.shown: dict[str, Widget] = {}
        self._serial = count()

    def show(self, key: str, node: Node) -> None:
        if not isinstance(node, Node):
            raise TypeError(f"show needs a node, such as ui.Text(...), not {node!r}")
        root = node if node.type == "Canvas" else Node("Canvas", {}, (node,))
        if key in self.shown:
            set_node(self.shown[key], root)
        else:
            self.shown[key] = self.create(None, root, Scope())

    def hide(self, key: str) -> None:
        if key in self.shown:
            remove(self.shown.pop(key))

    def register(self, type_name: str, kind: type[Widget], roots: list[Widget]) -> None:
        self._types[type_name] = kind
        self._registered.add(type_name)
        for root in roots:
            for parent in list(root.walk()):
                outdated = [child for child in parent.children if child.node.type == type_name]
                if outdated and not parent._removed:
                    for child in outdated:
                        remove(child)
                        parent.children.remove(child)
                    refresh(parent)

    def create(self, parent: Widget | None, node: Node, scope: Scope) -> Widget:
        if node.type not in self._types:
            logger.warning("no widget is registered for %r nodes, so they are Boxes", node.type)
            self._types[node.type] = Widget
        widget = self._types[node.type](self._tree, parent, node, scope)
        widget._is_custom = node.type in self._registered
        if parent is None:
            widget._index = next(self._serial)
        refresh(widget)
        return widget
