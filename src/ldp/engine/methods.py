"""The methods by name. Each is registered here, and nowhere else."""

from ldp.asymptotics.learned.method.tasks import LEARNED
from ldp.asymptotics.method import REFINED
from ldp.pde.method import PDE
from ldp.sampling.monte_carlo.method import MONTE_CARLO
from ldp.sampling.weighted_ensemble.method import WEIGHTED_ENSEMBLE

METHODS = {method.name: method for method in (LEARNED, REFINED, PDE, MONTE_CARLO, WEIGHTED_ENSEMBLE)}
