"""The summary's tables as CSV files."""

from ldp.study.job import Job
from ldp.study.spreadsheets import write_csv
from ldp.study.summary import tables

job = Job()
frames = tables(*job.inputs())
for path in job.outputs:
    write_csv(frames[path.stem], path)
