"""One player's screen. It is shown once a round, and bindings keep it current."""

from __future__ import annotations

from typing import TYPE_CHECKING

from thinkwheel import FunctionHandler, ui

from .life import FULL_ENERGY, PRICES, UPGRADES, Core
from .looks import FLESH, FOOD, RADIUS, RIM, disc

if TYPE_CHECKING:
    from .dish import Dish

HELP = "Grow the biggest! Click to reach out: eat gold, cut off arms, swallow cores."


def hud(dish: Dish, core: Core) -> ui.Node:
    side, top = RADIUS + 50, RADIUS + 150
    camera = ui.Camera(
        follow=core,
        view_size=(700, 880),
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
        _marker(ui.bind(core, "x"), ui.bind(core, "y"), 54, shown=True),
        _marker(ui.bind(core, "goal.x"), ui.bind(core, "goal.y"), 30, shown=ui.bind(core, "goal")),
        ui.Row(
            _status(dish, core),
            ui.Spacer(),
            _leaderboard(dish, core),
            anchor="fill-top",
            align="top",
            margin=8,
            spacing=3,
        ),
        ui.Row(
            _chat(dish, core),
            ui.Spacer(),
            _shop(core),
            anchor="fill-bottom",
            align="bottom",
            margin=8,
            spacing=3,
        ),
    )


def _marker(x: float, y: float, size: float, *, shown: bool) -> ui.Node:
    ring = ui.Image(
        size=(size, size), radius=size / 2, color="clear", border=3, border_color="white", x=x, y=y
    )
    return ui.Canvas(ring, world=True, layer=1, visible=shown, blocks_raycasts=False)


def _panel(*children: ui.Child) -> ui.Node:
    return ui.Panel(
        *children,
        color="#1f2431f2",
        padding=10,
        spacing=5,
        min_width=150,
        preferred_width=230,
        flex_width=0,
    )


def _small(text: str, color: str = "text") -> ui.Node:
    return ui.Text(text, font_size=13, color=color)


def _status(dish: Dish, core: Core) -> ui.Node:
    clock = ui.bind(dish, "ends_at", countdown=True, format="{:clock}")
    return _panel(
        ui.Row(
            ui.Text(f"You are {core.name}", bold=True, font_size=14, color=RIM[core.name]),
            ui.Spacer(),
            ui.Text(clock, bold=True, font_size=14, name="clock"),
            spacing=0,
        ),
        ui.ProgressBar(ui.bind(core, "energy"), max=FULL_ENERGY, color=FOOD, label="Energy"),
        ui.Row(
            _small(ui.bind(core, "energy", format="{:.0f} energy"), FOOD),
            ui.Spacer(),
            _small(ui.bind(core, "income", format="+{}/s"), FOOD),
        ),
        _small(HELP, "muted"),
    )


def _leaderboard(dish: Dish, core: Core) -> ui.Node:
    row = ui.Row(
        disc(10, ui.bind(ui.item, "name", table=FLESH)),
        _small(ui.bind(ui.item, "name")),
        _small(ui.bind(ui.item, "owner", table={None: "bot"}), "muted"),
        ui.Spacer(),
        _small(ui.bind(ui.item, "size")),
        color=ui.bind(ui.item, "name", table={core.name: "control"}, default="clear"),
        padding=(6, 2),
        spacing=6,
        radius=5,
    )
    ranks = ui.List(ui.bind(dish, "cores"), row, sort_by="size", descending=True, spacing=0)
    return _panel(ui.ScrollView(ranks, height=110, name="leaderboard"))


def _chat(dish: Dish, core: Core) -> ui.Node:
    line = ui.Row(
        _small(ui.bind(ui.item, "name"), ui.bind(ui.item, "name", table=RIM)),
        _small(ui.bind(ui.item, "text")),
        align="top-left",
        spacing=4,
    )
    lines = ui.List(ui.bind(dish, "chat"), line, spacing=2)
    return _panel(
        ui.ScrollView(lines, height=88, stick_to_end=True),
        ui.InputField(
            name="chat",
            placeholder="Say something",
            font_size=13,
            height=30,
            max_length=120,
            clear_on_submit=True,
            on_submit=FunctionHandler.of(dish.say, core.name, ui.value()),
        ),
    )


def _shop(core: Core) -> ui.Node:
    return _panel(
        [
            ui.Button(
                _small(name),
                ui.Spacer(),
                _small(
                    ui.bind(core, f"levels.{name}", table=dict(enumerate(PRICES)), default="max"),
                    FOOD,
                ),
                name=name,
                padding=(8, 6),
                enabled=ui.bind(core, f"affordable.{name}"),
                on_click=FunctionHandler.of(core.buy, name),
            )
            for name in UPGRADES
        ]
    )
