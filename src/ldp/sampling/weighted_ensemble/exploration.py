"""Exploration: one ensemble is pushed outwards in rounds, with new bins after each, until its flux stops growing."""

import math

import numpy as np

from ldp.model.findings import RUNAWAY, SIDE_WELL, Finding, Refusal
from ldp.sampling.causes import absorbed_among, finding_at, unresolved_wall
from ldp.sampling.lanes import LANES
from ldp.sampling.time_step import first_step, step_in_well
from ldp.sampling.weighted_ensemble import thresholds
from ldp.sampling.weighted_ensemble.causes import NO_WAY_FOUND, SLOW_VARIABLE, UNDERFLOW
from ldp.sampling.weighted_ensemble.coordinates import colour_count
from ldp.sampling.weighted_ensemble.ensembles import Ensemble, pooled, recoloured
from ldp.sampling.weighted_ensemble.losses import loss
from ldp.sampling.weighted_ensemble.problem import Problem, Run
from ldp.sampling.weighted_ensemble.rounds import FRAMES, Round, run_round
from ldp.sampling.weighted_ensemble.thresholds import LIGHTEST
from ldp.sampling.weighted_ensemble.wells import Well, expected_wells, further_wells, scattered

# Bins extend this many times as far as the walkers have been: while they spread, and once they have settled.
WIDE_REACH = 2
NARROW_REACH = 1.2
# The round that confirms a calm one is this many times as long.
CONFIRMING = 3.0
DEEPEST = -math.log(LIGHTEST) - thresholds.HEADROOM


