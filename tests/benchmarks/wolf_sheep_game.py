"""The rules of Mesa's wolf-sheep example, as swarms. Animals act in turn, in loops for Numba."""

from typing import Annotated

import numpy
from numba import njit

from thinkwheel import F32, U16, ServerOnly, TileLayer, World, fixed_point
from thinkwheel.swarm import PerMember, Swarm

SIDE = 231
SHEEP, WOLVES = SIDE**2 // 4, SIDE**2 // 8  # Mesa's 100 and 50, on 20 x 20 cells
REGROWTH = 30


@njit
def beside(x, y, way):
    """One of the four cells next to this one, on a torus."""
    x, y = x + (way == 0) - (way == 1), y + (way == 2) - (way == 3)
    return (x + SIDE) % SIDE, (y + SIDE) % SIDE


@njit
def best_beside(x, y, scores, luck):
    """The neighbor with the highest score, by lot among equals. If all are below 0, this cell."""
    best, count = 0, 0
    for way in range(4):
        score = scores[beside(x, y, way)]
        if score > best:
            best, count = score, 0
        count += score == best
    skip = int(luck * count)
    for way in range(4):
        if scores[beside(x, y, way)] == best:
            if skip == 0:
                return beside(x, y, way)
            skip -= 1
    return x, y


@njit
def graze(order, luck, xs, ys, energy, gain, wolf_xs, wolf_ys, grass):
    """Each sheep steps to a cell with no wolf, with grass if it can, and eats."""
    scores = grass.astype(numpy.int8)
    for wolf in range(len(wolf_xs)):
        scores[int(wolf_xs[wolf]), int(wolf_ys[wolf])] = -1
    for sheep in order:
        x, y = best_beside(int(xs[sheep]), int(ys[sheep]), scores, luck[sheep])
        xs[sheep], ys[sheep] = x, y
        if grass[x, y]:
            grass[x, y], scores[x, y] = False, min(scores[x, y], 0)
            energy[sheep] += gain


@njit
def hunt(order, luck, xs, ys, energy, gain, sheep_order, sheep_xs, sheep_ys):
    """Each wolf steps to a cell with sheep if it can, and eats one. Returns which were eaten."""
    first = numpy.full((SIDE, SIDE), -1, numpy.int32)  # each cell's sheep, as a shuffled list
    after = numpy.empty(len(sheep_xs), numpy.int32)
    for sheep in sheep_order:
        x, y = int(sheep_xs[sheep]), int(sheep_ys[sheep])
        after[sheep], first[x, y] = first[x, y], sheep
    has_sheep, eaten = first >= 0, numpy.zeros(len(sheep_xs), numpy.bool_)
    for wolf in order:
        x, y = best_beside(int(xs[wolf]), int(ys[wolf]), has_sheep, luck[wolf])
        xs[wolf], ys[wolf] = x, y
        if has_sheep[x, y]:
            eaten[first[x, y]] = True
            first[x, y] = after[first[x, y]]
            has_sheep[x, y] = first[x, y] >= 0
            energy[wolf] += gain
    return eaten


class Animals(Swarm):
    x: PerMember[Annotated[F32, fixed_point(1)]]
    y: PerMember[Annotated[F32, fixed_point(1)]]
    energy: ServerOnly[PerMember[float]]

    def scatter(self, count):
        x, y = self.rng.integers(SIDE, size=(2, count))
        self.add(count, x=x, y=y, energy=self.rng.random(count) * 2 * self.gain)

    def turns(self):
        order, luck = self.rng.permutation(len(self)), self.rng.random(len(self))
        return order, luck, self.x, self.y, self.energy, self.gain

    def live_or_die(self):
        self.energy -= 1
        self.remove(self.energy < 0)
        parents = numpy.flatnonzero(self.rng.random(len(self)) < self.fertility)
        self.energy[parents] /= 2
        self.add(len(parents), x=self.x[parents], y=self.y[parents], energy=self.energy[parents])


class Sheep(Animals):
    gain, fertility = 4.0, 0.04


class Wolves(Animals):
    gain, fertility = 20.0, 0.05


class Pasture(World):
    """It stands still until it is first given a think."""

    grass: TileLayer[bool] = TileLayer(SIDE, SIDE)
    regrows_after: ServerOnly[TileLayer[U16]] = TileLayer(SIDE, SIDE)  # a step's number
    sheep: Sheep | None = None
    wolves: Wolves | None = None
    counts: ServerOnly[dict[str, list[int]]] = {"Sheep": [], "Wolves": [], "Grass": []}

    def on_create(self):
        self.sheep, self.wolves = self.spawn(Sheep()), self.spawn(Wolves())
        self.sheep.scatter(SHEEP)
        self.wolves.scatter(WOLVES)
        rng, shape = self.sheep.rng, (SIDE, SIDE)
        with self.grass.edit() as grass, self.regrows_after.edit() as after:
            after[:] = rng.integers(2, size=shape) * rng.integers(REGROWTH, size=shape)
            grass[:] = after == 0
        self.count()

    def think(self):
        sheep, wolves, step = self.sheep, self.wolves, len(self.counts["Sheep"])
        with self.grass.edit() as grass, self.regrows_after.edit() as after:
            graze(*sheep.turns(), wolves.x, wolves.y, grass)
            after[~grass & (after < step)] = step + REGROWTH
            sheep.live_or_die()
            sheep.remove(hunt(*wolves.turns(), sheep.rng.permutation(len(sheep)), sheep.x, sheep.y))
            wolves.live_or_die()
            self.count()
            grass |= after == step
        self.set_next_think(self.time)

    def count(self):
        self.counts["Sheep"].append(len(self.sheep))
        self.counts["Wolves"].append(len(self.wolves))
        self.counts["Grass"].append(numpy.count_nonzero(self.grass))
