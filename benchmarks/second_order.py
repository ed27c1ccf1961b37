"""The corrected formula and its error estimate against true times, on random problems at barrier/eps from 3 to 50.

    python benchmarks/second_order.py line 0:100 plane 0:40 [--seed 1] [--rows]

`line` problems are those of random_problems.py, with exact answers. `plane` problems are random drifts in two
variables, solved by `pde`. True times are kept in the cache folder, so a second run solves only for the paths. The
thresholds were set on seed 0; the manual's figures are for seed 1.
"""

import argparse
import hashlib
import json
import math
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import ldp
from benchmarks.problems.draw import draw
from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.times import asymptotic_time
from ldp.model.targets import Target
from ldp.pde.options import PdeOptions
from ldp.pde.solve import solve_pde

CACHE = Path.home() / ".cache" / "ldp-benchmarks"
PER_SYSTEM = 5
PDE = PdeOptions(rel_error=5e-3, budget=60_000)

BUMP = "h*exp(-((x - bx)^2 + (y - by)^2)/w^2)"
NOISE = [["1 + n1*tanh(x + n4*y)", "0"], ["n2", "n3*sqrt(1 + n5*x^2/(1 + x^2))"]]
TWO_WELLS = "-m*(1 + k*x^2)*y + s*x*(1 - x^2) + q*y^2 + r*(1 - x^2) - y^3/2"
PLANES = [
    # A focus or a node with a straight or curved wall, and with a bump of the potential somewhere.
    (["-x + s*y + a*x^2 + c*x*y - x^3/2", "-m*y - s*x + r*x^2 + q*y^2 - y^3/2"], [0, 0], "x + e*y^2 >= far"),
    ([f"-x + s*y - x^3/2 + (x - bx)*{BUMP}", f"-m*y - s*x + (y - by)*{BUMP}"], [0, 0], "x^2 + (y/oval)^2 >= far^2"),
    # Two wells: to beyond the saddle, and to the other state.
    (["x - x^3 + a*(1 - x^2)/2 - beta*x*y^2 + c*y", TWO_WELLS], [-1, 0], "x >= far - 0.2"),
    ([f"x - x^3 - beta*x*y^2 + c*x*y + (x - bx)*{BUMP}", f"{TWO_WELLS} + (y - by)*{BUMP}"], [-1, 0], "x >= 0.6"),
    # The wall is the separatrix, or only touches it.
    (["x*(1 - x^2 + a*x*(1 + x) - beta*y^2 + c*y)", TWO_WELLS], [-1, 0], "x >= 0"),
    (["x*(1 - x^2 + a*x*(1 + x) - beta*y^2) + e*y^2", "-(1 + m)*(1 + k*x^2)*y + s*x*(1 - x^2)"], [-1, 0], "x >= 0"),
]


@dataclass(frozen=True)
class Row:
    name: str
    level: float
    off: float
    error: float
    status: str
    cause: str
    has_formula: bool


