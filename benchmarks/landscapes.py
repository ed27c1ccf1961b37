"""The default network on random multistable systems of 2 to 10 variables, beside the instanton.

python benchmarks/landscapes.py 0:50    each system's barrier, prefactor and V at fresh points, then the totals

A system counts if `refined` is `ok` on it. Its fresh points lie in the basin below the barrier, and V there is the
least action of a path that the instanton's own search finds.
"""

import argparse
import itertools
import time
from collections.abc import Iterator

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.learned.exit import learned_exit
from ldp.asymptotics.probes import least_action_to
from ldp.landscape.basins import flows_home
from ldp.landscape.fields import Scaled
from ldp.model.errors import ModelError
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.quasipotential.collocation import choose_box, collocation_set
from ldp.quasipotential.evaluation import quasipotential
from ldp.quasipotential.options import GaussNewtonOptions
from ldp.quasipotential.training import train

DIMENSIONS = (2, 3, 2, 4, 5, 2, 6, 3, 8, 4, 10)


def mixed(weights: np.ndarray, terms: list[str]) -> str:
    return " + ".join(f"({weight:.3f})*{term}" for weight, term in zip(weights, terms, strict=True))


def wells(x: list[str], random: np.random.Generator) -> dict:
    """One double well, tied to stable modes by linear and quadratic terms that have no potential."""
    n = len(x)
    drift = [f"x1 - x1^3 - x1*({mixed(random.uniform(0, 8, n - 1), [f'{v}^2' for v in x[1:]])})"]
    for v in x[1:]:
        pull = mixed(random.normal(0, 0.7 / np.sqrt(n), n), ["(1 - x1^2)*x1", *x[1:]])
        drift.append(f"-{random.uniform(0.6, 2):.3f}*(1 + x1^2)*{v} + {pull}")
    return {"drift": drift, "attractor": [-1] + [0] * (n - 1)}


def neurons(x: list[str], random: np.random.Generator) -> dict:
    """A recurrent network that stores one pattern, with dense and asymmetric disorder."""
    n = len(x)
    pattern = random.choice([-1, 1], n)
    weights = 1.8 * np.outer(pattern, pattern) / n + random.normal(0, 0.6 / np.sqrt(n), (n, n))
    drift = [f"-{v} + {mixed(row, [f'tanh({u})' for u in x])}" for v, row in zip(x, weights, strict=True)]
    return {"drift": drift, "attractor": (2.0 * pattern).tolist(), "noise": random.uniform(0.7, 1.3, n).tolist()}


def ring(x: list[str], random: np.random.Generator) -> dict:
    """Double wells on a ring, each pulled more by one neighbour than by the other, with noise that grows outwards."""
    drift = []
    for i, v in enumerate(x):
        pulls = mixed(random.uniform(0, 0.5, 2) * [1, -0.5], [f"({x[i - 1]} - {v})", f"({x[(i + 1) % len(x)]} - {v})"])
        drift.append(f"{random.uniform(0.7, 2):.3f}*({v} - {v}^3) + {pulls}")
    return {"drift": drift, "attractor": -1, "noise": [f"sqrt(1 + {v}^2/4)" for v in x], "calculus": "ito"}


def spiral(x: list[str], random: np.random.Generator) -> dict:
    """A damped particle in a double well, which drives a chain of modes and feels the last."""
    drift = ["x2", f"x1 - x1^3 - {random.uniform(0.5, 1.2):.3f}*(1 + x1^2/3)*x2 + {random.normal(0, 0.2):.3f}*{x[-1]}"]
    for before, v in itertools.pairwise(x[1:]):
        drift.append(f"-{random.uniform(0.7, 2):.3f}*{v} + {random.normal(0, 0.8):.3f}*sin({before})")
    return {"drift": drift, "attractor": [-1] + [0] * (len(x) - 1), "noise": [0.4] + [1] * (len(x) - 1)}


KINDS = (wells, neurons, ring, spiral)


