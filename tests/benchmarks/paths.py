"""Path finding in 512 x 512 mazes, beside python-tcod. Run as a script, it prints rows of JSON."""

import json
import time
from random import Random

import numpy
import tcod.path
from figures import rounded

from thinkwheel import TileMap

SIDE, SEARCHES, ROUNDS = 512, 12, 5


def maze(corridor, random):
    """Which cells are open, by [column, row], and the corner of each room. It has no loops."""
    pitch = corridor + 1
    rooms = [
        (x, y) for x in range(1, SIDE - corridor, pitch) for y in range(1, SIDE - corridor, pitch)
    ]
    is_open, unseen, trail = numpy.zeros((SIDE, SIDE), "int8"), set(rooms[1:]), rooms[:1]
    while trail:
        x, y = trail[-1]
        around = [(x + pitch, y), (x - pitch, y), (x, y + pitch), (x, y - pitch)]
        if choices := [room for room in around if room in unseen]:
            to_x, to_y = room = random.choice(choices)
            across = slice(min(x, to_x), max(x, to_x) + corridor)
            is_open[across, min(y, to_y) : max(y, to_y) + corridor] = 1
            unseen.remove(room)
            trail.append(room)
        else:
            trail.pop()
    return is_open, rooms


def finders(is_open, diagonal):
    """Each gives a path with both ends. The diagonals of tcod cut corners, and ours do not."""
    level = TileMap(columns=SIDE, rows=SIDE)
    with level.solid.edit() as solid:
        solid[...] = is_open == 0
    astar = tcod.path.AStar(is_open, diagonal=2**0.5 if diagonal else 0)
    graph = tcod.path.SimpleGraph(cost=is_open, cardinal=70, diagonal=99 if diagonal else 0)

    def with_pathfinder(start, goal):
        finder = tcod.path.Pathfinder(graph)
        finder.add_root(start)
        return finder.path_to(goal)

    return {
        "tcod-astar": lambda start, goal: [start, *astar.get_path(*start, *goal)],
        "tcod-pathfinder": with_pathfinder,
        "thinkwheel": lambda start, goal: level.find_path(start, goal, diagonal),
    }


def measure():
    rows = {}
    for name, corridor, diagonal in (("narrow", 1, False), ("wide_diagonal", 8, True)):
        random = Random(1)
        is_open, rooms = maze(corridor, random)
        ends = [(rooms[0], rooms[-1])] + [random.sample(rooms, 2) for _ in range(SEARCHES - 1)]
        peers, seconds, lengths = finders(is_open, diagonal), {}, set()
        for _ in range(ROUNDS):
            for peer, find in peers.items():
                began = time.process_time()
                paths = [find(start, goal) for start, goal in ends]
                seconds.setdefault(peer, []).append(time.process_time() - began)
                assert [tuple(path[-1]) for path in paths] == [goal for _, goal in ends]
                lengths.add(sum(map(len, paths)))
        assert diagonal or len(lengths) == 1
        for peer, times in seconds.items():
            row = rows.setdefault(peer, {"peer": peer})
            row |= rounded({f"{name}_ms": 1000 * min(times) / SEARCHES})
    return list(rows.values())


if __name__ == "__main__":
    print(json.dumps(measure()))
