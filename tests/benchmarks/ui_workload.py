"""The `ui` workload: a table of 10,000 labels, 2,000 moving looks, and a list of 100,000 rows.

The peers are the same tree without its shortcuts: rebuilding every node, and testing every node.
"""

import itertools
import random
import statistics
import time

from thinkwheel_client.ui import UiTree
from thinkwheel_client.ui.host import NoHost
from thinkwheel_client.ui.raycast import is_hit
from thinkwheel_protocol import ui

SIDE = 100
LOOKS = 2000
ROWS = 100_000


class Cell:
    def __init__(self, id):
        self.id = id


class Host(NoHost):
    def __init__(self):
        self.scores = {}
        self.moved = ()

    def read(self, entity, field):
        return self.scores.get(entity, 0)

    def positions(self):
        return self.moved


def median_ms(action, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def table():
    host, rng = Host(), random.Random(1)
    tree = UiTree()._attach(host)
    tree.resize(2400, 2900)  # all of it is on screen, so nothing is saved by culling
    rows = (
        ui.Row(ui.Text(ui.bind(Cell(row * SIDE + column), "score")) for column in range(SIDE))
        for row in range(SIDE)
    )
    tree.show("table", ui.Canvas(ui.Column(rows)))
    assert len(tree.update()) == SIDE * SIDE + 1

    def rebuild_all():
        tree.invalidate()
        tree.update()

    def change_label():
        # The label grows, so the rest of its row has to move.
        cell = rng.randrange(SIDE * SIDE)
        host.scores[cell] = host.scores.get(cell, 1) * 10
        tree._looks.changed(cell, ["score"])
        tree.update()

    full_ms = median_ms(rebuild_all, 3)
    label_ms = median_ms(change_label, 101)
    tree._take_work()
    idle_ms = median_ms(tree.update, 101)
    idle = tree._take_work()

    widgets = list(tree._roots()[0].walk())[::-1]
    points = [(rng.uniform(16, 1600), rng.uniform(16, 2800)) for _ in range(21)]

    def scan(x, y):
        return [widget for widget in widgets if is_hit(widget, x, y)]

    assert all(tree.raycast(*point) == scan(*point) for point in points)
    cycle = itertools.cycle(points)
    ours = {
        "idle_ms": idle_ms,
        "idle_rebuilt": idle.layouts + idle.placements + idle.meshes + idle.materials,
        "label_ms": label_ms,
        "raycast_ms": median_ms(lambda: tree.raycast(*next(cycle)), 210),
    }
    return ours, {"label_ms": full_ms, "raycast_ms": median_ms(lambda: scan(*next(cycle)), 21)}


def moving_looks():
    host, rng = Host(), random.Random(1)
    tree = UiTree()._attach(host)
    look = ui.Image(ui.Text(ui.bind(ui.this, "score")), color="#3c6", size=(24, 24))
    for entity in range(LOOKS):
        tree._looks.appeared(entity, look)
    frames = itertools.cycle(
        [[(n, rng.uniform(-380, 380), rng.uniform(-280, 280)) for n in range(LOOKS)] for _ in "ab"]
    )

    def frame():
        host.moved = next(frames)
        assert len(tree.update()) == 3 * LOOKS

    frame()
    return median_ms(frame, 51)


def lazy_list():
    tree = UiTree()
    rows = ui.List([f"Row {number}" for number in range(ROWS)], ui.Button(ui.item), lazy=True)
    tree.show("list", ui.ScrollView(rows, name="view", size=(300, 560)))

    def frame():
        assert tree.wheel(100, 100, 0, 50)
        tree.update()

    return median_ms(frame, 201)


def measure():
    ours, naive = table()
    others = {"looks_ms": moving_looks(), "list_ms": lazy_list()}
    return [
        {"peer": "thinkwheel", "workload": "ui", **ours, **others},
        {"peer": "every-node", "workload": "ui", **naive},
    ]


if __name__ == "__main__":
    ours, naive = measure()
    print(f"no change: {ours['idle_ms']:.4f} ms, {ours['idle_rebuilt']} nodes rebuilt")
    for figure in ("label_ms", "raycast_ms"):
        ratio = naive[figure] / ours[figure]
        print(f"{figure}: {ours[figure]:.3f}, every node {naive[figure]:.1f}, {ratio:.0f} x")
    print(f"{LOOKS} moving looks: {ours['looks_ms']:.2f} ms a frame")
    print(f"scrolling {ROWS} lazy rows: {ours['list_ms']:.2f} ms a frame")
