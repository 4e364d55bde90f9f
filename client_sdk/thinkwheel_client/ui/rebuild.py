"""Brings dirty widgets up to date: bindings, layout, placement and culling, then graphics."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from thinkwheel_client.ui import draw, layout
from thinkwheel_client.ui.draw import Command, Material
from thinkwheel_client.ui.geometry import (
    IDENTITY,
    Matrix,
    apply,
    clamp,
    enclose,
    intersect,
    multiply,
    overlaps,
    pair,
)

if TYPE_CHECKING:
    from thinkwheel_client.ui.bindings import Bindings
    from thinkwheel_client.ui.widget import Widget

logger = logging.getLogger("thinkwheel.ui")

_MAX_PASSES = 8  # a widget that dirties itself on every rebuild goes on in the next frame
_DISABLED_OPACITY = 0.45
_depth = attrgetter("depth")


@dataclass(slots=True)
class Work:
    """How many widgets each phase has rebuilt."""

    layouts: int = 0
    placements: int = 0
    meshes: int = 0
    materials: int = 0


class Rebuilder:
    def __init__(self, bindings: Bindings) -> None:
        self.layouts: dict[Widget, None] = {}
        self.placements: dict[Widget, None] = {}
        self.graphics: dict[Widget, None] = {}
        self.work = Work()
        self._bindings = bindings
        self._laid_out: list[Widget] = []

    @property
    def pending(self) -> bool:
        return bool(self._bindings.outdated or self.layouts or self.placements or self.graphics)

    def queue_layout(self, widget: Widget) -> None:
        """Dirty the widget and each ancestor that its size matters to, and queue the topmost."""
        while True:
            widget.needs, widget.stale = [None, None], [True, True]
            if not (widget.parent and widget.flows and widget.parent.hugs):
                break
            widget = widget.parent
        self.layouts[widget] = None

    def run(self) -> None:
        for _ in range(_MAX_PASSES):
            if not self.pending:
                return
            for widget in sorted(self._bindings.outdated, key=_depth):
                if widget in self._bindings.outdated:
                    widget.refresh()
            self._run_layouts()
            for widget in sorted(self.placements, key=_depth):
                if widget in self.placements:
                    self._place(widget)
            graphics, self.graphics = self.graphics, {}
            for widget in graphics:
                if widget.active and not widget.culled and widget.painted is None:
                    self._paint(widget)

    def _run_layouts(self) -> None:
        roots, self.layouts = self.layouts, {}
        for root in sorted(roots, key=_depth):
            if not root.active or not any(root.stale):
                continue
            for axis in (0, 1):
                if root.is_space:
                    root.space.take_room(axis)
                elif root.parent and not (root.flows and root.parent.controls_children):
                    layout.anchor(root, root.parent, axis)
                self._lay_out(root, axis)
        laid_out, self._laid_out = self._laid_out, []
        for widget in laid_out:
            widget.laid_out()

    def _lay_out(self, widget: Widget, axis: int) -> None:
        widget.stale[axis] = False
        if widget.children:
            widget.arrange(axis)
        for child in widget.children:
            if child.active and not child.is_space:
                if child.props.get("ignore_layout"):
                    layout.anchor(child, widget, axis)
                if child.stale[axis]:
                    self._lay_out(child, axis)
        if axis == 0:
            widget.needs[1], widget.stale[1] = None, True
        else:
            self.work.layouts += 1
            self._laid_out.append(widget)

    def _place(self, widget: Widget) -> None:
        """Work out all that a widget inherits. Go down only as far as something changes."""
        self.placements.pop(widget, None)
        if not widget.active:
            return
        self.work.placements += 1
        props, parent = widget.props, widget.parent
        group = None if props.get("ignore_parent_groups") else parent
        outer = None if widget.is_space else parent
        masker = None if widget.layer is widget else parent

        matrix = _transform(widget, outer.matrix if outer else IDENTITY)
        interactable = props.get("enabled", True) and (group is None or group.interactable)
        opacity = clamp(props.get("opacity", 1), 0, 1) * (group.opacity if group else 1)
        if widget.selectable and not interactable:
            opacity *= _DISABLED_OPACITY
        turned = "yaw" in props and math.cos(math.radians(props["yaw"])) < 0
        clip = inner_clip = masker.inner_clip if masker else None
        if props.get("clip"):
            own = enclose(matrix, widget.local_box("clip_padding"))
            inner_clip = intersect(clip, own) if clip else own
        placed = (
            matrix,
            clip,
            inner_clip,
            opacity,
            widget.shade * (masker.brightness if masker else 1),
            interactable,
            turned != bool(outer and outer.reversed),
            (masker.stencil if masker else 0) + bool(props.get("mask")),
        )
        if matrix != widget.matrix:
            widget.invalidate_bounds()
        if placed != _placed(widget):
            (
                widget.matrix,
                widget.clip,
                widget.inner_clip,
                widget.opacity,
                widget.brightness,
                widget.interactable,
                widget.reversed,
                widget.stencil,
            ) = placed
            widget.painted = None
            for child in widget.children:
                self._place(child)
        widget.culled = (
            clip is not None
            and not props.get("mask")
            and not overlaps(clip, enclose(matrix, widget.local_box()))
        )
        if widget.painted is None:
            self.graphics[widget] = None
        widget.invalidate_drawn()

    def _paint(self, widget: Widget) -> None:
        shade, stencil = widget.brightness, widget.stencil - bool(widget.props.get("mask"))
        material = Material((shade, shade, shade, 1), widget.opacity, None, None, stencil)
        self.work.materials += 1
        try:
            if widget.mesh is None:
                self.work.meshes += 1
                mesh = widget.mesh = widget.shapes()
            else:
                mesh = widget.mesh
            for modifier in widget.props.get("modifiers", ()):
                material = draw.modify(material, modifier, widget.tree.colors)
            widget.painted = draw.paint(mesh, widget.matrix, material) if mesh else []
        except Exception:
            logger.exception("drawing %r failed", widget)
            widget.painted = []
        widget.invalidate_drawn()


_placed = attrgetter(
    "matrix", "clip", "inner_clip", "opacity", "brightness", "interactable", "reversed", "stencil"
)


def _transform(widget: Widget, outer: Matrix) -> Matrix:
    props = widget.props
    x, y = widget.position[0] + widget.shift[0], widget.position[1] + widget.shift[1]
    if "scale" not in props and "rotation" not in props and "yaw" not in props:
        return (*outer[:4], *apply(outer, x, y))
    scale_x, scale_y = pair(props.get("scale", 1))
    scale_x *= math.cos(math.radians(props.get("yaw", 0)))
    angle = math.radians(props.get("rotation", 0))
    cos, sin = math.cos(angle), math.sin(angle)
    turn: Matrix = (cos * scale_x, sin * scale_x, -sin * scale_y, cos * scale_y, 0, 0)
    pivot = layout.anchors(widget)[2]
    pivot_x, pivot_y = pivot[0] * widget.size[0], pivot[1] * widget.size[1]
    moved_x, moved_y = apply(turn, pivot_x, pivot_y)
    return multiply(outer, (*turn[:4], x + pivot_x - moved_x, y + pivot_y - moved_y))


def commands(widget: Widget) -> list[Command]:
    """Return the commands of a subtree, without the layers inside it."""
    if widget.drawn is not None:
        return widget.drawn
    mask = widget.props.get("mask")
    drawn: list[Command] = [] if widget.culled or mask == "hidden" else list(widget.painted or ())
    inner: list[Command] = []
    for child in widget.children:
        if child.active and child.layer is not child:
            inner += commands(child) if child.drawn is None else child.drawn
    if inner and mask:
        shapes = draw.paint(widget.mesh or [widget.rect(draw.WHITE)], widget.matrix, Material())
        inner = [draw.PushMask(tuple(shapes)), *inner, draw.PopMask()]
    if inner and widget.props.get("clip") and widget.inner_clip:
        left, top, right, bottom = widget.inner_clip
        visible = left < right and top < bottom
        inner = [draw.PushClip(widget.inner_clip), *inner, draw.PopClip()] if visible else []
    widget.drawn = drawn + inner
    return widget.drawn
