"""Who watches a world. The game hears of each newcomer, and of nothing else that they do."""

from __future__ import annotations

from thinkwheel_protocol import CloseCode, ErrorCode
from thinkwheel_protocol.wire.messages import GRANT, Call

from ..model.spectator import Spectator, spectators_of
from ..scheduling.faults import game_faults
from ..scheduling.inputs import Input, Kind
from ..scheduling.lifecycle import Refusal
from ..sessions.session import Session
from .endings import Claimant
from .seats import Seats, seat_of


class Spectating(Seats[Spectator]):
    _newcomers = 0

    def dismiss_all(self, why: Refusal) -> None:
        """Between ticks. One that has dropped hears of it when it returns."""
        for spectator in list(self.present):
            self._inputs.run(Input(None, Kind.LEAVE, spectator), self.leave, spectator, why)

    def drop_key_holders(self) -> None:
        """Before the world's last save, which knows nothing of the releases that they are owed."""
        for spectator in list(self.present):
            if seat_of(spectator).screens.holds.owed():
                self._inputs.run(Input(None, Kind.DROP, spectator), self.drop, spectator)

    def receive(self, session: Session, call: Call) -> None:
        """In place of `Calls.receive`. Even an rpc for "anyone" was written for players."""
        if call.target_class == GRANT:
            self._calls.receive(session, call)
        else:
            problem = "a spectator can use only the controls that it is shown"
            self._calls.turn_down(session, call, ErrorCode.FORBIDDEN, problem)

    def _claimant(self, identity: str) -> Claimant:
        return ("spectator", identity)

    def _require_room(self, identity: str, member: Spectator | None) -> None:
        setting = spectators_of(type(self._world))
        most = 0 if setting is None else setting.max
        if member is None and most is not None and len(self.present) >= most:
            raise Refusal(CloseCode.FULL, f"all {most} places for spectators are taken")

    def _new_member(self) -> Spectator:
        self._newcomers += 1
        return Spectator(self._world, self._newcomers, self.leave)

    def _welcome(self, member: Spectator) -> None:
        try:
            self._world.on_spectate(member)
        except game_faults():
            self.leave(member)
            raise

    def _see_off(self, member: Spectator) -> None:
        del self.by_identity[member.identity]
        viewer = seat_of(member).viewer
        viewer.sees_all = False
        for watched in list(viewer.watches):
            member.unwatch(watched)
        for revealed in list(viewer.revealed):
            member.unreveal(revealed)
