"""Finds room for a frontend's own button, such as its mute, among a game's controls."""

from collections.abc import Iterable, Iterator

from thinkwheel_client.ui.geometry import Box
from thinkwheel_client.ui.widget import Widget


def lift_for(roots: Iterable[Widget], box: Box) -> float:
    """Return how far a box must rise to cover no control. With no room anywhere above, it stays."""
    left, top, right, bottom = box
    boxes = (each for root in roots for each in _fixed_controls(root))
    in_line = [each for each in boxes if each[0] < right and left < each[2]]
    lift = 0.0
    for _, start, _, end in sorted(in_line, key=lambda each: -each[3]):
        if start < bottom - lift and top - lift < end:
            lift = bottom - start
    return lift if lift <= top else 0


def _fixed_controls(widget: Widget) -> Iterator[Box]:
    """What comes and goes, or scrolls by, is left out: the button would never keep still."""
    if not widget.visible or widget._space.in_world:
        return
    if widget.node.type in ("Camera", "Modal", "ScrollView"):
        return
    is_control = widget.selectable or widget._hears("down") or widget._hears("click")
    if is_control and widget.props.get("raycast") is not False:
        yield widget.screen_box
    else:
        for child in widget.children:
            yield from _fixed_controls(child)
