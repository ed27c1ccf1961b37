"""The mean exit time by weighted ensemble, from the steady flux of recycled walkers (the Hill relation)."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.model.errors import ModelError
from ldp.model.findings import Status
from ldp.model.results import Store, exit_time
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.notes import NO_WALLS
from ldp.sampling.time_step import weak_order
from ldp.sampling.weighted_ensemble.batches import Sample, converge, sample_of
from ldp.sampling.weighted_ensemble.inputs import read_inputs
from ldp.sampling.weighted_ensemble.options import WeightedEnsembleOptions
from ldp.sampling.weighted_ensemble.pilot import Pilot, make_pilot
from ldp.sampling.weighted_ensemble.plan import Plan, loss, make_plan
from ldp.sampling.weighted_ensemble.problem import NoEstimate, Problem
from ldp.sampling.weighted_ensemble.result import diagnostics

DEFAULTS = WeightedEnsembleOptions()
ATTEMPTS = 3


def _problem(
    system: System,
    target: Target,
    eps: float,
    options: WeightedEnsembleOptions,
    guide: xr.Dataset | None,
    network: xr.Dataset | None,
    seed: int,
    threads: int,
    store: Store | None,
) -> Problem:
    if options.needs_network and network is None:
        raise ModelError("`learned` needs a trained network; pass one, or use `automatic`", ("bins",))
    inputs, network = read_inputs(system, options), network if options.needs_network else None
    if target.kind == "basin":
        raise NoEstimate("not_applicable", NO_WALLS)
    memo = {} if store is None else store
    return Problem(system, target, float(eps), options, inputs, guide, network, seed, threads, memo)


def _bias(problem: Problem, check: Sample, main: Sample) -> tuple[float, float]:
    """The main run's relative time-step bias, and a bound that adds two standard errors. NaN if it is not known."""
    ratio = check.run.stepper.dt / main.run.stepper.dt
    if problem.options.scheme == "euler" or ratio < 2:
        return math.nan, math.nan
    gain = ratio ** weak_order(problem.system, problem.target) - 1
    difference, error = check.log_time - main.log_time, math.hypot(check.rel_error, main.rel_error)
    # A check that is far off says nothing about the order, and may have seen what the main run has missed.
    bound = (abs(difference) + 2 * error) / gain if abs(difference) < 0.2 + 3 * error else math.inf
    return difference / gain, bound


def _fault(problem: Problem, pilot: Pilot, check: Sample, main: Sample) -> tuple[str, Pilot | None]:
    """What is wrong with the estimate, if anything, and the pilot for a further attempt if one could mend it."""
    options = problem.options
    finer = None if options.dt else replace(pilot, step=check.run.stepper.dt / 2)
    if lost := loss(problem, main):
        return lost[1], finer if lost[0] else None
    if not main.flux:
        return "no walker reached the target; use the default bins and allocation, or raise `budget`", None
    if options.scheme == "euler":
        return "Euler's rule misses crossings between steps, which biases the time; remove `scheme` and `dt`", None
    if not main.level:
        longer = None if options.duration else replace(pilot, transient=main.run.duration)
        return f"the flux had not levelled off by t = {main.run.duration:.3g}; give a longer `duration`", longer
    if main.rel_error > options.rel_error:
        more = (main.rel_error / options.rel_error) ** 2 * problem.spent
        remedy = (
            f"raise `budget` to about {1.5 * more:.0e}" if 2 * problem.spent > options.budget else "use more `walkers`"
        )
        return f"the error is {main.rel_error:.2g}, not {options.rel_error:g}; {remedy}, or raise `rel_error`", None
    if not _bias(problem, check, main)[1] <= options.rel_error / 3:
        remedy = "remove `dt` or lower it" if options.dt else "use the default bins, or a smaller `dt`"
        cause = (
            f"a run with dt = {check.run.stepper.dt:.3g} differs by {math.expm1(check.log_time - main.log_time):.1%}"
        )
        return f"the bias of dt = {main.run.stepper.dt:.3g} is not shown to be small enough: {cause}; {remedy}", finer
    return "", None


def _steady_state(problem: Problem, pilot: Pilot, plan: Plan) -> tuple[Plan, Sample, str]:
    main = converge(problem, plan.batch, plan.goal)
    note, mended = _fault(problem, pilot, plan.check, main)
    for _ in range(ATTEMPTS - 1):
        if mended is None or problem.left < 2 * problem.spent:
            break
        try:
            again = make_plan(problem, mended)
            plan, main = again, converge(problem, again.batch, again.goal)
        except NoEstimate:
            break
        note, mended = _fault(problem, mended, plan.check, main)
    return plan, main, note


def _solve(problem: Problem) -> xr.Dataset:
    options, pilot = problem.options, make_pilot(problem)
    plan = make_plan(problem, pilot)
    if options.run == "steady_state":
        plan, main, note = _steady_state(problem, pilot, plan)
        bias = _bias(problem, plan.check, main)[0]
    else:
        blocks = problem.blocks(plan.batch.run, range(plan.batch.blocks), plan.batch.size, plan.goal.summary)
        main, bias = sample_of(plan.batch.run, blocks, 0), math.nan
        note = lost[1] if (lost := loss(problem, main)) else ""
    status: Status = "unconverged" if note else "ok"
    if options.run == "steady_state" and options.sink == "recycle":
        result = exit_time(problem.eps, main.log_time, main.rel_error if main.flux else math.nan, status, note)
    else:
        note = note or "the exit time needs `run: steady_state` and `sink: recycle`; the result file holds the averages"
        result = exit_time(problem.eps, status="not_applicable" if status == "ok" else status, note=note)
    details = diagnostics(problem, main, plan.observer, np.array([well.centre for well in pilot.wells]))
    return result.merge(details).assign(time_step_bias=((), bias, {"long_name": "relative bias of the time step"}))


def estimate(
    system: System,
    target: Target,
    eps: float,
    options: WeightedEnsembleOptions = DEFAULTS,
    *,
    guide: xr.Dataset | None = None,
    network: xr.Dataset | None = None,
    seed: int = 0,
    threads: int = 1,
    store: Store | None = None,
) -> xr.Dataset:
    """The mean time to enter `target`, with the flux, the density and the observables of the run.

    The cost grows as (V/eps)^2 / rel_error^2, so choose this beyond V/eps of about 8, and in any dimension.
    `guide` is the instanton's result, and `network` a learned V for `bins: learned`. Both only lower the cost.
    """
    try:
        return _solve(_problem(system, target, eps, options, guide, network, seed, threads, store))
    except NoEstimate as end:
        return exit_time(eps, status=end.status, note=end.note)


def precompute(
    system: System,
    target: Target,
    eps: float,
    options: WeightedEnsembleOptions = DEFAULTS,
    *,
    guide: xr.Dataset | None = None,
    network: xr.Dataset | None = None,
    seed: int = 0,
    threads: int = 1,
    store: Store,
    shard: int | None,
    shards: int,
) -> None:
    """Put into `store` the pilot and, if `shard` is given, that share of the main run. No result depends on this."""
    try:
        problem = _problem(system, target, eps, options, guide, network, seed, threads, store)
        plan = make_plan(problem, make_pilot(problem))
    except NoEstimate:
        return
    if shard is not None:
        batch = plan.batch
        problem.blocks(batch.run, range(shard, batch.blocks, shards), batch.size, plan.goal.summary)
