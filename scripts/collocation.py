"""One collocation set, in the study's box or else about the exit paths."""

import xarray as xr

from ldp.quasipotential.collocation import choose_box, collocation_set
from ldp.study.job import Job, run


def compute(job: Job) -> xr.Dataset:
    box = choose_box(job.system, job.guides) if job.system.box is None else job.system.box
    return collocation_set(job.system, box, job.labels["n_points"], job.record["seed"], job.guides)


run(compute)
