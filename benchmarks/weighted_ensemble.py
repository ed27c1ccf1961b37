"""Weighted ensemble beside the recipe of the WeightedEnsemble.jl example and WESTPA; a very rare exit; two threads.

    python benchmarks/weighted_ensemble.py

Times are of compiled code, with the instanton given. A time "to" an error is scaled from the measured scatter.
"""

import json
import math
import os
import subprocess
import time
from pathlib import Path

import numpy as np

from ldp.asymptotics.instanton import find_instanton
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.blocks import BlockRunner
from ldp.sampling.weighted_ensemble.design import make_design
from ldp.sampling.weighted_ensemble.estimate import estimate
from ldp.sampling.weighted_ensemble.inputs import read_inputs
from ldp.sampling.weighted_ensemble.options import WeightedEnsembleOptions
from ldp.sampling.weighted_ensemble.pilot import make_pilot
from ldp.sampling.weighted_ensemble.problem import Problem

HERE = Path(__file__).resolve().parent
PEER_PYTHON = HERE.parent / ".venv-bench/bin/python"
EPS, EXACT, EULER = 0.1, 25473.947, 25185.0  # the last is the mean time of Euler's chain at dt = 0.01
RARE_EPS, RARE_EXACT = 0.01, 5.73094e21
RECIPE = {
    "scheme": "euler",
    "dt": 0.01,
    "interval": 0.01,
    "duration": 10,
    "walkers": 1000,
    "bins": {"voronoi": np.linspace(-1.6, 0.6, 12)},
    "allocation": "uniform",
    "lattice": False,
    "initial": {"from": -1.5, "to": 0.5},
}


def case(to, **keys):
    system = System(**keys)
    target = Target(system, to)
    return system, target, find_instanton(system, target)


def checked(tau, error, exact):
    assert abs(tau / exact - 1) < 4.5 * error, f"{tau:.5g} +- {error:.1%} is not {exact:.5g}"
    return tau


def cost(seconds, fluxes, exact):
    """The exit time from independent fluxes, its error, and CPU time times squared error, which no length changes."""
    error = np.std(fluxes, ddof=1) / np.mean(fluxes) / math.sqrt(len(fluxes))
    return checked(1 / np.mean(fluxes), error, exact), error, seconds * error**2


def replicas_alone(system, target, guide, options, exact, dropped=None):
    """300 replicas of the main run, transient included. The pilot is not timed."""
    options = WeightedEnsembleOptions(**options)
    runner = BlockRunner("weighted_ensemble", EPS, 0, 1, {})
    problem = Problem(system, target, EPS, options, read_inputs(system, options), guide, None, runner)
    design = make_design(problem, make_pilot(problem))
    run, began = design.batch.run, time.process_time()
    kept = slice(math.ceil((dropped or design.goal.transient) / run.duration * run.schedule.slots), None)
    records = (run.simulate(np.uint64(key)) for key in range(300))
    fluxes = [record.reward[kept].sum() / record.held[kept].sum() for record in records]
    return cost(time.process_time() - began, fluxes, exact)


def whole(system, target, guide, eps, exact, rel_error, seeds):
    """`estimate` with its pilot and its check of the time step: the pooled answer, its error, and the mean seconds."""
    options, began = WeightedEnsembleOptions(rel_error=rel_error), time.process_time()
    results = [estimate(system, target, eps, options, guide=guide, seed=seed) for seed in range(seeds)]
    seconds = (time.process_time() - began) / seeds
    assert all(result.status == "ok" for result in results)
    error = math.hypot(*(float(result.rel_error) for result in results)) / seeds
    return checked(np.mean([float(result.tau) for result in results]), error, exact), error, seconds


def peer(script, size):
    command = [PEER_PYTHON, HERE / "peers" / script, str(size)]
    output = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    return cost(**json.loads(output), exact=EULER)


def table(title, rows):
    """Rows are (tau, error, seconds). The first two are ldp's, and ratios are to each of them."""
    (*_, alone), (*_, entire), *_ = rows.values()
    print(f"\n{title}\n\n| Method | tau | Seconds | Time / first row | Time / second row |\n|---|---:|---:|---:|---:|")
    for name, (tau, error, seconds) in rows.items():
        print(f"| {name} | {tau:.0f} ± {error:.1%} | {seconds:.3g} | {seconds / alone:.1f} | {seconds / entire:.1f} |")


def scaled(row, rel_error):
    return *row[:2], row[2] / rel_error**2


def threads(system, target, guide):
    """The best wall-clock time on one thread and on two, for a run of several seconds."""
    seconds, answers, options = {1: [], 2: []}, set(), WeightedEnsembleOptions(rel_error=0.01)
    for count in (1, 2) * 3:
        began = time.perf_counter()
        answers.add(float(estimate(system, target, RARE_EPS, options, guide=guide, threads=count).tau))
        seconds[count].append(time.perf_counter() - began)
    assert len(answers) == 1
    return min(seconds[1]), min(seconds[2])


def main():
    well = case("x >= 0.5", variables="x", potential="(x^2 - 1)^2", noise="sqrt(2)", attractor=-1)
    ours, recipe = replicas_alone(*well, {}, EXACT), replicas_alone(*well, RECIPE, EULER, dropped=4)
    estimate(*well[:2], EPS, guide=well[2])
    for goal, seeds in ((0.02, 10), (0.005, 2)):
        rows = {
            "ldp's default, the replicas alone": scaled(ours, goal),
            "ldp's default, with pilot and time-step check": whole(*well, EPS, EXACT, goal, seeds),
            "The example's recipe on ldp's kernel, the replicas alone": scaled(recipe, goal),
        }
        title = f"Double well at eps = {EPS}: CPU time to {goal:.1%}. The goal is 10 times. The recipe is 1.1% biased."
        table(title, rows)
    rows = {
        "ldp's default, the replicas alone": scaled(ours, 0.05),
        "ldp's default, with pilot and time-step check": whole(*well, EPS, EXACT, 0.05, 10),
        "The example's recipe in NumPy": scaled(peer("ensemble_numpy.py", 100), 0.05),
        "WESTPA, 10 steps an iteration (extrapolated)": scaled(peer("ensemble_westpa.py", 60), 0.05),
    }
    table("The same to 5%. The goal is 20 times NumPy.", rows)

    drift = ["x1 - x1^3 - 1.5*x1*x2", "3*(x1^4 - x1^2) - x2/2"]
    paper = case("x1 >= 0", variables=2, drift=drift, attractor=[-1, 0])
    estimate(*paper[:2], 0.1, guide=paper[2])
    tau, error, seconds = whole(*paper, RARE_EPS, RARE_EXACT, 0.02, 3)
    print(f"\n| Case B at eps = {RARE_EPS} | tau, 3 seeds pooled | Exact | CPU seconds to 2% (goal 60) |")
    print(f"|---|---:|---:|---:|\n| Weighted ensemble | {tau:.3g} ± {error:.1%} | {RARE_EXACT:.3g} | {seconds:.1f} |")

    one, two = threads(*paper)
    print("\n| Wall-clock seconds | One thread | Two | Ratio (goal 1.8) |\n|---|---:|---:|---:|")
    print(f"| Weighted ensemble | {one:.2f} | {two:.2f} | {one / two:.2f} |")


if __name__ == "__main__":
    main()
