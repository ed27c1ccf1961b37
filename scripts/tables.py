"""The summary's tables as CSV files, and as pages for the report."""

from ldp.study.export import write_csv, write_html
from ldp.study.job import Job
from ldp.study.summary import tables

job = Job()
frames = tables(*job.inputs())
for path in job.outputs:
    (write_csv if path.suffix == ".csv" else write_html)(frames[path.stem], path)
