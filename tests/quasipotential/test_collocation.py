import numpy as np
import xarray as xr

from ldp.model.system import System
from ldp.quasipotential.collocation import choose_box, collocation_set


def test_sets_are_nested_seeded_and_share_their_held_out_points(known):
    system, _ = known("paper")
    small, large, other = (collocation_set(system, system.box, n, seed) for n, seed in ((100, 0), (1000, 0), (100, 1)))
    np.testing.assert_array_equal(small["points"], large["points"][:100])
    assert not np.isin(other["points"], large["points"]).any()
    np.testing.assert_array_equal(other["held_out"], large["held_out"])
    assert not np.isin(large["held_out"], large["points"]).any()
    np.testing.assert_allclose(np.quantile(large["points"], [0, 1], axis=0).T, system.box, atol=0.01)


def test_points_keep_to_the_bounds_and_to_where_the_equations_are_defined():
    keys = {"drift": ["1 - sqrt(x)", "1 - y"], "noise": [1, "sqrt(y)"], "calculus": "ito", "bounds": {"x": [-5, 1.5]}}
    system = System(variables=["x", "y"], attractor=1, **keys)
    points = collocation_set(system, [[-1, 2], [-1, 2]], 300, 0)["points"].values
    assert points.shape == (300, 2)
    assert points.min() >= 0
    assert points[:, 0].max() <= 1.5
    assert choose_box(system, [])[0, 1] == 1.5


def test_a_tube_follows_the_path_and_ends_at_the_saddle(known):
    system, _ = known("maier_stein_3")
    x = np.linspace(-1, 0, 50)
    guide = xr.Dataset(
        {
            "channel_prefactor": 0.58,
            "channel_regime": "separatrix",
            "path": (("point", "variable"), np.column_stack([x, 0 * x])),
            "path_action": ("point", (x**2 - 1) ** 2 / 2),
            "path_hessian": (("point", "variable", "variable_"), np.full((50, 2, 2), np.nan)),
        }
    ).expand_dims("channel")
    guide["prefactor"] = 0.58
    box = choose_box(system, [guide])
    np.testing.assert_allclose(box, [[-1.2, 0], [-0.22, 0.22]], atol=0.05)
    points = collocation_set(system, box, 1000, 0, [guide])["points"].values
    assert points[:, 0].max() <= 0
    assert np.median(np.abs(points[:, 1])) < 0.07
