"""Widgets that only show something."""

from collections.abc import Mapping, Sequence
from typing import Any

from thinkwheel_client.ui import dirty, draw, layout, theme
from thinkwheel_client.ui.draw import Rect, Shape, Sprite
from thinkwheel_client.ui.geometry import Box, Point, clamp, contains, insets, intersect
from thinkwheel_client.ui.layout import Need, flow, local_box
from thinkwheel_client.ui.props import VERTICES
from thinkwheel_client.ui.text import wrap
from thinkwheel_client.ui.widget import Widget, border_shapes, context_of, entity_of, own_rect
from thinkwheel_protocol.ui.formatting import is_number, to_text
from thinkwheel_protocol.ui.node import Node
from thinkwheel_protocol.ui.props import AnimationData

_PLAIN_IMAGE = 32  # the side of an Image that has nothing to take a size from
_NARROWEST_TEXT = 8  # times the font size: a longer word is broken before it widens a layout


class Image(Widget):
    role = "img"
    _redrawn_by = VERTICES | {"frame", "animations", "animation", "flip_x", "flip_y", "crisp"}
    _began = 0.0  # the animation, in local time
    _step = 0  # how many of its frames have passed
    _emitted: str | None = None  # the animation that plays once, over the usual one

    def changed(self, before: Mapping[str, Any]) -> None:
        if self._emitted not in self.props.get("animations", ()):
            self._emitted = None
        if before.get("animation") != self.props.get("animation") and self._emitted is None:
            self._began, self._step = context_of(self).host.local_time(), 0
        if self._animation():
            self.tree.animate(self)

    def tick(self, seconds: float) -> bool:
        if not (animation := self._animation()):
            return False
        frames, fps, loops = animation
        host = context_of(self).host
        if loops and self._emitted is None and entity_of(self) is not None:
            # A walk slows and stops with its world. Any faster, and it would only flicker.
            lost = seconds * max(0, 1 - host.world_speed())
            self._began = min(self._began + lost, host.local_time())
        step = int((host.local_time() - self._began) * fps + 1e-6)
        if self._emitted is not None and step >= len(frames):
            self._play(None)
            return True
        if step != self._step:
            shown, self._step = self._frame(), step
            if self._frame() != shown:
                dirty.vertices(self)
        return self._emitted is not None or (len(frames) > 1 and (loops or step < len(frames) - 1))

    def take_emission(self, name: str) -> None:
        if name in self.props.get("animations", ()):
            self._play(name)
            self.tree.animate(self)

    def _play(self, emitted: str | None) -> None:
        self._emitted, self._began, self._step = emitted, context_of(self).host.local_time(), 0
        dirty.vertices(self)

    @property
    def _blocks_pointer(self) -> bool:
        return True

    @property
    def _shrinks_children(self) -> bool:
        return False

    @property
    def _stretches(self) -> bool:
        return super()._stretches and ("sprite" not in self.props or "slice" in self.props)

    def content_size(self, axis: int) -> Need:
        props, need = self.props, super().content_size(axis)
        if flow(self):
            return need
        natural = self._natural()
        other = layout.given_size(props, 1 - axis)
        if natural is None:
            own: float = _PLAIN_IMAGE
        elif other is None or "slice" in props:
            own = natural[axis]
        else:
            own = other * natural[axis] / natural[1 - axis]
        return Need(0, own)

    def shapes(self) -> list[Shape]:
        props, color = self.props, self.color("color")
        shapes: list[Shape] = []
        if "sprite" in props:
            shapes += self._sprites()
        else:
            left, top, right, bottom = self._filled()
            if left < right and top < bottom:
                width, height = right - left, bottom - top
                radius = min(own_rect(self, color).radius, width / 2, height / 2)
                shapes.append(Rect(left, top, width, height, color, radius))
        return shapes + border_shapes(self)

    def _alpha_at(self, x: float, y: float) -> float:
        if "sprite" not in self.props:
            return 1
        for piece in self._sprites():
            if contains((piece.x, piece.y, piece.x + piece.width, piece.y + piece.height), x, y):
                u = _remap(x, piece.x, piece.x + piece.width, piece.uv[0], piece.uv[2])
                v = _remap(y, piece.y, piece.y + piece.height, piece.uv[1], piece.uv[3])
                return self.tree.metrics.sprite_alpha(piece.name, u, v)
        return 0

    def _animation(self) -> AnimationData | None:
        animations: dict[str | None, AnimationData] = self.props.get("animations", {})
        return animations.get(self._emitted or self.props.get("animation"))

    def _frame(self) -> int:
        if not (animation := self._animation()):
            return int(self.props.get("frame", 0))
        frames, _, loops = animation
        return frames[self._step % len(frames) if loops else min(self._step, len(frames) - 1)]

    def _image_size(self) -> Point | None:
        size = "sprite" in self.props and self.tree.metrics.sprite_size(self.props["sprite"])
        return size if size and min(size) > 0 else None

    def _natural(self) -> Point | None:
        """Return the pixels of what it shows. A sheet's are known before the image has loaded."""
        size = self.props.get("frame_size") or self.props.get("region", ())[2:]
        return (size[0], size[1]) if size and min(size) > 0 else self._image_size()

    def _part(self) -> Box | None:
        """Return the part of the image that it shows, in shares, or None if there is none yet."""
        props, image = self.props, self._image_size()
        if not ("region" in props or "frame_size" in props):
            return 0, 0, 1, 1
        if image is None:
            return None
        x, y, width, height = props.get("region", (0, 0, *image))
        if "frame_size" in props:
            wide, tall = props["frame_size"]
            columns, rows = max(1, width // wide), max(1, height // tall)
            row, column = divmod(self._frame() % (columns * rows), columns)
            x, y, width, height = x + column * wide, y + row * tall, wide, tall
        left, top, right, bottom = intersect((x, y, x + width, y + height), (0, 0, *image))
        if left >= right or top >= bottom:
            return None
        return left / image[0], top / image[1], right / image[0], bottom / image[1]

    def _filled(self) -> Box:
        fill, side = clamp(self.props.get("fill", 1), 0, 1), self.props.get("fill_from", "left")
        axis = 1 if side in ("top", "bottom") else 0
        box = [0, 0, *self.size]
        if side in ("right", "bottom"):
            box[axis] = self.size[axis] * (1 - fill)
        else:
            box[axis + 2] *= fill
        return box[0], box[1], box[2], box[3]

    def _sprites(self) -> list[Sprite]:
        """Return the nine slices, or the one, each cut down to the filled part."""
        if (part := self._part()) is None:
            return []
        pieces, crisp = [], self.props.get("crisp", False)
        filled, color, name = self._filled(), self.color("color"), self.props["sprite"]
        for y0, y1, v0, v1 in self._bands(1, part):
            for x0, x1, u0, u1 in self._bands(0, part):
                left, top, right, bottom = intersect((x0, y0, x1, y1), filled)
                if left < right and top < bottom:
                    uv = (
                        _remap(left, x0, x1, u0, u1),
                        _remap(top, y0, y1, v0, v1),
                        _remap(right, x0, x1, u0, u1),
                        _remap(bottom, y0, y1, v0, v1),
                    )
                    box = left, top, right - left, bottom - top
                    pieces.append(Sprite(*box, color, name, uv, crisp=crisp))
        return pieces

    def _bands(self, axis: int, part: Box) -> list[Box]:
        """Return where each band starts and ends on the widget, then on the image."""
        size, natural = self.size[axis], self._natural()
        sides = insets(self.props.get("slice", 0))
        first, last = max(0, sides[axis]), max(0, sides[axis + 2])
        start, end = part[axis], part[axis + 2]
        if self.props.get(("flip_x", "flip_y")[axis]):
            start, end, first, last = end, start, last, first
        if natural is None or first + last == 0:
            return [(0, size, start, end)]
        shrink = min(1, size / (first + last))
        edges = (0, first * shrink, size - last * shrink, size)
        pixel = (end - start) / natural[axis]
        shares = (start, start + first * pixel, end - last * pixel, end)
        return [(edges[i], edges[i + 1], shares[i], shares[i + 1]) for i in range(3)]


def _remap(value: float, start: float, end: float, low: float, high: float) -> float:
    return low + (high - low) * (value - start) / (end - start)


class Text(Widget):
    defaults = {"font_size": theme.FONT_SIZE, "wrap": True}
    role = "text"
    _redrawn_by = VERTICES | {"text"}

    text = ""

    @property
    def _blocks_pointer(self) -> bool:
        return True

    @property
    def _depends_on_content(self) -> bool:
        return False

    def changed(self, before: Mapping[str, Any]) -> None:
        self.text = to_text(self.props.get("text")).replace("\r\n", "\n")
        # A counter mostly keeps its size as it ticks, and then nothing around it has to move.
        if layout.remeasure(self):
            dirty.layout(self)

    def content_size(self, axis: int) -> Need:
        padded, size = layout.padding(self, axis)[1], self.props["font_size"]
        if axis == 1:
            height = len(self._lines()) * size * theme.LINE_HEIGHT + padded
            return Need(height, height)
        least = width = max(map(self._width, self.text.split("\n")))
        if self.props["wrap"]:
            if " " in self.text:
                least = max(map(self._width, self.text.replace("\n", " ").split(" ")))
            least = min(least, size * _NARROWEST_TEXT)
        return Need(least + padded, width + padded)

    def shapes(self) -> list[Shape]:
        if not self.text:
            return []
        props, lines = self.props, self._lines()
        size, bold, color = props["font_size"], bool(props.get("bold")), self.color("color", "text")
        left, top, right, bottom = local_box(self, "padding")
        align_x, align_y = layout.alignment(self, "left")
        step = size * theme.LINE_HEIGHT
        top += (bottom - top - step * len(lines)) * align_y
        shapes: list[Shape] = []
        for row, line in enumerate(lines):
            x = left + (right - left - self._width(line)) * align_x if align_x else left
            if line:
                shapes.append(draw.Text(x, top + step * (row + 0.5), line, color, size, bold))
        return shapes

    def _width(self, text: str) -> float:
        props = self.props
        return self.tree.metrics.text_width(text, props["font_size"], bool(props.get("bold")))

    def _lines(self) -> list[str]:
        if not self.props["wrap"]:
            return self.text.split("\n")
        return wrap(self.text, self.size[0] - layout.padding(self, 0)[1], self._width)


class ProgressBar(Widget):
    defaults = {"max": 1, "radius": 5}
    role = "progressbar"

    @property
    def _depends_on_content(self) -> bool:
        return False

    def content_size(self, axis: int) -> Need:
        return Need(10, 10) if axis else Need(0, theme.CONTROL_WIDTH)

    def compose(self) -> Sequence[Node]:
        value, most = self.props.get("value"), self.props["max"]
        fill = value / most if is_number(value) and most > 0 else 0
        color = self.props.get("color", "accent")
        part = {"anchor": "fill", "radius": self.props["radius"]}
        return [
            Node("Image", {**part, "color": "control"}),
            Node("Image", {**part, "color": color, "fill": fill}),
        ]

    def shapes(self) -> list[Shape]:
        return []
