"""The formula's derivatives of log tau against true ones, on the random problems of second_order.py.

    python benchmarks/path_sensitivities.py line 0:100 plane 0:24 [--seed 1] [--rows]

`line` problems have exact answers, and `plane` problems those of the PDE's adjoint. Every parameter of each is taken
at three values of barrier/eps. It exits with 1 if an `ok` derivative is off by more than 5 %.
"""

import argparse
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import ldp
from benchmarks.problems.draw import draw
from benchmarks.second_order import cached, plane
from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.sensitivity.exit import sensitivities
from ldp.asymptotics.times import asymptotic_time
from ldp.pde.options import PdeOptions
from ldp.pde.solve import solve_pde

LEVELS = np.array([10.0, 20.0, 40.0])
PDE = PdeOptions(rel_error=1e-3, budget=60_000)
SMALL = 1.0
"""An elasticity below this is compared as if it were this large."""


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    truth: float
    error: float
    size: float
    """The parameter's own, or 1 where it is zero."""
    is_ok: bool

    @property
    def off(self):
        return abs(self.value - self.truth) / max(abs(self.truth), SMALL / self.size)


def exact_derivative(problem, name):
    """NaN where the model ends at this value of the parameter, as where a wall lies on extinction."""
    try:
        with np.errstate(invalid="ignore"):
            return problem.exact_derivative(name)
    except ArithmeticError:
        return np.nan


def true_values(problem, system, target, eps, instanton):
    """log tau and its derivatives; NaN where the PDE has none."""
    names = list(system.parameters)
    if problem:
        return [problem.exact(eps), *(exact_derivative(replace(problem, eps=eps), name) for name in names)]
    found = solve_pde(system, target, eps, PDE, instanton, sensitivities=names)
    if "d_log_tau" not in found:
        return [np.nan] * (1 + len(names))
    return [float(found.log10_tau) * np.log(10), *found.d_log_tau.where(found.sensitivity_status == "ok").values]


def rows_of(family, number, seed, costs):
    """Those at each eps where the formula's time is ok, and no detour spoils it."""
    problem = draw(number, seed) if family == "line" else None
    keys, to = (problem.keys, problem.to) if problem else plane(number, seed)
    try:
        system = ldp.System(**keys)
        target = ldp.Target(system, to)
    except ldp.ModelError:
        return
    began = time.process_time()
    instanton = find_instanton(system, target)
    solved = time.process_time()
    levels = [eps for eps in float(instanton.barrier) / LEVELS if asymptotic_time(instanton, eps).status == "ok"]
    if not levels:
        return
    names = list(system.parameters)
    found = sensitivities(system, target, instanton, names, levels)
    costs.append((len(names), solved - began, time.process_time() - solved))
    for eps in levels:
        key = "derivatives", keys, to, f"{eps:.6g}"
        log_tau, *truths = cached(key, lambda eps=eps: true_values(problem, system, target, eps, instanton))
        if not abs(float(asymptotic_time(instanton, eps).log10_tau) * np.log(10) - log_tau) < 0.1:
            continue
        for name, truth in zip(names, truths, strict=True):
            one = found.sel(eps=eps, parameter=name)
            label = f"{family} {number} {instanton.regime.item()} at {float(instanton.barrier) / eps:.0f}, {name}"
            size = abs(system.parameters[name]) or 1
            if np.isfinite(truth):
                yield Row(label, float(one.d_log_tau), truth, float(one.d_log_tau_error), size, one.status == "ok")


def report(family, rows, costs):
    offs = np.array([row.off for row in rows if row.is_ok])
    counts, plain, extra = np.transpose(costs)
    print(f"{family}: {len(offs)} of {len(rows)} derivatives are ok")
    print(f"  of those, {np.sum(offs > 0.01)} are more than 1 % off, and the worst {offs.max():.1%}")
    print(f"  of the others, {sum(not row.off < 0.01 for row in rows if not row.is_ok)} are more than 1 % off")
    print(f"  {len(costs)} problems, with {counts.mean():.1f} parameters each, cost in plain solves: ", end="")
    print(f"{extra.sum() / plain.sum():.2f} in all, {np.median(extra / plain):.2f} in the median")
    return offs.max() > 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="+", help="pairs of a family, line or plane, and a range FIRST:STOP")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", action="store_true", help="print those that are ok and more than 1 %% off")
    arguments = parser.parse_args()
    has_failed = False
    for family, numbers in zip(arguments.problems[::2], arguments.problems[1::2], strict=True):
        costs = []
        chosen = range(*map(int, numbers.split(":")))
        rows = [row for number in chosen for row in rows_of(family, number, arguments.seed, costs)]
        for row in rows:
            if arguments.rows and (not np.isfinite(row.value) or (row.is_ok and row.off > 0.01)):
                print(f"{row.name}: {row.value:.5g} +- {row.error:.2g}, truly {row.truth:.5g}")
        has_failed |= report(family, rows, costs)
    return has_failed


if __name__ == "__main__":
    sys.exit(int(main()))
