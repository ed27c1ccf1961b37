"""Numbered blocks of work: the units of threading, sharding and resuming, for both samplers."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ldp.model.results import Store

Arrays = dict[str, np.ndarray]


def stream_key(seed: int, *labels: str | float) -> np.uint64:
    """The key of the stream of random numbers that is named by these values."""
    name = repr([str(value) for value in (seed, *labels)])
    return np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]))


def numbers_of_shard(blocks: int, shard: int | None, shards: int) -> range:
    """Which of a run's blocks fall to this shard. The shard None stands for the pilot, and gets none."""
    return range(0) if shard is None else range(shard, blocks, shards)


@dataclass(frozen=True)
class BlockRunner:
    """Runs blocks, or finds them in the store. A block's random numbers depend only on its name, eps and the seed."""

    sampler: str
    eps: float
    seed: int
    threads: int
    store: Store

    def key(self, *labels: str | int) -> np.uint64:
        return stream_key(self.seed, self.sampler, self.eps, *labels)

    def blocks(self, run: str, numbers: Sequence[int], work: Callable[[int], Arrays]) -> list[Arrays]:
        """The blocks with these numbers. `work(number)` makes each that the store lacks, and it is stored at once."""
        missing = [number for number in numbers if f"{run}_{number}" not in self.store]
        with ThreadPoolExecutor(self.threads) as pool:
            made = pool.map(work, missing) if self.threads > 1 else map(work, missing)
            for number, block in zip(missing, made, strict=True):
                self.store[f"{run}_{number}"] = block
        return [self.store[f"{run}_{number}"] for number in numbers]
