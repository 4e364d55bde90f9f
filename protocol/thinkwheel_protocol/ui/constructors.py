"""One constructor for each type of node, and one for each material modifier."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.handler import FunctionHandler
from thinkwheel_protocol.ui import props as p
from thinkwheel_protocol.ui.build import Child, build, check_color
from thinkwheel_protocol.ui.keys import check_key
from thinkwheel_protocol.ui.node import CONTROLLER, OURS, STICK, Node
from thinkwheel_protocol.ui.steering import names_in
from thinkwheel_protocol.ui.values import Binding, Item


def Canvas(*children: Child, **props: Unpack[p.CanvasProps]) -> Node:
    """Cover the screen, or with `world=True` lie in the world. Nested, `order` lifts it out."""
    return build("Canvas", p.CanvasProps, props, children)


def Box(*children: Child, **props: Unpack[p.Common]) -> Node:
    """Stack children on top of each other, each placed by its own anchor."""
    return build("Box", p.Common, props, children)


def Row(*children: Child, **props: Unpack[p.GroupProps]) -> Node:
    """Lay children out from left to right."""
    return build("Row", p.GroupProps, props, children)


def Column(*children: Child, **props: Unpack[p.GroupProps]) -> Node:
    """Lay children out from top to bottom."""
    return build("Column", p.GroupProps, props, children)


def Panel(*children: Child, **props: Unpack[p.GroupProps]) -> Node:
    """A padded Column on the theme's background for panels."""
    return build("Panel", p.GroupProps, props, children)


def Grid(*children: Child, **props: Unpack[p.GridProps]) -> Node:
    """Lay children out in cells of one size."""
    return build("Grid", p.GridProps, props, children)


def Spacer() -> Node:
    """Take up the spare room in a Row or Column."""
    return Node("Spacer")


def List(items: Iterable[Any], row: Node, **props: Unpack[p.ListProps]) -> Node:
    """Repeat `row` for each element of a bound collection. In the row, `ui.item` is the element."""
    elements = items if isinstance(items, Binding | Item | Mapping) else list(items)
    if not isinstance(row, Node):
        raise TypeError(f"ui.List: row must be a node, not {row!r}")
    return build("List", p.ListProps, props, row, items=elements)


def Image(*children: Child, **props: Unpack[p.ImageProps]) -> Node:
    """A rectangle of `color`, or a `sprite` tinted by it. A `frame_size` makes that a sheet."""
    image = build("Image", p.ImageProps, props, children)
    _check_sheet(image.props)
    return image


def _check_sheet(props: Mapping[str, Any]) -> None:
    """A client would show the whole sheet or its first frame, with no word."""
    if props.keys() & {"frame", "animations"} and "frame_size" not in props:
        raise TypeError("ui.Image: give frame_size, the pixels of one frame of the sheet")
    known, chosen = props.get("animations", {}), props.get("animation")
    if isinstance(known, Binding):
        raise TypeError("ui.Image: animations cannot be bound; bind animation, which picks one")
    names = [chosen]
    if isinstance(chosen, Binding):
        names = [] if chosen.format else [pick for _, pick in chosen.table or ()]
        names.append(chosen.default)
    for name in names:
        if name is not None and name not in known:
            raise ValueError(f"ui.Image: there is no animation {name!r}{nearest(name, known)}")


def Animation(frames: Iterable[int], fps: float = 10, *, loop: bool = True) -> p.AnimationData:
    """Frames of a sheet, counted from 0 along its rows. Without `loop`, the last one stays."""
    return list(frames), fps, loop


def Text(text: str | float, **props: Unpack[p.TextProps]) -> Node:
    """Show text or a number, wrapped to the width that it gets."""
    return build("Text", p.TextProps, props, text=text)


def ProgressBar(value: float, **props: Unpack[p.ProgressProps]) -> Node:
    """Show `value` as a share of `max`, which is 1 unless given."""
    return build("ProgressBar", p.ProgressProps, props, value=value)


def Button(*children: Child, **props: Unpack[p.GroupProps]) -> Node:
    """Fire `on_click` when clicked, tapped or submitted from the keyboard."""
    return build("Button", p.GroupProps, props, children)


def Toggle(*children: Child, **props: Unpack[p.ToggleProps]) -> Node:
    """A check box, or inside a ToggleGroup a radio button."""
    return build("Toggle", p.ToggleProps, props, children)


def ToggleGroup(*children: Child, **props: Unpack[p.ToggleGroupProps]) -> Node:
    """Keep one of the Toggles inside on. Its value is that Toggle's name, or else its index."""
    return build("ToggleGroup", p.ToggleGroupProps, props, children)


