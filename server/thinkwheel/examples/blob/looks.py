"""How cells and cores are drawn. Clients get these trees once, and fill in the bindings."""

from thinkwheel import ui

SPACING = 40  # between the middles of two cells
RADIUS = 385  # of the dish
FULL_HEALTH = 40
COLORS = {  # each blob's name, with its flesh and its rim
    "Moss": ("#3fae72", "#9df0bd"),
    "Coral": ("#e0566b", "#ffb0ba"),
    "Sky": ("#4a8fe7", "#b3d6ff"),
    "Rust": ("#dd7f3c", "#ffc9a0"),
    "Plum": ("#9a63d8", "#dcbcff"),
    "Teal": ("#24a9b5", "#9cf0f5"),
    "Rose": ("#d964b4", "#ffbfe9"),
    "Lime": ("#93ad35", "#e0f59a"),
}
FLESH = {name: flesh for name, (flesh, _) in COLORS.items()}
RIM = {name: rim for name, (_, rim) in COLORS.items()}
FOOD = "#ffe066"
_TOP = 2 * len(COLORS) + 1


def disc(diameter: float, color: str, *children: ui.Child, scale: float = 1) -> ui.Node:
    size = (diameter, diameter)
    return ui.Image(*children, size=size, radius=diameter / 2, color=color, scale=scale)


def _sheet(diameter: float, colors: dict[str, str], level: int) -> ui.Node:
    """All of a blob's rims lie under all of its flesh, so its cells melt into one shape."""
    orders = {name: 2 * place + level for place, name in enumerate(COLORS)}
    color = ui.bind(ui.this, "core.name", table=colors)
    return ui.Canvas(
        disc(diameter, color, scale=ui.bind(ui.this, "swell")),
        order=ui.bind(ui.this, "core.name", table=orders),
        visible=ui.bind(ui.this, "core"),
        scale=ui.bind(ui.this, "fed", table={True: 1, False: 0.6}),
    )


CELL = ui.Canvas(
    disc(30, "#223047"),
    _sheet(53, RIM, 1),
    _sheet(47, FLESH, 2),
    ui.Canvas(
        disc(5, "#00000030", scale=ui.bind(ui.this, "strength", scale=0.8)),
        ui.Image(
            size=(11, 11), radius=3, rotation=45, color=FOOD, visible=ui.bind(ui.this, "food")
        ),
        order=_TOP,
    ),
)

ROCK = ui.Canvas(
    ui.Image(size=(27, 27), radius=7, rotation=20, color="#566074", modifiers=[ui.Shadow()]),
    order=_TOP,
)


def _eye(x: float) -> ui.Node:
    gaze_x, gaze_y = ui.bind(ui.this, "gaze.0"), ui.bind(ui.this, "gaze.1")
    pupil = ui.Image(size=(7, 7), radius=3.5, color="background", x=gaze_x, y=gaze_y)
    return ui.Image(pupil, size=(14, 16), radius=7, color="white", x=x, y=-2)


CORE = ui.Canvas(
    ui.Image(
        _eye(-7.5),
        _eye(7.5),
        size=(42, 42),
        radius=21,
        color="#12151dcc",
        border=2.5,
        border_color=ui.bind(ui.this, "name", table=RIM),
    ),
    ui.ProgressBar(
        ui.bind(ui.this, "health"),
        max=FULL_HEALTH,
        size=(40, 6),
        y=34,
        color="white",
        visible=ui.bind(ui.this, "health", table={FULL_HEALTH: False}, default=True),
    ),
    ui.Text(ui.bind(ui.this, "name"), bold=True, y=-38, modifiers=[ui.Shadow("#000a", 0, 1)]),
    order=_TOP + 1,
)
