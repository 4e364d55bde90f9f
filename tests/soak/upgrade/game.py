"""A game that uses only what 0.1 had, and keeps a record of all that happens to it."""

import os
from enum import Enum

from thinkwheel import (
    FunctionHandler,
    OwnerOnly,
    Player,
    ServerOnly,
    World,
    WorldAddress,
    rpc,
    ui,
)


class Coin(Enum):
    GOLD = 1
    SILVER = 2


class Clerk(Player):
    clicks: OwnerOnly[int] = 0

    def click(self) -> None:
        self.clicks += 1


class Bank(World[Clerk]):
    sent: ServerOnly[list[str]] = []
    received: ServerOnly[list[str]] = []
    ledger: ServerOnly[list[str]] = []
    """Big enough to be saved as edits."""
    pids: ServerOnly[list[int]] = []
    coin: Coin = Coin.GOLD

    def on_create(self) -> None:
        self.ledger = [f"{line:0200}" for line in range(200)]
        self.on_restore()

    def on_restore(self) -> None:
        self.pids.append(os.getpid())

    def on_join(self, clerk: Clerk) -> None:
        click = FunctionHandler.of(clerk.click)
        clerk.show("desk", ui.Canvas(ui.Button("Stamp", name="stamp", on_click=click)))

    @rpc(who="anyone", durable=True)
    def wire(self, to: str, note: str) -> int:
        self.sent.append(note)
        self.ledger.append(note)
        receive = FunctionHandler.of(Bank.receive, note=note, coin=Coin.SILVER)
        self.send_to(WorldAddress("Bank", to), receive)
        return os.getpid()

    def receive(self, note: str, coin: Coin) -> None:
        self.received.append(note)
        self.coin = coin

    @rpc(who="anyone")
    def travel(self, to: str) -> None:
        self.caller.transfer(WorldAddress("Bank", to))

    @rpc(who="anyone")
    def books(self) -> tuple[list[str], list[str], list[str], list[int]]:
        return list(self.sent), list(self.received), self.ledger[200:], list(self.pids)


class Bench(World):
    """It has no save, and moves only in a drain."""

    saved = False
    sat: int = 0

    @rpc(who="anyone")
    def sit(self) -> int:
        self.sat += 1
        return self.sat
