"""One exit time to be estimated: what all its runs share, and the account of the work done."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy as sp
import xarray as xr

from ldp.model.findings import Status
from ldp.model.results import Store
from ldp.model.symbolic import REWRITES
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.lanes import LANES
from ldp.sampling.random import stream_key
from ldp.sampling.stepper import Stepper, make_stepper
from ldp.sampling.weighted_ensemble.bins import Bins, Ensemble, automatic_bins, fixed_bins
from ldp.sampling.weighted_ensemble.coordinates import Coordinates, Facets, compile_expressions, make_coordinates
from ldp.sampling.weighted_ensemble.facets import guided, voronoi
from ldp.sampling.weighted_ensemble.inputs import Inputs
from ldp.sampling.weighted_ensemble.lattice import strides
from ldp.sampling.weighted_ensemble.options import OwnBins, WeightedEnsembleOptions
from ldp.sampling.weighted_ensemble.replica import NONE, RECYCLE, Record, Schedule, simulate
from ldp.sampling.weighted_ensemble.selection import Selection
from ldp.sampling.weighted_ensemble.wells import Well, well_at

Arrays = dict[str, np.ndarray]


def whole_lanes(walkers: float) -> int:
    return LANES * math.ceil(walkers / LANES)


class NoEstimate(Exception):
    """The work ends without a value."""

    def __init__(self, status: Status, note: str) -> None:
        super().__init__(note)
        self.status, self.note = status, note


@dataclass(frozen=True)
class Run:
    """The design that a set of replicas share."""

    stage: str
    stepper: Stepper
    bins: Bins
    selection: Selection
    schedule: Schedule
    initial: Ensemble

    @property
    def interval(self) -> float:
        return self.schedule.steps * self.stepper.dt

    @property
    def duration(self) -> float:
        return self.schedule.iterations * self.interval

    @property
    def steps(self) -> int:
        """The cost of one replica."""
        return self.selection.walkers * self.schedule.iterations * self.schedule.steps

    @property
    def name(self) -> str:
        shape = f"{self.selection.walkers}x{self.schedule.iterations}x{self.schedule.steps}"
        return f"{self.stage}_{shape}_{self.stepper.dt:.6g}".replace("+", "")

    def simulate(self, key: np.uint64) -> Record:
        totals = np.empty((len(self.schedule.strides), whole_lanes(self.selection.walkers)))
        return simulate(
            self.stepper._replace(totals=totals), self.bins, self.selection, self.schedule, self.initial, key
        )

    def without_lattice(self) -> "Run":
        return replace(self, schedule=self.schedule._replace(strides=self.schedule.strides[:0]))

    def resized(self, walkers: int, duration: float, slots: int, frames: int) -> "Run":
        """There are never fewer walkers than bins, nor more slots or frames than iterations."""
        iterations = max(round(duration / self.interval), 1)
        schedule = self.schedule._replace(
            iterations=iterations, slots=min(slots, iterations), frames=min(frames, iterations)
        )
        selection = self.selection._replace(walkers=max(walkers, len(self.bins.colour)))
        return replace(self, selection=selection, schedule=schedule)


@dataclass
class Problem:
    system: System
    target: Target
    eps: float
    options: WeightedEnsembleOptions
    inputs: Inputs
    guide: xr.Dataset | None
    network: xr.Dataset | None
    seed: int
    threads: int
    store: Store
    spent: int = 0

    @cached_property
    def home(self) -> Well:
        return well_at(self.system, self.eps, self.system.attractor)

    @cached_property
    def _heun(self) -> Stepper:
        return make_stepper(self.system, self.sink, self.eps, 1.0)

    @cached_property
    def _strides(self) -> np.ndarray:
        return strides(self.system.noise_dim)

    @property
    def sink(self) -> Target | None:
        return None if self.options.sink == "none" else self.target

    def pilot_run(self, stage: str, dt: float, interval: float, bins: Bins, floor: float, initial: Ensemble) -> Run:
        """Heun's rule, a steady state and uniform allocation. It is yet to be given a size."""
        size, steps = len(bins.colour), max(round(interval / dt), 1)
        schedule = Schedule(steps, 1, 1, 1, RECYCLE if self.sink else NONE, len(self.target.clauses), self._strides)
        selection = Selection(size, np.ones(size), np.zeros(size), floor)
        return Run(stage, self._heun._replace(dt=dt), bins, selection, schedule, initial)

    @cached_property
    def _expressions(self) -> list[sp.Expr]:
        """For each clause of the target its lowest wall, in units of the wall's spread; then the user's expressions."""
        system, walls, clauses = self.system, self.target.walls, self.target.clauses
        if max(map(len, clauses)) > 1:
            offsets = np.linalg.inv(self.home.whiten).T
            heights = system.function(list(walls))(system.attractor + np.vstack([offsets, -offsets]))
            spreads = np.nan_to_num(np.ptp(heights, axis=0) / np.ptp(heights, axis=0).max())
            # Powers of 4, so that a new eps or parameter value seldom means new code.
            walls = tuple(g * 4 ** -round(np.log(s + 1e-12) / np.log(4)) for g, s in zip(walls, spreads, strict=True))
        lowest = [REWRITES[sp.Min](*(walls[k] for k in clause)) for clause in clauses]
        return [*lowest, *self.inputs.progress, *self.inputs.targeted]

    @cached_property
    def _normal(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.system.function(self.system.derivative(self.target.walls[0]))

    @cached_property
    def _address(self) -> int:
        return compile_expressions(self.system, self._expressions, self.network)

    @cached_property
    def _paths(self) -> list[Facets]:
        return guided(self.guide, self.eps, self.home.whiten)

    @property
    def targeted_row(self) -> int:
        return self.system.dim + len(self._expressions) - 1 if self.inputs.targeted else -1

    def _coordinates(self, wells: Sequence[Well], facets: Sequence[Facets]) -> tuple[Coordinates, list[int]]:
        """Also the rows of the facet sets."""
        count = len(self._expressions) + (self.network is not None)
        maps, first = (
            np.array([well.affine(self._normal(well.centre)) for well in wells]),
            self.system.dim + count + len(wells),
        )
        return make_coordinates(self.system, self._address, count, maps, facets), [*range(first, first + len(facets))]

    @property
    def _progress_rows(self) -> list[int]:
        return [self.system.dim + len(self.target.clauses) + k for k in range(len(self.inputs.progress))]

    def automatic_bins(self, wells: Sequence[Well], sample: Ensemble, floor: float, reach: float) -> Bins:
        """Led by the learned V or the user's progress coordinates if they are asked for, and otherwise by the guide."""
        leading = [] if self.options.own_bins else self._progress_rows
        leading += [self.system.dim + len(self._expressions)] * (self.network is not None)
        coordinates, rows = self._coordinates(wells, [] if leading else self._paths)
        centres = [0 if well.cyclic else k for k, well in enumerate(wells)]
        return automatic_bins(coordinates, leading + rows, len(self.target.clauses), centres, sample, floor, reach)

    def own_bins(self, wells: Sequence[Well]) -> Bins:
        """The Voronoi cells or the grid that the user has fixed."""
        given, centres = self.options.bins, self.inputs.centres
        assert isinstance(given, OwnBins) and given.count
        coordinates, rows = self._coordinates(wells, [] if centres is None else [voronoi(centres)])
        edges = [axis.cuts for axis in given.progress or ()]
        return fixed_bins(coordinates, rows + self._progress_rows, given.count, edges)

    @property
    def left(self) -> int:
        return self.options.budget - self.spent

    def afford(self, steps: float, work: str) -> None:
        if steps > self.left:
            raise NoEstimate(
                "skipped",
                f"{work} needs about {self.spent + steps:.1e} steps or more, and the budget is "
                f"{self.options.budget:.1e}; raise `budget`, or use a larger eps",
            )

    def blocks(
        self, run: Run, numbers: Sequence[int], size: int, summary: Callable[[Run, int, list[Record]], Arrays]
    ) -> list[Arrays]:
        """The summaries of these blocks of `size` replicas, from the store if they are there.

        A block depends on its name, eps and the seed alone, and counts against the budget wherever it comes from.
        """

        def work(number: int) -> Arrays:

            keys = (stream_key(self.seed, "weighted_ensemble", self.eps, run.name, number, i) for i in range(size))
            return summary(run, number, [run.simulate(key) for key in keys])

        missing = [number for number in numbers if f"{run.name}_{number}" not in self.store]
        with ThreadPoolExecutor(self.threads) as pool:
            for number, block in zip(missing, (pool.map if self.threads > 1 else map)(work, missing), strict=True):
                self.store[f"{run.name}_{number}"] = block
        self.spent += len(numbers) * size * run.steps
        return [self.store[f"{run.name}_{number}"] for number in numbers]
