"""A small game for the tests of the page."""

from thinkwheel import (
    FunctionHandler,
    Player,
    RpcError,
    Spatial,
    World,
    rpc,
    ui,
)


class Bell(Spatial):
    rings: int = 0

    @rpc(who="anyone")
    def ring(self) -> None:
        self.rings += 1


class Tower(Bell):
    look = ui.Button(
        ui.bind(ui.this, "rings", format="Rung {}"),
        name="bell",
        on_click=FunctionHandler.of(Bell.ring),
    )


class Square(World):
    clicks: int = 0
    story: list[str] = []

    def on_create(self) -> None:
        self.spawn(Tower())

    def on_join(self, player: Player) -> None:
        self.story.append("join")
        player.show(
            "hud",
            ui.Column(
                ui.Text(ui.bind(self, "clicks", format="Clicks {}")),
                ui.Button("Click", name="click", on_click=FunctionHandler.of(self.click)),
                ui.Button("Buy", name="buy", on_click=FunctionHandler.of(self.buy)),
                anchor="top-left",
            ),
        )

    def on_drop(self, player: Player) -> None:
        self.story.append("drop")

    def on_resume(self, player: Player) -> None:
        self.story.append("resume")

    def on_leave(self, player: Player) -> None:
        self.story.append("leave")

    def click(self) -> None:
        self.clicks += 1

    def note(self, answer: bool | None) -> None:
        self.story.append(f"answered {answer}")

    def buy(self) -> None:
        raise RpcError("No <b>gold</b>")
