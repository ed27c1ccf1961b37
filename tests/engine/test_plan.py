import ast
import json
from pathlib import Path

import numpy as np
import pytest

from ldp import System, Target
from ldp.engine import resolved
from ldp.engine.digests import sources, without_prose
from ldp.engine.files import file_name
from ldp.engine.plan import Plan
from ldp.locations import BUNDLE, PACKAGE
from ldp.study.loading import cases_from, load
from ldp.study.outputs import ALL_STAGES

WELL = {"variables": "x", "drift": "-x", "attractor": 0, "exits": {"e": {"to": "x >= 1", "eps": 0.1}}}


def tasks(system, stage, **sections):
    plan = Plan(cases_from({"systems": {"s": system}} | sections, Path()))
    return [task for task in plan.tasks.values() if task.stage.name == stage]


def test_no_two_tasks_share_a_random_stream():
    seeds = [task.settings["seed"] for task in load(BUNDLE / "config.yaml").tasks.values() if "seed" in task.settings]
    assert len(seeds) > 50
    assert len(set(seeds)) == len(seeds)


def test_the_exact_quasipotential_reaches_only_the_assessment():
    planned = load(BUNDLE / "config.yaml").tasks.values()
    assert {task.stage.name for task in planned if "exact_quasipotential" in json.dumps(task.record)} == {"assess"}


def test_a_large_budget_is_split_into_shards_with_more_threads():
    shards = tasks(WELL, "shard", methods="monte_carlo", monte_carlo={"budget": 1e12})
    assert [task.settings["shard"] for task in shards] == [None, 0, 1, 2, 3, 4]
    assert {task.resources.threads for task in shards} == {8}


@pytest.mark.parametrize(("methods", "instantons"), [(["pde", "monte_carlo"], 0), (["monte_carlo", "refined"], 1)])
def test_in_many_variables_monte_carlo_does_not_wait_for_the_instanton(methods, instantons):
    system = {"variables": 60, "drift": [f"-x{i + 1}" for i in range(60)], "attractor": 0}
    system["exits"] = {"e": {"to": "x1 >= 1", "eps": 0.1}}
    assert [task.inputs for task in tasks(system, "monte_carlo", methods=methods)] == [[]]
    assert len(tasks(system, "instanton", methods=methods)) == instantons


def swept(points):
    system = WELL | {"drift": "-k*x", "parameters": {"k": {"sweep": {"from": 1, "to": 2, "points": points}}}}
    return {task.labels["parameters"]["k"]: task for task in tasks(system, "instanton", methods="refined")}


def test_a_point_of_a_sweep_is_continued_from_one_on_each_side_and_stays_the_same_task():
    fine, coarse = swept(101), swept(5)
    assert sum(not task.hints for task in fine.values()) == 10
    for k, task in fine.items():
        assert [np.sign(hint.labels["parameters"]["k"] - k) for hint in task.hints] in ([], [-1, 1])
    assert not any(task.hints for task in coarse.values())
    assert all(fine[k].digest == task.digest for k, task in coarse.items())


@pytest.mark.parametrize("name", ["warped", "kinked", "chain_32", "duffing", "washboard", "five_d"])
def test_a_task_rebuilds_the_same_system(known, name):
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


@pytest.mark.parametrize(
    ("stage", "covered", "spared"),
    [
        ("instanton", "asymptotics/orbit.py", "pde/solve.py"),
        ("pde", "pde/galerkin.py", "sampling/stepper.py"),
        ("weighted_ensemble", "sampling/stepper.py", "quasipotential/training.py"),
        ("train_paper", "quasipotential/paper.py", "asymptotics/learned/exit.py"),
        ("pool", "detours/pooling.py", "plots/style.py"),
        ("summary", "engine/questions/answers.py", "plots/style.py"),
        ("figures", "plots/style.py", "cli.py"),
    ],
)
def test_the_digest_of_a_stage_covers_the_code_that_it_runs(stage, covered, spared):
    modules = sources(ALL_STAGES[stage].function)
    assert {PACKAGE / covered, PACKAGE / "model/system.py"} <= modules
    assert (PACKAGE / spared).exists()
    assert PACKAGE / spared not in modules


def test_the_digest_leaves_out_comments_and_docstrings_and_nothing_else():
    def constants_and_names(source):
        nodes = list(ast.walk(ast.parse(source)))
        prose = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        return [(node, id(node) in prose) for node in nodes if isinstance(node, ast.Constant | ast.Name)]

    for path in PACKAGE.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        code = without_prose(source)
        assert without_prose(f'"""More prose."""\n# a "comment"\n\n{source}  # another\n') == code
        lines = source.encode().splitlines()
        for node, is_prose in constants_and_names(source):
            last_line = lines[node.end_lineno - 1][: node.end_col_offset].decode().strip()
            assert is_prose or last_line in code, (path, node.lineno)
