"""Training one network by either recipe."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
import xarray as xr

from ldp.model.findings import Status
from ldp.model.results import Store
from ldp.model.system import System
from ldp.quasipotential import gauss_newton, paper
from ldp.quasipotential.network import Fit, Network
from ldp.quasipotential.options import GaussNewtonOptions, PaperOptions
from ldp.quasipotential.residual import REMEDY, obstacle, rms_residual

STALLED = 1e-3  # gauss_newton ends far below this held-out residual where V is smooth


def train(
    system: System,
    collocation: xr.Dataset,
    options: GaussNewtonOptions | PaperOptions,
    seed: int,
    store: Store | None = None,
) -> xr.Dataset:
    """Learn V from the drift and the noise alone, by the recipe that the type of `options` names.

    It runs on CUDA where there is one, and else on one thread, so that the weights do not depend on the cores given.
    `store` lets an interrupted `paper` run resume. Where V cannot be learned, `status` says so and the weights are NaN.
    """
    points, held_out = collocation["points"].values, collocation["held_out"].values
    device = "cuda" if torch.cuda.is_available() else "cpu"
    status: Status
    if note := obstacle(system):
        fit, status = _untrained(system), "not_applicable"
    elif not (len(points) and len(held_out)):
        fit, status = _untrained(system), "not_applicable"
        note = "the drift or the noise is undefined almost everywhere in the box; give a box inside their domain"
    elif isinstance(options, GaussNewtonOptions) and (width := options.width_for(system.dim, len(points))) < system.dim:
        fit, status = _untrained(system), "skipped"
        note = (
            f"a layer of {width} units cannot see all {system.dim} variables; raise width, at "
            "a cost that grows as its sixth power, or use refined, which needs no network"
        )
    else:
        with _one_thread(), torch.inference_mode():
            if isinstance(options, PaperOptions):
                fit = paper.fit(system, points, options, seed, {} if store is None else store, device)
            else:
                fit = gauss_newton.fit(system, points, options, seed, device)
        note = _fault(system, fit, held_out, options)
        status = "unconverged" if note else "ok"
    return (
        fit.network.to_dataset(list(system.variables))
        .assign(
            loss=("step", fit.loss, {"long_name": "training loss", "units": "1"}),
            seconds=((), fit.seconds, {"long_name": "CPU time of training", "units": "s"}),
            recipe=((), "paper" if isinstance(options, PaperOptions) else "gauss_newton", {"long_name": "recipe"}),
            status=((), status, {"long_name": "status of training"}),
            note=((), note, {"long_name": "cause and remedy, where the status is not ok"}),
            box=collocation["box"],
            held_out=collocation["held_out"],
        )
        .assign_coords(step=("step", fit.steps, {"long_name": "optimiser step"}))
    )


def _fault(system: System, fit: Fit, held_out: np.ndarray, options: GaussNewtonOptions | PaperOptions) -> str:
    if isinstance(options, PaperOptions):
        return "" if np.isfinite(fit.loss[-1]) else "the loss overflowed; lower learning_rate, or use gauss_newton"
    if (misfit := rms_residual(system, fit.network, held_out)) < STALLED:
        return ""
    return (
        f"training stalled at a residual of {misfit:.1e} on held-out points, so V probably has a crease, where two "
        f"families of paths meet, or finer detail than the points resolve; {REMEDY}"
    )


def _untrained(system: System) -> Fit:
    n = system.dim
    network = Network(np.full(n + 3, np.nan), [n, 1, 1], system.attractor, np.zeros((n, n)), np.zeros(n))
    return Fit(network, np.zeros(1, dtype=int), np.full(1, np.nan), 0.0)


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
