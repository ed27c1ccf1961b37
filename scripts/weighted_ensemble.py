"""The mean exit time at one eps by weighted ensemble, or one shard of that work."""

from ldp.sampling.weighted_ensemble import estimate
from ldp.sampling.weighted_ensemble.options import WeightedEnsembleOptions
from ldp.study.failure import required
from ldp.study.job import run

run(lambda job: job.sample(estimate, WeightedEnsembleOptions, network=next(map(required, job.inputs("train")), None)))
