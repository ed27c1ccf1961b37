"""The mean exit time by direct simulation."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.model.findings import Status
from ldp.model.results import Store, exit_time
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.monte_carlo.blocks import Plan, Sample, Simulator
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.sampling.monte_carlo.planning import Planner, Refusal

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
    planner = Planner(Simulator(system, target, float(eps), seed, threads, {} if store is None else store), options)
    try:
        sample, status, note = _run(planner, planner.pilot(guide))
    except Refusal as refusal:
        return _described(exit_time(eps, status=refusal.status, note=refusal.note), planner, None)
    return _described(exit_time(eps, math.log(sample.mean), sample.rel_error, status, note), planner, sample)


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
    """Put into the store the pilot and, unless `shard` is None, that shard's blocks of the run that the pilot plans."""
    simulator = Simulator(system, target, float(eps), seed, threads, store)
    with suppress(Refusal):
        plan = Planner(simulator, options).pilot(guide)
        if shard is not None:
            simulator.fill(plan, range(shard, plan.blocks, shards))


def _run(planner: Planner, plan: Plan) -> tuple[Sample, Status, str]:
    """Follow the plan, and change it until the sample is precise and unbiased or the budget is spent."""
    options, before = planner.options, planner.spent
    biased: Sample | None = None
    while True:
        sample = planner.simulator.sample(plan)
        planner.spent = before + sample.steps
        if not planner.is_sound(sample, plan):
            plan, before = planner.finer(plan), planner.spent
            planner.check_cost(sample.mean, plan.dt, len(sample.times))
            continue

        if biased:
            planner.observe_order(biased, sample)
        bias, bias_error = sample.bias(planner.order)
        if abs(bias) > max(sample.rel_error / 3, 2 * bias_error):
            finer = planner.main_run(sample)
            cost = planner.cost(sample.mean, finer.dt, finer.paths * finer.blocks)
            if not options.dt and planner.spent + cost <= options.budget:
                plan, before, biased = finer, planner.spent, sample
                continue
            if abs(bias) > sample.rel_error / 2:
                remedy = "lower `dt`, or leave it out" if options.dt else "raise monte_carlo's budget for a smaller one"
                return sample, "unconverged", f"the time step {plan.dt:g} biases tau by about {bias:+.2%}; {remedy}"

        # The bias must be known to half the tolerance, or the test above says little.
        shortfall = max(sample.rel_error, 2 * bias_error) / options.rel_error
        if shortfall <= 1:
            return sample, "ok", ""
        affordable = math.floor(plan.blocks * (options.budget - before) / sample.steps)
        if affordable <= plan.blocks:
            reached = f"rel_error {sample.rel_error:.2g}, with the time-step bias known to {bias_error:.2g}"
            return sample, "unconverged", f"the budget ran out at {reached}; raise monte_carlo's budget or rel_error"
        plan = replace(plan, blocks=min(math.ceil(plan.blocks * shortfall**2), affordable))


def _described(result: xr.Dataset, planner: Planner, sample: Sample | None) -> xr.Dataset:
    bias, bias_error = sample.bias(planner.order) if sample else (math.nan, math.nan)
    return result.assign(
        times=("sample", sample.times if sample else np.empty(0), {"long_name": "sampled exit times"}),
        dt=((), sample.dt if sample else math.nan, {"long_name": "time step"}),
        bias=((), bias, {"long_name": "estimated relative time-step bias of tau", "units": "1"}),
        bias_error=((), bias_error, {"long_name": "standard error of the bias", "units": "1"}),
        steps=((), planner.spent, {"long_name": "steps taken, with the pilot's and the shadows'", "units": "1"}),
    )
