"""The figures of one case, or of one system's sweep."""

import pandas as pd

from ldp.engine.case_results import CaseResults, ExitName
from ldp.model.targets import Target
from ldp.plots.files import save_case, save_sweep
from ldp.study.job import Job
from ldp.study.netcdf import atomically
from ldp.study.summary import tables

job = Job()
wanted = {"system": job.labels["system"]} | {f"param_{k}": v for k, v in job.labels.get("parameters", {}).items()}
frames = {
    name: frame[(frame[list(wanted)] == pd.Series(wanted, dtype=object)).all(axis=1)]
    for name, frame in tables(*job.inputs("summary")).items()
}
with atomically(job.output) as folder:
    folder.mkdir()
    if "swept" in job.labels:
        save_sweep(job.system, frames, job.labels["swept"], job.record["exits"], folder)
    else:
        exits = [ExitName(name, file, Target(job.system, to)) for name, file, to in job.record["exits"]]
        save_case(CaseResults(job.system, exits, frames, job.inputs()), folder)
