import inspect
import io
import time
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ldp
from ldp.engine.plan import SUMMARY
from ldp.engine.progress import Progress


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


@pytest.fixture(scope="module")
def tilted():
    units = {"time": "yr", "h": "Sv"}
    return ldp.System(variables="x", drift="x - x^3 + h", parameters={"h": 0}, attractor=-1, units=units)


@pytest.fixture(scope="module")
def swept(tilted):
    exits = {"edge": {"to": "x >= 0", "eps": [0.1, 0.05]}, "over": {"to": {"attractor": 1}, "eps": 0.1}}
    return ldp.solve(tilted, exits=exits, parameters={"h": np.array([0, 0.1, 0.5])}, methods=["refined", "pde"])


def test_the_public_names_are_listed_with_signatures_and_docstrings():
    assert {"System", "solve", "load", "simulate", "Result"} <= set(dir(ldp))
    for name in set(dir(ldp)) - {"ModelError"}:
        assert inspect.getdoc(getattr(ldp, name))
        first = next(iter(inspect.signature(getattr(ldp, name)).parameters.values()))
        assert first.kind not in (first.VAR_KEYWORD, first.VAR_POSITIONAL)


def test_a_result_holds_what_each_method_made(well):
    result = ldp.solve(well, to="x >= 0.5", eps=xr.DataArray([0.3, 0.25]), methods=["learned", "pde", "monte_carlo"])
    assert list(result) == ["learned", "pde", "monte_carlo"]
    sampled = result["monte_carlo"]
    assert sampled["times"].mean("sample").values == pytest.approx(sampled["tau"].values)
    density = result.sel(eps=0.25)["pde"]["density"]
    assert density.integrate("position") == pytest.approx(1, rel=1e-3)
    assert result["learned"]["barrier"] == pytest.approx(1, rel=1e-3)
    learned = result.V([-0.5, 50])
    assert learned["V"].values == pytest.approx([0.5625, np.nan], abs=1e-3, nan_ok=True)
    assert 0 < learned["error"][0] < 1e-3
    with pytest.raises(KeyError, match="a table is"):
        result["answers"]


def test_a_sweep_from_python(swept, tilted):
    barriers = swept["refined"]["barrier"].sel(exit="over")
    alone = ldp.solve(tilted.with_parameters(h=0.1), to={"attractor": 1}, eps=0.1, methods="refined")
    assert barriers.values == pytest.approx([0.5, alone["refined"]["barrier"].item()])
    ended = swept.sel(parameters={"h": 0.5})
    assert set(ended.tables["answers"]["cause"]) == {"no_such_exit"}
    assert swept.sel(parameters={"h": 0.1}).system.attractor == pytest.approx(np.roots([-1, 0, 1, 0.1]).min())
    with pytest.raises(ldp.ModelError, match="no value of h"):
        swept.sel(parameters={"h": 0.2})


def test_a_result_shows_its_answers_with_their_units(swept):
    assert " yr " in repr(swept)
    assert set(swept.tables["answers"]["time_unit"]) == {"yr"}
    assert "<td>not_applicable (" in swept._repr_html_()
    assert swept.tables["exit_times"].attrs["units"]["param_h"] == "Sv"
    assert swept["pde"]["tau"].attrs["units"] == "yr"


def test_a_saved_result_loads_the_same(swept, tmp_path):
    swept.save(tmp_path)
    loaded = ldp.load(tmp_path)
    for name, frame in swept.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], frame)
    xr.testing.assert_equal(loaded["refined"], swept["refined"])
    with pytest.raises(FileExistsError):
        swept.save(tmp_path)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"threads": 0}, "^threads: "),
        ({"to": None}, "^to: this key is required"),
        ({"to": "y > 1"}, "^to: .*'y'"),
        ({"monte_carl": {}}, "did you mean 'monte_carlo'"),
        ({"noise": 2}, "^noise: unknown key"),
        ({"parameters": {"k": 1}}, "^parameters.k: this is no parameter"),
    ],
)
def test_a_bad_call_is_refused_by_its_keyword(well, keywords, message):
    with pytest.raises(ldp.ModelError, match=message):
        ldp.solve(well, **{"to": "x >= 0.5", "eps": 0.1} | keywords)


def test_a_fault_of_the_machine_in_one_method_spares_the_others(well, monkeypatch):
    def fail(**arguments):
        raise PermissionError("read-only file system")

    monkeypatch.setattr("ldp.sampling.monte_carlo.estimate.estimate", fail)
    result = ldp.solve(well, to="x >= 0.5", eps=0.2, methods=["pde", "monte_carlo"])
    assert result.tables["exit_times"]["status"].tolist() == ["ok", "failed"]
    assert result.tables["answers"]["tau"].item() == pytest.approx(177.37, rel=1e-4)


def test_the_time_left_follows_what_tasks_have_cost(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    progress = Progress(io.StringIO())
    progress.expect([SUMMARY] * 200)
    for task in range(100):
        progress.start(task, SUMMARY)
        clock[0] += 3
        progress.finish(task)
    assert progress.line().startswith("[########--------] 100/200 tasks, 5:00, 4:58 left")


def test_the_example_notebook_runs():
    notebook = nbformat.read(Path(__file__).parents[1] / "examples" / "tour.ipynb", as_version=4)
    nbclient.execute(notebook)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in data for data in shown) >= 3
    assert any("confirmed" in data.get("text/html", "") for data in shown)
