"""The WKB prefactor and stationary density, from a system's best network."""

from ldp.asymptotics.learned.density import wkb_density
from ldp.study.failure import required
from ldp.study.job import run
from ldp.study.rows import best_network

run(lambda job: wkb_density(job.system, required(job.inputs("train")[best_network(job.inputs("assess"))])))
