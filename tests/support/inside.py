"""The way from a world to what runs it. The model has none, on purpose."""


def runtime_of(world):
    return world._thinkwheel_engine.ticker._after.__self__
