"""Which player a log line is about, and its two forms: for people, or in JSON for machines."""

import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from ..model.player import Player
from ..model.spectator import Spectator
from ..scheduling.inputs import subjects_of
from ..scheduling.timers import OwnedTimer

TEXT_FORMAT = "%(asctime)s %(levelname)s %(name)s%(player_tag)s: %(message)s"


class PlayerLogFilter(logging.Filter):
    """Says which player each record is about: `handler.addFilter(PlayerLogFilter())`.

    It gives every record a dict, `player_fields`, with `world`, `world_name`, and the id as
    `player` or the number as `spectator`. `player_tag` is the same as text, for a format.
    Both are empty if the record is about nobody. It must run in the thread that logs, so with
    a queue, add it to the QueueHandler.
    """

    def __init__(self, *, identities: bool = False) -> None:
        """With `identities`, the fields include `identity`."""
        super().__init__()
        self._identities = identities

    def filter(self, record: logging.LogRecord) -> bool:
        member = next(filter(_is_member, _candidates(record)), None)
        fields = {} if member is None else self._fields_of(member)
        # repr() quotes a name, and escapes whatever could end the line or steer a terminal.
        pairs = " ".join(f"{key}={value!r}" for key, value in fields.items())
        record.player_fields, record.player_tag = fields, pairs and f" [{pairs}]"
        return True

    def _fields_of(self, member: Player[Any] | Spectator) -> dict[str, str | int]:
        fields = {"world": type(member.world).__name__, "world_name": member.world.name}
        if isinstance(member, Spectator):
            fields["spectator"] = member.number
        else:
            fields["player"] = member.id
        if self._identities:
            fields["identity"] = member.identity
        return fields


def _candidates(record: logging.LogRecord) -> Iterator[Any]:
    """The engine's lines name their player last, who may not be the caller, as in a kick.

    The game's lines are about whoever their code runs for, or else the first that they name.
    """
    arguments = record.args if isinstance(record.args, tuple) else ()
    named = [each.owner if isinstance(each, OwnedTimer) else each for each in arguments]
    if record.name == "thinkwheel":
        yield from reversed(named)
    yield from subjects_of()
    yield from named


def _is_member(candidate: object) -> bool:
    return isinstance(candidate, Spectator) or (isinstance(candidate, Player) and candidate.id > 0)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            **record.__dict__["player_fields"],
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logging(level: str, log_format: str, identities: bool) -> None:
    """Only the first `basicConfig` counts, so this comes before the import of a game."""
    handler = logging.StreamHandler()
    handler.addFilter(PlayerLogFilter(identities=identities))
    handler.setFormatter(
        JsonFormatter() if log_format == "json" else logging.Formatter(TEXT_FORMAT)
    )
    logging.basicConfig(level=level.upper(), handlers=[handler])
    logging.captureWarnings(log_format == "json")
