"""The mean exit time by direct simulation."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.model.findings import Finding, Refusal
from ldp.model.results import Store, exit_time, with_finding
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.blocks import BlockRunner, numbers_of_shard
from ldp.sampling.causes import GIVEN_STEP_REMEDY, IMPRECISE, STEP_BIAS
from ldp.sampling.monte_carlo.design import Designer, cost, finer
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.sampling.monte_carlo.paths import Run, Sample, Simulator

DEFAULTS = MonteCarloOptions()


def estimate(
    system: System,
    target: Target,
    eps: float,
    options: MonteCarloOptions = DEFAULTS,
    *,
    guide: xr.Dataset | None = None,
    seed: int = 0,
    threads: int = 1,
    store: Store | None = None,
) -> xr.Dataset:
    """The mean of sampled exit times, with one standard error, the times themselves, and the time-step bias.

    Each path has a shadow at twice the step. Blocks are added until `rel_error` is met, and the run starts again with
    a smaller step if the shadows show a bias above a third of the error. The cost grows as exp(V/eps): beyond the
    budget the result is `skipped`, and weighted ensemble is the method to use. The result does not depend on `threads`.
    """
    runner = BlockRunner("monte_carlo", float(eps), seed, threads, {} if store is None else store)
    designer = Designer(Simulator(system, target, runner), options)
    try:
        sample, finding = _converge(designer, designer.first_run(guide))
    except Refusal as refusal:
        return _described(
            with_finding(exit_time(eps, status=refusal.finding.cause.status), refusal.finding), designer, None
        )
    result = exit_time(eps, math.log(sample.mean), sample.rel_error)
    return _described(with_finding(result, finding) if finding else result, designer, sample)


def precompute(
    system: System,
    target: Target,
    eps: float,
    options: MonteCarloOptions = DEFAULTS,
    *,
    guide: xr.Dataset | None = None,
    seed: int = 0,
    threads: int = 1,
    store: Store,
    shard: int | None,
    shards: int,
) -> None:
    """Put into the store the pilot and, unless `shard` is None, that shard's blocks of the run that the pilot asks for."""
    simulator = Simulator(system, target, BlockRunner("monte_carlo", float(eps), seed, threads, store))
    with suppress(Refusal):
        run = Designer(simulator, options).first_run(guide)
        simulator.blocks(run, numbers_of_shard(run.blocks, shard, shards))


def _converge(designer: Designer, run: Run) -> tuple[Sample, Finding | None]:
    """Make the run, and change it until the sample is precise and unbiased or the budget is spent."""
    options, before = designer.options, designer.spent
    biased: Sample | None = None
    while True:
        sample = designer.simulator.sample(run)
        designer.spent = before + sample.steps
        if designer.has_lost_paths(sample):
            run, before = finer(run), designer.spent
            designer.require_budget(sample.mean, run.dt, len(sample.times))
            continue
        designer.require_finished(sample, run)

        if biased:
            designer.observe_order(biased, sample)
        bias, bias_error = sample.bias(designer.order)
        if abs(bias) > max(sample.rel_error / 3, 2 * bias_error):
            again = designer.main_run(sample)
            steps = cost(sample.mean, again.dt, again.paths * again.blocks)
            if not options.dt and designer.spent + steps <= options.budget:
                run, before, biased = again, designer.spent, sample
                continue
            if abs(bias) > sample.rel_error / 2:
                evidence = f"the time step {run.dt:g} biases tau by about {bias:+.2%}"
                return sample, Finding(STEP_BIAS, evidence, remedy=GIVEN_STEP_REMEDY if options.dt else "")

        # The bias must be known to half the tolerance, or the test above says little.
        shortfall = max(sample.rel_error, 2 * bias_error) / options.rel_error
        if shortfall <= 1:
            return sample, None
        affordable = math.floor(run.blocks * (options.budget - before) / sample.steps)
        if affordable <= run.blocks:
            reached = f"rel_error {sample.rel_error:.2g}, with the time-step bias known to {bias_error:.2g}"
            return sample, Finding(IMPRECISE, f"the budget ran out at {reached}")
        run = replace(run, blocks=min(math.ceil(run.blocks * shortfall**2), affordable))


def _described(result: xr.Dataset, designer: Designer, sample: Sample | None) -> xr.Dataset:
    bias, bias_error = sample.bias(designer.order) if sample else (math.nan, math.nan)
    return result.assign(
        times=("sample", sample.times if sample else np.empty(0), {"long_name": "sampled exit times"}),
        dt=((), sample.dt if sample else math.nan, {"long_name": "time step"}),
        bias=((), bias, {"long_name": "estimated relative time-step bias of tau", "units": "1"}),
        bias_error=((), bias_error, {"long_name": "standard error of the bias", "units": "1"}),
        steps=((), designer.spent, {"long_name": "steps taken, with the pilot's and the shadows'", "units": "1"}),
    )
