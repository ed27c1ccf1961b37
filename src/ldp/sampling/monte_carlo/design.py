"""The time step and the size of a run, from a pilot whose cost is a small part of the budget."""

import math
from dataclasses import replace

import xarray as xr

from ldp.asymptotics.times import rough_log_tau
from ldp.model.findings import OVER_BUDGET, Finding, Refusal
from ldp.sampling.causes import GIVEN_STEP_REMEDY, STIFF, lost_at, require_walls
from ldp.sampling.monte_carlo import thresholds
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.sampling.monte_carlo.paths import Run, Sample, Simulator
from ldp.sampling.thresholds import BIAS_SHARE, LOSSY_RUNS
from ldp.sampling.time_step import PAIR, first_step, weak_order


def _rounded(dt: float) -> float:
    """The next power of 2^(1/8) below, to three digits, so that rounding errors do not rename the blocks."""
    return float(f"{2 ** (math.floor(8 * math.log2(dt)) / 8):.3g}")


def _even(steps: float) -> int:
    return 2 * math.ceil(steps / 2)


def finer(run: Run) -> Run:
    return replace(run, dt=_rounded(run.dt / 2), limit=2 * run.limit)


def cost(tau: float, dt: float, paths: float) -> float:
    return PAIR * paths * tau / dt


