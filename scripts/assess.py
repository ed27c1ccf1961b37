"""The errors of one network, and its fields on a grid."""

import xarray as xr

from ldp.quasipotential.assessment import assess
from ldp.study.failure import required
from ldp.study.job import Job, run


def compute(job: Job) -> xr.Dataset:
    network = required(*job.inputs())
    return assess(job.system, network).assign(seconds=network["seconds"])


run(compute)
