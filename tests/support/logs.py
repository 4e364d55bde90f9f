"""Reading what the server logged."""

import logging


def errors(caplog):
    """The messages logged as errors since the last look."""
    found = [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR]
    caplog.clear()
    return found
