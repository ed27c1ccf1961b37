"""Numbered blocks of paths: the units of threading, sharding and resuming."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ldp.model.results import Store
from ldp.model.system import System
from ldp.model.targets import Target


@dataclass(frozen=True)
class Plan:
    """Blocks of `paths` paths each, which are given up after `limit` steps of `dt`."""

    stage: str
    dt: float
    paths: int
    blocks: int
    limit: int

    def name(self, block: int) -> str:
        return f"{self.stage}_{self.dt!r}_{self.paths}_{block}".replace("+", "")


@dataclass(frozen=True)
class Sample:
    """Exit times at the step dt, and those of each path's shadow at 2 dt. An unfinished path has the time it ran."""

    dt: float
    times: np.ndarray
    shadow_times: np.ndarray
    unfinished: int
    lost_at: np.ndarray  # (point, variable): where the drift or the noise was not finite

    @property
    def mean(self) -> float:
        return float(self.times.mean())

    @property
    def scatter(self) -> float:
        """The relative standard deviation of one time; 1 if the exit is exponential."""
        return float(self.times.std(ddof=1)) / self.mean

    @property
    def rel_error(self) -> float:
        return self.scatter / math.sqrt(len(self.times))

    @property
    def steps(self) -> float:
        return float(self.times.sum() + self.shadow_times.sum() / 2) / self.dt

    def bias(self, order: float) -> tuple[float, float]:
        """The relative time-step bias of the mean, for a scheme of this order, and its standard error."""
        differences = (self.shadow_times - self.times) / (self.mean * (2**order - 1))
        return float(differences.mean()), float(differences.std(ddof=1)) / math.sqrt(len(differences))


@dataclass(frozen=True)
class Simulator:
    """Runs blocks, or finds them in the store. A block's numbers depend only on its name, eps and the seed."""

    system: System
    target: Target
    eps: float
    seed: int
    threads: int
    store: Store

    def fill(self, plan: Plan, blocks: Iterable[int]) -> None:
        """Put these blocks into the store."""
        missing = [name for name in map(plan.name, blocks) if name not in self.store]
        if not missing:
            return
        from ldp.sampling.random import stream_key
        from ldp.sampling.stepper import advance, make_stepper

        stepper = make_stepper(self.system, self.target, self.eps, plan.dt)

        def simulate(name: str) -> dict[str, np.ndarray]:
            key = stream_key(self.seed, "monte_carlo", self.eps, name)
            # Start points are drawn at random, not in turn, so that the times are independent and alike.
            starts = np.random.default_rng(key).choice(stepper.starts, plan.paths)
            x = np.stack([starts, starts])
            _, times, lost = advance(stepper, x, plan.limit, key, False)
            return {"times": times, "lost_at": x[0, lost[0]][:1]}

        with ThreadPoolExecutor(self.threads) as pool:
            for name, block in zip(missing, pool.map(simulate, missing), strict=True):
                self.store[name] = block

    def sample(self, plan: Plan) -> Sample:
        self.fill(plan, range(plan.blocks))
        blocks = [self.store[plan.name(block)] for block in range(plan.blocks)]
        both = np.concatenate([block["times"] for block in blocks], axis=1)
        times, shadow_times = np.minimum(both, plan.limit * plan.dt)
        lost_at = np.concatenate([block["lost_at"] for block in blocks])
        return Sample(plan.dt, times, shadow_times, int(np.isinf(both[0]).sum()), lost_at)
