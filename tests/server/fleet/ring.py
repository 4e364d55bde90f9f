"""A game with bots and spectators, for real processes and pages."""

import os

from thinkwheel import (
    FunctionHandler,
    OwnerOnly,
    Player,
    Spatial,
    Spectator,
    Spectators,
    World,
    rpc,
    ui,
)


class Boxer(Spatial):
    nick: str = ""
    tactic: OwnerOnly[str] = "a secret feint"

    look = ui.Panel(ui.Text(ui.bind(ui.this, "nick")))


class Ring(World):
    max_players = 2
    spectators = Spectators(max=2)

    pid: int = 0
    cheers: int = 0

    def on_create(self) -> None:
        self.on_restore()
        while self.add_bot():
            pass

    def on_restore(self) -> None:
        self.pid = os.getpid()

    def on_join(self, player: Player) -> None:
        nick = "Bot" if player.is_bot else "Person"
        self.spawn(Boxer(nick=nick, x=30 * player.id - 120), owner=player)

    def on_leave(self, player: Player) -> None:
        self.add_bot()

    def on_spectate(self, spectator: Spectator) -> None:
        count = ui.Text(ui.bind(self, "cheers", format="Cheers: {}"))
        cheer = ui.Button("Cheer", name="cheer", on_click=FunctionHandler.of(self.cheer))
        spectator.show("bar", ui.Row(count, cheer, anchor="bottom", margin=16))

    @rpc(who="anyone", durable=True)
    def cheer(self) -> None:
        self.cheers += 1
