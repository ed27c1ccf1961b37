import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ldp import System, Target
from ldp.locations import BUNDLE, PACKAGE
from ldp.study import resolved
from ldp.study.digests import sources
from ldp.study.loading import cases_from, load
from ldp.study.plan import Plan, file_name


def test_no_two_jobs_share_a_random_stream():
    seeds = [job.settings["seed"] for job in Plan(load(BUNDLE / "config.yaml")).jobs.values() if "seed" in job.settings]
    assert len(seeds) > 50
    assert len(set(seeds)) == len(seeds)


def test_the_exact_quasipotential_reaches_only_the_assessment():
    jobs = Plan(load(BUNDLE / "config.yaml")).jobs.values()
    assert {job.rule for job in jobs if "exact_quasipotential" in job.order()} == {"assess"}


def test_a_large_budget_is_split_into_shards_with_more_threads():
    system = {"variables": "x", "drift": "-x", "attractor": 0, "exits": {"e": {"to": "x >= 1", "eps": 0.1}}}
    study = {"systems": {"s": system}, "methods": "monte_carlo", "monte_carlo": {"budget": 1e12}}
    shards = [job for job in Plan(cases_from(study, Path())).jobs.values() if job.rule == "shard"]
    assert [job.settings["shard"] for job in shards] == [None, 0, 1, 2, 3, 4]
    assert {job.needs.threads for job in shards} == {8}


@pytest.mark.parametrize(("methods", "instantons"), [(["pde", "monte_carlo"], 0), (["monte_carlo", "refined"], 1)])
def test_in_many_variables_monte_carlo_does_not_wait_for_the_instanton(methods, instantons):
    system = {"variables": 40, "drift": [f"-x{i + 1}" for i in range(40)], "attractor": 0}
    study = {"systems": {"s": system | {"exits": {"e": {"to": "x1 >= 1", "eps": 0.1}}}}, "methods": methods}
    jobs = Plan(cases_from(study, Path())).jobs.values()
    assert [job.inputs for job in jobs if job.rule == "monte_carlo"] == [[]]
    assert sum(job.rule == "instanton" for job in jobs) == instantons


@pytest.mark.parametrize("name", ["warped", "kinked", "chain_32", "duffing", "washboard", "five_d"])
def test_a_job_rebuilds_the_same_system(known, name):
    system, targets = known(name)
    x = system.attractor + np.random.default_rng(0).normal(size=(50, system.dim)) * 3
    for target in targets.values():
        keys = resolved.exit_keys(target)
        again = System(**keys["system"])
        assert again.attractor == pytest.approx(system.attractor, abs=1e-13)
        assert again.drift(x) == pytest.approx(system.drift(x), rel=1e-11)
        assert again.noise(x) == pytest.approx(system.noise(x), rel=1e-11)
        assert np.array_equal(Target(again, keys["to"]).contains(x), target.contains(x))


def test_any_name_gets_its_own_safe_file_name():
    names = ["plain", "a", "A", "../up", "é", "è", "$(x) {y}", "-rf", "x" * 200]
    files = [file_name(name, names) for name in names]
    assert files[0] == "plain"
    assert len({file.lower() for file in files}) == len(names)
    assert all(file.replace("_", "").isalnum() and file.isascii() and len(file) < 60 for file in files)


@pytest.mark.parametrize("script", ["instanton", "pde", "monte_carlo", "weighted_ensemble", "learned", "summary"])
def test_the_code_hash_covers_every_module_that_a_script_loads(script):
    imports = [
        line for line in (BUNDLE / "scripts" / f"{script}.py").read_text().splitlines() if line.startswith("from ldp")
    ]
    listing = "import sys; print(*(m.__file__ for n, m in sys.modules.items() if n.startswith('ldp.')), sep='\\n')"
    output = subprocess.check_output([sys.executable, "-c", "\n".join([*imports, listing])], text=True)
    loaded = {Path(line) for line in output.splitlines() if not line.endswith("__init__.py")}
    assert PACKAGE / "study" / "job.py" in loaded
    assert loaded <= set(sources(script))
