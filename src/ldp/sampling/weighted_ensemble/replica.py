"""One run of one ensemble, compiled from end to end: select, advance, bin and tally, again and again."""

from typing import NamedTuple

import numpy as np

from ldp.sampling.arrays import empty, zeros
from ldp.sampling.jit import kernel
from ldp.sampling.lanes import LANES
from ldp.sampling.random import mix
from ldp.sampling.stepper import Stepper, advance
from ldp.sampling.weighted_ensemble.bins import Bins, locate
from ldp.sampling.weighted_ensemble.coordinates import measure
from ldp.sampling.weighted_ensemble.ensembles import Ensemble
from ldp.sampling.weighted_ensemble.lattice import fill_totals
from ldp.sampling.weighted_ensemble.selection import Selection, select

SINKS = ("recycle", "absorb", "none")
RECYCLE, ABSORB, NONE = range(3)


class Schedule(NamedTuple):
    steps: int  # from one selection to the next
    iterations: int
    slots: int  # even spans of time, for each of which there are tallies
    frames: int  # even spans of time, after each of which the walkers are recorded
    sink: int
    walls: int  # how many of the first expressions tell, without a sink, whether a walker is in the target
    strides: np.ndarray  # of the lattice, for each noise; empty if the walkers' noises are independent
    probing: bool = False  # tally `jumps`
    counting: bool = False  # tally `moves` too


class Record(NamedTuple):
    """What a run leaves. Its size does not depend on the run's length."""

    held: np.ndarray  # (slot, colour): weight times time
    reward: np.ndarray  # (slot, colour): the weight that exits; without a sink, weight times time in the target
    entries: np.ndarray  # (slot, colour, clause): the weight that exits into each part of the target
    flows: np.ndarray  # (slot, colour, colour): the weight that changes colour
    lost: np.ndarray  # the weight of lost walkers, then the place from which the heaviest of them set out
    jumps: np.ndarray  # (2, bin): the number of moves from a bin, and the sum of their squared changes in rarity
    moves: np.ndarray  # (2, bin, bin): the weight that moves from bin to bin, without and with a reward
    x: np.ndarray  # (1 + frame, walker, variable)
    weight: np.ndarray
    colour: np.ndarray


@kernel
def simulate(
    stepper: Stepper, bins: Bins, selection: Selection, schedule: Schedule, initial: Ensemble, key: np.uint64
) -> Record:
    """Run from `initial`, which may have any number of walkers: the first selection brings it to size.

    `stepper.totals` and `stepper.entries` are this run's own scratch, with a row for each stride and each walker.
    """
    walkers, n, size, colours = selection.walkers, initial.x.shape[1], len(bins.colour), len(bins.rows)
    slots, shots, counted = schedule.slots, schedule.frames + 1, size if schedule.counting else 0
    held = zeros((slots, colours), np.float64)
    reward = zeros((slots, colours), np.float64)
    flows = zeros((slots, colours, colours), np.float64)
    entries = zeros((slots, colours, len(stepper.clauses)), np.float64)
    lost = zeros(1 + n, np.float64)
    jumps = zeros((2, size), np.float64)
    moves = zeros((2, counted, counted), np.float64)
    shot_x = zeros((shots, walkers, n), np.float64)
    shot_weight = zeros((shots, walkers), np.float64)
    shot_colour = zeros((shots, walkers), np.uint32)
    interval, heaviest_lost, shot = schedule.steps * stepper.dt, 0.0, 0

    x, weight, colour = initial.x.copy(), initial.weight.copy(), initial.colour.copy()
    frames = measure(bins.coordinates, x)
    found = locate(bins, frames, colour)
    parents, shared = empty(0, np.uint32), empty(0, np.float64)
    for iteration in range(schedule.iterations + 1):
        selecting = iteration == 0 or not selection.trivial
        groups = zeros(len(found), np.uint32) if selection.trivial else found
        if selecting:
            targets = empty(len(found) if selection.targeted >= 0 else 0, np.float64)
            for i in range(len(targets)):
                targets[i] = frames[i // LANES, selection.targeted, i % LANES]
            parents, shared = select(selection, groups, weight, targets, mix(key, 3 * iteration))
            weight = empty(walkers, np.float64)
            for i in range(walkers):
                weight[i] = shared[groups[parents[i]]]
        else:
            for i in range(walkers):
                parents[i] = i
        old_x, old_colour = x, colour
        x, colour = empty((walkers, n), np.float64), zeros(walkers, np.uint32)
        for j in range(n):
            for i in range(walkers):
                x[i, j] = old_x[parents[i], j]
        for i in range(walkers if colours > 1 else 0):
            colour[i] = old_colour[parents[i]]

        if iteration * schedule.frames >= shot * schedule.iterations:
            for i in range(walkers):
                shot_weight[shot, i], shot_colour[shot, i] = weight[i], colour[i]
                for j in range(n):
                    shot_x[shot, i, j] = x[i, j]
            shot += 1
        if iteration == schedule.iterations:
            break

        fill_totals(stepper.totals, schedule.strides, schedule.steps, mix(key, 3 * iteration + 1))
        exits, _, gone = advance(stepper, x.reshape((1, walkers, n)), schedule.steps, mix(key, 3 * iteration + 2), True)
        frames = measure(bins.coordinates, x)
        slot = iteration * slots // schedule.iterations
        for i in range(walkers if schedule.sink == NONE else 0):
            for wall in range(schedule.walls):
                exits[0, i] |= frames[i // LANES, n + wall, i % LANES] >= 0
        for c in range(colours):
            total = 0.0
            for i in range(walkers):
                total += weight[i] if colour[i] == c else 0.0
            held[slot, c] += total * interval
        for i in range(walkers):
            if exits[0, i] | gone[0, i]:
                count = exits[0, i] if schedule.sink == RECYCLE else min(exits[0, i], 1)
                reward[slot, colour[i]] += weight[i] * count * (interval if schedule.sink == NONE else 1.0)
                for clause in range(len(stepper.clauses)):
                    entries[slot, colour[i], clause] += weight[i] * stepper.entries[i, clause]
                    stepper.entries[i, clause] = 0.0
                if gone[0, i]:
                    lost[0] += weight[i]
                    for j in range(n if weight[i] > heaviest_lost else 0):
                        lost[1 + j] = old_x[parents[i], j]
                    heaviest_lost = max(heaviest_lost, weight[i])
                if schedule.sink == ABSORB:
                    weight[i] = 0.0
                elif schedule.sink == RECYCLE:
                    colour[i] = colours - 1

        before, found = found, locate(bins, frames, colour)
        for i in range(walkers if colours > 1 else 0):
            if colour[i] != old_colour[parents[i]]:
                flows[slot, old_colour[parents[i]], colour[i]] += weight[i]
        for i in range(walkers if schedule.probing or schedule.counting else 0):
            u, v = before[parents[i]], found[i]
            if schedule.counting:
                moves[min(exits[0, i], 1), u, v] += weight[i]
            if bins.colour[u] == bins.colour[v] and not exits[0, i] | gone[0, i]:
                jumps[0, u] += 1
                jumps[1, u] += min((bins.depth[v] - bins.depth[u]) ** 2, 25.0)
    return Record(held, reward, entries, flows, lost, jumps, moves, shot_x, shot_weight, shot_colour)
