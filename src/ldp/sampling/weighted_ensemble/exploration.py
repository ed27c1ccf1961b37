"""Exploration: one ensemble is pushed outwards in stages, with new bins after each, until its flux stops growing."""

import math
from dataclasses import replace

import numpy as np

from ldp.sampling.time_step import first_step
from ldp.sampling.weighted_ensemble.averages import colour_factors
from ldp.sampling.weighted_ensemble.bins import Bins, Ensemble
from ldp.sampling.weighted_ensemble.problem import Arrays, NoEstimate, Problem, Run, whole_lanes
from ldp.sampling.weighted_ensemble.replica import Record
from ldp.sampling.weighted_ensemble.wells import Well, further_wells, scattered

# The most stages after the last new well.
STAGES = 30
FRAMES = 16
LIGHTEST = 1e-290
# The mean square change in rarity from one selection to the next. Less wastes selections; more adds variance.
JUMP = 1.2
# A well with a smaller part of the weight, and of the flux, has no say in the exit time.
NEGLIGIBLE = 1e-4
OWN_COORDINATE = "as `bins: {progress: {of: ...}}`"


def pooled(x: np.ndarray, weight: np.ndarray, colour: np.ndarray) -> Ensemble:
    """One ensemble from several, whose number is on the first axis."""
    return Ensemble(x.reshape(-1, x.shape[-1]), weight.ravel() / weight.sum(), colour.ravel().astype(np.uint32))


def reweighted(ensemble: Ensemble, shares: np.ndarray) -> Ensemble:
    """With these total weights for the colours, as far as they are known."""
    totals = np.bincount(ensemble.colour, ensemble.weight, len(shares))
    factors = np.divide(shares, totals, out=np.ones(len(shares)), where=(totals > 0) & (shares > 0))
    weight = ensemble.weight * factors[ensemble.colour]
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


