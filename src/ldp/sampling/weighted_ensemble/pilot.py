"""The pilot: it finds the way to the target, the wells on it, the bins, the allocation and the starting weights."""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from ldp.sampling.time_step import first_step
from ldp.sampling.weighted_ensemble.averages import colour_factors
from ldp.sampling.weighted_ensemble.bins import Bins, Ensemble
from ldp.sampling.weighted_ensemble.coarse import CoarseModel, coarse_model
from ldp.sampling.weighted_ensemble.problem import Arrays, NoEstimate, Problem, Run, whole_lanes
from ldp.sampling.weighted_ensemble.replica import Record
from ldp.sampling.weighted_ensemble.wells import Well, further_wells

# The most stages after the last new well.
STAGES = 22
FRAMES = 16
SURVEYS = 4
LIGHTEST = 1e-290
# The mean square change in rarity from one selection to the next. Less wastes selections; more adds variance.
JUMP = 1.2
# The part of the walkers that is spread evenly, in case the coarse model has missed something.
EVEN = 0.1


@dataclass(frozen=True)
class Pilot:
    run: Run  # with the bins, their optimal allocation, and an ensemble near the steady state
    wells: list[Well]
    step: float  # one whose bias should be a few per cent at most
    transient: float  # the time in which an error in the starting weights dies away
    variance: float  # of the relative flux, times walkers and time
    occupied: int


def pooled(x: np.ndarray, weight: np.ndarray, colour: np.ndarray) -> Ensemble:
    """One ensemble from several, whose number is on the first axis."""
    return Ensemble(x.reshape(-1, x.shape[-1]), weight.ravel() / weight.sum(), colour.ravel().astype(np.uint32))


def reweighted(ensemble: Ensemble, shares: np.ndarray) -> Ensemble:
    """With these total weights for the colours, if they are known."""
    if not np.isfinite(shares).all():
        return ensemble
    totals = np.bincount(ensemble.colour, ensemble.weight, len(shares))
    weight = (
        ensemble.weight
        * np.divide(shares, totals, out=np.ones(len(shares)), where=totals * (shares > 0) > 0)[ensemble.colour]
    )
    return ensemble._replace(weight=weight / weight.sum())


