"""The layout of a Grid, one axis at a time."""

import math

from thinkwheel_client.ui.geometry import pair
from thinkwheel_client.ui.layout import Need, alignment, flow, measure, padding
from thinkwheel_client.ui.widget import Widget


def grid_size(widget: Widget, axis: int) -> Need:
    count = len(flow(widget))
    columns, rows = widget.props.get("columns"), widget.props.get("rows")
    if columns:
        least = preferred = math.ceil(count / columns) if axis else columns
    elif rows:
        least = preferred = rows if axis else math.ceil(count / rows)
    elif axis == 0:
        least, preferred = 1, math.ceil(math.sqrt(count))
    else:
        least = preferred = math.ceil(count / _cells_that_fit(widget, 0))
    padded = padding(widget, axis)[1]
    return Need(padded + _span(widget, axis, least), padded + _span(widget, axis, preferred))


def arrange_grid(widget: Widget, axis: int) -> None:
    props, children = widget.props, flow(widget)
    if axis == 0 or not children:  # where a cell goes can depend on the grid's height
        width = _cell(widget, 0)
        for child in children:
            child._put(0, child._position[0], width)
        return
    count = len(children)
    fixed = 0 if props.get("columns") else 1 if props.get("rows") else None
    if fixed is None:
        lines = [_cells_that_fit(widget, 0), _cells_that_fit(widget, 1)]
    else:
        lines = [props["rows" if fixed else "columns"]] * 2
        lines[1 - fixed] = math.ceil(count / lines[fixed])
    along = 1 if props.get("vertical") else 0
    across, run = 1 - along, lines[along]
    used = [0, 0]
    used[along] = min(run, count)
    used[across] = min(lines[across], count if fixed == across else math.ceil(count / run))

    cell = (_cell(widget, 0), _cell(widget, 1))
    gap, align, corner = pair(props["spacing"]), alignment(widget), props.get("start", "top-left")
    mirrored = ("right" in corner, "bottom" in corner)
    origin = []
    for i in (0, 1):
        start, padded = padding(widget, i)
        origin.append(start + (widget.size[i] - padded - _span(widget, i, used[i])) * align[i])
    for number, child in enumerate(children):
        index = [0, 0]
        index[across], index[along] = divmod(number, run)
        # The last children each take a line of their own, so that no fixed line stays empty.
        if fixed == across and used[across] - (count - number) > index[across]:
            index[across], index[along] = used[across] - (count - number), 0
        for i in (0, 1):
            step = used[i] - 1 - index[i] if mirrored[i] else index[i]
            child._put(i, origin[i] + step * (cell[i] + gap[i]), cell[i])


def _cell(widget: Widget, axis: int) -> float:
    if "cell" in widget.props:
        return max(0, pair(widget.props["cell"])[axis])
    return max((measure(child, axis).preferred for child in flow(widget)), default=0)


def _span(widget: Widget, axis: int, cells: int) -> float:
    gap = pair(widget.props["spacing"])[axis]
    return max(0, cells * (_cell(widget, axis) + gap) - gap)


def _cells_that_fit(widget: Widget, axis: int) -> int:
    gap = pair(widget.props["spacing"])[axis]
    pitch = _cell(widget, axis) + gap
    room = widget.size[axis] - padding(widget, axis)[1]
    return max(1, math.floor((room + gap + 0.001) / pitch) if pitch > 0 else len(widget.children))
