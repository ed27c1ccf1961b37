"""The mean exit time at one eps, from the backward equation."""

from ldp.pde.options import PdeOptions
from ldp.pde.solve import solve_pde
from ldp.study.job import run

run(lambda job: solve_pde(job.system, job.target, job.labels["eps"], job.options(PdeOptions), job.guide))