def _later_half(run: Run, number: int, records: list[Record]) -> Arrays:
    (record,) = records
    half = {name: getattr(record, name)[-FRAMES // 2 :] for name in ("x", "weight", "colour")}
    tallies = {name: getattr(record, name)[-1] for name in ("held", "reward", "flows")}
    return half | tallies | {"lost": record.lost, "jumps": record.jumps}


def _mean_jump(bins: Bins, jumps: np.ndarray) -> float:
    """In the calmest of the much-used coordinates: fast modes that shake the others need not be followed."""
    counts, squares = (np.bincount(bins.axis, row) for row in jumps)
    busy = (counts >= counts.max() / 2) & (squares > 0)
    return float(np.min(squares[busy] / counts[busy])) if busy.any() else JUMP


def explore(problem: Problem) -> tuple[Run, list[Well], float]:
    """Push one ensemble outwards in stages, with new bins after each, until the flux has stopped growing.

    Returns a run that goes on from there, the wells met, and a first time step.
    """
    system, eps, guide = problem.system, problem.eps, problem.guide
    guided = guide is not None and guide.sizes["channel"] > 0
    height = float(np.nan_to_num(guide.action)) / eps if guide is not None and guided else 0.0
    if height > -math.log(LIGHTEST) - 30:
        raise NoEstimate(
            "skipped", f"at V/eps = {height:.0f} the weights would underflow; use `refined`, or a larger eps"
        )
    step = first_step(system, problem.target, eps, min(2 * problem.options.rel_error, 0.05), guide)
    wells = [problem.home]
    interval = min(0.1 / problem.home.rate, 4 * step)
    sample = ensemble = Ensemble(system.attractor[None].copy(), np.ones(1), np.zeros(1, np.uint32))
    floor, highest, calm, last = LIGHTEST, 0.0, 0, STAGES
    for stage in count():
        floor = max(floor if highest else math.exp(-height - 20 - 2 * stage**2), LIGHTEST)
        bins = problem.automatic_bins(wells, sample, floor, 1.2 if calm else 2)
        run = problem.pilot_run(f"explore{stage}", min(step, interval) / 2, interval, bins, floor, ensemble)
        if calm == 2:
            # Without a guide, the first step was made for a barrier of 10 eps at most.
            depth = max(-math.log(highest / problem.home.rate), 10)
            return run, wells, step if guided else step * math.sqrt(11 / (1 + depth))

        relaxation = 1 / min(well.rate for well in wells)
        duration = max(1.5 * relaxation, 2 * FRAMES * interval) * (3 if calm else 1.2 ** max(stage - 10, 0))
        run = run.resized(whole_lanes(max(4 * len(bins.colour), 128)), duration, 2, FRAMES)
        run = replace(run, schedule=run.schedule._replace(probing=True))
        problem.afford(4 * run.steps, "finding the way to the target")
        (seen,) = problem.blocks(run, [0], 1, _later_half)

        factors = colour_factors(seen["held"], seen["flows"])
        shares, flux = factors * seen["held"], float(np.nan_to_num(factors @ seen["reward"]))
        sample, ensemble = (
            reweighted(pooled(seen["x"][-k:], seen["weight"][-k:], seen["colour"][-k:]), shares) for k in (FRAMES, 1)
        )
        stretch = np.clip((JUMP / _mean_jump(bins, seen["jumps"])) ** 0.8, 0.25, 3) if stage else 1
        before, interval = interval, float(min(run.interval * stretch, 0.5 * relaxation))
        shift = np.log((shares + LIGHTEST) / (seen["held"] / seen["held"].sum() + LIGHTEST))[: len(wells)]
        new = further_wells(system, run.stepper, wells, ensemble.x)
        if new:
            for walkers in (sample, ensemble):
                walkers.colour[walkers.colour == len(wells)] = 0
            wells, last = wells + new, stage + STAGES
        if flux:
            arrivals = factors @ seen["flows"]
            floor = 1e-3 * min([flux, *arrivals[arrivals > 0]]) * (interval if problem.sink else 1e-3)
        elif seen["lost"][0] and stage % 8 == 7:
            step /= 2
        steady = 0 < flux < 3 * highest and not new and np.abs(shift).max() < 1.5 and 0.5 < interval / before < 2
        calm, highest = calm + 1 if steady else 0, max(flux, highest / 2) if flux else 0.0
        if stage >= last + 10 * bool(flux) or (floor == LIGHTEST and not flux):
            break
    raise NoEstimate(
        "unconverged",
        "the flux was still changing at the end of the pilot run, perhaps through a very slow variable; "
        "give that variable as `bins: {progress: ...}`, or use a larger eps"
        if highest
        else "no walker found the way from every well to the target; check that the noise can carry paths there, or "
        "give a coordinate that grows along the way as `bins: {progress: ...}`",
    )


def _moves(run: Run, number: int, records: list[Record]) -> Arrays:
    (record,) = records
    where = np.flatnonzero(record.moves)
    last = {name: getattr(record, name)[-1] for name in ("x", "weight", "colour")}
    return last | {"where": where, "moves": record.moves.ravel()[where]}


def survey(problem: Problem, run: Run, relaxation: float) -> tuple[Run, CoarseModel]:
    """Count the moves between the run's bins. Returns the run with optimal allocation, and the coarse model."""
    size = len(run.bins.colour)
    counting = replace(run, stage=f"{run.stage}_survey", schedule=run.schedule._replace(counting=True))
    counting = counting.resized(whole_lanes(max(6 * size, 256)), max(4 * relaxation, 100 * run.interval), 1, 1)
    problem.afford(2 * SURVEYS * counting.steps, "the coarse model")
    blocks = problem.blocks(counting, range(SURVEYS), 1, _moves)
    moves = sum(np.bincount(block["where"], block["moves"], 2 * size**2) for block in blocks)
    model = coarse_model(np.reshape(moves, (2, size, size)), run.bins.colour)
    if not model.reward:
        return run, model
    importance = (1 - EVEN) * model.spread / (model.weight @ model.spread)
    selection = run.selection._replace(base=np.full(size, EVEN / np.count_nonzero(model.weight)), importance=importance)
    ensemble = pooled(*(np.stack([block[name] for block in blocks]) for name in ("x", "weight", "colour")))
    initial = reweighted(ensemble, np.bincount(run.bins.colour, model.weight))
    return replace(run, selection=selection, initial=initial), model


def make_pilot(problem: Problem) -> Pilot:
    run, wells, step = explore(problem)
    relaxation = 1 / min(well.rate for well in wells)
    run, model = survey(problem, run, relaxation)
    if not model.reward:
        raise NoEstimate(
            "unconverged",
            "the automatic bins keep no steady stream of walkers to the target; give a coordinate that grows along the "
            "way as `bins: {progress: ...}`, or use a larger eps",
        )
    # The lattice takes away about half of the coarse model's variance.
    variance = 0.5 * run.interval * (model.weight @ model.spread / model.reward) ** 2
    transient = 2 * relaxation + 1.5 * model.memory * run.interval
    return Pilot(run, wells, step, transient, variance, np.count_nonzero(model.weight))
