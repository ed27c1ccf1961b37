"""One network, by either recipe."""

from pathlib import Path

import torch
import xarray as xr

from ldp.quasipotential.options import GaussNewtonOptions, PaperOptions
from ldp.quasipotential.training import train
from ldp.study.failure import required
from ldp.study.job import Job, run
from ldp.study.locks import claim_gpu


def compute(job: Job) -> xr.Dataset:
    if torch.cuda.device_count() > 1:
        torch.cuda.set_device(claim_gpu(torch.cuda.device_count(), Path(".snakemake")))
    options = job.options(PaperOptions) if job.labels["recipe"] == "paper" else job.options(GaussNewtonOptions)
    return train(job.system, required(*job.inputs()), options, job.record["seed"], job.store)


run(compute)
