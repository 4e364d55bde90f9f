"""The way from a world to what runs it. The model has none, on purpose."""

from functools import partial

from thinkwheel.scheduling.inputs import Input, Kind
from thinkwheel.scheduling.lifecycle import CLOSED
from thinkwheel.scheduling.ticker import TICKING


def runtime_of(world):
    return world._thinkwheel_engine.ticker._after.__self__


def meddle(method, **arguments):
    """Call a world's method from outside. If the world is being recorded, it is an input."""
    runtime = runtime_of(method.__self__)
    if runtime.inputs.witness is None:
        method(**arguments)
        return

    def run():
        if runtime.lifecycle.stage is not CLOSED:
            input = Input(None, Kind.INSPECTOR, runtime.world, method.__name__, arguments)
            runtime.inputs.run(input, partial(method, **arguments))

    runtime.ticker.between_ticks(run) if runtime.ticker.state is TICKING else run()
