"""The jobs of a study: what each reads and writes, the settings it is given, and what it needs of a machine."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.study import resolved
from ldp.study.cases import Case
from ldp.study.digests import code_digest, digest, stream_seed
from ldp.study.needs import (
    Needs,
    instanton_needs,
    needs_instanton,
    sampler_needs,
    shard_count,
    summary_needs,
    training_needs,
)
from ldp.study.schema import SAMPLERS, own_options

MOST_CASES_DRAWN = 8
_UNTABLED = ("train_gauss_newton", "train_paper", "density")


@dataclass(frozen=True, eq=False)
class Job:
    """`output` is relative to the results folder. `labels` say what the result is of, and appear in the tables."""

    rule: str
    script: str
    output: str
    labels: dict[str, Any]
    settings: dict[str, Any]
    inputs: Sequence["Job"]
    needs: Needs

    @cached_property
    def record(self) -> dict[str, Any]:
        upstream = digest(sorted(job.digest for job in self.inputs))
        return {
            "rule": self.rule,
            "labels": self.labels,
            "code": code_digest(self.script),
            "upstream": upstream,
        } | self.settings

    @cached_property
    def digest(self) -> str:
        """Stands for everything that the result depends on, back to the study file."""
        return digest(self.record)

    def order(self) -> str:
        """The one line of JSON that the job's script reads. Snakemake's report embeds it, so no `<` stays in it."""
        return json.dumps(self.record | {"digest": self.digest}, sort_keys=True).replace("<", r"\u003c")


def file_name(name: str, others: Iterable[str]) -> str:
    """`name` if it is safe in any path, pattern or file system; otherwise its safe letters and a short hash."""
    twins = sum(other.casefold() == name.casefold() for other in others) > 1
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name) and not twins:
        return name
    return "_".join([*re.findall(r"[A-Za-z0-9]+", name[:40]), digest(name)[:8]])


class Plan:
    """`jobs` by output path, each after its inputs. No path holds a comma: that cuts a wildcard on its way to Slurm."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.jobs: dict[str, Job] = {}
        self.sizes = Counter(case.name for case in cases)
        results = {self._folder(case): _CasePlan(self, case, self._folder(case)).results for case in cases}
        tabled = [job for jobs in results.values() for job in jobs if job.rule not in _UNTABLED]
        published = {c.name: c.entry.published.model_dump(mode="json") for c in cases if c.entry.published}
        contents = {"exits": [row for case in cases for row in _expected(case)], "published": published}
        summary = self.add("summary", "summary.nc", {}, contents, tabled, summary_needs(len(tabled)))
        self.add("tables", "tables", {}, {}, [summary])
        for case in cases:
            if case.anchor and case.swept:
                labels = {"system": case.name, "swept": list(case.swept)}
                exits = {"exits": [[name, file_name(name, case.exits)] for name in case.exits]}
                exits["system"] = resolved.system_keys(case.system)  # type: ignore
                self.add("figures", f"figures/{file_name(case.name, self.sizes)}", labels, exits, [summary])
            if case.system and (case.anchor or self.sizes[case.name] <= MOST_CASES_DRAWN):
                self._add_figures(case, case.system, [summary, *results[self._folder(case)]])

    def add(
        self,
        rule: str,
        output: str,
        labels: dict[str, Any],
        settings: dict[str, Any],
        inputs: Sequence[Job] = (),
        needs: Needs | None = None,
        script: str = "",
    ) -> Job:
        job = Job(rule, script or rule, output, labels, settings, inputs, needs or Needs())
        return self.jobs.setdefault(output, job)

    def _folder(self, case: Case) -> str:
        values = [f"{file_name(key, case.swept)}={value!r}" for key, value in sorted(case.swept.items())]
        folder = "@".join([file_name(case.name, self.sizes), *values])
        return folder if len(folder) < 120 else f"{folder[:100]}_{digest(folder)[:12]}"

    def _add_figures(self, case: Case, system: System, inputs: Sequence[Job]) -> None:
        targets = {name: given.target for name, given in case.exits.items() if given.target}
        keys = {name: resolved.exit_keys(target) for name, target in targets.items()}
        walls = [wall for target in targets.values() for wall in target.walls]
        settings = {
            "system": resolved.system_keys(system, *walls) | {"start": system.starts.tolist()},
            "exits": [[name, file_name(name, case.exits), key["to"]] for name, key in keys.items()],
        }
        labels = {"system": case.name, "parameters": case.swept}
        self.add("figures", f"figures/{self._folder(case)}", labels, settings, inputs, Needs(mem_mb=3000))


def _expected(case: Case) -> list[dict[str, Any]]:
    """The rows that the tables owe for a case, with the cause where no job can answer."""
    common = {"system": case.name, "parameters": case.swept, "methods": case.entry.methods}
    return [common | {"exit": name, "eps": given.eps, "note": given.note} for name, given in case.exits.items()]


def _texts(settings: Any) -> list[str]:
    """Every string among the values of nested settings: options may hold expressions."""
    if isinstance(settings, dict | list):
        return [
            text for value in (settings.values() if isinstance(settings, dict) else settings) for text in _texts(value)
        ]
    return [settings] if isinstance(settings, str) else []


