"""Why a client cannot stay."""

from thinkwheel_protocol import CloseCode
from thinkwheel_protocol.wire.messages import Destination


class Refusal(Exception):
    def __init__(
        self,
        code: CloseCode,
        reason: str,
        *,
        retry: bool = False,
        moved_to: Destination | None = None,
    ) -> None:
        super().__init__(reason)
        self.code, self.reason, self.retry, self.moved_to = code, reason, retry, moved_to
