"""Recording a world's state and inputs, and reading them back. format.py describes the files.

    Writing:  capture, input_recorder -> recorder -> writer -> pruning
    Reading:  runs -> state, inputs -> recording -> tables

What a `Recording` gives is named here, for type annotations.
"""

from .format import Moment, RecordingError
from .inputs import RecordedInput
from .recording import Recording, Rollback
from .runs import Run
from .state import Cells, EntityState, State

__all__ = [
    "Cells",
    "EntityState",
    "Moment",
    "RecordedInput",
    "Recording",
    "RecordingError",
    "Rollback",
    "Run",
    "State",
]
