"""Each demo, played in virtual time by clients that use its UI as restless people would."""

from random import Random

from thinkwheel.examples.arena import Arena
from thinkwheel.examples.blob.dish import Dish
from thinkwheel.examples.cards import Table
from thinkwheel.examples.gallery import Gallery
from thinkwheel.examples.meadow import Meadow
from thinkwheel.examples.pasture import Pasture
from thinkwheel.examples.plate import Plate
from thinkwheel.examples.pond import Pond
from thinkwheel.examples.savanna import Savanna
from thinkwheel.testing import Simulation

DEMOS = {
    "blob": Dish,
    "arena": Arena,
    "savanna": Savanna,
    "cards": Table,
    "meadow": Meadow,
    "pasture": Pasture,
    "pond": Pond,
    "gallery": Gallery,
    "plate": Plate,
}
WALKING = ("KeyW", "KeyA", "KeyS", "KeyD")
# By demo: the keys that a bot holds, and the names of what it presses.
HABITS = {
    "arena": ((*WALKING, "Space"), ()),
    "cards": ((), ("ready", "card", "card", "card", "draw", "♠")),
    "meadow": (("w", "a", "s", "d"), ()),
    "pasture": ((*WALKING, "Space"), ()),
    "pond": (("Space",), ("croak",)),
    "gallery": (("c",), ("click", "refused", "order", "volume")),
    "plate": ((), ("plate", "plate", "export")),
}
ACTIONS_A_SECOND = 2


def play_demo(name, seconds, seed=0, *, players=4, drops=False, latency=0.05, **settings):
    """With `drops`, each client loses its connection about once in ten seconds."""
    sim, random = Simulation(DEMOS[name], seed=seed, latency=latency, **settings), Random(seed)
    held = {sim.join(): set() for _ in range(players)}
    for client in held:
        sim.network(client).jitter = latency / 3
    for _ in range(round(seconds * ACTIONS_A_SECOND)):
        for client, keys in held.items():
            _act(client.ui, keys, *HABITS.get(name, ((), ())), random)
            if drops and random.random() < 0.1 / ACTIONS_A_SECOND:
                sim.network(client).drop(random.uniform(0, 1))
            sim.advance(1 / ACTIONS_A_SECOND / players)
    return sim


def _act(tree, held, keys, names, random):
    tree.update()
    widgets = [widget for name in names for widget in tree.find_all(name)]
    if keys and random.random() < 0.6:
        key = random.choice(keys)
        (tree.key_up if key in held else tree.key_down)(key, key)
        held ^= {key}
        return
    if widgets and random.random() < 0.8:
        place = random.choice(widgets).screen_center
    else:
        place = random.uniform(350, 600), random.uniform(150, 400)  # clear of the demos' panels
    tree.pointer_move(*place)
    tree.pointer_down(*place)
    tree.pointer_up(*place)
