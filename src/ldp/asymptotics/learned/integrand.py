"""The rate F whose integral along a path is I, from a network's gradient and Hessian."""

from collections.abc import Callable, Sequence

import numpy as np

from ldp.asymptotics.prefactor import integrand
from ldp.quasipotential.uphill import Uphill

_LINGER = 0.01  # the radius of a fixed point's neighbourhood, in box widths


def learned_integrand(flow: Uphill, rest_points: Sequence[np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """F(x), which is div l for unit noise.

    It vanishes at fixed points for the true V. A network's small error there would add up without end as a path
    lingers, so it is taken off in a small neighbourhood of each of the `rest_points`.
    """
    general = integrand(flow.system)

    def raw(x: np.ndarray) -> np.ndarray:
        return general(x, flow.net.gradient(x), flow.net.hessian(x))

    errors = [(point, raw(point)) for point in rest_points]
    return lambda x: (
        raw(x) - sum(error * np.exp(-((flow.distance(x, point) / _LINGER) ** 2)) for point, error in errors)
    )
