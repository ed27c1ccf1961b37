"""The time step and the size of a run, from a pilot whose cost is a small part of the budget."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.asymptotics.times import asymptotic_time
from ldp.model.findings import Status
from ldp.sampling.monte_carlo.blocks import Plan, Sample, Simulator
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.sampling.notes import NO_WALLS, is_stiff_loss, lost_note
from ldp.sampling.time_step import first_step, weak_order

# With fewer paths the mean of exponential times is too skewed for its standard error to hold.
FEWEST_PATHS = 400
SCOUTS = 64
# A path and its shadow take this many steps for each dt.
PAIR = 1.5
# The time step is extrapolated only from a pilot whose shadows differ by less than this.
ASYMPTOTIC = 0.5
# Paths that leave the model's domain in this many runs, each with half the step, would do so at any step.
LOSSY_RUNS = 5


class Refusal(Exception):
    """No value will be given."""

    def __init__(self, status: Status, note: str) -> None:
        self.status, self.note = status, note


def _rounded(dt: float) -> float:
    """The next power of 2^(1/8) below, to three digits, so that rounding errors do not rename the blocks."""
    return float(f"{2 ** (math.floor(8 * math.log2(dt)) / 8):.3g}")


def _even(steps: float) -> int:
    return 2 * math.ceil(steps / 2)


class Planner:
    """Makes plans for one exit time, and keeps the account of steps taken."""

    def __init__(self, simulator: Simulator, options: MonteCarloOptions) -> None:
        self.simulator, self.options = simulator, options
        self.order = weak_order(simulator.system, simulator.target)
        self.nominal_paths = self.paths_for(1.0)
        self.spent = 0.0
        self.losses: list[np.ndarray] = []

    def paths_for(self, scatter: float) -> float:
        return max(FEWEST_PATHS, 1.08 * (scatter / self.options.rel_error) ** 2)

    def cost(self, tau: float, dt: float, paths: float) -> float:
        return PAIR * paths * tau / dt

    def over_budget(self, reason: str) -> Refusal:
        remedy = "use weighted_ensemble, or raise monte_carlo's budget or rel_error"
        if self.losses:
            remedy += f"; at a larger step, {lost_note(self.simulator.system, self.losses[-1])}"
        return Refusal("skipped", f"{reason}, and the budget is {self.options.budget:.1e}; {remedy}")

    def plan(self, stage: str, dt: float, tau: float, paths: float, blocks: int) -> Plan:
        """A path may take 40 times the mean, or else as long as lets one straggler hold up a block at little cost."""
        limit = max(40 * tau / dt, self.options.budget / 1000)
        return Plan(stage, dt, math.ceil(paths / blocks), blocks, _even(limit))

    def is_sound(self, sample: Sample, plan: Plan) -> bool:
        """False if paths were lost, which a smaller step may cure. A mean is never taken without some of its paths."""
        if len(sample.lost_at):
            system, point = self.simulator.system, sample.lost_at[0]
            if self.options.dt:
                raise Refusal("not_applicable", f"with dt = {plan.dt:g}, {lost_note(system, point)}")
            if not is_stiff_loss(system, point):
                self.losses.append(point)
            if len(self.losses) == LOSSY_RUNS:
                raise Refusal("not_applicable", lost_note(system, point))
            return False
        if sample.unfinished and plan.stage != "scout":
            raise self.over_budget(
                f"{sample.unfinished} of {len(sample.times)} paths stay out of the target for much longer than the "
                f"rest, perhaps in another well, so tau is above {sample.mean:.2g}; each took {plan.limit:.1e} steps"
            )
        return True

    def main_run(self, sample: Sample) -> Plan:
        """The run that should meet rel_error, with a bias under a third of its error, judging by this sample."""
        paths = self.paths_for(sample.scatter)
        allowed = min(self.options.rel_error, max(sample.scatter, 0.1) / math.sqrt(paths)) / 3
        bias, error = sample.bias(self.order)
        # Errors of two orders may cancel at the sample's step. They cannot at the next too, which the margin lowers.
        shrink = (0.8 * allowed / max(abs(bias) + 2 * error, 0.8 * allowed)) ** (1 / self.order)
        shrink = max(shrink, 0.1)  # extrapolate no further: a run there costs little beside one at a wrong guess
        # Rather than give up, risk the step that the budget allows, if a bias that fell as dt^3 would pass there.
        affordable = self.cost(sample.mean, sample.dt, paths) / (0.75 * self.options.budget)
        if shrink < affordable < 0.7 and (abs(bias) - error) * affordable ** (self.order + 1) < allowed:
            shrink = affordable
        dt = self.options.dt or _rounded(1.01 * shrink * sample.dt)
        # Lanes idle while a block's last paths finish, so blocks are no smaller than threads and shards need.
        blocks = 2 ** max(0, round(math.log2(min(paths / 1250, math.sqrt(paths / 150)))))
        return self.plan("main", dt, sample.mean, paths, blocks)

    def observe_order(self, coarse: Sample, fine: Sample) -> None:
        """Lower the assumed order if the bias has clearly fallen more slowly, as it may where the model is singular."""
        (before, before_error), (after, after_error) = coarse.bias(1), fine.bias(1)
        if before * after > 0 and abs(after) > 2 * after_error:
            fall = (abs(before) + before_error) / (abs(after) - after_error)
            self.order = min(self.order, max(0.5, math.log(fall) / math.log(coarse.dt / fine.dt)))

    def finer(self, plan: Plan) -> Plan:
        return replace(plan, dt=_rounded(plan.dt / 2), limit=2 * plan.limit)

    def check_cost(self, tau: float, dt: float, paths: float, margin: float = 1) -> None:
        if (cost := self.cost(tau, dt, paths)) > margin * self.options.budget:
            raise self.over_budget(f"tau is near {tau:.2g}, which takes about {cost:.1e} steps of {dt:.2g}")

    def pilot(self, guide: xr.Dataset | None) -> Plan:
        """The plan of the main run. The pilot's own step is large, which makes it cheap and its bias easy to see."""
        simulator, options, paths = self.simulator, self.options, self.nominal_paths
        system, eps = simulator.system, simulator.eps
        if simulator.target.kind == "basin":
            raise Refusal("not_applicable", NO_WALLS)
        dt = options.dt or _rounded(first_step(system, simulator.target, eps, min(8 / math.sqrt(paths), 0.1), guide))
        formula = None if guide is None or (system.starts != system.attractor).any() else asymptotic_time(guide, eps)
        if formula is not None and formula.status == "ok":
            # The formula is only asymptotic, so it decides only by a wide margin.
            self.check_cost(10 ** min(float(formula.log10_tau), 260), dt, paths, margin=30)

        affordable = options.budget / (PAIR * paths)
        while True:
            plan = Plan("scout", dt, SCOUTS, 1, _even(3 * affordable))
            sample = simulator.sample(plan)
            self.spent += sample.steps
            if self.is_sound(sample, plan):
                if sample.unfinished > SCOUTS / 4:
                    raise self.over_budget(
                        f"{sample.unfinished} of {SCOUTS} trial paths have not exited by time {plan.limit * dt:.2g}, "
                        f"so tau takes more than {self.cost(sample.mean, dt, paths):.1e} steps of {dt:.2g}"
                    )
                plan = self.plan("pilot", dt, sample.mean, max(paths / 10, 2 * SCOUTS), 2)
                sample = simulator.sample(plan)
                self.spent += sample.steps
                if self.is_sound(sample, plan):
                    difference, error = sample.bias(1)
                    if options.dt or abs(difference) < ASYMPTOTIC + error:
                        main = self.main_run(sample)
                        self.check_cost(sample.mean, main.dt, main.paths * main.blocks)
                        return main
            dt = self.finer(plan).dt