class Exploration:
    """What is known so far. `step` is a time step whose bias should be a few per cent at most."""

    def __init__(self, problem: Problem) -> None:
        system, guide = problem.system, problem.guide
        self.problem, self.wells = problem, [problem.home]
        self.dropped: list[Well] = []
        self.height = 0.0 if guide is None else float(np.nan_to_num(guide.action)) / problem.eps
        if self.height > -math.log(LIGHTEST) - 30:
            note = f"at V/eps = {self.height:.0f} the weights would underflow; use `refined`, or a larger eps"
            raise NoEstimate("skipped", note)
        self.step = first_step(system, problem.target, problem.eps, min(2 * problem.options.rel_error, 0.05), guide)
        self.interval = min(0.1 / problem.home.rate, 4 * self.step)
        self.sample = self.ensemble = Ensemble(system.attractor[None].copy(), np.ones(1), np.zeros(1, np.uint32))
        self.floor = math.exp(-self.height - 20)
        self.flux = 0.0  # the highest of late
        self.arrivals, self._minor = (
            np.zeros(1),
            np.zeros(1, bool),
        )  # of each colour: the flow in; whether it has no say
        self.stage, self.last_stage, self.searched = 0, STAGES, False

    @property
    def relaxation(self) -> float:
        return 1 / min(well.rate for well in self.wells)

    def _run(self, reach: float) -> Run:
        bins = self.problem.automatic_bins(self.wells, self.sample, self.floor, reach)
        dt = min(self.step, self.interval) / 2
        return self.problem.pilot_run(f"explore{self.stage}", dt, self.interval, bins, self.floor, self.ensemble)

    def finish(self) -> Run:
        """Go on until a stage changes nothing, and then a longer one. Returns a run that takes over from there."""
        calm = 0
        while calm < 2:
            if self.stage > self.last_stage or (self.floor == LIGHTEST and not self.flux):
                raise NoEstimate("unconverged", self._failure())
            run, length = (self._run(1.2), 3.0) if calm else (self._run(2), 1.2 ** max(min(self.stage, 22) - 10, 0))
            calm = calm + 1 if self._advance(run, length) else 0
            self.stage += 1
            if calm and self._minor[1 : len(self.wells)].any():
                self._drop_minor_wells()
                calm = 0
        if not self.height:  # the first step was made for a barrier of 10 eps at most
            self.step *= math.sqrt(11 / (1 + max(self._depth, 10)))
        return self._run(1.2)

    @property
    def _depth(self) -> float:
        return max(-math.log(self.flux / self.problem.home.rate), 0)

    def _failure(self) -> str:
        if self.flux:
            return (
                "the flux was still changing at the end of the pilot run, perhaps through a very slow variable; "
                f"give that variable {OWN_COORDINATE}, or use a larger eps"
            )
        return (
            "no walker found the way from every well to the target; check that the noise can carry paths there, or "
            f"give a coordinate that grows along the way {OWN_COORDINATE}"
        )

    def _advance(self, run: Run, length: float) -> bool:
        """One stage. Returns whether flux, wells, their weights and the interval have all stayed much the same."""
        duration = length * max(1.5 * self.relaxation, 2 * FRAMES * self.interval)
        run = run.resized(whole_lanes(max(4 * len(run.bins.colour), 128)), duration, 2, FRAMES)
        run = replace(run, schedule=run.schedule._replace(probing=True))
        self.problem.afford(4 * run.steps, "finding the way to the target")
        (seen,) = self.problem.blocks(run, [0], 1, _later_half)

        # Until a way back from a well is seen, what enters it is left out.
        linked = np.linalg.matrix_power(np.eye(len(seen["held"])) + (seen["flows"] > 0), len(seen["held"]))[:, 0] > 0
        factors = colour_factors(seen["held"] * linked, seen["flows"] * linked * linked[:, None])
        shares, arrivals = factors * seen["held"], factors @ seen["flows"]
        flux = float(factors @ seen["reward"])
        self.sample, self.ensemble = (
            reweighted(pooled(seen["x"][-k:], seen["weight"][-k:], seen["colour"][-k:]), shares) for k in (FRAMES, 1)
        )
        held = seen["held"] / seen["held"].sum()
        self.flux, before, self.arrivals = max(flux, self.flux / 2), self.flux, arrivals
        self._minor = minor = (np.maximum(shares, held) < NEGLIGIBLE) & (arrivals < NEGLIGIBLE * self.flux)
        growth = ((shares + LIGHTEST) / (held + LIGHTEST))[: len(self.wells)]
        settled = 0 < flux < 3 * before and ((growth < 4.5) & ((growth > 1 / 4.5) | minor[: len(growth)])).all()

        if self.stage:
            stretch = np.clip((JUMP / _mean_jump(run.bins, seen["jumps"])) ** 0.8, 0.25, 3)
            self.interval = float(min(run.interval * stretch, 0.5 * self.relaxation))
        if seen["lost"][0] and not flux and self.stage % 8 == 7:
            self.step /= 2
        grown = self._add_wells(run, self.ensemble.x[~minor[self.ensemble.colour]])
        seeking = self._set_floor(
            grown or not shares[: len(growth)].all(), trapped=bool(((arrivals > 0) & ~linked).any())
        )
        return bool(settled) and not (grown or seeking) and 0.5 < self.interval / run.interval < 2

    def _add_wells(self, run: Run, x: np.ndarray) -> bool:
        """Those that the walkers `x` have come to and, once the target is reached, those that lie further afield.

        A deep well rules the mean time however seldom it is entered, so walkers cannot be relied on to find it.
        """
        problem, count = self.problem, len(self.wells)
        self.wells += further_wells(problem.system, run.stepper, self.wells + self.dropped, x)
        if self.flux and not self.searched:
            far = scattered(problem.system, problem.sink, self.wells[0], self.sample.x[self.sample.colour == 0])
            self.wells += further_wells(problem.system, run.stepper, self.wells + self.dropped, far)
            self.searched = True
        if len(self.wells) > count:
            for walkers in (self.sample, self.ensemble):
                walkers.colour[walkers.colour == count] = 0
            self.last_stage = self.stage + STAGES
        return len(self.wells) > count

    def _floor_for(self, flows: np.ndarray) -> float:
        """Far below the weight of any walker that carries the flux or one of these flows."""
        least = min([self.flux, *flows[flows > 0]])
        return max(1e-3 * least * (self.interval if self.problem.sink else 1e-3), LIGHTEST)

    def _set_floor(self, unlinked: bool, trapped: bool) -> bool:
        """Returns whether walkers are being sent deeper, to find the way to the target, or into or out of a well."""
        quiet = self.stage - self.last_stage + STAGES
        if not self.flux:
            self.floor = max(self.floor * math.exp(-4 - 4 * quiet), LIGHTEST)
        elif trapped or (unlinked and quiet < 8):
            self.floor = max(min(self.floor, self._floor_for(self.arrivals)) * math.exp(-5 - self._depth / 4), LIGHTEST)
        else:
            self.floor = self._floor_for(self.arrivals)
            return False
        return True

    def _drop_minor_wells(self) -> None:
        """With their walkers. What enters them from now on keeps its colour."""
        kept = ~self._minor
        kept[0] = kept[len(self.wells) :] = True
        self.dropped += [well for well, keep in zip(self.wells, kept, strict=False) if not keep]
        self.wells = [well for well, keep in zip(self.wells, kept, strict=False) if keep]
        self.floor = self._floor_for(self.arrivals[kept])
        renamed = np.minimum(np.cumsum(kept) - 1, len(self.wells) * (len(self.wells) > 1))
        self.sample, self.ensemble = (
            pooled(x[kept[colour]], weight[kept[colour]], renamed[colour[kept[colour]]])
            for x, weight, colour in (self.sample, self.ensemble)
        )
