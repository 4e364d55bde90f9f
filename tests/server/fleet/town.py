"""The game that the fleet's tests serve."""

import hashlib
import hmac
import os
import time

from msgspec import Struct

from thinkwheel import GUEST, FunctionHandler, RpcError, ServerOnly, World, WorldAddress, rpc

SECRET = b"known to every worker"


def token_for(user, seconds):
    claim = f"{user}:{time.time() + seconds}"
    return f"{claim}:{_signature(claim)}"


def _signature(claim):
    return hmac.new(SECRET, claim.encode(), hashlib.sha256).hexdigest()


class Place(World):
    class JoinOptions(Struct):
        door: str = "front"

    def authenticate(self, token, options):
        if token is None:
            return GUEST
        claim, _, signature = token.rpartition(":")
        if not hmac.compare_digest(signature, _signature(claim)):
            return None
        user, expiry = claim.split(":")
        if float(expiry) < time.time():
            raise RpcError("the token has expired")
        return user

    @rpc(who="anyone")
    def pid(self) -> int:
        return os.getpid()

    @rpc(who="anyone")
    def whoami(self) -> tuple[str, str]:
        return self.caller.identity, self.caller.options.door

    @rpc(who="anyone")
    def travel(self, to: WorldAddress) -> None:
        self.caller.transfer(to, options={"door": "back"})

    @rpc(who="anyone")
    def send_everyone(self, to: WorldAddress) -> None:
        for player in list(self.players.values()):
            player.transfer(to, options={"door": "back"})

    @rpc(who="anyone")
    def finish(self) -> None:
        self.close("the game is over")

    @rpc(who="anyone")
    def relabel(self, labels: dict[str, str], locked: bool = False) -> None:
        self.labels, self.locked = labels, locked


class Bank(Place):
    """Saved. Every deposit has its own number, so a lost or doubled one shows."""

    deposits: ServerOnly[list[int]] = []
    wired: ServerOnly[list[int]] = []
    received: ServerOnly[list[int]] = []
    scribble: int = 0

    @rpc(who="anyone", durable=True)
    def deposit(self, number: int, wire_to: WorldAddress | None = None) -> None:
        self.deposits.append(number)
        if wire_to is not None:
            self.wired.append(number)
            self.send_to(wire_to, FunctionHandler.of(Bank.receive, number=number))

    def receive(self, number: int) -> None:
        self.received.append(number)

    @rpc(who="anyone")
    def jot(self) -> int:
        self.scribble += 1
        return self.scribble

    @rpc(who="anyone")
    def books(self) -> dict[str, list[int]]:
        return {name: list(getattr(self, name)) for name in ("deposits", "wired", "received")}


class Park(Bank):
    saved = False


class Table(Place):
    max_players = 4
    saved = False
    close_when_empty = True

    class Options(Struct):
        stakes: int = 1

    stakes: int = 0

    def on_create(self):
        self.stakes = self.options.stakes

    @rpc(who="anyone")
    async def host_game(self, guests: list[str]) -> WorldAddress:
        return await self.create_world(Table, options={"stakes": 9}, seats=[self.caller, *guests])


class SavedTable(Table):
    saved = True
    close_when_empty = False