class _CasePlan:
    """Adds the jobs of one case. `results` are those that summaries read."""

    def __init__(self, plan: Plan, case: Case, folder: str) -> None:
        self.plan, self.case, self.entry, self.folder = plan, case, case.entry, f"systems/{folder}"
        self.labels = {"system": case.name, "parameters": case.swept}
        self.results: list[Job] = []
        targets = {name: given.target for name, given in case.exits.items() if given.target}
        if case.system is None or not targets:
            return
        self.system, self.targets = case.system, targets
        instantons = {name: self._instanton(name, target) for name, target in targets.items()}
        learned, guided = "learned" in self.entry.methods, self.entry.weighted_ensemble.needs_network
        wanted = learned or (guided and "weighted_ensemble" in self.entry.methods)
        networks = self._networks(list(instantons.values())) if wanted else []
        if learned:
            self._assess(networks)
        for name, instanton in instantons.items():
            for network in networks if learned else ():
                path = f"learned/{network.output.partition('/networks/')[2].replace('/', '_')}"
                self._on_exit("learned", path, instanton, network.labels, self.entry.learned, network)
            for method, eps in product(self.entry.methods, case.exits[name].eps):
                if method == "pde":
                    needs = Needs(mem_mb=4000 if self.system.dim == 2 else 1000, minutes=20)
                    self._on_exit("pde", f"pde/eps={eps!r}.nc", instanton, {"eps": eps}, self.entry.pde, needs=needs)
                elif method in SAMPLERS:
                    self._sampler(method, eps, instanton, networks[:1] if guided and method != "monte_carlo" else [])

    def _seed(self, *key: Any) -> int:
        return stream_seed(self.entry.seed, self.labels, *key)

    def _keep(self, job: Job) -> Job:
        self.results.append(job)
        return job

    def _instanton(self, name: str, target: Target) -> Job:
        path = f"{self.folder}/exits/{file_name(name, self.case.exits)}/instanton.nc"
        settings = resolved.exit_keys(target) | {"options": own_options(self.entry.refined)}
        dim = self.system.dim
        job = Job("instanton", "instanton", path, self.labels | {"exit": name}, settings, (), instanton_needs(dim))
        if any(needs_instanton(method, dim) for method in self.entry.methods):
            self.plan.jobs[path] = self._keep(job)
        return job

    def _networks(self, instantons: Sequence[Job]) -> list[Job]:
        keys, box, networks = resolved.system_keys(self.system), self.system.box, []
        region = {"system": keys | ({} if box is None else {"box": box.tolist()})}
        for recipe, runs in self.entry.training.recipes().items():
            for size, seed in runs.each():
                name, labels = f"n={size}_seed={seed}.nc", self.labels | {"n_points": size, "seed": seed}
                settings = region | {"seed": self._seed("collocation", size, seed)}
                guides = instantons if box is None else ()
                points = self.plan.add("collocation", f"{self.folder}/collocation/{name}", labels, settings, guides)
                settings = {"system": keys, "options": own_options(runs), "seed": self._seed(recipe, size, seed)}
                path, needs = f"{self.folder}/networks/{recipe}/{name}", training_needs(runs, size, self.system.dim)
                labels = labels | {"recipe": recipe}
                networks.append(
                    self._keep(self.plan.add(f"train_{recipe}", path, labels, settings, [points], needs, "train"))
                )
        return networks

    def _assess(self, networks: Sequence[Job]) -> None:
        settings = {"system": resolved.assessed_keys(self.system)}
        assessments = [
            self._keep(
                self.plan.add("assess", job.output.replace("/networks/", "/errors/"), job.labels, settings, [job])
            )
            for job in networks
        ]
        settings = {"system": resolved.system_keys(self.system)}
        self._keep(
            self.plan.add("density", f"{self.folder}/density.nc", self.labels, settings, [*networks, *assessments])
        )

    def _on_exit(
        self, rule: str, name: str, instanton: Job, labels: dict[str, Any], options: Any, *inputs: Job, **more: Any
    ) -> Job:
        """A job in the folder of `instanton`, on the same system and target."""
        needs, script = more.pop("needs", None), more.pop("script", "")
        settings = instanton.settings | {"options": own_options(options)} | more
        path = instanton.output.removesuffix("instanton.nc") + name
        guide = [instanton] if needs_instanton(script or rule, self.system.dim) else []
        job = self.plan.add(rule, path, instanton.labels | labels, settings, [*guide, *inputs], needs, script)
        return job if script else self._keep(job)

    def _sampler(self, method: str, eps: float, instanton: Job, guides: Sequence[Job]) -> None:
        options = getattr(self.entry, method)
        shards = shard_count(options)
        needs = sampler_needs(options, shards, self.system.dim)
        seed = self._seed(method, instanton.labels["exit"], eps)
        keys = resolved.exit_keys(self.targets[instanton.labels["exit"]], _texts(own_options(options)))

        def add(rule: str, suffix: str, *parts: Job, **more: Any) -> Job:
            name = f"{method}/eps={eps!r}{suffix}.nc"
            return self._on_exit(
                rule, name, instanton, {"eps": eps}, options, *guides, *parts, needs=needs, seed=seed, **keys, **more
            )

        parts = []
        if shards > 1:
            pilot = add("shard", "/pilot", script=method, shard=None, shards=shards)
            parts = [
                add("shard", f"/{i + 1}_of_{shards}", pilot, script=method, shard=i, shards=shards)
                for i in range(shards)
            ]
            parts.append(pilot)
        add(method, "", *parts)
