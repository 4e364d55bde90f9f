"""What each property can hold, and what has to be rebuilt when it changes."""

from collections.abc import Sized
from enum import Enum

from thinkwheel_protocol.ui.formatting import is_number
from thinkwheel_protocol.ui.node import ACTIONS, CURSOR, OURS, START_HIDDEN, TOOLTIP


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A change to a property that is in none of these sets dirties layout and vertices.
STRUCTURE = _names("visible world camera layer order distance depth far maskable ignore_layout")
PLACEMENT = _names(
    "scale rotation yaw opacity enabled ignore_parent_groups clip clip_padding mask raycast_padding"
)
VERTICES = _names("color radius border border_color fill fill_from slice")
MATERIAL = _names("modifiers")
INERT = _names(
    "name key label drag_data raycast raycast_filter blocks_raycasts hit_reversed alpha_threshold"
    " navigation navigation_wrap nav_left nav_right nav_up nav_down autofocus value items"
) | {ACTIONS, CURSOR, START_HIDDEN, TOOLTIP}

_NUMBERS = _names(
    "volume snap "
    "x y width height margin rotation yaw min_width min_height preferred_width preferred_height"
    " max_width max_height flex_width flex_height radius border opacity layer order distance fill"
    " alpha_threshold min max handle_size sensitivity depth far"
)
_POSITIVE = _names("scale_factor font_size zoom reach seconds diameter")
_COUNTS = _names("frame columns rows limit steps max_length")
_FLAGS = _names(
    "flip_x flip_y crisp "
    "visible enabled ignore_layout clip maskable raycast blocks_raycasts ignore_parent_groups"
    " hit_reversed navigation_wrap autofocus world reverse control_width control_height"
    " expand_width expand_height use_scale vertical horizontal descending bold wrap allow_off"
    " whole inertia scrollbars stick_to_end multiline clear_on_submit lazy pan"
)
_WORDS = _names(
    "animation sound "
    "anchor align fit_width fit_height color border_color label navigation nav_left nav_right"
    " nav_up nav_down camera unit start key_by sort_by sprite fill_from direction movement"
    " placeholder content title steer"
)
_POSITIVE_PAIRS = _names("reference_size view_size zoom_range frame_size")
# The lengths that a list of numbers may have. 0 allows one number on its own.
_LENGTHS = {
    **dict.fromkeys(("anchor_min", "anchor_max", "pivot", "cell", *_POSITIVE_PAIRS), (2,)),
    **dict.fromkeys(("scale", "spacing"), (0, 2)),
    **dict.fromkeys(("padding", "clip_padding", "raycast_padding", "slice"), (0, 2, 4)),
    **dict.fromkeys(("bounds", "region"), (4,)),
}
# On any other type of node, such a name may be a Custom node's own data.
_OF_ONE_TYPE = {
    **dict.fromkeys(_names("region frame_size frame animation flip_x flip_y crisp"), "Image"),
    **dict.fromkeys(_names("sound volume reach"), OURS + "Sound"),
    "seconds": OURS + "Flash",
    **dict.fromkeys(_names("diameter snap"), OURS + "Points"),
    "fog": "Camera",
}


def truthy(value: object) -> bool:
    return len(value) > 0 if isinstance(value, Sized) else bool(value)


def accept(kind: str, name: str, value: object) -> object:
    """Return what a binding gave if the property can hold it, or else None, for its default."""
    if isinstance(value, Enum):
        value = value.value
    if _OF_ONE_TYPE.get(name, kind) != kind:
        return value
    if kind == "Camera" and (name, value) in (("bounds", "map"), ("pan", "secondary")):
        return value
    if name in _FLAGS:
        return truthy(value)
    if name == "fog":
        return value if isinstance(value, str) else truthy(value)
    if name in _NUMBERS:
        fits = is_number(value)
    elif name in _POSITIVE:
        fits = is_number(value) and value > 0
    elif name in _COUNTS:
        return int(value) if is_number(value) and value >= 0 else None
    elif name in _WORDS:
        fits = isinstance(value, str)
    elif name in _LENGTHS and isinstance(value, list | tuple):
        fits = len(value) in set(_LENGTHS[name]) - {0} and all(
            is_number(each) and (each > 0 or name not in _POSITIVE_PAIRS) for each in value
        )
    elif name in _LENGTHS:
        fits = 0 in _LENGTHS[name] and is_number(value)
    elif name == "modifiers":
        fits = isinstance(value, list | tuple) and all(map(_is_modifier, value))
    else:
        fits = True
    return value if fits else None


def _is_modifier(value: object) -> bool:
    match value:
        case ["tint", str()]:
            return True
        case ["fade", x] | ["outline", str(), x]:
            return is_number(x)
        case ["shadow", str(), x, y]:
            return is_number(x) and is_number(y)
    return False