def plane(number, seed):
    """The keys of a system, and its target."""
    random = np.random.default_rng([seed, number, 2])
    drift, attractor, to = PLANES[number % len(PLANES)]

    def sometimes(value):
        return value * (random.random() < 0.6)

    values = {name: sometimes(random.normal(0, 0.5)) for name in ("a", "c", "q", "r", "e")}
    values |= {"s": sometimes(random.normal(0, 1.3)), "m": math.exp(random.uniform(-1, 1.2)), "k": random.random()}
    values |= {"beta": sometimes(random.uniform(0, 10)), "far": random.uniform(0.5, 1), "oval": random.uniform(1.1, 2)}
    values |= {"h": random.normal(0, 1.5), "w": random.uniform(0.15, 0.5), "bx": random.uniform(-1, 0.5)}
    values |= {"by": random.normal(0, 0.4), "n3": math.exp(random.normal(0, 0.3)), "n5": sometimes(random.random())}
    values |= {name: sometimes(random.uniform(-0.5, 0.5)) for name in ("n1", "n2", "n4")}
    keys = {"variables": ["x", "y"], "drift": drift, "noise": NOISE, "attractor": attractor}
    keys["calculus"] = ("ito", "stratonovich")[number // len(PLANES) % 2]
    return keys | {"parameters": {name: round(float(value), 3) for name, value in values.items()}}, to


def cached(key, compute):
    path = CACHE / hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def true_times(family, number, seed):
    """A problem's result, and pairs of eps and log tau; None if there is no such problem."""
    strata = (np.arange(PER_SYSTEM) + np.random.default_rng([seed, number, 3]).random()) / PER_SYSTEM
    levels = 3 * (50 / 3) ** strata
    problem = draw(number, seed) if family == "line" else None
    keys, to = (problem.keys, problem.to) if problem else plane(number, seed)
    try:
        system = ldp.System(**keys)
        target = Target(system, to)
    except ldp.ModelError:
        return None
    result = find_instanton(system, target)

    def by_pde(eps):
        time = solve_pde(system, target, eps, PDE, result)
        return float(time["log10_tau"]) * math.log(10) if time["rel_error"] < 0.01 else math.nan

    def pairs():
        if problem:
            return [(eps, problem.exact(eps)) for eps in problem.barrier / levels]
        if result["status"] != "ok":
            return [(math.nan, math.nan)] * PER_SYSTEM
        return [(eps, by_pde(eps)) for eps in float(result["barrier"]) / levels]

    return result, levels, cached((keys, to, seed, number), pairs)


def rows_of(family, number, seed):
    if not (found := true_times(family, number, seed)):
        return
    result, levels, pairs = found
    has_formula = bool(result["status"] == "ok")
    for level, (eps, log_tau) in zip(levels, pairs, strict=True):
        if has_formula and math.isnan(log_tau):
            continue
        time = asymptotic_time(result, eps)
        off = math.expm1(min(float(time["log10_tau"]) * math.log(10) - log_tau, 50))
        verdict = time["status"].item(), time["cause"].item()
        yield Row(f"{family} {number}", level, off, float(time["rel_error"]), *verdict, has_formula)


def report(family, rows):
    served = [row for row in rows if row.has_formula]
    good = [row for row in served if row.status == "ok"]
    high = [row for row in served if row.level > 20]
    refused = [row for row in high if row.status != "ok"]
    print(f"{family}: {len(rows)} pairs, {len(served)} with a prefactor, {len(good)} ok")
    print(f"  ok but more than 10 % off: {[row.name for row in good if abs(row.off) > 0.1]}")
    print(f"  furthest off of the ok: {max((abs(row.off) for row in good), default=0):.1%}")
    print(f"  ok and within rel_error (plus the PDE's own 0.2 %): {sum(abs(r.off) < r.error + 2e-3 for r in good)}")
    print(f"  above barrier/eps = 20, with a prefactor: {len(high) - len(refused)} of {len(high)} ok")
    print(f"    of the others, truly more than 5 % off: {sum(not abs(row.off) < 0.05 for row in refused)}")
    print(f"    their causes: {dict(Counter(row.cause for row in refused))}")
    print(f"  without a prefactor: {dict(Counter(row.cause for row in rows if not row.has_formula))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="+", help="pairs of a family, line or plane, and a range FIRST:STOP")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", action="store_true", help="print every pair")
    arguments = parser.parse_args()
    for family, numbers in zip(arguments.problems[::2], arguments.problems[1::2], strict=True):
        rows = [
            row for number in range(*map(int, numbers.split(":"))) for row in rows_of(family, number, arguments.seed)
        ]
        for row in rows if arguments.rows else []:
            print(f"{row.name:10} {row.level:5.1f} off {row.off:8.4f} rel_error {row.error:8.4f} {row.cause}")
        report(family, rows)


if __name__ == "__main__":
    main()
