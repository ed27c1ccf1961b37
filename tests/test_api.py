import numpy as np
import pytest

import ldp


@pytest.fixture(scope="module")
def well():
    return ldp.System(variables="x", potential="(x^2 - 1)^2", noise="sqrt(2)", attractor=-1)


def test_all_methods_from_python(well, tmp_path):
    result = ldp.exit_times(well, to="x >= 0.5", eps=np.array([0.2, 0.02]), weighted_ensemble={"rel_error": 0.1})
    assert result["answer"].values == pytest.approx([177.37, 5.80302e21], rel=1e-3)
    assert result["answer_agreement"].values.tolist() == ["confirmed"] * 2
    assert result["prefactor"].loc[["learned", "refined"]].values == pytest.approx(1.110721, rel=1e-3)
    assert result["status"].loc["monte_carlo"].values.tolist() == ["ok", "skipped"]
    result.to_netcdf(tmp_path / "result.nc")


def test_the_seed_decides_the_sample_and_threads_do_not(well):
    def tau(**settings):
        return ldp.exit_times(well, "x >= 0.5", 0.3, "monte_carlo", **settings)["tau"].item()

    assert tau() == tau(threads=2) != tau(seed=1)


def test_a_time_past_the_largest_float_keeps_its_logarithm(well):
    result = ldp.exit_times(well, "x >= 0.5", 1e-3, ["refined", "pde"])
    assert result["log10_tau"].values.ravel() == pytest.approx(1000 / np.log(10) + np.log10(1.110721), abs=1e-3)


def test_arguments_are_checked_like_a_study_file(well):
    with pytest.raises(ldp.ModelError, match="did you mean 'refined'"):
        ldp.exit_times(well, "x >= 0.5", 0.1, "refine")
    with pytest.raises(ldp.ModelError, match="eps must be greater than 0"):
        ldp.exit_times(well, "x >= 0.5", -1)


def test_an_excitable_system_is_far_from_the_limit_and_is_sampled_all_the_same():
    neuron = ldp.System(variables=["v", "w"], drift=["10*(v - v^3/3 - w)", "v + 1.2"], noise=[1, 0.3], attractor=-1)
    result = ldp.exit_times(neuron, to="v >= 1", eps=0.1, methods=["refined", "pde", "monte_carlo"]).isel(eps=0)
    assert result["status"].values.tolist() == ["unconverged", "ok", "ok"]
    assert result["answer_agreement"] == "confirmed"
    assert result["tau"].loc["refined"] > 1000 * result["answer"]
