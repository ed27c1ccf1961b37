"""All results, gathered into one file."""

from ldp.study.job import Job
from ldp.study.summary import summarise

job = Job()
job.save(summarise(job.record["exits"], job.record["published"], job.stream()))
