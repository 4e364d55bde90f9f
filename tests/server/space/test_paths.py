"""Paths and flows, against a plain Dijkstra that shares no code with them."""

import tracemalloc
from heapq import heappop, heappush
from itertools import pairwise, product
from math import dist, inf, nan
from random import Random

import pytest

from thinkwheel import F32, I8, I16, I32, U8, U16, U32, TileLayer, TileMap, speedups
from thinkwheel.space import paths

COSTS = [
    None,
    (U8, [0, 1, 2, 9, 255]),
    (I8, [1, 1, 3, 100, -1]),
    (U16, [1, 40_000]),
    (I16, [1, 2, 300, -300]),
    (U32, [1, 3_000_000_000]),
    (I32, [0, 5, 70_000, -1]),
    (F32, [0.0, 1.1, 1.7, 23.456, inf, -0.5]),
]
ROOM = """
    .....#...
    .###.#.#.
    ...#...#.
    ####.####
    ..#......
"""


@pytest.fixture(params=["shortcut", "plain"])
def either_build(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(paths, "Search", paths.PlainSearch)


def random_map(seed, most):
    random = Random(seed)
    level = TileMap(columns=random.randint(1, most), rows=random.randint(1, most))
    cells = list(product(range(level.columns), range(level.rows)))
    walls, cost = random.choice([0, 0.1, 0.3]), None
    for cell in cells:
        level.solid[cell] = random.random() < walls
    if kind := COSTS[seed % len(COSTS)]:
        cost = TileLayer[kind[0]](level.columns, level.rows)
        for cell in cells:
            cost[cell] = random.choice(kind[1])
    return random, level, cells, cost, random.random() < 0.7


def steps_of(level, cells, cost, diagonal):
    """What every allowed step costs."""
    weights = {cell: (cost[cell] or 1) if cost else 1 for cell in cells if not level.solid[cell]}
    weights = {cell: weight for cell, weight in weights.items() if 0 < weight < inf}
    steps = {cell: {} for cell in weights}
    for (x, y), dx, dy in product(weights, (-1, 0, 1), (-1, 0, 1)):
        is_clear = {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= weights.keys()
        if is_clear and (dx or dy) and (diagonal or not (dx and dy)):
            steps[x, y][x + dx, y + dy] = dist((0, 0), (dx, dy)) * weights[x + dx, y + dy]
    return steps


def shortest(steps, start, goal):
    queue, done = [(0, start)] if start in steps else [], set()
    while queue:
        length, cell = heappop(queue)
        if cell == goal:
            return length
        if cell not in done:
            done.add(cell)
            for other, step in steps[cell].items():
                heappush(queue, (length + step, other))
    return None


def test_paths_and_flows_are_allowed_and_as_short_as_can_be(either_build):
    found = missing = 0
    for seed in range(80):
        random, level, cells, cost, diagonal = random_map(seed, 14)
        steps, goal = steps_of(level, cells, cost, diagonal), random.choice(cells)
        flow = level.flow_to(goal, diagonal, cost)
        for start in random.choices(cells, k=5):
            best, path = shortest(steps, start, goal), level.find_path(start, goal, diagonal, cost)
            if best is None:
                assert (path, flow.next(start), flow.distance(start)) == (None, None, None)
                missing += 1
                continue
            followed = [start]
            while step := flow.next(followed[-1]):
                followed.append(step)
            for way in (path, followed):
                assert (way[0], way[-1]) == (start, goal)
                assert sum(steps[a][b] for a, b in pairwise(way)) == pytest.approx(best, rel=1e-9)
            assert flow.distance(start) == pytest.approx(best, rel=1e-9)
            found += 1
    assert found > 150 and missing > 50


@pytest.mark.compiled
def test_both_builds_give_the_very_same_answers(monkeypatch):
    for seed in range(24):
        random, level, cells, cost, diagonal = random_map(seed, 70)
        goal, starts = random.choice(cells), random.choices(cells, k=3)
        answers = []
        for search in (speedups.native.Search, paths.PlainSearch):
            monkeypatch.setattr(paths, "Search", search)
            flow = level.flow_to(goal, diagonal, cost)
            answers.append(
                [(flow.next(start), flow.distance(start)) for start in starts]
                + [
                    level.find_path(start, goal, diagonal, cost, limit)
                    for start, limit in product(starts, (None, 200))
                ]
            )
        assert answers[0] == answers[1], seed


def test_a_diagonal_cuts_no_corner(either_build):
    level = TileMap.from_text(ROOM)
    assert level.find_path((4, 2), (5, 4)) == [(4, 2), (4, 3), (4, 4), (5, 4)]
    assert TileMap.from_text(".#\n#.").find_path((0, 0), (1, 1)) is None


def test_ends_that_are_the_same_solid_outside_or_walled_off(either_build):
    level = TileMap.from_text(ROOM)
    assert level.find_path((0, 0), (0, 0)) == [(0, 0)]
    for other in [(5, 0), (-1, 0), (9, 0), (0, 5), (10**30, 0), (0, 4)]:
        assert level.find_path((0, 0), other) is level.find_path(other, (0, 0)) is None
        assert level.flow_to(other).next((0, 0)) is level.flow_to((0, 0)).distance(other) is None
    assert (level.flow_to((0, 0)).next((0, 0)), level.flow_to((0, 0)).distance((0, 0))) == (None, 0)


def test_in_the_open_only_the_path_is_tried_and_the_limit_counts_those_cells(either_build):
    level = TileMap(columns=300, rows=300)
    assert len(level.find_path((0, 0), (299, 120), limit=300)) == 300
    assert level.find_path((0, 0), (299, 120), limit=299) is None
    assert len(level.find_path((0, 0), (299, 120), diagonal=False, limit=420)) == 420
    assert level.find_path((0, 0), (0, 0), limit=0) is None
    assert level.find_path((0, 0), (1, 0), limit=10**30)


def test_a_short_search_takes_little_memory_on_the_largest_map(either_build):
    level = TileMap(columns=4096, rows=4096)
    level.find_path((0, 0), (1, 1))
    tracemalloc.start()
    assert len(level.find_path((2000, 2000), (2010, 2005))) == 11
    assert level.flow_to((2000, 2000)).distance((2005, 2000)) == 5
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300_000


def test_a_flow_follows_edits_to_walls_and_costs(either_build):
    level, cost = TileMap.from_text("...\n...\n..."), TileLayer[U8](3, 3)
    flow = level.flow_to((2, 0), diagonal=False, cost=cost)
    assert (flow.next((0, 0)), flow.distance((0, 0))) == ((1, 0), 2)
    level.solid[1, 0] = True
    assert (flow.next((0, 0)), flow.distance((0, 0))) == ((0, 1), 4)
    cost[1, 1] = 50
    assert flow.distance((0, 0)) == 6
    level.solid = TileLayer(3, 3)
    assert flow.distance((0, 0)) == 2


@pytest.mark.parametrize("value", [0.5, nan])
def test_a_cost_that_would_give_a_wrong_path_is_refused_each_time(either_build, value):
    level, cost = TileMap.from_text("...."), TileLayer[F32](4, 1)
    cost[2, 0] = value
    flow = level.flow_to((3, 0), cost=cost)
    for search in 2 * [
        lambda: level.find_path((0, 0), (3, 0), cost=cost),
        lambda: flow.next((0, 0)),
    ]:
        with pytest.raises(ValueError, match=r"cost of cell \(2, 0\) must be at least 1"):
            search()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"start": (1.5, 2.0)}, TypeError, "cell_at"),
        ({"goal": None}, TypeError, "a cell is"),
        ({"goal": (1, 2, 3)}, TypeError, "a cell is"),
        ({"cost": [[1]]}, TypeError, "TileLayer of numbers"),
        ({"cost": TileLayer[bool](9, 5)}, TypeError, "TileLayer of numbers"),
        ({"cost": TileLayer[U8](5, 9)}, ValueError, "is 5 x 9, and the map 9 x 5"),
        ({"limit": -1}, ValueError, "limit"),
        ({"limit": 2.5}, ValueError, "limit"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        TileMap.from_text(ROOM).find_path(**{"start": (0, 0), "goal": (4, 4)} | arguments)
