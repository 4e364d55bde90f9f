"""One player's screen. It is shown once a round, and bindings keep it current."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from thinkwheel import FunctionHandler, ui

from .life import FULL_ENERGY, PRICES, UPGRADES, Core
from .looks import FLESH, FOOD, RADIUS, RIM, disc

if TYPE_CHECKING:
    from .dish import Dish

HELP = "Tap to reach out, eat gold and grow biggest!"
VOTING = "The round is over, and its players are voting on the next. It starts within {:clock}."
FINGER = 44  # the least height of something to tap
GAP = 4


def hud(dish: Dish, core: Core) -> ui.Node:
    """The whole dish is in view, with the panels above and below it on a phone held upright."""
    side, top = RADIUS + 50, RADIUS + 400
    camera = ui.Camera(
        view_size=(2 * side, 2 * side),
        bounds=(-side, -top, side, top),
        pan=True,
        zoom_range=(0.7, 3),
        on_click=FunctionHandler.of(core.aim, ui.point.x, ui.point.y),
    )
    return ui.Canvas(
        camera,
        ui.Canvas(
            disc(2 * RADIUS + 76, "#2c3a52", disc(2 * RADIUS + 64, "#161e2c")),
            world=True,
            name="dish",
        ),
        _marker(ui.bind(core, "x"), ui.bind(core, "y"), 120, shown=True),
        _marker(ui.bind(core, "goal.x"), ui.bind(core, "goal.y"), 30, shown=ui.bind(core, "goal")),
        _band(_status(dish, core), _leaderboard(dish, core), "top"),
        _band(_chat(dish, core), _shop(core), "bottom"),
        _banner(
            ui.bind(core, "eaten_by", format="Eaten by {}!"),
            "You start again in the white ring.",
            anchor="top-right",  # over the leaderboard, which is all that can be spared
            width=154,
            shown=ui.bind(core, "eaten_by", table={None: False}, default=True),
        ),
        _banner(
            ui.bind(dish, "result"),
            ui.bind(dish, "ends_at", countdown=True, format=VOTING),
            anchor="center",
            width=280,
            shown=ui.bind(dish, "playing", table={False: True}, default=False),
        ),
    )


def _marker(x: float, y: float, size: float, *, shown: bool) -> ui.Node:
    ring = ui.Image(
        size=(size, size), radius=size / 2, color="clear", border=5, border_color="white", x=x, y=y
    )
    return ui.Canvas(ring, world=True, layer=1, visible=shown, blocks_raycasts=False)


def _band(left: ui.Node, right: ui.Node, edge: Literal["top", "bottom"]) -> ui.Node:
    """A fifth of the screen's height. On a wide screen, the dish shows through its middle."""
    start = 0 if edge == "top" else 0.8
    return ui.Row(
        left,
        ui.Box(preferred_width=280, flex_width=6),
        right,
        anchor_min=(0, start),
        anchor_max=(1, start + 0.2),
        pivot=(0.5, float(edge == "bottom")),
        margin=0,
        padding=GAP,
        spacing=GAP / 2,
        align=edge,
    )


def _panel(*children: ui.Child, name: str, is_tall: bool = False) -> ui.Node:
    return ui.Panel(
        *children,
        name=f"{name} panel",
        color="#1f2431f2",
        padding=GAP + 2,
        spacing=GAP,
        radius=10,
        min_width=154,
        preferred_width=154,
        flex_width=1,
        flex_height=float(is_tall),
    )


def _banner(
    title: str, text: str, *, anchor: Literal["center", "top-right"], width: float, shown: bool
) -> ui.Node:
    return ui.Panel(
        ui.Text(title, bold=True, font_size=15, align="center"),
        ui.Text(text, font_size=13, align="center"),
        anchor=anchor,
        width=width,
        margin=GAP,
        padding=2 * GAP,
        spacing=GAP,
        border_color=FOOD,
        visible=shown,
        blocks_raycasts=False,
    )


def _small(text: str, color: str = "text") -> ui.Node:
    return ui.Text(text, font_size=12, color=color)


def _status(dish: Dish, core: Core) -> ui.Node:
    size = ui.bind(core, "size", format=f"{core.name}: {{}} cells")
    clock = ui.bind(dish, "ends_at", countdown=True, format="{:clock}")
    return _panel(
        ui.Row(
            ui.Text(size, bold=True, font_size=12, color=RIM[core.name], name="size"),
            ui.Spacer(),
            ui.Text(clock, bold=True, font_size=12, name="clock"),
            spacing=0,
        ),
        ui.ProgressBar(ui.bind(core, "energy"), max=FULL_ENERGY, color=FOOD, label="Energy"),
        ui.Row(
            _small(ui.bind(core, "energy", format="{:.0f} energy"), FOOD),
            ui.Spacer(),
            _small(ui.bind(core, "income", format="+{}/s"), FOOD),
        ),
        _small(HELP, "muted"),
        name="status",
    )


def _leaderboard(dish: Dish, core: Core) -> ui.Node:
    you = ui.bind(ui.item, "owner", table={None: "bot", core.owner: "you"})
    row = ui.Row(
        disc(10, ui.bind(ui.item, "name", table=FLESH)),
        _small(ui.bind(ui.item, "name")),
        _small(you, "muted"),
        ui.Spacer(),
        _small(ui.bind(ui.item, "size")),
        color=ui.bind(ui.item, "name", table={core.name: "control"}, default="clear"),
        padding=(6, 1),
        spacing=6,
        radius=5,
    )
    ranks = ui.List(ui.bind(dish, "cores"), row, sort_by="size", descending=True, spacing=0)
    view = ui.ScrollView(ranks, preferred_height=0, flex_height=1, name="leaderboard")
    return _panel(view, name="leaderboard", is_tall=True)


def _chat(dish: Dish, core: Core) -> ui.Node:
    line = ui.Row(
        _small(ui.bind(ui.item, "name"), ui.bind(ui.item, "name", table=RIM)),
        _small(ui.bind(ui.item, "text")),
        align="top-left",
        spacing=4,
    )
    lines = ui.List(ui.bind(dish, "chat"), line, spacing=2)
    return _panel(
        ui.ScrollView(lines, min_height=30, preferred_height=0, flex_height=1, stick_to_end=True),
        ui.InputField(
            name="chat",
            placeholder="Say something",
            font_size=13,
            height=FINGER,
            max_length=120,
            clear_on_submit=True,
            on_submit=FunctionHandler.of(dish.say, core.name, ui.value()),
        ),
        name="chat",
        is_tall=True,
    )


def _shop(core: Core) -> ui.Node:
    def button(name: str) -> ui.Node:
        price = ui.bind(core, f"levels.{name}", table=dict(enumerate(PRICES)), default="max")
        return ui.Button(
            _small(name.replace(" ", "\n")),
            ui.Spacer(),
            _small(price, FOOD),
            name=name,
            height=FINGER,
            min_width=0,
            preferred_width=0,
            flex_width=1,
            padding=(4, 0),
            spacing=0,
            enabled=ui.bind(core, f"affordable.{name}", default=False),
            on_click=FunctionHandler.of(core.buy, name),
        )

    buttons = [button(name) for name in UPGRADES]
    rows = [ui.Row(buttons[at : at + 2], spacing=GAP) for at in range(0, len(buttons), 2)]
    return _panel(rows, name="shop")
