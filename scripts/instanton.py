"""The most probable paths of one exit, with their regime, barrier and prefactor."""

import xarray as xr

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.options import RefinedOptions
from ldp.study.job import Job, run


def compute(job: Job) -> xr.Dataset:
    target = xr.Variable((), repr(job.target), {"long_name": "the set that paths enter"})
    return find_instanton(job.system, job.target, job.options(RefinedOptions)).assign(target=target)


run(compute)
