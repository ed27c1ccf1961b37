import numpy as np
import pytest

from ldp.model.errors import ModelError
from ldp.model.motion import Motion
from ldp.model.system import System
from ldp.model.targets import Target

KEYS = {"variables": ["x", "y"], "drift": ["a*x - x^3", "c*x - y"], "attractor": [-1, 0]}
VALUES = {"a": 1.3, "c": 0.4}
POINTS = np.array([[0.3, 0.1], [1.0, 0.5]])


@pytest.mark.parametrize(
    ("keys", "to"),
    [
        ({}, {"attractor": [1, 0]}),
        ({"start": [["-a", "c^2"], ["-c"]], "bounds": {"y": ["-3*a*c", "inf"]}}, "x + c*y^2 >= a or y >= 2"),
    ],
)
def test_velocities_match_differences(keys, to):
    def parts(values):
        system = System(**KEYS, **keys, parameters=values)
        walls = system.function(list(Target(system, to).walls))(POINTS)
        return system.attractor, system.starts, np.nan_to_num(system.bounds), walls

    system = System(**KEYS, **keys, parameters=VALUES)
    motion = Motion(system, Target(system, to), ["c", "a"])
    velocities = motion.attractor, motion.starts, motion.bounds, motion.walls(POINTS)
    for k, name in enumerate(motion.names):
        above, below = (parts(VALUES | {name: VALUES[name] + step}) for step in (1e-5, -1e-5))
        for velocity, upper, lower in zip(velocities, above, below, strict=True):
            np.testing.assert_allclose(velocity[..., k], (upper - lower) / 2e-5, rtol=1e-4, atol=1e-6)


def test_an_unknown_name_is_refused():
    system = System(**KEYS, parameters=VALUES)
    with pytest.raises(ModelError, match="no parameter"):
        Motion(system, Target(system, "x >= 0"), ["b"])