def Slider(**props: Unpack[p.SliderProps]) -> Node:
    """Pick a number. `on_change` fires as it moves, `on_commit` when it is let go."""
    return build("Slider", p.SliderProps, props)


def Scrollbar(**props: Unpack[p.ScrollbarProps]) -> Node:
    """A bar on its own, with a value from 0 to 1. A ScrollView brings its own."""
    return build("Scrollbar", p.ScrollbarProps, props)


def ScrollView(*children: Child, **props: Unpack[p.ScrollProps]) -> Node:
    """A window onto a Column of children, or onto a Row if it scrolls horizontally."""
    return build("ScrollView", p.ScrollProps, props, children)


def Dropdown(options: Sequence[str], **props: Unpack[p.DropdownProps]) -> Node:
    """Pick one of `options`. `value` is an option or its index; `ui.value()` is the option."""
    if isinstance(options, str):
        raise TypeError(f"ui.Dropdown: options must be a list of strings, not {options!r}")
    return build("Dropdown", p.DropdownProps, props, options=options)


def InputField(**props: Unpack[p.InputProps]) -> Node:
    """Take text, or a number. Enter fires `on_submit`; the end of editing fires `on_commit`."""
    return build("InputField", p.InputProps, props)


def Modal(*children: Child, **props: Unpack[p.ModalProps]) -> Node:
    """A dialog that shuts out all behind it. Escape or a click outside it fires `on_close`."""
    return build("Modal", p.ModalProps, props, children)


def Camera(**props: Unpack[p.CameraProps]) -> Node:
    """The view of the world. Its pointer handlers hear what lands on the ground."""
    return build("Camera", p.CameraProps, props)


def Key(*keys: str, **props: Unpack[p.KeyProps]) -> Node:
    """Bind keys or buttons, such as "w", "Enter", "KeyW" (a place), "MouseLeft" or "GamepadA"."""
    if not keys:
        raise TypeError("ui.Key needs the name of at least one key")
    for key in keys:
        check_key(key)
    return build("Key", p.KeyProps, props, keys=keys)


def Sound(sound: str, **props: Unpack[p.SoundProps]) -> Node:
    """Loop a sound, or play it once `on` an emitted name. In the world, it fades at `reach`."""
    if not isinstance(sound, str | Binding | Item):
        raise TypeError(f"ui.Sound takes the name of a file in `assets`, not {sound!r}")
    return build(OURS + "Sound", p.SoundProps, props, sound=sound)


def Flash(*children: Child, on: str, **props: Unpack[p.FlashProps]) -> Node:
    """A box that shows for `seconds`, 0.1 by default, each time that this name is emitted."""
    if not isinstance(on, str):
        raise TypeError(f"ui.Flash: `on` is the name that an entity emits, not {on!r}")
    return build(OURS + "Flash", p.FlashProps, props, children, on=on)


def Stick(**props: Unpack[p.StickProps]) -> Node:
    """A stick for a thumb or a gamepad. Its value is (x, y), at most 1 long, and (0, 0) at rest."""
    return build(STICK, p.StickProps, props)


def Controller(step: FunctionHandler[Any], **props: Unpack[p.Identity]) -> Node:
    """Give a predicted method an input each tick, from `ui.axis`, `ui.held` and `ui.aim`."""
    if not isinstance(step, FunctionHandler) or step.target is None:
        raise TypeError(
            "ui.Controller takes the predicted method of one entity, as in "
            f"FunctionHandler.of(soldier.step, ...), not {step!r}"
        )
    keys = dict.fromkeys(name for each in step.parameters.values() for name in names_in(each))
    return build(CONTROLLER, p.Identity, props, on_tick=step, keys=[*keys])


def Custom(
    type: str, *children: Child, data: Mapping[str, Any] | None = None, **props: Unpack[p.Common]
) -> Node:
    """A node of a type that the client registers. `data` holds the type's own properties."""
    if type.startswith(OURS):
        raise ValueError(f"ui.Custom: {type!r} starts with {OURS!r}, as only built-in types do")
    own = {name: value for name, value in (data or {}).items() if value is not None}
    return build(type, p.Common, props, children, **own)


def Tint(color: str) -> p.Modifier:
    """Multiply the node's colors, and those of the outline and shadow given before it."""
    return ("tint", check_color(color))


def Fade(opacity: float) -> p.Modifier:
    """Multiply the opacity of the node alone. The `opacity` property reaches its children too."""
    return ("fade", opacity)


def Outline(color: str = "black", width: float = 1) -> p.Modifier:
    """Draw a line around the node's shapes."""
    return ("outline", check_color(color), width)


def Shadow(color: str = "#0008", x: float = 0, y: float = 2) -> p.Modifier:
    """Draw the node's shapes again behind it, shifted and in one color."""
    return ("shadow", check_color(color), x, y)