class Exploration:
    """What is known so far.

    `step` is a time step whose bias should be a few per cent at most. A bin lighter than `floor` is not split, so that
    is how deep walkers are sent. `flux` is the highest of late.
    """

    def __init__(self, problem: Problem) -> None:
        system, guide, eps = problem.system, problem.guide, problem.eps
        self.problem = problem
        self.height = 0.0 if guide is None else float(np.nan_to_num(guide.action)) / eps
        if self.height > DEEPEST:
            raise Refusal(Finding(UNDERFLOW, f"at V/eps = {self.height:.0f} the weights would underflow"))
        self.wells = expected_wells(system, problem.sink, eps, guide) if problem.sink else [problem.home]
        self.dropped: list[Well] = []
        self.has_searched_afar = False

        tolerance = min(2 * problem.options.rel_error, 0.05)
        self.step = first_step(system, problem.target, eps, tolerance, guide)
        deepest = self.height
        for well in self.wells:
            if well.expected:
                depth = well.expected.depth / eps
                deepest = max(deepest, depth, -math.log(max(well.expected.chance, LIGHTEST)) + self.height)
                if deepest > DEEPEST:
                    raise Refusal(
                        self._unreached(well, "the weights of the walkers that enter and leave it would underflow")
                    )
                self.step = min(self.step, step_in_well(system, well.centre, well.rate, depth, tolerance))
        self.interval = min(0.1 / problem.home.rate, 4 * self.step)
        self.floor = math.exp(-deepest - 20)
        if wall := unresolved_wall(system, problem.target, eps, self.step):
            problem.narrow = wall.finding
            self._resolve(wall.step, LANES)

        self.walkers = self._first_walkers()
        self.sample = self.walkers
        self.flux = 0.0
        self.wells_in_flux = 0
        self.rounds = 0
        self.last_discovery = 0

    def _first_walkers(self) -> Ensemble:
        """At the starts, and in each expected well with its share, so that the ways in and out are sought at once."""
        starts = self.problem.system.starts
        seeds = [(start, 1 / len(starts), self._last_colour) for start in starts]
        seeds += [(well.centre, well.expected.share, k) for k, well in enumerate(self.wells) if well.expected]
        return pooled(
            {name: np.array(values) for name, values in zip(Ensemble._fields, zip(*seeds, strict=True), strict=True)}
        )

    def _unreached(self, well: Well, reason: str) -> Finding:
        return finding_at(
            SIDE_WELL, f"the well at {{}} adds to the mean time, but {reason}", self.problem.system, well.centre
        )

    @property
    def relaxation(self) -> float:
        return 1 / min(well.rate for well in self.wells)

    @property
    def _known_wells(self) -> list[Well]:
        return [self.problem.home, *self.wells[1:], *self.dropped]

    @property
    def _last_colour(self) -> int:
        return colour_count(self.problem.system, len(self.wells)) - 1

    @property
    def _depth(self) -> float:
        """V/eps, as the flux shows it."""
        return max(-math.log(self.flux / self.problem.home.rate), 0)

    @property
    def _quiet_rounds(self) -> int:
        return self.rounds - self.last_discovery

    def finish(self) -> Run:
        """Go on until a round changes nothing, and then a longer one. Returns a run that takes over from there."""
        calm_rounds = 0
        while calm_rounds < 2:
            if calm_rounds:
                run = self._next_run(NARROW_REACH)
                length = CONFIRMING
            else:
                run = self._next_run(WIDE_REACH)
                length = 1.2 ** max(min(self.rounds, 22) - 10, 0)  # a slow variable shows only in longer rounds
            duration = length * max(1.5 * self.relaxation, 2 * FRAMES * self.interval)
            seen = run_round(self.problem, run, duration)
            is_calm = self._learn(run, seen)
            self.rounds += 1
            self._require_hope(seen)
            if is_calm and not self._drop_minor_wells(seen):
                calm_rounds += 1
            else:
                calm_rounds = 0
        if not self.height:  # the first step was made for a barrier of 10 eps at most
            self.step *= math.sqrt(11 / (1 + max(self._depth, 10)))
        return self._next_run(NARROW_REACH)

    def _next_run(self, reach: float) -> Run:
        bins = self.problem.automatic_bins(self.wells, self.sample, self.floor, reach)
        dt = min(self.step, self.interval) / 2
        return self.problem.pilot_run(f"explore{self.rounds}", dt, self.interval, bins, self.floor, self.walkers)

    def _missing_wells(self, seen: Round) -> list[Well]:
        """Those that must be in the mean, and that walkers have not both entered and left."""
        found = zip(self.wells, seen.shares, seen.arrivals, seen.is_left, strict=False)
        return [
            well for well, share, inflow, is_left in found if (well.expected and not share) or (inflow and not is_left)
        ]

    def _require_hope(self, seen: Round) -> None:
        is_late = self._quiet_rounds > thresholds.ROUNDS
        if is_late and self.flux and (missing := self._missing_wells(seen)):
            raise Refusal(self._unreached(missing[0], "no walker found the way into it and out again"))
        if is_late and self.flux:
            evidence = "the flux was still changing at the end of the pilot run, perhaps through a very slow variable"
            raise Refusal(Finding(SLOW_VARIABLE, evidence))
        if not self.flux and (is_late or self.floor == LIGHTEST):
            raise Refusal(Finding(NO_WAY_FOUND, "no walker found the way from every well to the target"))

    def _learn(self, run: Run, seen: Round) -> bool:
        """Take in a round. Returns whether flux, wells, their weights and the interval all stayed much the same."""
        known_wells = len(self.wells)
        is_flux_steady = 0 < seen.flux < thresholds.FLUX_GROWTH * self.flux
        is_missing_wells = bool(self._missing_wells(seen))
        # A well that joins the mean may lower the flux by any factor.
        counted = int(np.count_nonzero(seen.shares))
        is_flux_new = seen.flux and counted > self.wells_in_flux
        self.flux = seen.flux if is_flux_new else max(seen.flux, self.flux / 2)
        self.wells_in_flux = counted if seen.flux else self.wells_in_flux
        self.sample = seen.sample
        self.walkers = seen.last
        is_balanced = seen.is_balanced(self.flux)[:known_wells].all()

        if self.rounds:
            stretch = np.clip((thresholds.JUMP / seen.mean_jump) ** 0.8, 0.25, 3)
            self.interval = float(min(run.interval * stretch, 0.5 * self.relaxation))
        is_interval_steady = 0.5 < self.interval / run.interval < 2
        has_new_step = self._heed_losses(run, seen)

        self._add_wells(run, seen)
        has_new_wells = len(self.wells) > known_wells
        is_unentered = (seen.shares[:known_wells] == 0) & [well.has_core for well in self.wells[:known_wells]]
        has_unentered_wells = has_new_wells or is_unentered.any()
        is_seeking = seen.has_trap or is_missing_wells
        is_seeking |= bool(has_unentered_wells and self._quiet_rounds < thresholds.SEEKING_ROUNDS)
        if not self.flux:
            self._deepen(self.floor, 4 + 4 * self._quiet_rounds)
        elif is_seeking:
            self._deepen(min(self.floor, self._floor_for(seen.arrivals)), 5 + self._depth / 4)
        else:
            self.floor = self._floor_for(seen.arrivals)
        is_steady = is_flux_steady and is_balanced and is_interval_steady
        return bool(is_steady and not (has_new_step or has_new_wells or is_seeking))

    def _heed_losses(self, run: Run, seen: Round) -> bool:
        """End if walkers go where they never return from. Returns whether the step was lowered to keep others."""
        system = self.problem.system
        if absorbed := absorbed_among(system, seen.last.x):
            raise Refusal(absorbed)
        lost = loss(self.problem, run, seen.lost, seen.lost_from, self.flux)
        if lost is None:
            return False
        if lost.finding.cause is RUNAWAY and self.flux:
            raise Refusal(lost.finding)
        if lost.is_of_width:
            self._resolve(lost.step, len(run.bins.colour))
            return True
        if not seen.flux and self.rounds % 8 == 7:
            self.step /= 2
            return True
        return False

    def _resolve(self, step: float, bins: int) -> None:
        """Take the step that something narrow needs, or end at once if no main run could then be paid for."""
        self.step = step
        least_time = thresholds.LEAST_RELAXATIONS * self.relaxation
        self.problem.afford(self.problem.options.replicas * bins * least_time / step, "a step that resolves it")

    def _deepen(self, floor: float, rarity: float) -> None:
        self.floor = max(floor * math.exp(-rarity), LIGHTEST)

    def _floor_for(self, flows: np.ndarray) -> float:
        """Far below the weight of any walker that carries the flux or one of these flows."""
        least = min([self.flux, *flows[flows > 0]])
        return max(1e-3 * least * (self.interval if self.problem.sink else 1e-3), LIGHTEST)

    def _add_wells(self, run: Run, seen: Round) -> None:
        """Those that walkers have come to and, once the target is reached, those that lie further afield.

        A deep well rules the mean time however seldom it is entered, so walkers cannot be relied on to find it.
        """
        system = self.problem.system
        known = len(self.wells)
        visited = self.walkers.x[~seen.is_minor(self.flux)[self.walkers.colour]]
        self.wells += further_wells(system, run.stepper, self._known_wells, visited)
        if self.flux and not self.has_searched_afar:
            afar = scattered(system, self.problem.sink, self.problem.home, self.sample.x)
            self.wells += further_wells(system, run.stepper, self._known_wells, afar)
            self.has_searched_afar = True
        if len(self.wells) > known:
            self._recolour(np.append(np.arange(known), self._last_colour))
            self.last_discovery = self.rounds

    def _drop_minor_wells(self, seen: Round) -> bool:
        """With their walkers; what enters them from now on keeps its colour. Returns whether there were any."""
        is_dropped = seen.is_minor(self.flux)
        is_dropped[len(self.wells) :] = False
        # Paths that start at the attractor always count its time.
        is_dropped[0] &= self.wells[0].has_core and colour_count(self.problem.system, 1) > 1
        if not is_dropped.any():
            return False
        self.floor = self._floor_for(seen.arrivals[~is_dropped])
        others = list(enumerate(self.wells))[1:]
        kept = [k for k, _ in others if not is_dropped[k]]
        self.dropped += [well for k, well in others if is_dropped[k]]
        home = self.wells[0].without_core() if is_dropped[0] else self.wells[0]
        self.wells = [home, *(self.wells[k] for k in kept)]

        new_colours = np.full(len(is_dropped), self._last_colour)
        new_colours[[0, *kept]] = np.arange(len(self.wells))
        self._recolour(np.where(is_dropped, -1, new_colours))
        return True

    def _recolour(self, new_colours: np.ndarray) -> None:
        self.sample = recoloured(self.sample, new_colours)
        self.walkers = recoloured(self.walkers, new_colours)
