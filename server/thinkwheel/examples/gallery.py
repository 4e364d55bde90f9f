"""Every control, wired to the server: `thinkwheel serve thinkwheel.examples.gallery`."""

from functools import partial
from typing import Literal, get_args

from thinkwheel import FunctionHandler, OwnerOnly, Player, RpcError, Smooth, World, ui

of = FunctionHandler.of

GEMS = {"Ruby": "#f0566a", "Jade": "#4cd295", "Opal": "#86b6ff", "Amber": "#f5b942"}
Pace = Literal["slow", "steady", "fast"]


class Visitor(Player):
    log: OwnerOnly[list[str]] = []
    clicks: int = 0
    volume: Smooth[float] = 0.6
    is_armed: bool = False
    pace: Pace = "slow"
    gem: str = "Jade"
    ready_at: float = 0

    def note(self, text: str) -> None:
        self.log.append(text)
        del self.log[:-50]

    def click(self) -> None:
        self.clicks += 1
        self.note(f"Click {self.clicks}")

    def refuse(self) -> None:
        raise RpcError("The server said no.")

    def arm(self, is_armed: bool) -> None:
        self.is_armed = is_armed

    def launch(self) -> None:
        self.ready_at = self.world.time + 10
        self.note("Launched")

    def set_volume(self, volume: float) -> None:
        self.volume = volume

    def set_pace(self, pace: Pace) -> None:
        self.pace = pace
        self.note(f"Pace: {pace}")

    def choose(self, gem: str) -> None:
        self.gem = gem
        self.note(f"Chose {gem}")

    def order(self, name: str, amount: int | None, secret: str, notes: str = "") -> None:
        self.note(f"{name or 'Nobody'} orders {amount or 0}, with {len(secret)} secret letters")
        if notes:
            self.note(f"Notes: {notes}")

    def open_dialog(self) -> None:
        close = of(self.answer, text="Kept")
        choices = ui.Row(
            ui.Spacer(),
            ui.Button("Keep", color="control", on_click=close),
            ui.Button("Clear", name="clear", color="danger", on_click=of(self.answer, text="")),
        )
        question = "A dialog shuts out everything behind it. Clear the log?"
        self.show(
            "dialog", ui.Modal(question, choices, title="Modal", max_width=360, on_close=close)
        )

    def answer(self, text: str) -> None:
        self.hide("dialog")
        self.log = [*self.log, text] if text else []


def card(title: str, *children: ui.Child) -> ui.Node:
    heading = ui.Text(title, bold=True, color="muted", font_size=13)
    return ui.Panel(heading, *children, flex_height=1)


def buttons(me: Visitor) -> ui.Node:
    return card(
        "BUTTONS AND KEYS",
        ui.Row(
            ui.Button(
                ui.bind(me, "clicks", format="Clicked {}"), name="click", on_click=of(me.click)
            ),
            ui.Button("Refused", name="refused", color="control", on_click=of(me.refuse)),
        ),
        ui.Row(
            ui.Button("Dialog", name="dialog", color="success", on_click=of(me.open_dialog)),
            ui.Button("Disabled", enabled=False, on_click=of(me.click)),
        ),
        ui.Text("The C key clicks too.", color="muted"),
        ui.Key("c", on_press=of(me.click)),
    )


def toggles(me: Visitor) -> ui.Node:
    armed = ui.bind(me, "is_armed")
    launch = ui.Button(
        "Launch", name="launch", color="danger", enabled=armed, on_click=of(me.launch)
    )
    paces = [
        ui.Toggle(pace.title(), name=pace, value=ui.bind(me, "pace", table={pace: True}))
        for pace in get_args(Pace)
    ]
    return card(
        "TOGGLES",
        ui.Row(
            ui.Toggle("Armed", name="armed", value=armed, on_change=of(me.arm, ui.value())),
            ui.Spacer(),
            ui.Text(ui.bind(me, "ready_at", countdown=True, format="{:clock}")),
            launch,
            align="left",
        ),
        ui.ToggleGroup(paces, horizontal=True, on_change=of(me.set_pace, ui.value())),
    )


