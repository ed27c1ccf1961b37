"""The exit point, path and prefactor that one network gives for one exit."""

import xarray as xr

from ldp.asymptotics.learned.exit import learned_exit
from ldp.asymptotics.learned.options import LearnedOptions
from ldp.study.failure import required
from ldp.study.job import Job, run


def compute(job: Job) -> xr.Dataset:
    instanton, network = map(required, job.inputs())
    return learned_exit(job.system, job.target, network, instanton, job.options(LearnedOptions))


run(compute)
