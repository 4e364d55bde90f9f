"""A twin-stick game with one Controller for keys and mouse, a gamepad and two thumbs."""

from thinkwheel import FunctionHandler, Spatial, World, rpc, ui

from .steps import Axis


class Puppet(Spatial):
    """It shows its last input."""

    dx: float = 0
    dy: float = 0
    aim: float = 0
    fire: bool = False
    jump: bool = False
    shots: int = 0

    @rpc(predicted=True)
    def step(self, dx: Axis, dy: Axis, aim: float, fire: bool, jump: bool) -> None:
        if fire and not self.fire:
            self.shots += 1
        self.x += dx
        self.dx = dx
        self.dy = dy
        self.aim = aim
        self.fire = fire
        self.jump = jump


class Stage(World):
    tick_rate = 30
    puppet: Puppet | None = None
    said: list[str] = []

    def say(self, line: str) -> None:
        self.said.append(line)

    def on_join(self, player):
        puppet = self.puppet = self.spawn(Puppet(), owner=player)
        step = FunctionHandler.of(
            puppet.step,
            dx=ui.axis("KeyA", "KeyD", "LeftStick.x", "move.x"),
            dy=ui.axis("ArrowUp", ["ArrowDown", "GamepadLeftTrigger"], "move.y"),
            aim=ui.aim(puppet, "RightStick", "aim"),
            fire=ui.held("MouseLeft", "RightStick", "aim"),
            jump=ui.held("Space", "MouseRight", "GamepadA", "jump"),
        )
        send = [FunctionHandler.of(self.say, ui.value()), ui.focus()]
        hud = ui.Canvas(
            ui.Controller(step),
            ui.Camera(follow=puppet),
            ui.Stick(name="move", anchor="bottom-left", touch_only=True),
            ui.Stick(name="aim", anchor="bottom-right", gamepad="right", touch_only=True),
            ui.Button("Jump", name="jump", anchor="right", touch_only=True),
            ui.Button("Shop", name="shop", anchor="top-right"),
            ui.Panel("Scores", name="scores", anchor="top", start_hidden=True),
            ui.Key("Tab", on_press=ui.show("scores"), on_release=ui.hide("scores")),
            ui.InputField(
                name="chat",
                start_hidden=True,
                clear_on_submit=True,
                on_submit=send,
                on_deselect=ui.hide("chat"),
            ),
            ui.Key("Enter", on_press=[ui.show("chat"), ui.focus("chat")]),
        )
        player.show("hud", hud)