def draw(number: int) -> tuple[System, Target, xr.Dataset]:
    """The first system of this number's kind and size on which `refined` is `ok`."""
    x = [f"x{i + 1}" for i in range(DIMENSIONS[number % len(DIMENSIONS)])]
    for attempt in itertools.count():
        try:
            system = System(variables=x, **KINDS[number % len(KINDS)](x, np.random.default_rng([number, attempt])))
            target = Target(system, "basin")
        except ModelError:
            continue
        instanton = find_instanton(system, target)
        if instanton["status"] == "ok":
            break
    return system, target, instanton


def fresh_points(
    system: System, instanton: xr.Dataset, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, float]]:
    """Points scattered about the exit path, and V there."""
    barrier, field = float(instanton["barrier"]), Scaled(system)
    shape = np.linalg.cholesky(system.covariance)
    for _ in range(100):
        k = np.searchsorted(instanton["path_action"].values[0], barrier * random.uniform(0, 0.95) ** 2)
        direction = random.normal(size=system.dim)
        rise = random.uniform(0.1, 1) * (barrier - instanton["path_action"].values[0, k])
        point = instanton["path"].values[0, k] + np.sqrt(2 * rise) * shape @ direction / np.linalg.norm(direction)
        if flows_home(field, field.scaled(point)):
            found = least_action_to(system, point[None]).isel(probe=0)
            if found["status"] == "ok" and found["V"] < barrier:
                yield point, float(found["V"])


def run(number: int, points: int) -> tuple[bool, np.ndarray, np.ndarray]:
    """Whether `learned` is `ok`, and the true and the stated errors of V over the barrier."""
    system, target, instanton = draw(number)
    began = time.process_time()
    collocation = collocation_set(system, choose_box(system, [instanton]), 1000, number, [instanton])
    network = train(system, collocation, GaussNewtonOptions(), number)
    seconds = time.process_time() - began
    learned = learned_exit(system, target, network, instanton)
    fresh = itertools.islice(fresh_points(system, instanton, np.random.default_rng(number)), points)
    x, truth = map(np.array, zip(*fresh, strict=True))
    found = quasipotential(system, network, x) / instanton["barrier"]
    misses = np.abs(found["V"].values - truth / float(instanton["barrier"]))
    barrier, prefactor = (abs(float(learned[name] / instanton[name]) - 1) for name in ("barrier", "prefactor"))
    print(
        f"| {number} | {KINDS[number % len(KINDS)].__name__} | {system.dim} | {seconds:.1f} "
        f"| {network['status'].item()} | {learned['status'].item()} | {barrier:.0e} | {prefactor:.0e} "
        f"| {np.fmax.reduce(misses):.0e} | {np.sum(misses <= 2 * found['error'].values)} of {len(x)} |",
        flush=True,
    )
    return learned["status"].item() == "ok", misses, found["error"].values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("numbers", nargs="+", help="a system's number, or a range FIRST:END")
    parser.add_argument("--points", type=int, default=6, help="fresh points for each system")
    arguments = parser.parse_args()
    threadpool_limits(1)
    numbers = [
        k for text in arguments.numbers for k in (range(*map(int, text.split(":"))) if ":" in text else [int(text)])
    ]
    print("| System | Kind | Variables | CPU s | Network | Exit | Barrier off | Prefactor off | V off | Covered |")
    print("|---" * 10 + "|")
    oks, misses, errors = zip(*(run(number, arguments.points) for number in numbers), strict=True)
    miss, error = np.concatenate(misses), np.concatenate(errors)
    print(f"\n`learned` is ok on {sum(oks)} of {len(oks)} systems. V is known at {np.isfinite(miss).sum()} points")
    print(f"of {len(miss)}, and within twice its stated error at {np.sum(miss <= 2 * error)}. Over the barrier, its")
    print(
        "error has the median {:.0e}, the 90 % point {:.0e} and the maximum {:.0e}.".format(
            *np.nanquantile(miss, [0.5, 0.9, 1])
        )
    )


if __name__ == "__main__":
    main()
