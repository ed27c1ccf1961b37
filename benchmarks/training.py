"""How fast and how well the two recipes learn V, on the paper's system and one core.

python benchmarks/training.py              CPU time until e_V and e_l are both 1e-3, beside the recipe in eager torch
python benchmarks/training.py --accuracy   errors, time and memory of gauss_newton over seeds and sizes
"""

import argparse
import itertools
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
import xarray as xr
from threadpoolctl import threadpool_limits

from ldp.model.system import System
from ldp.quasipotential.assessment import assess
from ldp.quasipotential.backpropagation import glorot_normal
from ldp.quasipotential.collocation import collocation_set
from ldp.quasipotential.network import split
from ldp.quasipotential.options import GaussNewtonOptions, PaperOptions
from ldp.quasipotential.training import train

GOAL = 1e-3
CHECK_EVERY = 250  # epochs
BOX = np.array([[-1.5, 0], [-0.8, 0.8]])

Run = Iterator[tuple[int, float, xr.Dataset]]
"""Steps taken, CPU seconds spent, and the network by then."""


def paper_system() -> System:
    return System(
        variables=["x1", "x2"],
        drift=["x1 - x1^3 - 1.5*x1*x2", "3*(x1^4 - x1^2) - x2/2"],
        attractor=[-1, 0],
        box=BOX,
        exact_quasipotential="(x1^2 - 1)^2/2 + x2^2/2",
    )


def gauss_newton(system: System, points: xr.Dataset, seed: int) -> Run:
    """Whole calls of `train`, each allowed one step more."""
    for steps in range(1, 200):
        began = time.process_time()
        network = train(system, points, GaussNewtonOptions(steps=steps), seed)
        yield steps, time.process_time() - began, network


def eager(system: System, points: xr.Dataset, seed: int, options: PaperOptions) -> Run:
    """The paper's recipe as one would write it: torch.nn, autograd and torch.optim."""
    template = train(system, points, PaperOptions(epochs=1), seed)
    widths = template["widths"].values.tolist()
    linear = [torch.nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    for layer, (matrix, bias) in zip(linear, split(glorot_normal(widths, seed).float(), widths), strict=True):
        layer.load_state_dict({"weight": matrix, "bias": bias[:, 0]})
    net = torch.nn.Sequential(*[part for layer in linear for part in (layer, torch.nn.Tanh())][:-1])
    adam = torch.optim.Adam(net.parameters(), options.learning_rate, (options.beta1, options.beta2), fused=True)
    x = torch.tensor(points["points"].values, dtype=torch.float32, requires_grad=True)
    b = torch.tensor(system.drift(points["points"].values), dtype=torch.float32)
    attractor = torch.tensor(system.attractor, dtype=torch.float32)

    seconds = 0.0
    for epoch in range(1, options.epochs + 1):
        began = time.process_time()
        outputs = net(x)
        l = outputs[:, 1:]
        p = torch.autograd.grad(outputs[:, 0].sum(), x, create_graph=True)[0] + 2 * (x.detach() - attractor)
        dynamics = (b + p / 2 - l).square().sum(1).mean()
        orthogonality = ((p * l).sum(1).square() / (p.square().sum(1) * l.square().sum(1) + options.delta)).mean()
        adam.zero_grad()
        loss = dynamics + options.gamma1 * orthogonality + options.gamma2 * net(attractor)[0] ** 2
        loss.backward(inputs=list(net.parameters()))
        # Keras adds its epsilon before the bias correction, and torch after.
        adam.param_groups[0]["eps"] = options.adam_epsilon / (1 - options.beta2**epoch) ** 0.5
        adam.step()
        seconds += time.process_time() - began
        if epoch % CHECK_EVERY == 0 or epoch == options.epochs:
            weights = torch.nn.utils.parameters_to_vector(net.parameters()).detach().double().numpy()
            yield epoch, seconds, template.assign(weights=("weight", weights))


def until_goal(system: System, run: Run) -> tuple[int, float, float, float]:
    """Steps, seconds, e_V and e_l when both errors first meet the goal, or else at the run's end."""
    for steps, seconds, network in run:
        errors = assess(system, network)
        found = steps, seconds, float(errors["e_V"]), float(errors["e_l"])
        if max(found[2:]) <= GOAL:
            break
    return found


def race(seeds: list[int], epochs: int) -> None:
    system = paper_system()
    print("| Seed | Recipe | Steps | CPU s | e_V | e_l | Time over gauss_newton's |\n|---|---|---|---|---|---|---|")
    for seed in seeds:
        points = collocation_set(system, BOX, 1000, seed)
        ours = until_goal(system, gauss_newton(system, points, seed))
        theirs = until_goal(system, eager(system, points, seed, PaperOptions(epochs=epochs)))
        if max(ours[2:]) > GOAL:
            raise SystemExit(f"gauss_newton did not reach {GOAL:g}")
        for name, (steps, seconds, e_v, e_l) in (("gauss_newton", ours), ("paper, eager torch", theirs)):
            ratio = ("{:.0f}" if max(e_v, e_l) <= GOAL else "over {:.0f}: goal not reached").format(seconds / ours[1])
            print(f"| {seed} | {name} | {steps} | {seconds:.3g} | {e_v:.1e} | {e_l:.1e} | {ratio} |", flush=True)


def worst_of(n_points: int, seeds: int) -> np.ndarray:
    """The largest e_V, e_l and CPU time over the seeds, and this process's peak memory in GB."""
    system, rows = paper_system(), []
    for seed in range(seeds):
        network = train(system, collocation_set(system, BOX, n_points, seed), GaussNewtonOptions(), seed)
        errors = assess(system, network)
        rows.append([float(errors["e_V"]), float(errors["e_l"]), float(network["seconds"])])
    return np.r_[np.max(rows, axis=0), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6]


def accuracy() -> None:
    print("| N | Seeds | Worst e_V | Worst e_l | Most CPU s | Peak GB |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, initializer=threadpool_limits, initargs=(1,), max_tasks_per_child=1) as fresh:
        for n_points, seeds in ((100, 20), (1000, 20), (10_000, 3), (100_000, 3)):
            e_v, e_l, seconds, memory = fresh.submit(worst_of, n_points, seeds).result()
            print(f"| {n_points} | {seeds} | {e_v:.1e} | {e_l:.1e} | {seconds:.1f} | {memory:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--accuracy", action="store_true", help="print the table over seeds and sizes instead")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="the seeds to race")
    parser.add_argument("--epochs", type=int, default=100_000, help="epochs after which the eager run is given up")
    arguments = parser.parse_args()
    threadpool_limits(1)
    torch.set_num_threads(1)
    if arguments.accuracy:
        accuracy()
    else:
        race(arguments.seeds, arguments.epochs)


if __name__ == "__main__":
    main()
