"""The properties that each constructor takes. Type checkers and the constructors both read these.

Any but `name`, `key`, `start_hidden`, `touch_only` and the handlers may be bound. Y points down.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from thinkwheel_protocol.handler import FunctionHandler
from thinkwheel_protocol.ui.actions import Action
from thinkwheel_protocol.ui.values import Source

THEME_COLORS = (
    *("accent", "success", "warning", "danger", "text", "muted"),
    *("background", "panel", "field", "control", "line", "white", "black", "clear"),
)
_HEX = "#([0-9a-fA-F]{3,4}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8})"

Color = Annotated[str, Meta(pattern=f"^({_HEX}|{'|'.join(THEME_COLORS)})$")]
Number = Annotated[float, Meta(ge=-1e15, le=1e15)]  # the bounds keep out NaN and infinity
Positive = Annotated[float, Meta(gt=0, le=1e15)]
Count = Annotated[int, Meta(ge=0)]
Pair = tuple[Number, Number]
Insets = Number | Pair | tuple[Number, Number, Number, Number]
"""One number, (horizontal, vertical) or (left, top, right, bottom)."""
Step = FunctionHandler[Any] | Callable[[Any], object] | Action
Handler = Step | Sequence[Step] | None
"""A list holds actions, and at most one of the others."""
Modifier = tuple[Any, ...] | Callable[[Any], Any]
ModifierData = (
    tuple[Literal["tint"], Color]
    | tuple[Literal["fade"], Number]
    | tuple[Literal["outline"], Color, Number]
    | tuple[Literal["shadow"], Color, Number, Number]
)
AnimationData = tuple[Annotated[Sequence[Count], Meta(min_length=1)], Positive, bool]
"""Frames, frames a second, and whether it loops."""
Fit = Literal["preferred", "min", "none"]
Side = Literal[
    "top-left", "top", "top-right", "left", "center", "right", "bottom-left", "bottom",
    "bottom-right",
]  # fmt: skip
Anchor = Literal[Side, "fill", "fill-top", "fill-bottom", "fill-left", "fill-right"]
Cursor = Literal[
    "default", "none", "pointer", "text", "crosshair", "move", "grab", "grabbing", "not-allowed",
    "wait", "progress", "help", "ew-resize", "ns-resize", "nwse-resize", "nesw-resize",
]  # fmt: skip


class Identity(TypedDict, total=False):
    name: str
    key: str | int
    visible: bool
    enabled: bool
    start_hidden: bool


class PointerHandlers(TypedDict, total=False):
    on_enter: Handler
    on_exit: Handler
    on_pointer_move: Handler
    on_down: Handler
    on_up: Handler
    on_click: Handler
    on_right_click: Handler
    on_middle_click: Handler
    on_drag_ready: Handler
    on_drag_start: Handler
    on_drag: Handler
    on_drag_end: Handler
    on_drop: Handler
    on_scroll: Handler


class Common(Identity, PointerHandlers, total=False):
    # The rectangle
    anchor: Anchor
    anchor_min: Pair
    anchor_max: Pair
    pivot: Pair
    position: Pair
    x: Number
    y: Number
    size: Number | Pair
    width: Number
    height: Number
    margin: Number
    scale: Number | Pair
    rotation: Number
    yaw: Number
    # What it asks of a Row or Column, and how it fits its content outside one
    min_width: Number
    min_height: Number
    preferred_width: Number
    preferred_height: Number
    max_width: Number
    max_height: Number
    flex_width: Number
    flex_height: Number
    fit_width: Fit
    fit_height: Fit
    ignore_layout: bool
    padding: Insets
    # Paint
    color: Color
    radius: Number
    border: Number
    border_color: Color
    opacity: Number
    modifiers: Sequence[Modifier]
    clip: bool
    clip_padding: Insets
    mask: Literal[False, True, "hidden"]
    maskable: bool
    # Input
    raycast: bool
    raycast_padding: Insets
    raycast_filter: Callable[[float, float], bool]
    blocks_raycasts: bool
    ignore_parent_groups: bool
    hit_reversed: bool
    drag_data: Any
    label: str
    cursor: Cursor
    tooltip: str
    navigation: Literal["automatic", "horizontal", "vertical", "explicit", "none"]
    navigation_wrap: bool
    nav_left: str
    nav_right: str
    nav_up: str
    nav_down: str
    autofocus: bool
    touch_only: bool
    on_select: Handler
    on_deselect: Handler
    on_move: Handler
    on_submit: Handler
    on_cancel: Handler


class CanvasProps(Common, total=False):
    layer: int
    order: int
    world: bool
    camera: str
    distance: Number
    scale_factor: Positive
    reference_size: tuple[Positive, Positive]
    match: Number | Literal["expand", "shrink"]
    unit: Literal["cm", "mm", "in", "pt", "pica"]


class GroupProps(Common, total=False):
    spacing: Number
    align: Side
    reverse: bool
    control_width: bool
    control_height: bool
    expand_width: bool
    expand_height: bool
    use_scale: bool


class GridProps(Common, total=False):
    cell: Pair
    spacing: Number | Pair
    align: Side
    columns: Count
    rows: Count
    start: Literal["top-left", "top-right", "bottom-left", "bottom-right"]
    vertical: bool


class ListProps(GroupProps, total=False):
    horizontal: bool
    columns: Count
    key_by: str
    sort_by: str
    descending: bool
    limit: Count
    lazy: bool


class ImageProps(Common, total=False):
    sprite: str
    slice: Insets
    fill: Number
    fill_from: Literal["left", "right", "top", "bottom"]
    alpha_threshold: Number
    region: tuple[Count, Count, Positive, Positive]
    frame_size: tuple[Positive, Positive]
    frame: Count
    animations: Mapping[str, AnimationData]
    animation: str
    flip_x: bool
    flip_y: bool
    crisp: bool


class TextProps(Common, total=False):
    font_size: Positive
    bold: bool
    wrap: bool
    align: Side


class ProgressProps(Common, total=False):
    max: Number


class ToggleProps(GroupProps, total=False):
    value: bool
    on_change: Handler


class ToggleGroupProps(GroupProps, total=False):
    horizontal: bool
    allow_off: bool
    on_change: Handler


class TrackProps(Common, total=False):
    value: Number
    vertical: bool
    on_change: Handler
    on_commit: Handler


class SliderProps(TrackProps, total=False):
    min: Number
    max: Number
    whole: bool


class ScrollbarProps(TrackProps, total=False):
    handle_size: Number
    steps: Count


class ScrollProps(Common, total=False):
    direction: Literal["vertical", "horizontal", "both"]
    movement: Literal["elastic", "clamped", "unrestricted"]
    inertia: bool
    sensitivity: Number
    scrollbars: bool
    stick_to_end: bool
    spacing: Number


class DropdownProps(Common, total=False):
    value: int | str
    on_change: Handler


class InputProps(Common, total=False):
    value: str | Number
    placeholder: str
    content: Literal["text", "integer", "decimal", "password"]
    max_length: Count
    multiline: bool
    clear_on_submit: bool
    font_size: Positive
    on_change: Handler
    on_commit: Handler


class ModalProps(GroupProps, total=False):
    title: str
    order: int
    exclusive: bool
    on_close: Handler


class CameraProps(Identity, PointerHandlers, total=False):
    follow: Source | None
    position: Pair
    x: Number
    y: Number
    zoom: Positive
    view_size: tuple[Positive, Positive]
    zoom_range: tuple[Positive, Positive]
    pan: bool | Literal["secondary"]
    bounds: tuple[Number, Number, Number, Number] | Literal["map"]
    fog: bool | Color
    depth: int
    far: Number
    steer: Literal["press", "hover"]
    on_steer: Handler
    cursor: Cursor


class StickProps(Common, total=False):
    gamepad: Literal["left", "right", "none"]
    dead_zone: Annotated[float, Meta(ge=0, lt=1)]
    on_change: Handler


class SoundProps(TypedDict, total=False):
    name: str
    key: str | int
    visible: bool
    volume: Annotated[float, Meta(ge=0, le=1)]
    reach: Positive
    on: str


class FlashProps(Common, total=False):
    seconds: Positive


class KeyProps(Identity, total=False):
    on_press: Handler
    on_release: Handler
