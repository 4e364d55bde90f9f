"""How a command says that it cannot go on."""


class Failure(Exception):
    """Shown as one line. `details`, such as a traceback of the user's code, come before it."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details
