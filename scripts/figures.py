"""The figures of one case, or of one system's sweep."""

from ldp.plots.album import draw
from ldp.study.job import Job
from ldp.study.netcdf import atomically

job = Job()
with atomically(job.output) as folder:
    draw(job, folder)
