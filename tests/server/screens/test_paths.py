"""Bindings that could never show what their author meant."""

from typing import Literal

import pytest

from tests.support.screens import seated
from thinkwheel import FunctionHandler, HandlerError, Player, World, ui


class Table(World):
    phase: Literal["lobby", "playing"] = "lobby"
    stock: list[int] = []
    turn: Player | None = None


@pytest.mark.parametrize(
    ("path", "table", "problem"),
    [
        ("phase", {"playng": "Go"}, "'phase' is never 'playng'; did you mean 'playing'"),
        ("stock.length", None, "cannot count; keep the number in a field"),
        ("players", None, r"Table\.players is not a field"),
        ("paused", None, "copy it to one of another name"),
        ("turn", None, "'turn' is a Player; bind to one of its fields"),
    ],
)
def test_it_is_refused_when_shown(path, table, problem):
    sim, _, player = seated(Table)
    with pytest.raises(ValueError, match=problem):
        player.show("hud", ui.Text(ui.bind(sim.world, path, table=table)))


def test_a_placeholder_that_is_not_called_is_named():
    with pytest.raises(HandlerError, match=r"did you mean value\(\)\?"):
        FunctionHandler.of(Table.close, ui.value)