class Designer:
    """Designs the runs for one exit time, and keeps the account of steps taken."""

    def __init__(self, simulator: Simulator, options: MonteCarloOptions) -> None:
        self.simulator = simulator
        self.options = options
        self.order = weak_order(simulator.system, simulator.target)
        self.spent = 0.0
        self.losses: list[Finding] = []

    def _paths_for(self, scatter: float) -> float:
        return max(thresholds.FEWEST_PATHS, thresholds.SPARE_PATHS * (scatter / self.options.rel_error) ** 2)

    def _over_budget(self, reason: str) -> Refusal:
        remedy = "use weighted_ensemble, or raise monte_carlo's budget or rel_error"
        if self.losses:
            remedy += f"; at a larger step, {self.losses[-1].note}"
        evidence = f"{reason}, and the budget is {self.options.budget:.1e}"
        return Refusal(Finding(OVER_BUDGET, evidence, remedy=remedy))

    def _run(self, purpose: str, dt: float, tau: float, paths: float, blocks: int) -> Run:
        """A path may take many times the mean, or else as long as lets one straggler hold up a block at little cost."""
        limit = max(thresholds.STRAGGLER * tau / dt, self.options.budget / 1000)
        return Run(purpose, dt, math.ceil(paths / blocks), blocks, _even(limit))

    def has_lost_paths(self, sample: Sample) -> bool:
        """Whether paths were lost that a smaller step may keep. If it cannot, there is no value."""
        if not len(sample.lost_at):
            return False
        loss = lost_at(self.simulator.system, sample.lost_at[0])
        if self.options.dt:
            raise Refusal(replace(loss, remedy=GIVEN_STEP_REMEDY) if loss.cause is STIFF else loss)
        if loss.cause is not STIFF:
            self.losses.append(loss)
        if len(self.losses) == LOSSY_RUNS:
            raise Refusal(loss)
        return True

    def require_finished(self, sample: Sample, run: Run) -> None:
        """A mean is never taken without some of its paths."""
        if sample.unfinished:
            raise self._over_budget(
                f"{sample.unfinished} of {len(sample.times)} paths stay out of the target for much longer than the "
                f"rest, perhaps in another well, so tau is above {sample.mean:.2g}; each took {run.limit:.1e} steps"
            )

    def require_budget(self, tau: float, dt: float, paths: float, margin: float = 1) -> None:
        steps = cost(tau, dt, paths)
        if steps > margin * self.options.budget:
            raise self._over_budget(f"tau is near {tau:.2g}, which takes about {steps:.1e} steps of {dt:.2g}")

    def main_run(self, sample: Sample) -> Run:
        """The run that should meet rel_error, with a bias under a third of its error, judging by this sample."""
        paths = self._paths_for(sample.scatter)
        allowed = BIAS_SHARE * min(self.options.rel_error, max(sample.scatter, 0.1) / math.sqrt(paths))
        bias, error = sample.bias(self.order)
        # Errors of two orders may cancel at the sample's step. They cannot at the next too, which the margin lowers.
        shrink = (0.8 * allowed / max(abs(bias) + 2 * error, 0.8 * allowed)) ** (1 / self.order)
        shrink = max(shrink, thresholds.MOST_SHRINK)
        # Rather than give up, risk the step that the budget allows, if a bias that fell as dt^3 would pass there.
        affordable = cost(sample.mean, sample.dt, paths) / (0.75 * self.options.budget)
        if shrink < affordable < 0.7 and (abs(bias) - error) * affordable ** (self.order + 1) < allowed:
            shrink = affordable
        dt = self.options.dt or _rounded(1.01 * shrink * sample.dt)
        # Lanes idle while a block's last paths finish, so blocks are no smaller than threads and shards need.
        blocks = 2 ** max(0, round(math.log2(min(paths / 1250, math.sqrt(paths / 150)))))
        return self._run("main", dt, sample.mean, paths, blocks)

    def observe_order(self, coarse: Sample, fine: Sample) -> None:
        """Lower the assumed order if the bias has clearly fallen more slowly, as it may where the model is singular."""
        before, before_error = coarse.bias(1)
        after, after_error = fine.bias(1)
        if before * after > 0 and abs(after) > 2 * after_error:
            fall = (abs(before) + before_error) / (abs(after) - after_error)
            self.order = min(self.order, max(0.5, math.log(fall) / math.log(coarse.dt / fine.dt)))

    def _sample(self, run: Run) -> Sample:
        sample = self.simulator.sample(run)
        self.spent += sample.steps
        return sample

    def _pilot_at(self, dt: float, paths: float) -> Sample | None:
        """A few trial paths, and then a tenth of a full run. None if the step is too large to judge by."""
        limit = _even(thresholds.TRIAL_LENGTH * self.options.budget / (PAIR * paths))
        trial = self._sample(Run("scout", dt, thresholds.TRIAL_PATHS, 1, limit))
        if self.has_lost_paths(trial):
            return None
        if trial.unfinished > thresholds.UNFINISHED_SHARE * thresholds.TRIAL_PATHS:
            raise self._over_budget(
                f"{trial.unfinished} of {len(trial.times)} trial paths have not exited by time {limit * dt:.2g}, "
                f"so tau takes more than {cost(trial.mean, dt, paths):.1e} steps of {dt:.2g}"
            )
        run = self._run("pilot", dt, trial.mean, max(paths / 10, 2 * thresholds.TRIAL_PATHS), 2)
        pilot = self._sample(run)
        if self.has_lost_paths(pilot):
            return None
        self.require_finished(pilot, run)
        difference, error = pilot.bias(1)
        return pilot if self.options.dt or abs(difference) < thresholds.ASYMPTOTIC + error else None

    def first_run(self, guide: xr.Dataset | None) -> Run:
        """The main run that a pilot asks for. The pilot's step is large, so it is cheap and its bias is easy to see."""
        system, target, eps = self.simulator.system, self.simulator.target, self.simulator.runner.eps
        require_walls(target)
        paths = self._paths_for(1.0)
        dt = self.options.dt or _rounded(first_step(system, target, eps, min(8 / math.sqrt(paths), 0.1), guide))
        if guide is not None and (system.starts == system.attractor).all():
            log_tau = rough_log_tau(guide, eps)
            if math.isfinite(log_tau):
                self.require_budget(math.exp(min(log_tau, 600)), dt, paths, thresholds.FORMULA_MARGIN)

        while (pilot := self._pilot_at(dt, paths)) is None:
            dt = _rounded(dt / 2)
        main = self.main_run(pilot)
        self.require_budget(pilot.mean, main.dt, main.paths * main.blocks)
        return main
