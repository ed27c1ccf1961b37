"""The time step and the size of a run, from a pilot whose cost is a small part of the budget."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.asymptotics.times import rough_log_tau
from ldp.model.findings import OVER_BUDGET, Cause, Finding, Refusal
from ldp.sampling.causes import (
    GIVEN_STEP_REMEDY,
    Loss,
    absorbed_among,
    beyond_budget,
    finding_at,
    lost_at,
    require_walls,
    runaway_from,
    unresolved_wall,
)
from ldp.sampling.monte_carlo import thresholds
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.sampling.monte_carlo.paths import Run, Sample, Simulator
from ldp.sampling.order import weak_order
from ldp.sampling.thresholds import BIAS_SHARE, LOSSY_RUNS
from ldp.sampling.time_step import PAIR, first_step

STUCK = Cause("stuck", "skipped", "use weighted_ensemble, or add that place to `to`")


def _rounded(dt: float) -> float:
    """The next power of 2^(1/8) below, to three digits, so that rounding errors do not rename the blocks."""
    return float(f"{2 ** (math.floor(8 * math.log2(dt)) / 8):.3g}")


def _even(steps: float) -> int:
    return 2 * math.ceil(steps / 2)


def cost(tau: float, dt: float, paths: float) -> float:
    return PAIR * paths * tau / dt


class Designer:
    """Designs the runs for one exit time, and keeps the account of steps taken."""

    def __init__(self, simulator: Simulator, options: MonteCarloOptions) -> None:
        self.simulator = simulator
        self.options = options
        self.order = math.nan
        self.spent = 0.0
        self.losses: list[Finding] = []
        self.narrow: Finding | None = None

    def _paths_for(self, scatter: float) -> float:
        return max(thresholds.FEWEST_PATHS, thresholds.SPARE_PATHS * (scatter / self.options.rel_error) ** 2)

    def _over_budget(self, reason: str) -> Refusal:
        if self.narrow:
            return Refusal(beyond_budget(self.narrow))
        remedy = "use weighted_ensemble, or raise monte_carlo's budget or rel_error"
        if self.losses:
            remedy += f"; at a larger step, {self.losses[-1].note}"
        evidence = f"{reason}, and the budget is {self.options.budget:.1e}"
        return Refusal(Finding(OVER_BUDGET, evidence, remedy=remedy))

    def _run(self, purpose: str, dt: float, tau: float, paths: float, blocks: int) -> Run:
        """A path may take many times the mean, or else as long as lets one straggler hold up a block at little cost."""
        limit = max(thresholds.STRAGGLER * tau / dt, self.options.budget / 1000)
        return Run(purpose, dt, math.ceil(paths / blocks), blocks, _even(limit))

    def _step_after(self, loss: Loss) -> float:
        """The step that may avoid the loss. If none can, there is no value."""
        if self.options.dt:
            raise Refusal(replace(loss.finding, remedy=GIVEN_STEP_REMEDY) if loss.is_of_step else loss.finding)
        if loss.is_of_width:
            self.narrow = loss.finding
        if not loss.is_of_step:
            self.losses.append(loss.finding)
        if len(self.losses) == LOSSY_RUNS:
            raise Refusal(loss.finding)
        return _rounded(loss.step)

    def step_after_losses(self, sample: Sample) -> float | None:
        """The step to try next, if the sample has lost paths."""
        if not len(sample.lost_at):
            return None
        return self._step_after(lost_at(self.simulator.system, self.simulator.runner.eps, sample.dt, sample.lost_at[0]))

    def _require_return(self, sample: Sample) -> None:
        """Refuse if unfinished paths are where no time would bring them to the target."""
        system, places = self.simulator.system, sample.unfinished_at
        furthest = places[np.abs((places - system.attractor) / system.scales).max(axis=1).argmax()]
        if finding := absorbed_among(system, places) or runaway_from(system, furthest):
            raise Refusal(finding)

    def require_finished(self, sample: Sample) -> None:
        """A mean is never taken without some of its paths."""
        if sample.unfinished:
            self._require_return(sample)
            evidence = (
                f"{sample.unfinished} of {len(sample.times)} paths stay out of the target for much longer than the "
                f"rest, as at {{}}, so tau is above {sample.mean:.2g}"
            )
            raise Refusal(finding_at(STUCK, evidence, self.simulator.system, sample.unfinished_at[0]))

    def require_budget(self, tau: float, dt: float, paths: float) -> None:
        steps = cost(tau, dt, paths)
        if steps > self.options.budget:
            raise self._over_budget(f"tau is near {tau:.2g}, which takes about {steps:.1e} steps of {dt:.2g}")

    def main_run(self, sample: Sample) -> Run:
        """The run that should meet rel_error, with a bias under a third of its error, judging by this sample."""
        paths = self._paths_for(sample.scatter)
        allowed = BIAS_SHARE * min(self.options.rel_error, max(sample.scatter, 0.1) / math.sqrt(paths))
        bias = sample.bias(self.order)
        # Errors of two orders may cancel at the sample's step. They cannot at the next too, which the margin lowers.
        shrink = (0.8 * allowed / max(abs(bias.value) + 2 * bias.error, 0.8 * allowed)) ** (1 / self.order)
        shrink = min(max(shrink, thresholds.MOST_SHRINK), 1 if self.order == 2 else thresholds.ROUGH_SHRINK)
        # Rather than give up, risk the step that the budget allows, if a bias that fell as dt^3 would pass there.
        affordable = cost(sample.mean, sample.dt, paths) / (0.75 * self.options.budget)
        if shrink < affordable < 0.7 and (abs(bias.value) - bias.error) * affordable ** (self.order + 1) < allowed:
            shrink = affordable
        dt = self.options.dt or _rounded(1.01 * shrink * sample.dt)
        # Lanes idle while a block's last paths finish, so blocks are no smaller than threads and shards need.
        blocks = 2 ** max(0, round(math.log2(min(paths / 1250, math.sqrt(paths / 150)))))
        return self._run("main", dt, sample.mean, paths, blocks)

    def observe_order(self, coarse: Sample, fine: Sample) -> None:
        """Lower the assumed order if the bias has clearly fallen more slowly, as it may where the model is singular."""
        before = coarse.bias(1)
        after = fine.bias(1)
        if coarse.dt > fine.dt and before.value * after.value > 0 and abs(after.value) > 2 * after.error:
            fall = (abs(before.value) + before.error) / (abs(after.value) - after.error)
            self.order = min(self.order, max(0.5, math.log(fall) / math.log(coarse.dt / fine.dt)))

    def _sample(self, run: Run) -> Sample:
        sample = self.simulator.sample(run)
        self.spent += sample.steps
        return sample

    def _trial(self, dt: float, paths: float, length: float) -> Sample:
        """A few paths, for `length` times the longest mean that the budget allows, at a step that loses none."""
        limit = _even(length * self.options.budget / (PAIR * paths))
        run = Run(f"trial{limit}", dt, thresholds.TRIAL_PATHS, 1, limit)
        trial = self._sample(run)
        while step := self.step_after_losses(trial):
            trial = self._sample(replace(run, dt=step))
        if trial.unfinished:
            self._require_return(trial)
        return trial

    def _heed_formula(self, guide: xr.Dataset, dt: float, paths: float) -> None:
        """Skip a value that the formula puts far beyond the budget, unless any path of a brief trial exits."""
        system = self.simulator.system
        log_tau = rough_log_tau(guide, self.simulator.runner.eps)
        if (system.starts != system.attractor).any() or math.isnan(log_tau):
            return
        tau = math.exp(min(log_tau, 600))
        if cost(tau, dt, paths) > thresholds.FORMULA_MARGIN * self.options.budget:
            trial = self._trial(dt, paths, thresholds.BRIEF_TRIAL * thresholds.TRIAL_LENGTH)
            if trial.unfinished == thresholds.TRIAL_PATHS:
                self.require_budget(tau, dt, paths)

    def _pilot(self, dt: float, paths: float) -> Sample:
        """A few trial paths, and then a tenth of a full run, at `dt` or the first smaller step that can be judged."""
        while True:
            trial = self._trial(dt, paths, thresholds.TRIAL_LENGTH)
            if trial.unfinished > thresholds.UNFINISHED_SHARE * thresholds.TRIAL_PATHS:
                raise self._over_budget(
                    f"{trial.unfinished} of {len(trial.times)} trial paths have not exited by time "
                    f"{trial.times.max():.2g}, so tau takes more than {cost(trial.mean, trial.dt, paths):.1e} steps"
                )
            count = max(paths / 10, 2 * thresholds.TRIAL_PATHS)
            pilot = self._sample(self._run("pilot", trial.dt, trial.mean, count, 2))
            if step := self.step_after_losses(pilot):
                dt = step
                continue
            self.require_finished(pilot)
            difference = pilot.bias(1)
            if self.options.dt or abs(difference.value) < thresholds.ASYMPTOTIC + difference.error:
                return pilot
            dt = _rounded(pilot.dt / 2)

    def first_run(self, guide: xr.Dataset | None) -> Run:
        """The main run that a pilot asks for. The pilot's step is large, so it is cheap and its bias is easy to see."""
        system, target, eps = self.simulator.system, self.simulator.target, self.simulator.runner.eps
        require_walls(target)
        self.order = weak_order(system, target, eps)
        paths = self._paths_for(1.0)
        dt = self.options.dt or _rounded(first_step(system, target, eps, min(8 / math.sqrt(paths), 0.1), guide))
        if loss := unresolved_wall(system, target, eps, dt):
            dt = self._step_after(loss)
        if guide is not None:
            self._heed_formula(guide, dt, paths)
        pilot = self._pilot(dt, paths)
        main = self.main_run(pilot)
        self.require_budget(pilot.mean, main.dt, main.paths * main.blocks)
        return main
