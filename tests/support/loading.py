"""Giving the save loader bytes that may be anything. It must load them, or raise SaveError."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from tests.server.saves.format_1 import game
from thinkwheel.fleet.journal import Journal
from thinkwheel.fleet.starting import NOT_STARTED, restore_world
from thinkwheel.saves.capture import SegmentWriter
from thinkwheel.saves.exchange import from_json, to_json
from thinkwheel.saves.format import SaveError, read_segments, write_segment
from thinkwheel.scheduling.turns import at_once
from thinkwheel.testing import Simulation

FIXTURE = Path(game.__file__).parent
EXPORT = (FIXTURE / "castle.json").read_bytes()
with closing(sqlite3.connect(f"{(FIXTURE / 'store.sqlite').as_uri()}?immutable=1", uri=True)) as db:
    _rows = db.execute(
        """SELECT data FROM thinkwheel_segments s JOIN thinkwheel_worlds USING (uid)
        WHERE class = 'Castle' ORDER BY s.sequence"""
    )
    SEGMENTS = [data for (data,) in _rows]


class Migrated(game.Castle):
    migrations = {"Squire": "Knight", "Knight.life": "health", "Gem.cut": None, "Ghost": None}


class Loader:
    def __init__(self):
        self.sim = Simulation(game.Castle)

    def load_export(self, data):
        try:
            segment = write_segment(from_json(data).saved)
        except SaveError:
            return False
        return self.load_segments([segment])

    def load_segments(self, segments):
        """Whether they load. What loads must also be able to be saved, and to load again."""
        with suppress(SaveError):
            to_json(read_segments(segments, 0), "Castle", "main")
        try:
            runtime = self._restore(game.Castle if len(segments[-1]) % 2 else Migrated, segments)
        except SaveError:
            return False
        runtime.publish()
        parts = runtime.registry, runtime.seating, runtime.ticker, runtime.changes, runtime.publish
        again = at_once(SegmentWriter(*parts).capture(1, is_last=True)).segments
        runtime.stop(NOT_STARTED)
        self._restore(type(runtime.world), again).stop(NOT_STARTED)
        return True

    def _restore(self, cls, segments):
        saved = read_segments(segments, 0)
        return self.sim.run(restore_world(self.sim._host, Journal(), cls, "loaded", "uid", saved))
