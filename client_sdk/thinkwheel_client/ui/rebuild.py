"""Brings dirty widgets up to date: bindings, layout, placement and culling, then graphics."""

import logging
import math
from dataclasses import dataclass
from operator import attrgetter

from thinkwheel_client.ui import dirty, draw, layout, materials
from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.draw import Command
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
from thinkwheel_client.ui.layout import local_box
from thinkwheel_client.ui.materials import Material
from thinkwheel_client.ui.reconcile import refresh
from thinkwheel_client.ui.widget import Widget, own_rect

logger = logging.getLogger("thinkwheel_client")

_MAX_PASSES = 8  # a widget that dirties itself on every rebuild goes on in the next frame
_DISABLED_OPACITY = 0.45
_depth = attrgetter("_depth")


@dataclass(slots=True)
class Work:
    """How many widgets each phase has rebuilt."""

    layouts: int = 0
    placements: int = 0
    meshes: int = 0
    materials: int = 0


class Rebuilder:
    def __init__(self, context: Context) -> None:
        self.work = Work()
        self._context = context
        self._just_laid_out: list[Widget] = []
        self._watching: dict[Widget, None] = {}  # just placed, and they watch their view

    def run(self) -> None:
        context, outdated = self._context, self._context.bindings.outdated
        for _ in range(_MAX_PASSES):
            if not (outdated or context.layouts or context.placements or context.graphics):
                return
            for widget in sorted(outdated, key=_depth):
                if widget in outdated:
                    refresh(widget)
            self._run_layouts()
            for widget in sorted(context.placements, key=_depth):
                if widget in context.placements:
                    self._place(widget)
            graphics, context.graphics = context.graphics, {}
            for widget in graphics:
                if widget.visible and not widget._culled and widget._painted is None:
                    self._paint(widget)
            watching, self._watching = self._watching, {}
            for widget in watching:
                if widget.visible:
                    widget._view_moved()

    def _run_layouts(self) -> None:
        roots, self._context.layouts = self._context.layouts, {}
        for root in sorted(roots, key=_depth):
            if not root.visible or not any(root._stale):
                continue
            for axis in (0, 1):
                if root._is_space:
                    root._space.take_room(axis)
                elif root.parent and not (root._flows and root.parent._controls_children):
                    layout.anchor(root, root.parent, axis)
                self._lay_out(root, axis)
        laid_out, self._just_laid_out = self._just_laid_out, []
        for widget in laid_out:
            widget._laid_out()

    def _lay_out(self, widget: Widget, axis: int) -> None:
        widget._stale[axis] = False
        if widget.children:
            widget._arrange(axis)
        for child in widget.children:
            if child.visible and not child._is_space:
                if child.props.get("ignore_layout"):
                    layout.anchor(child, widget, axis)
                if child._stale[axis]:
                    self._lay_out(child, axis)
        if axis == 0:
            widget._needs[1], widget._stale[1] = None, True
        else:
            self.work.layouts += 1
            self._just_laid_out.append(widget)

    def _place(self, widget: Widget) -> None:
        """Work out all that a widget inherits. Go down only as far as something changes."""
        self._context.placements.pop(widget, None)
        if not widget.visible:
            return
        self.work.placements += 1
        if widget._watches_view:
            self._watching[widget] = None
        props, parent = widget.props, widget.parent
        group = None if props.get("ignore_parent_groups") else parent
        outer = None if widget._is_space else parent
        masker = None if widget._layer is widget else parent

        matrix = _transform(widget, outer._matrix if outer else IDENTITY)
        enabled = props.get("enabled", True) and (group is None or group.enabled)
        opacity = clamp(props.get("opacity", 1), 0, 1) * (group._opacity if group else 1)
        if widget.selectable and not enabled:
            opacity *= _DISABLED_OPACITY
        turned = "yaw" in props and math.cos(math.radians(props["yaw"])) < 0
        clip = inner_clip = masker._inner_clip if masker else None
        if props.get("clip"):
            own = enclose(matrix, local_box(widget, "clip_padding"))
            inner_clip = intersect(clip, own) if clip else own
        placed = (
            matrix,
            clip,
            inner_clip,
            opacity,
            widget._shade * (masker._brightness if masker else 1),
            enabled,
            turned != bool(outer and outer._reversed),
            (masker._stencil if masker else 0) + bool(props.get("mask")),
        )
        if matrix != widget._matrix:
            dirty.bounds(widget)
        if placed != _placed(widget):
            (
                widget._matrix,
                widget._clip,
                widget._inner_clip,
                widget._opacity,
                widget._brightness,
                widget.enabled,
                widget._reversed,
                widget._stencil,
            ) = placed
            widget._painted = None
            for child in widget.children:
                self._place(child)
        widget._culled = (
            clip is not None
            and not props.get("mask")
            and not overlaps(clip, enclose(matrix, local_box(widget)))
        )
        if widget._painted is None:
            self._context.graphics[widget] = None
        dirty.drawn(widget)

    def _paint(self, widget: Widget) -> None:
        shade, stencil = widget._brightness, widget._stencil - bool(widget.props.get("mask"))
        material = Material((shade, shade, shade, 1), widget._opacity, None, None, stencil)
        self.work.materials += 1
        try:
            if widget._mesh is None:
                self.work.meshes += 1
                mesh = widget._mesh = widget.shapes()
            else:
                mesh = widget._mesh
            focus = self._context.focus
            if focus.selected is widget and focus.visible and widget._has_ring:
                mesh = [*mesh, _focus_ring(widget)]
            for modifier in widget.props.get("modifiers", ()):
                material = materials.modify(material, modifier, self._context.colors)
            widget._painted = widget._paint(mesh, material)
        except Exception:
            logger.exception("drawing %r failed", widget)
            widget._painted = []
        dirty.drawn(widget)


_placed = attrgetter(
    "_matrix", "_clip", "_inner_clip", "_opacity", "_brightness", "enabled", "_reversed", "_stencil"
)


def _focus_ring(widget: Widget) -> draw.Rect:
    """On a filled control it lies inside the edge, where no clip or neighbor can cover it."""
    reach = 0 if "color" in widget.props and widget.selectable else 3
    return materials.ring(own_rect(widget, widget.color("", "text")), reach, 2)


def _transform(widget: Widget, outer: Matrix) -> Matrix:
    props = widget.props
    x, y = widget._position[0] + widget._shift[0], widget._position[1] + widget._shift[1]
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
    if widget._drawn is not None:
        return widget._drawn
    mask = widget.props.get("mask")
    drawn: list[Command] = [] if widget._culled or mask == "hidden" else list(widget._painted or ())
    inner: list[Command] = []
    for child in widget.children:
        if child.visible and child._layer is not child:
            inner += commands(child) if child._drawn is None else child._drawn
    if inner and mask:
        shapes = materials.paint(
            widget._mesh or [own_rect(widget, draw.WHITE)], widget._matrix, Material()
        )
        inner = [draw.PushMask(tuple(shapes)), *inner, draw.PopMask()]
    if inner and widget.props.get("clip") and widget._inner_clip:
        left, top, right, bottom = widget._inner_clip
        visible = left < right and top < bottom
        inner = [draw.PushClip(widget._inner_clip), *inner, draw.PopClip()] if visible else []
    widget._drawn = drawn + inner
    return widget._drawn
