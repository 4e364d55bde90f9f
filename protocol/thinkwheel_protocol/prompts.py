"""The questions that the stock frontends can put to a player."""

# mypy: disable-error-code="empty-body"

from .interface import ClientInterface


class Prompts(ClientInterface):
    """Each shows a dialog, in place of any that is open. After `seconds` it closes unanswered.

    A client may answer anything of the right type, so check a choice against its options.
    """

    def confirm(self, question: str, seconds: float | None = None) -> bool: ...

    def choose(self, question: str, options: list[str], seconds: float | None = None) -> str: ...

    def prompt(self, question: str, seconds: float | None = None) -> str: ...
