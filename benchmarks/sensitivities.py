"""The PDE's derivatives of log tau against central differences of the exact time, on the random problems.

    python benchmarks/sensitivities.py [COUNT [LEAST_RATIO MOST_RATIO]]

It takes those of the first COUNT problems (200) that have one or two variables, with barrier/eps between the ratios
(1 and 50), and every parameter of each. It exits with 1 if an `ok` derivative is off by more than 1 %.
"""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import ldp
from benchmarks.problems.draw import draw
from ldp.pde.solve import solve_pde

TOLERANCE = 0.01
NEGLIGIBLE = 0.001
"""An error of the elasticity below this does not count: doubling the parameter moves tau by no more than its error."""


def timed(problem, names):
    system = problem.system()
    target = ldp.Target(system, problem.to)
    began = time.process_time()
    result = solve_pde(system, target, problem.eps, sensitivities=names)
    return result, time.process_time() - began


def misses(problem, result):
    """For each `ok` derivative, its error as a share of the allowed one."""
    found = {}
    for name in result.parameter.values[result.sensitivity_status == "ok"]:
        exact = problem.exact_derivative(name)
        size = abs(problem.line.parameters[name]) or 1
        error = abs(result.d_log_tau.sel(parameter=name).item() - exact)
        found[str(name)] = error / max(TOLERANCE * abs(exact), NEGLIGIBLE / size)
    return found


def main(count=200, least=1, most=50):
    asked = 0
    shares = []
    costs = {1: [], 2: []}
    for number in range(count):
        problem = draw(number, ratios=(least, most))
        if problem.structure.dimension > 2 or timed(problem, [])[0].status != "ok":
            continue
        names = list(problem.line.parameters)
        result, seconds = timed(problem, names)
        costs[problem.structure.dimension].append((len(names), seconds, timed(problem, [])[1]))
        found = misses(problem, result)
        asked += len(names)
        shares += found.values()
        if failed := [name for name in names if not found.get(name, np.inf) <= 1]:
            print(f"{number} {problem.structure}:", {name: found.get(name, "not ok") for name in failed}, flush=True)
    print(f"{len(shares)} of {asked} derivatives are ok; the worst has {max(shares):.2f} of the allowed error")
    for dimension, rows in costs.items():
        parameters, seconds, plain = np.transpose(rows)
        ratios = f"{seconds.sum() / plain.sum():.2f} in all, {np.median(seconds / plain):.2f} in the median"
        print(
            f"{len(rows)} in {dimension}-D, {parameters.mean():.1f} parameters each; cost over a plain solve: {ratios}"
        )
    return max(shares) > 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