def tracks(me: Visitor) -> ui.Node:
    volume, set_volume = ui.bind(me, "volume"), of(me.set_volume, ui.value())
    return card(
        "SLIDER, BAR AND SCROLLBAR",
        ui.Text(ui.bind(me, "volume", format="Volume {:.0%}")),
        ui.Slider(name="volume", label="Volume", value=volume, on_change=set_volume),
        ui.ProgressBar(volume, label="Volume", color="success"),
        ui.Scrollbar(label="Volume", value=volume, on_change=set_volume),
    )


def form(me: Visitor) -> ui.Node:
    order = of(me.order, *map(ui.value, ("who", "amount", "secret", "notes")))
    field = partial(ui.InputField, on_submit=order)
    return card(
        "A FORM",
        field(name="who", placeholder="Name", max_length=20),
        ui.Row(
            field(name="amount", label="Amount", content="integer", value=3, width=70),
            field(name="secret", content="password", placeholder="Password", flex_width=1),
        ),
        field(name="notes", multiline=True, placeholder="Notes. Ctrl+Enter orders."),
        ui.Button("Order", name="order", on_click=order),
    )


def gems(me: Visitor) -> ui.Node:
    tray = [
        ui.Image(sprite="gem.svg", name=gem, color=color, drag_data=gem, label=gem)
        for gem, color in GEMS.items()
    ]
    chosen = ui.Image(sprite="gem.svg", size=(32, 32), color=ui.bind(me, "gem", table=GEMS))
    return card(
        "DROPDOWN, DRAG AND DROP",
        ui.Dropdown(
            list(GEMS),
            name="gem",
            label="Gem",
            value=ui.bind(me, "gem"),
            on_change=of(me.choose, ui.value()),
        ),
        ui.Grid(tray, cell=(48, 48), columns=4, align="center", spacing=16),
        ui.Image(
            ui.Row(chosen, "Drop a gem here", align="center", anchor="fill"),
            name="socket",
            sprite="frame.svg",
            slice=14,
            height=56,
            on_drop=of(me.choose, ui.dragged),
        ),
    )


def images(me: Visitor) -> ui.Node:
    stripes = [ui.Image(color=color, size=(70, 12)) for color in GEMS.values()]
    square = (48, 48)
    return card(
        "IMAGES AND MASKS",
        ui.Row(
            ui.Image(color="accent", size=square, radius=12, modifiers=[ui.Shadow(y=4)]),
            ui.Image(color="warning", size=square, radius=6, rotation=20, scale=0.85),
            ui.Image(sprite="gem.svg", size=square, fill=ui.bind(me, "volume"), fill_from="bottom"),
            ui.Image(
                ui.Column(stripes, spacing=0, anchor="center"), size=square, radius=24, mask=True
            ),
            spacing=16,
            align="center",
        ),
    )


def texts() -> ui.Node:
    return card(
        "TEXT",
        ui.Text("Outlined", font_size=26, bold=True, modifiers=[ui.Outline("accent", 1.5)]),
        ui.Text("A long line wraps at its spaces. It takes Unicode: café, Ελλάδα, мир."),
        ui.Text("Aligned right", align="right", color="muted"),
    )


def log(me: Visitor) -> ui.Node:
    lines = ui.List(ui.bind(me, "log"), ui.Text(ui.item), spacing=4)
    return card(
        "A BOUND LIST IN A SCROLL VIEW",
        ui.ScrollView(lines, name="log", height=130, stick_to_end=True),
    )


class Gallery(World[Visitor]):
    assets = "gallery_assets"

    def on_join(self, me: Visitor) -> None:
        me.log = [f"Line {number}" for number in range(1, 9)] + ["What you do shows up here."]
        cards = [
            [buttons(me), toggles(me), tracks(me)],
            [form(me), gems(me)],
            [images(me), texts(), log(me)],
        ]
        # A Grid has as many columns as fit: three on a desktop, and one on a phone.
        columns = [ui.Column(column, spacing=12, width=308) for column in cards]
        page = ui.Grid(columns, spacing=(24, 12), padding=(6, 16), align="top")
        me.show("gallery", ui.Canvas(ui.ScrollView(page, name="page", anchor="fill")))
