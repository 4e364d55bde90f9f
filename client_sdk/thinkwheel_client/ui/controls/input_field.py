"""Text entry. Positions in the text count code points."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Protocol

from thinkwheel_client.ui import dirty, theme
from thinkwheel_client.ui.controls.field_lines import FieldLines
from thinkwheel_client.ui.controls.numbers import Reading, read_number
from thinkwheel_client.ui.controls.selectable import Control
from thinkwheel_client.ui.draw import Shape
from thinkwheel_client.ui.events import Event, execute
from thinkwheel_client.ui.geometry import Box, Point, clamp
from thinkwheel_client.ui.layout import Need
from thinkwheel_client.ui.reconcile import refresh
from thinkwheel_client.ui.text import clusters, word_at
from thinkwheel_client.ui.widget import context_of, own_rect, screen_scale
from thinkwheel_protocol.ui.formatting import is_number, to_text
from thinkwheel_protocol.ui.node import Node

_PADDING = (10, 8)
_MULTILINE_ROWS = 4
_CARET = 1.5
_NOTE = {
    "padding": (6, 2),
    "radius": 4,
    "color": "danger",
    "maskable": False,
    "blocks_raycasts": False,
}
_NOTE_ROOM = 24
_NOTE_TEXT = {"font_size": 13, "wrap": False, "color": "white"}
_CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff]")


class EditedField(Protocol):
    """The InputField that is being edited, as a frontend sees it."""

    @property
    def text(self) -> str:
        """What has been typed."""

    @property
    def selection(self) -> tuple[int, int]:
        """Where the selection starts and ends, in code points."""

    @property
    def selected_text(self) -> str:
        """What to copy. A password gives nothing."""

    @property
    def screen_box(self) -> Box:
        """Where it is on the screen."""

    @property
    def props(self) -> Mapping[str, Any]:
        """Its properties, such as `content` and `multiline`."""


class InputField(Control):
    defaults = {
        "color": "field",
        "radius": theme.RADIUS,
        "border": 1,
        "font_size": theme.FONT_SIZE,
        "content": "text",
        "max_length": 1000,
    }
    role = "textbox"

    editing = False
    anchor = 0  # the end of the selection that stays put
    caret = 0
    _original = ""
    _has_typed = False  # since editing began, or the last submit
    _left_at = (0, 0)  # the anchor and caret when editing last ended
    scroll: Point = (0, 0)
    _follows_caret = False  # until the wheel takes the text elsewhere

    @property
    def text(self) -> str:
        return str(self._value)

    @property
    def value(self) -> str | float | None:
        return self._read().number if self._is_numeric else self.text

    @property
    def _is_numeric(self) -> bool:
        return self.props["content"] in ("integer", "decimal")

    @property
    def _problem(self) -> str:
        return self._read().problem if self._is_numeric else ""

    def _read(self) -> Reading:
        if len(self.text) > (self.props["max_length"] or math.inf):
            return Reading(None, "Too long")
        return read_number(self.text, self.props["content"] == "integer")

    @property
    def selection(self) -> tuple[int, int]:
        return min(self.anchor, self.caret), max(self.anchor, self.caret)

    @property
    def selected_text(self) -> str:
        start, end = self.selection
        return "" if self.props["content"] == "password" else self.text[start:end]

    @property
    def engaged(self) -> bool:
        return self.editing

    @property
    def _depends_on_content(self) -> bool:
        return False

    @property
    def _has_ring(self) -> bool:
        return not self.editing

    def normalize(self, value: Any) -> str:
        text = f"{value:z.10f}".rstrip("0").rstrip(".") if is_number(value) else to_text(value)
        return self._admit("", text, "")

    def _admit(self, before: str, typed: str, after: str) -> str:
        """Return as much of `typed` as may stand between `before` and `after`."""
        if self._is_numeric:  # to leave a character out would make it another number
            return _CONTROL_CHARACTERS.sub("\ufffd", typed.strip("\t\r\n").replace("\n", "\t"))
        typed = _CONTROL_CHARACTERS.sub("", typed.replace("\t", " "))
        if not self.props.get("multiline"):
            typed = typed.replace("\n", " ")
        room = (self.props["max_length"] or math.inf) - len(before) - len(after)
        if len(typed) <= room:
            return typed
        admitted = ""
        for piece in clusters(typed):
            if len(admitted) + len(piece) > room:
                break
            admitted += piece
        return admitted

    def changed(self, before: Mapping[str, Any]) -> None:
        super().changed(before)
        self.anchor, self.caret = min(self.anchor, len(self.text)), min(self.caret, len(self.text))
        if self._is_numeric:
            dirty.vertices(self)

    def announce(self, event: str) -> None:
        if not self._problem:
            super().announce(event)

    # Editing

    def insert(self, typed: str) -> None:
        """Type or paste over the selection."""
        start, end = self.selection
        before, after = self.text[:start], self.text[end:]
        admitted = self._admit(before, typed, after)
        if admitted or not typed:
            caret = start + len(admitted)
            self.set_text(before + admitted + after, caret, caret)

    def set_text(self, text: str, anchor: int, caret: int) -> None:
        """Take the text and selection of a frontend's own input element."""
        self.anchor, self.caret = (len(self.normalize(text[: max(0, i)])) for i in (anchor, caret))
        self._follows_caret = True
        self._has_typed |= self.normalize(text) != self.text
        if self.edit(text):
            context_of(self).focus.reveal(self)
        else:
            refresh(self)

    def on_select(self, event: Event) -> None:
        self._begin()

    def on_deselect(self, event: Event) -> None:
        self._end()

    def on_down(self, event: Event) -> None:
        super().on_down(event)
        if event.button != 0:
            return
        self._begin()
        index = self._index_at(event)
        if context_of(self).is_held("shift"):
            self._select(self.anchor, index)
        elif event.clicks == 1:
            self._select(index, index)
        else:
            self._select(*self._run_at(index, by_word=event.clicks == 2))

    def on_scroll(self, event: Event) -> None:
        if self._overflow(1) > 0:
            self.scroll = self.scroll[0], self.scroll[1] + event.delta[1] / screen_scale(self)
            self._follows_caret = False
            refresh(self)

    def on_drag_start(self, event: Event) -> None:
        if event.touch or event.button != 0:  # a finger scrolls the form
            event.decline()

    def on_drag(self, event: Event) -> None:
        self._follows_caret = True
        self._select(self.anchor, self._index_at(event))

    def take_key(self, key: str, shift: bool, ctrl: bool) -> bool:
        if not self.editing:
            if key == "enter":
                self._begin()
            return key in ("enter", "space")
        if key == "tab":
            return False
        if key == "enter" and self.props.get("multiline") and not ctrl:
            self.insert("\n")
        elif key == "enter":
            self._submit()
        elif key == "escape":
            self.edit(self._original)
            execute(self, Event("cancel"))
            self._leave()
        elif key == "a" and ctrl:
            self._select(0, len(self.text))
        elif key in ("backspace", "delete"):
            if self.anchor == self.caret:
                self.caret = self._step(-1 if key == "backspace" else 1, ctrl)
            self.insert("")
        elif (target := self._target(key, shift, ctrl)) is not None:
            self._follows_caret = True
            self._select(self.anchor if shift else target, target)
        return True

    def _hears(self, event: str) -> bool:
        if event == "scroll":
            return "on_scroll" in self.props or self._overflow(1) > 0
        # Escape has already been dealt with, unless editing is over and it should close a dialog.
        return event != "cancel" and super()._hears(event)

    def _take_move(self, x: int, y: int) -> bool:
        return self.editing

    def _is_mid_sentence(self) -> bool:
        return self.editing and self._has_typed

    def _refocused(self) -> None:
        self._select(*self._left_at)

    def _submit(self) -> None:
        if context_of(self).focus.is_shut_out(self):
            self._has_typed = False  # the server would refuse it, so it waits for the dialog
            return
        self.announce("submit")
        if (selected := self.tree.selected) and selected._problem:  # it, or another field of a form
            return
        if self.props.get("clear_on_submit"):
            self._original = ""
            self.set_text("", 0, 0)
            self._has_typed = False
        else:
            self._leave()

    def _leave(self) -> None:
        self._end()
        context_of(self).focus.leave()

    def _begin(self) -> None:
        if not self.editing:
            self.editing, self._original, self._has_typed = True, self.text, False
            self._select(0, len(self.text))

    def _end(self) -> None:
        dirty.vertices(self)
        if self.editing:
            self.editing, self._left_at = False, (self.anchor, self.caret)
            self._follows_caret, self.scroll = False, (0, self.scroll[1])
            self._select(0, 0)
            self.await_field()
            self.announce("commit")

    def _select(self, anchor: int, caret: int) -> None:
        self.anchor, self.caret = anchor, caret
        dirty.vertices(self)
        refresh(self)

    def _target(self, key: str, shift: bool, ctrl: bool) -> int | None:
        text, caret = self.text, self.caret
        if key in ("arrowleft", "arrowright"):
            if self.anchor != caret and not shift:
                return self.selection[key == "arrowright"]
            return self._step(1 if key == "arrowright" else -1, ctrl)
        lines = self._lines()
        x, row = lines.place_of(caret)
        if key == "home":
            return 0 if ctrl else lines.stops(row)[0]
        if key == "end":
            return len(text) if ctrl else lines.stops(row)[-1]
        if key in ("arrowup", "arrowdown"):
            return lines.nearest(x, row + 1 if key == "arrowdown" else row - 1)
        if key in ("pageup", "pagedown") and self.props.get("multiline"):
            rows = max(1, int(self._room(1) // self._line_height))
            return lines.nearest(x, row + rows if key == "pagedown" else row - rows)
        return None

    def _run_at(self, index: int, by_word: bool) -> tuple[int, int]:
        """Return the word or the line around an index. A password shows no words."""
        text = self.text
        if by_word and self.props["content"] != "password":
            return word_at(text, index)
        return text.rfind("\n", 0, index) + 1, (text + "\n").index("\n", index)

    def _step(self, direction: int, by_word: bool) -> int:
        text = self.text
        if by_word:
            stops = [0, *(word.end() for word in re.finditer("[ \n]+", text)), len(text)]
        else:
            stops = [0, *accumulate(map(len, clusters(text)))]
        if direction < 0:
            return max((stop for stop in stops if stop < self.caret), default=0)
        return min((stop for stop in stops if stop > self.caret), default=len(text))

    # Showing

    @property
    def _line_height(self) -> float:
        return float(self.props["font_size"] * theme.LINE_HEIGHT)

    def _lines(self) -> FieldLines:
        is_secret = self.props["content"] == "password"
        wraps = self.props.get("multiline") and not is_secret and self._room(0) > 0
        return FieldLines(
            "•" * len(self.text) if is_secret else self.text,
            self._room(0) if wraps else math.inf,
            lambda text: self.tree.metrics.text_width(text, self.props["font_size"], False),
        )

    def _room(self, axis: int) -> float:
        return self.size[axis] - 2 * _PADDING[axis]

    def _overflow(self, axis: int, lines: FieldLines | None = None) -> float:
        """Return how far the text can scroll."""
        lines = lines or self._lines()
        if axis == 0:
            return lines.width + _CARET - self._room(0)
        count = len(lines.lines)
        return count * self._line_height - self._room(1) if count > 1 else 0

    def _index_at(self, event: Event) -> int:
        x, y = self.children[0].children[0].to_local(event.x, event.y)
        lines = self._lines()
        return lines.nearest(x, int(clamp(y // self._line_height, 0, len(lines.lines) - 1)))

    def content_size(self, axis: int) -> Need:
        if axis == 0:
            return Need(60, theme.CONTROL_WIDTH)
        rows = _MULTILINE_ROWS if self.props.get("multiline") else 1
        height = rows * self._line_height + 2 * _PADDING[1]
        return Need(height, height)

    def compose(self) -> Sequence[Node]:
        props, height, lines = self.props, self._line_height, self._lines()
        label = {
            "key": "text",
            "anchor": "top-left",
            "wrap": False,
            "font_size": props["font_size"],
            "text": lines.text or props.get("placeholder", ""),
            "color": "text" if self.text else "muted",
        }
        parts = [Node("Text", label)]
        caret_x, row = lines.place_of(self.caret)
        caret = caret_x, row * height
        if self.editing:
            highlights = [self._mark(*span, "accent") for span in lines.spans(*self.selection)]
            parts = [*highlights, *parts, self._mark(caret_x, row, _CARET, "text")]
        scroll = list(self.scroll)
        for axis, extent in enumerate((_CARET, height)):
            if self._follows_caret:
                scroll[axis] = clamp(
                    scroll[axis], caret[axis] + extent - self._room(axis), caret[axis]
                )
            scroll[axis] = clamp(scroll[axis], 0, self._overflow(axis, lines))
        x, y = self.scroll = scroll[0], scroll[1]
        page: dict[str, Any] = {
            "anchor": "top-left",
            "x": -x,
            "y": -y,
            "width": 0,
            "height": height,
        }
        if not props.get("multiline"):
            page |= {"anchor": "left", "y": 0}
        window = {"anchor": "fill", "padding": _PADDING, "clip": True, "clip_padding": (8, 4)}
        nodes = [Node("Box", window, (Node("Box", page, tuple(parts)),))]
        if self.editing and self._problem:
            nodes.append(self._note())
        return nodes

    def _note(self) -> Node:
        """It goes above the field if there is room, where no finger or keyboard covers it."""
        place = {"anchor": "top-left", "pivot": (0, 1), "y": -2}
        if self.screen_box[1] < _NOTE_ROOM * screen_scale(self):
            place = {"anchor": "bottom-left", "pivot": (0, 0), "y": 2}
        return Node("Box", _NOTE | place, (Node("Text", {**_NOTE_TEXT, "text": self._problem}),))

    def _mark(self, x: float, row: int, width: float, color: str) -> Node:
        box = {"x": x, "y": row * self._line_height, "width": width, "height": self._line_height}
        return Node("Image", {"key": color, "anchor": "top-left", "color": color, **box})

    def shapes(self) -> list[Shape]:
        if self.editing or self._problem:
            edge = self.color("", "danger" if self._problem else "accent")
            return [own_rect(self, self.color("color")), own_rect(self, edge, 2)]
        return super().shapes()

    def _laid_out(self) -> None:
        if self.editing or self.props.get("multiline"):
            refresh(self)
