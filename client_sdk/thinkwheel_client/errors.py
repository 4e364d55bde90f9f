"""The error that only a client has. The others are in `thinkwheel_protocol`."""


class ConnectionClosed(ConnectionError):
    """The connection could not be made, or has ended for good."""

    code: str
    """A CloseCode."""
    reason: str
    """The cause, in words."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(f"{code}: {reason}" if reason else str(code))
        self.code, self.reason = str(code), reason
