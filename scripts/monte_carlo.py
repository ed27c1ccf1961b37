"""The mean exit time at one eps by direct simulation, or one shard of that work."""

from ldp.sampling.monte_carlo import estimate
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.study.job import run

run(lambda job: job.sample(estimate, MonteCarloOptions))
