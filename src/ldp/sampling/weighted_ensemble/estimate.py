"""The mean exit time by weighted ensemble, from the steady flux of recycled walkers (the Hill relation)."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.model.errors import ModelError
from ldp.model.findings import Finding, Refusal
from ldp.model.results import Store, exit_time, with_finding
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.blocks import BlockRunner, numbers_of_shard
from ldp.sampling.causes import GIVEN_STEP_REMEDY, IMPRECISE, STEP_BIAS, STIFF, require_walls
from ldp.sampling.time_step import weak_order
from ldp.sampling.weighted_ensemble import thresholds
from ldp.sampling.weighted_ensemble.batches import Sample, converge, sample_of
from ldp.sampling.weighted_ensemble.causes import AVERAGES_ONLY, EULER, NO_FLUX, TRANSIENT
from ldp.sampling.weighted_ensemble.design import Design, loss, make_design
from ldp.sampling.weighted_ensemble.inputs import read_inputs
from ldp.sampling.weighted_ensemble.options import WeightedEnsembleOptions
from ldp.sampling.weighted_ensemble.pilot import Pilot, make_pilot
from ldp.sampling.weighted_ensemble.problem import Problem
from ldp.sampling.weighted_ensemble.result import diagnostics

DEFAULTS = WeightedEnsembleOptions()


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
    inputs = read_inputs(system, options)
    require_walls(target)
    runner = BlockRunner("weighted_ensemble", float(eps), seed, threads, {} if store is None else store)
    return Problem(
        system, target, float(eps), options, inputs, guide, network if options.needs_network else None, runner
    )


def _bias(problem: Problem, check: Sample, main: Sample) -> tuple[float, float]:
    """The main run's relative time-step bias, and a bound that adds two standard errors. NaN if it is not known."""
    ratio = check.run.stepper.dt / main.run.stepper.dt
    if problem.options.scheme == "euler" or ratio < 2:
        return math.nan, math.nan
    gain = ratio ** weak_order(problem.system, problem.target) - 1
    difference, error = check.log_time - main.log_time, math.hypot(check.rel_error, main.rel_error)
    bound = (abs(difference) + 2 * error) / gain if abs(difference) < thresholds.FAR_OFF + 3 * error else math.inf
    return difference / gain, bound


def _fault(problem: Problem, check: Sample, main: Sample) -> Finding | None:
    """What is wrong with the estimate, if anything."""
    options = problem.options
    if lost := loss(problem, main):
        return lost
    if not main.flux:
        return Finding(NO_FLUX, "no walker reached the target")
    if options.scheme == "euler":
        return Finding(EULER, "Euler's rule misses crossings between steps, which biases the time")
    if not main.level:
        return Finding(TRANSIENT, f"the flux had not levelled off by t = {main.run.duration:.3g}")
    if main.rel_error > options.rel_error:
        needed = 1.5 * (main.rel_error / options.rel_error) ** 2 * problem.spent
        remedy = f"raise `budget` to about {needed:.0e}" if 2 * problem.spent > options.budget else "use more `walkers`"
        evidence = f"the error is {main.rel_error:.2g}, not {options.rel_error:g}"
        return Finding(IMPRECISE, evidence, remedy=f"{remedy}, or raise `rel_error`")
    if not _bias(problem, check, main)[1] <= options.rel_error / 3:
        evidence = (
            f"the bias of dt = {main.run.stepper.dt:.3g} is not shown to be small enough: a run with "
            f"dt = {check.run.stepper.dt:.3g} differs by {math.expm1(check.log_time - main.log_time):.1%}"
        )
        return Finding(STEP_BIAS, evidence, remedy=GIVEN_STEP_REMEDY if options.dt else "")
    return None


def _mended(problem: Problem, pilot: Pilot, design: Design, main: Sample, fault: Finding) -> Pilot | None:
    """The pilot for a further attempt, if one could mend the fault."""
    if fault.cause in (STIFF, STEP_BIAS) and not problem.options.dt:
        return replace(pilot, step=design.check.run.stepper.dt / 2)
    if fault.cause is TRANSIENT and not problem.options.duration:
        return replace(pilot, transient=main.run.duration)
    return None


def _steady_state(problem: Problem, pilot: Pilot, design: Design) -> tuple[Design, Sample, Finding | None]:
    main = converge(problem, design.batch, design.goal)
    fault = _fault(problem, design.check, main)
    for _ in range(thresholds.ATTEMPTS - 1):
        mended = _mended(problem, pilot, design, main, fault) if fault else None
        if mended is None or problem.left < 2 * problem.spent:
            break
        try:
            again = make_design(problem, mended)
            main = converge(problem, again.batch, again.goal)
        except Refusal:
            break
        pilot = mended
        design = again
        fault = _fault(problem, design.check, main)
    return design, main, fault


def _solve(problem: Problem) -> xr.Dataset:
    options = problem.options
    pilot = make_pilot(problem)
    design = make_design(problem, pilot)
    if options.run == "steady_state":
        design, main, fault = _steady_state(problem, pilot, design)
        bias = _bias(problem, design.check, main)[0]
    else:
        batch = design.batch
        main = sample_of(batch.run, problem.blocks(batch.run, range(batch.blocks), batch.size, design.goal.summary), 0)
        fault = loss(problem, main)
        bias = math.nan

    if options.run == "steady_state" and options.sink == "recycle":
        error = main.rel_error if main.flux else math.nan
        result = exit_time(problem.eps, main.log_time, error, fault.cause.status if fault else "ok")
    else:
        fault = fault or Finding(AVERAGES_ONLY, "the exit time needs `run: steady_state` and `sink: recycle`")
        result = exit_time(problem.eps, status=fault.cause.status)
    details = diagnostics(problem, main, design.observer, np.array([well.centre for well in pilot.wells]))
    result = result.merge(details).assign(time_step_bias=((), bias, {"long_name": "relative bias of the time step"}))
    return with_finding(result, fault) if fault else result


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
    except Refusal as refusal:
        return with_finding(exit_time(eps, status=refusal.finding.cause.status), refusal.finding)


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
    with suppress(Refusal):
        problem = _problem(system, target, eps, options, guide, network, seed, threads, store)
        design = make_design(problem, make_pilot(problem))
        batch = design.batch
        problem.blocks(batch.run, numbers_of_shard(batch.blocks, shard, shards), batch.size, design.goal.summary)
