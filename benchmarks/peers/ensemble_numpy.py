"""The recipe of the WeightedEnsemble.jl double-well example in NumPy. Prints CPU seconds and each run's flux as JSON.

Euler steps of 0.01, 12 Voronoi bins, 1000 walkers evenly spread, uniform allocation and 1000 iterations, of which the
first 400 are dropped. Resampling is systematic, which is both the fastest here and the least noisy.
"""

import json
import sys
import time

import numpy as np

EPS, DT, WALKERS, ITERATIONS, DROPPED = 0.1, 0.01, 1000, 1000, 400
EDGES = np.linspace(-1.5, 0.5, 11)


def select(x, weights, rng):
    bins = np.searchsorted(EDGES, x).astype(np.uint8)
    order = np.argsort(bins, kind="stable")
    bins, totals = bins[order], np.bincount(bins, weights)
    occupied = totals > 0
    ends = (np.cumsum(occupied) * (WALKERS / occupied.sum()) + rng.random()).astype(int)
    each = totals / np.maximum(np.diff(ends, prepend=0), 1)
    reached = np.cumsum(weights[order] / each[bins]) + rng.random()
    parents = np.repeat(np.arange(WALKERS), np.diff(reached.astype(int), prepend=0))
    return x[order[parents]], np.maximum(each, 1e-200)[bins[parents]]  # a guard against underflow


def run(rng):
    x, weights, exited = np.linspace(-1.5, 0.5, WALKERS), np.full(WALKERS, 1 / WALKERS), np.empty(ITERATIONS)
    for iteration in range(ITERATIONS):
        x, weights = select(x, weights, rng)
        x += 4 * DT * x * (1 - x * x) + np.sqrt(2 * EPS * DT) * rng.standard_normal(WALKERS)
        inside = x >= 0.5
        exited[iteration], x[inside] = weights @ inside, -1
    return exited[DROPPED:].mean() / DT


if __name__ == "__main__":
    generator, began = np.random.Generator(np.random.SFC64(0)), time.process_time()
    fluxes = [run(generator) for _ in range(int(sys.argv[1]))]
    print(json.dumps({"seconds": time.process_time() - began, "fluxes": fluxes}))
