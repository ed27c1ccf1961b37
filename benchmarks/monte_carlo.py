"""CPU time to an exit time with 1 % total error, beside NumPy and plain Euler; and two threads beside one.

    python benchmarks/monte_carlo.py

The problem is the paper's Case A at eps = 0.08. Every answer is checked against the backward equation's.
"""

import math
import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
from peers.steppers import drift_function, numpy_step

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.monte_carlo.estimate import estimate
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.sampling.stepper import advance, make_stepper

PROBLEM = {"drift": ["x1*(1 - x1*x1 - 1.5*x2)", "3*x1*x1*(x1*x1 - 1) - 0.5*x2"], "start": [-1.0, 0.0]}
WALL, EPS, EXACT, GOAL = -0.5, 0.08, 18.78724, 0.01
DT = 0.03  # its bias is under 0.1 %, and twice it passes ldp's own check
REPEATS = 5

SYSTEM = System(variables=2, drift=PROBLEM["drift"], attractor=PROBLEM["start"])
TARGET = Target(SYSTEM, f"x1 >= {WALL}")


def stepper_times(paths, dt, seed, scheme="heun"):
    x = np.tile(SYSTEM.attractor, (1, paths, 1))
    return advance(make_stepper(SYSTEM, TARGET, EPS, dt, scheme), x, 10**12, np.uint64(seed), False)[1][0]


def numpy_times(paths, dt, seed, corrected=True):
    """All paths in one batch, from which finished ones are dropped."""
    drift, rng = drift_function(PROBLEM, np), np.random.Generator(np.random.SFC64(seed))
    x, counts = [np.full(paths, start) for start in PROBLEM["start"]], []
    while left := len(x[0]):
        x, exits = numpy_step(drift, x, dt, EPS, WALL, rng, corrected)
        counts.append(len(exits))
        if len(exits):
            keep = np.ones(left, dtype=bool)
            keep[exits] = False
            x = [variable[keep] for variable in x]
    return np.repeat((np.arange(len(counts)) + (0.5 if corrected else 1)) * dt, counts)


def estimated_times(seed, eps=EPS, threads=1, **options):
    result = estimate(SYSTEM, TARGET, eps, MonteCarloOptions(**options), seed=seed, threads=threads)
    assert result.status == "ok", result.note.item()
    return result.times.values


def timed(sample):
    """The median CPU time of `sample(seed)` once compiled, and the relative error of its pooled answer."""
    sample(REPEATS)
    seconds, times = [], []
    for seed in range(REPEATS):
        began = time.process_time()
        times.extend(sample(seed))
        seconds.append(time.process_time() - began)
    error = np.mean(times) / EXACT - 1
    assert abs(error) < 4.5 * GOAL / math.sqrt(REPEATS), f"the answer is off by {error:.1%}"
    return np.median(seconds), error


def plain_euler(scatter):
    """Seconds in NumPy and on ldp's stepper, extrapolated from a bias of c sqrt(dt) and the cost of a step.

    The cost is least when bias and noise are equal. Two steps give c free of the term in dt.
    """
    coarse, fine = (stepper_times(200_000, dt, 0, "euler").mean() / EXACT - 1 for dt in (0.01, 0.0025))
    dt = (GOAL / math.sqrt(2) / ((4 * fine - coarse) / math.sqrt(0.01))) ** 2
    paths = round(2 * (scatter / GOAL) ** 2)
    for sample in (lambda: numpy_times(paths, 0.005, 0, False), lambda: stepper_times(paths, 0.005, 0, "euler")):
        began = time.process_time()
        simulated = sample().mean()
        yield (time.process_time() - began) * (EXACT / dt) / (simulated / 0.005), dt


def cold_starts():
    """CPU seconds of a whole process with an empty cache, for a system new to the cache, and for one seen before."""
    script = (
        "import sys; from ldp.model.system import System; from ldp.model.targets import Target;"
        "from ldp.sampling.monte_carlo.estimate import estimate;"
        f"s = System(variables=2, drift={PROBLEM['drift']}, attractor={PROBLEM['start']});"
        f"assert estimate(s, Target(s, sys.argv[1]), {EPS}).status == 'ok'"
    )
    with tempfile.TemporaryDirectory() as cache:
        for wall in (WALL - 0.01, WALL, WALL):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            environment = os.environ | {"LDP_CACHE": cache, "OPENBLAS_NUM_THREADS": "1"}
            subprocess.run([sys.executable, "-c", script, f"x1 >= {wall}"], env=environment, check=True)
            yield sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def threads():
    """The best wall-clock time on one thread and on two, for a run of about two seconds."""
    seconds, answers = {1: [], 2: []}, []
    for count in (1, 2) * 3:
        began = time.perf_counter()
        answers.append(estimated_times(0, eps=0.035, threads=count))
        seconds[count].append(time.perf_counter() - began)
    assert all(np.array_equal(answer, answers[0]) for answer in answers)
    return min(seconds[1]), min(seconds[2])


def main():
    trial = stepper_times(100_000, DT, 0)
    scatter = trial.std() / trial.mean()
    paths = math.ceil(1.01 * (scatter / GOAL) ** 2)
    rows = {
        f"ldp's stepper, dt = {DT}, {paths} paths": timed(lambda seed: stepper_times(paths, DT, seed)),
        "ldp's `estimate`, dt given: also a pilot and the bias check": timed(lambda seed: estimated_times(seed, dt=DT)),
        "ldp's `estimate`, dt chosen": timed(estimated_times),
        "NumPy, the same scheme, dt and paths": timed(lambda seed: numpy_times(paths, DT, seed)),
    }
    base = next(iter(rows.values()))[0]
    print("\nCPU time to 1 % total error. The goals are 10 times NumPy and 1000 times plain Euler.\n")
    print(f"| Method | Seconds | Error of {REPEATS} runs pooled | Time / first row |\n|---|---:|---:|---:|")
    for name, (seconds, error) in rows.items():
        print(f"| {name} | {seconds:.4f} | {error:+.2%} | {seconds / base:.1f} |")
    for name, (seconds, dt) in zip(("in NumPy", "on ldp's stepper"), plain_euler(scatter), strict=True):
        print(f"| Plain Euler {name}, dt = {dt:.1e} (extrapolated) | {seconds:.0f} | | {seconds / base:.0f} |")

    print("\n| A whole process: imports, compilation and `estimate` | CPU seconds |\n|---|---:|")
    for name, seconds in zip(("Empty cache", "New system", "System seen before"), cold_starts(), strict=True):
        print(f"| {name} | {seconds:.1f} |")

    one, two = threads()
    print("\n| Wall-clock seconds | One thread | Two | Ratio (goal 1.8) |\n|---|---:|---:|---:|")
    print(f"| Monte Carlo | {one:.2f} | {two:.2f} | {one / two:.2f} |")


if __name__ == "__main__":
    main()
