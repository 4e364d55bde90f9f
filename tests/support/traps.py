"""A world whose think never returns, for the whole-system simulation.

Virtual time has no threads, so this does the watchdog's part: it interrupts the think, or tells the
store of the hang. The simulation then kills the server.
"""

from contextlib import suppress
from functools import partial
from types import SimpleNamespace

from thinkwheel import FunctionHandler, StoreError, World
from thinkwheel.scheduling.faults import Stuck
from thinkwheel.storage import archive, suspects

OUTSIDE = SimpleNamespace(trapper=None)


class Trap(World):
    tick_rate = 10

    def arm(self) -> None:
        self.set_next_think(self.time)

    def think(self):
        self.set_next_think(self.time + 0.5)
        OUTSIDE.trapper.spring(self)


class Trapper:
    def __init__(self, sim, *, interrupts):
        """`interrupts` is as if the limit stuck_seconds were set."""
        self._sim, self._interrupts = sim, interrupts
        self.is_hung = self._is_mended = False
        self._hangs = 0  # since it was last released
        OUTSIDE.trapper = self
        self._address = sim.run(sim.world.create_world(Trap, name="trap"))

    def arm(self):
        """By mail, which loads a world that is at rest, and waits for one that is set aside."""
        self._sim.world.send_to(self._address, FunctionHandler.of(Trap.arm))

    def spring(self, trap):
        worker = self._sim._host.worker
        if self._is_mended or self.is_hung or worker.is_draining:
            return
        assert self._hangs < suspects.MOST_HANGS, "a world goes on killing its workers"
        if self._interrupts:
            self._sim.stall(1)
            raise Stuck("the simulated watchdog interrupts")
        self._transact(lambda tx: suspects.note_hold(tx, worker.id, "Trap", "trap", "Trap.think"))
        self.is_hung, self._hangs = True, self._hangs + 1

    def release(self):
        with suppress(StoreError):
            self._transact(partial(archive.release, world="Trap", names=["trap"]))
            self._hangs = 0

    def mend(self):
        self._is_mended = True

    def check_the_end(self):
        self._wake()  # it is judged when it is next claimed
        states = {(e.world, e.name): e.state for e in self._transact(archive.entries)}
        set_aside = [key for key, state in states.items() if state == "set aside"]
        assert set_aside == [("Trap", "trap")] * (self._hangs >= suspects.MOST_HANGS)
        self.release()
        self._wake()
        assert self._address in [world.address for world in self._sim.worlds]

    def _wake(self):
        self.arm()
        self._sim.advance(3)

    def _transact(self, work):
        return self._sim.store._database._transact(work)
