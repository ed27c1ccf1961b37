"""What jobs ask of a scheduler. These are generous upper estimates, and a retry doubles memory and time."""

import math
from dataclasses import dataclass

from ldp.study.schema import GaussNewtonRuns, MonteCarloJobs, PaperRuns, WeightedEnsembleJobs

Sampler = MonteCarloJobs | WeightedEnsembleJobs

_STEPS_PER_SHARD = 2e11
_SECONDS_PER_STEP_AND_VARIABLE = 2e-8


@dataclass(frozen=True)
class Needs:
    threads: int = 1
    mem_mb: int = 1000
    minutes: int = 10


def needs_instanton(method: str, dim: int) -> bool:
    """Its cost grows as dim^3, so in many variables the methods that gain little from it do not wait for it."""
    return dim <= 32 or method not in ("pde", "monte_carlo")


def instanton_needs(dim: int) -> Needs:
    return Needs(mem_mb=1000 + min(dim**2, 60_000), minutes=10 + min(dim**2 // 100, 1400))


def training_needs(runs: GaussNewtonRuns | PaperRuns, n_points: int, dim: int) -> Needs:
    seconds = runs.epochs * (3e-3 + 3e-6 * n_points) if isinstance(runs, PaperRuns) else dim * (60 + 1e-3 * n_points)
    return Needs(mem_mb=2000 + n_points * (dim + 4) // 500, minutes=10 + math.ceil(seconds / 60))


def summary_needs(files: int) -> Needs:
    return Needs(mem_mb=1000 + files // 10, minutes=10 + files // 1000)


def shard_count(options: Sampler) -> int:
    return options.shards or min(math.ceil(options.budget / _STEPS_PER_SHARD), 64)


def sampler_needs(options: Sampler, shards: int, dim: int) -> Needs:
    """Threads grow with the work asked for, relative to the defaults: a larger budget, or a smaller error."""
    usual = type(options)()
    work = max(options.budget / usual.budget, (usual.rel_error / options.rel_error) ** 2) / shards
    threads = min(math.ceil(work / 2), 8)
    seconds = options.budget / shards / threads * dim * _SECONDS_PER_STEP_AND_VARIABLE
    samples_mb = math.ceil(min(1e-4 / options.rel_error**2, 30_000))
    return Needs(threads, 1500 + 20 * dim + samples_mb, 10 + min(math.ceil(seconds / 60), 1400))
