"""From the pilot to the main run: the time step, the user's own choices, and the size.

The time step is verified against a check run with a step several times as long. For a scheme of order p and a ratio
m of the steps, the two exit times differ by m^p - 1 times the bias of the finer, so a rough check is enough.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ldp.model.findings import Finding, Refusal
from ldp.sampling.blocks import Arrays
from ldp.sampling.causes import STIFF, lost_at
from ldp.sampling.stepper import advance, make_stepper
from ldp.sampling.time_step import weak_order
from ldp.sampling.weighted_ensemble import thresholds
from ldp.sampling.weighted_ensemble.batches import FRAMES, SLOTS, Batch, Goal, Sample, converge, sized, tallies_of
from ldp.sampling.weighted_ensemble.bins import colour_count
from ldp.sampling.weighted_ensemble.ensembles import Ensemble, pooled, reweighted
from ldp.sampling.weighted_ensemble.observation import Observer
from ldp.sampling.weighted_ensemble.pilot import Pilot, survey
from ldp.sampling.weighted_ensemble.problem import Problem, Run, whole_lanes
from ldp.sampling.weighted_ensemble.replica import SINKS, Record
from ldp.sampling.weighted_ensemble.selection import RESAMPLERS


@dataclass(frozen=True)
class Design:
    check: Sample
    batch: Batch
    goal: Goal
    observer: Observer


def loss(problem: Problem, sample: Sample) -> Finding | None:
    """Why walkers were lost, if their weight is enough to matter."""
    rate, origin = sample.lost
    if rate <= sample.flux * problem.options.rel_error * thresholds.LOSS:
        return None
    x = np.tile(origin, (1, 1024, 1))
    lost = advance(sample.run.stepper, x, 4 * sample.run.schedule.steps, np.uint64(0), False)[2]
    point = x[lost][0] if lost.any() else origin
    return lost_at(problem.system, point)


def _with_last_walkers(run: Run, number: int, records: list[Record]) -> Arrays:
    wanted = Ensemble._fields if number * len(records) < thresholds.CHECK_REPLICAS else ()
    return tallies_of(records) | {name: np.stack([getattr(r, name)[-1] for r in records]) for name in wanted}


def _divided(run: Run, interval: float, step: float) -> Run:
    """With the longest time step up to `step` that divides the interval."""
    steps = math.ceil(interval / step - 1e-9)
    return replace(run, stepper=run.stepper._replace(dt=interval / steps), schedule=run.schedule._replace(steps=steps))


def _check(problem: Problem, pilot: Pilot) -> Sample:
    """The steady state at the pilot's step, or at a part of it if walkers are lost. It uses no choice of the user's."""
    error, step = min(thresholds.CHECK_ERROR * problem.options.rel_error, 0.1), pilot.step
    for _ in range(thresholds.HALVINGS + 1):
        run = _divided(replace(pilot.run, purpose="check"), pilot.run.interval, step)
        least = whole_lanes(3 * pilot.occupied)
        goal = Goal(error, thresholds.CHECK_REPLICAS, pilot.transient, least, problem.left / 8, _with_last_walkers)
        check = converge(problem, sized(problem, run, goal, pilot.variance), goal)
        if (lost := loss(problem, check)) is None:
            return check
        if lost.cause is not STIFF:
            break
        step = run.stepper.dt / 2
    raise Refusal(lost)


def _steady_walkers(check: Sample) -> Ensemble:
    kept = [block for block in check.blocks if "x" in block]
    ensemble = pooled({name: np.concatenate([block[name] for block in kept]) for name in Ensemble._fields})
    held = check.tallies.held[:, check.dropped :].sum(axis=(0, 1))
    return reweighted(ensemble, check.tallies.factors(check.dropped)[0] * held)


def _initial(problem: Problem, run: Run, steady: Ensemble, walkers: int) -> Ensemble:
    options, segment = problem.options, problem.inputs.segment
    if options.initial == "steady" or (options.initial is None and options.run == "steady_state"):
        return steady
    x = np.array(problem.system.starts) if segment is None else np.linspace(segment[0], segment[1], walkers)
    colour = np.full(len(x), colour_count(run.bins.coordinates) - 1, np.uint32)
    return Ensemble(np.ascontiguousarray(x), np.full(len(x), 1 / len(x)), colour)


def _as_chosen(problem: Problem, pilot: Pilot, run: Run) -> Run:
    """The run with the user's bins, allocation, resampler, sink and least weight."""
    options, finite = problem.options, problem.options.run == "finite_time"
    allocation = options.allocation or ("uniform" if finite else "optimal")
    run = run if options.lattice else run.without_lattice()
    if options.own_bins or allocation != "optimal":
        bins = problem.own_bins(pilot.wells) if options.own_bins else run.bins
        even = run.selection._replace(base=np.ones(len(bins.colour)), importance=np.zeros(len(bins.colour)))
        run = replace(run, bins=bins, selection=even)
    if options.own_bins and allocation == "optimal":
        run = survey(problem, run, pilot.transient / 4)[0]
    selection = run.selection._replace(
        base=np.resize(options.static, len(run.bins.colour)) if options.static else run.selection.base,
        min_weight=options.min_weight or (thresholds.LIGHTEST if finite else run.selection.min_weight),
        resampler=RESAMPLERS.index("systematic" if allocation == "trivial" else options.resampling),
        targeted=problem.targeted_row,
        trivial=allocation == "trivial",
    )
    return replace(run, selection=selection, schedule=run.schedule._replace(sink=SINKS.index(options.sink)))


def _timed(problem: Problem, check: Run) -> Run:
    """The main run's time step, interval and scheme."""
    options, run = problem.options, replace(check, purpose="main")
    interval = options.interval or check.interval
    if options.dt is None:
        ratio = (1 + 3 * thresholds.ALLOWED) ** (1 / weak_order(problem.system, problem.target))
        if options.duration:
            interval = options.duration / math.ceil(options.duration / interval - 1e-9)
        return _divided(run, interval, check.stepper.dt / ratio * 1.02)
    stepper = make_stepper(problem.system, problem.sink, problem.eps, options.dt, options.scheme)
    return replace(run, stepper=stepper, schedule=run.schedule._replace(steps=max(round(interval / options.dt), 1)))


def make_design(problem: Problem, pilot: Pilot) -> Design:
    options = problem.options
    check = _check(problem, pilot)
    steady = _steady_walkers(check)
    run = _as_chosen(problem, pilot, replace(_timed(problem, check.run), initial=steady))
    least = whole_lanes(3 * (len(run.bins.colour) if options.own_bins else pilot.occupied))
    run = replace(run, initial=_initial(problem, run, steady, options.walkers or least))
    observer = Observer.covering(problem, np.vstack([steady.x, run.initial.x]))
    transient = pilot.transient
    if run.initial is not steady and check.flux:
        # Walkers near the barrier's top make a flux that must first decay by the whole height of the barrier.
        rate = min(well.rate for well in pilot.wells)
        transient = 2 * transient + max(math.log(rate / check.flux), 0) / rate
    fixed = options.walkers, options.duration
    goal = Goal(options.rel_error, options.replicas, transient, least, problem.left, observer.summary, *fixed)
    if options.run == "steady_state":
        return Design(check, sized(problem, run, goal, check.variance), goal, observer)
    assert options.duration
    run = run.resized(options.walkers or max(4 * least, 1024), options.duration, SLOTS, FRAMES)
    problem.afford(options.replicas * run.steps, "this finite-time run")
    return Design(check, Batch(run, 1, options.replicas), goal, observer)
