"""Exit times from Python, with no files and no Snakemake."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from ldp.asymptotics.times import asymptotic_time
from ldp.detours.pooling import pool
from ldp.model.errors import within
from ldp.model.options import validated
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.weighted_ensemble.inputs import read_inputs
from ldp.study import netcdf
from ldp.study.answers import best_answer
from ldp.study.columns import LONG_NAMES
from ldp.study.digests import stream_seed
from ldp.study.failure import attempt, has_failed, required
from ldp.study.needs import needs_instanton
from ldp.study.rows import PREFACTOR, TIME, best_network, cells
from ldp.study.schema import METHODS, ExitSpec, Sections
from ldp.study.values import noise_levels


def exit_times(
    system: System,
    to: str | Mapping[str, Any],
    eps: float | Sequence[float] | np.ndarray | Mapping[str, Any],
    methods: str | Sequence[str] = METHODS,
    *,
    threads: int = 1,
    **sections: Any,
) -> xr.Dataset:
    """Mean times to first reach `to`, by each of `methods` at each `eps`.

    `to`, `eps` and `sections` (`seed`, `training`, `monte_carlo`, ...) take what the study file's keys take. The
    samplers use `threads`, which changes no number.

    `tau`, `log10_tau`, `rel_error`, `status` and `note` lie along `method` and `eps`; `barrier`, `prefactor`,
    `eps_power`, `regime` and `paths` along `method`; and `answer`, the most trustworthy tau, along `eps`, with its
    `answer_method`, `answer_agreement` and so on. Pick a method with `.loc["pde"]` or `.sel({"method": "pde"})`.
    """
    settings: Sections = validated(Sections, sections | {"methods": methods})
    given: ExitSpec = validated(ExitSpec, {"to": to, "eps": eps})
    with within("eps"):
        levels = noise_levels(given.eps, system.number)
    with within("to"):
        problem = _Problem(system, Target(system, given.to), settings, threads)
    with within("weighted_ensemble"):
        read_inputs(system, settings.weighted_ensemble)
    with threadpool_limits(1):
        estimates = {level: {m: problem.estimate(m, level) for m in settings.methods} for level in levels}
        pooled = pool(system, problem.target, estimates, problem.guide("pde"))
    rows: list[dict[str, Any]] = [{m: cells(pooled[level][m], TIME) for m in settings.methods} for level in levels]
    limits = [
        cells(problem.formulas[m]() if m in problem.formulas else xr.Dataset(), PREFACTOR) for m in settings.methods
    ]
    answers = [best_answer(row) for row in rows]

    def variable(dims: Any, values: list[Any], name: str) -> xr.Variable:
        return xr.Variable(dims, values, {"long_name": LONG_NAMES[name]})

    return xr.Dataset(
        {
            name: variable(("method", "eps"), [[row[m][name] for row in rows] for m in settings.methods], name)
            for name in TIME
        }
        | {name: variable("method", [row[name] for row in limits], name) for name in PREFACTOR if name not in TIME}
        | {
            "answer" if name == "tau" else f"answer_{name}": variable("eps", [row[name] for row in answers], name)
            for name in answers[0]
        },
        coords={"method": settings.methods, "eps": variable("eps", levels, "eps")},
        attrs={"system": repr(system), "to": repr(problem.target), "noise_convention": netcdf.CONVENTION},
    )


def read_tables(path: str | Path) -> dict[str, pd.DataFrame]:
    """The tables of a study, by name, from its `summary.nc`."""
    from ldp.study.summary import tables

    return tables(netcdf.read(path))


class _Problem:
    """One exit of one system. The instanton and the networks are made once, when a method first needs them."""

    def __init__(self, system: System, target: Target, settings: Sections, threads: int) -> None:
        self.system, self.target, self.settings, self.threads = system, target, settings, threads
        self.instanton, self.network = cache(partial(attempt, self._instanton)), cache(partial(attempt, self._network))
        self.formulas: dict[str, Callable[[], xr.Dataset]] = {
            "refined": self.instanton,
            "learned": cache(partial(attempt, self._learned)),
        }

    def estimate(self, method: str, eps: float) -> xr.Dataset:
        if method in self.formulas:
            limit = self.formulas[method]()
            return limit if has_failed(limit) else asymptotic_time(limit, eps)
        return attempt(partial(getattr(self, f"_{method}"), eps))

    def guide(self, method: str) -> xr.Dataset | None:
        usable = needs_instanton(method, self.system.dim) and not has_failed(self.instanton())
        return self.instanton() if usable else None

    def _instanton(self) -> xr.Dataset:
        from ldp.asymptotics.instanton import find_instanton

        return find_instanton(self.system, self.target, self.settings.refined)

    def _network(self) -> xr.Dataset:
        from ldp.quasipotential.assessment import assess
        from ldp.quasipotential.collocation import choose_box, collocation_set
        from ldp.quasipotential.training import train

        system, networks = self.system, []
        guides = [guide] if system.box is None and (guide := self.guide("learned")) is not None else []
        box = choose_box(system, guides) if system.box is None else system.box
        for recipe, runs in self.settings.training.recipes().items():
            for size, seed in runs.each():
                points = collocation_set(system, box, size, stream_seed(self.settings.seed, size, seed), guides)
                networks.append(train(system, points, runs, stream_seed(self.settings.seed, recipe, size, seed)))
        return networks[best_network([assess(system, network) for network in networks]) if len(networks) > 1 else 0]

    def _learned(self) -> xr.Dataset:
        from ldp.asymptotics.learned.exit import learned_exit

        instanton = required(self.instanton())
        return learned_exit(self.system, self.target, required(self.network()), instanton, self.settings.learned)

    def _pde(self, eps: float) -> xr.Dataset:
        from ldp.pde.solve import solve_pde

        return solve_pde(self.system, self.target, eps, self.settings.pde, self.guide("pde"))

    def _sampled(self, estimate: Callable[..., xr.Dataset], method: str, eps: float, **more: Any) -> xr.Dataset:
        options, seed, guide = getattr(self.settings, method), self.settings.seed, self.guide(method)
        return estimate(self.system, self.target, eps, options, guide=guide, seed=seed, threads=self.threads, **more)

    def _monte_carlo(self, eps: float) -> xr.Dataset:
        from ldp.sampling.monte_carlo.estimate import estimate

        return self._sampled(estimate, "monte_carlo", eps)

    def _weighted_ensemble(self, eps: float) -> xr.Dataset:
        from ldp.sampling.weighted_ensemble.estimate import estimate

        network = required(self.network()) if self.settings.weighted_ensemble.needs_network else None
        return self._sampled(estimate, "weighted_ensemble", eps, network=network)
