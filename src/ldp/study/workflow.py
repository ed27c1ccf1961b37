"""A study's plan in the terms of Snakemake's rules, and what makes a run safe to kill and repeat."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError

from ldp.locations import BUNDLE
from ldp.model.errors import ModelError
from ldp.study.columns import TABLES
from ldp.study.loading import cases_from, load
from ldp.study.locks import hold
from ldp.study.plan import Job, Plan

# The interpreter comes from the environment, because a changed command would rerun every job.
# Linear algebra runs on one thread, so that no number depends on the cores; the samplers start their own threads.
COMMAND = (
    "printf '%s\\n' {params.order:q} {input:q} | OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 "
    'NUMBA_NUM_THREADS={threads} HDF5_USE_FILE_LOCKING=FALSE "$LDP_PYTHON" -P -m ldp.study.start {params.script} '
    "{threads} {output:q} >{log:q} 2>&1"
)


class Study:
    """The study that a run is about, from the first of these that is given.

    The file named by the config key `study`; the file given to `--configfile`; a module's `config` with `systems` in
    it; the default study. Files are read by ldp's own strict loader, and other config keys override their sections.
    """

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        overrides = dict(config)
        self.results = Path(overrides.pop("results", "results"))
        path, main = overrides.pop("study", None), workflow.modifier.is_main_snakefile()
        if path is None and main and workflow.overwrite_configfiles:
            if len(workflow.overwrite_configfiles) > 1:
                raise WorkflowError("a study is one file, so give --configfile only one")
            path = workflow.overwrite_configfiles[0]
            overrides = {key: value for key, value in workflow.config_settings.config.items() if key != "results"}
        try:
            inline = path is None and "systems" in overrides
            cases = cases_from(overrides, Path()) if inline else load(Path(path or BUNDLE / "config.yaml"), overrides)
        except ModelError as error:
            sys.exit(f"Error: {error}")
        self.jobs = Plan(cases).jobs
        self.besides_tables = [self.path(out) for out, job in self.jobs.items() if job.rule in ("figures", "density")]
        self.tables = {name: self.path(f"tables/{name}.csv") for name in TABLES}
        os.environ["LDP_PYTHON"] = sys.executable
        if main and workflow.is_main_process:
            self._make_resumable(workflow)

    def path(self, pattern: str) -> str:
        return str(self.results / pattern)

    def stage(self, pattern: str) -> "Stage":
        return Stage(self, pattern)

    def _make_resumable(self, workflow: Any) -> None:
        """Let the same command finish a killed run, and renew results that Snakemake has lost its records of.

        Snakemake gives a Snakefile no hook between reading its options and building the DAG, hence the wrapper.
        """
        prepare_dag = workflow._prepare_dag

        def prepare_resumable_dag(**options: Any) -> None:
            settings = workflow.dag_settings
            settings.force_incomplete = True
            if not settings.targets:
                stale = (self.path(output) for output, job in self.jobs.items() if self._is_stale(job))
                settings.forcerun = {*settings.forcerun, *stale}
            prepare_dag(**options | {"nolock": True})  # its lock outlives a killed run, and `lock` below does not

        workflow._prepare_dag = prepare_resumable_dag

    def _is_stale(self, job: Job) -> bool:
        if not job.output.endswith(".nc") or not (path := self.results / job.output).is_file():
            return False
        import netCDF4

        try:
            with netCDF4.Dataset(path) as stored:
                return getattr(stored, "digest", "") != job.digest
        except OSError:
            return True

    def lock(self) -> None:
        """Keep other runs out of the results folder for as long as this process lives."""
        if not hold(self.results / ".lock"):
            raise WorkflowError(f"another run is writing to {self.results.resolve()}; wait for it, or stop it")


class Stage:
    """The directives of a rule whose outputs match `pattern`, each looked up in the plan by its wildcards."""

    def __init__(self, study: Study, pattern: str) -> None:
        def lookup(read: Callable[[Job], Any]) -> Callable[[Any], Any]:
            return lambda wildcards: read(study.jobs[pattern.format(**wildcards)])

        def doubling(read: Callable[[Job], int]) -> Callable[[Any, int], int]:
            return lambda wildcards, attempt: lookup(read)(wildcards) * 2 ** (attempt - 1)

        self.output = study.path(pattern)
        self.log = study.path(f"logs/{pattern.removesuffix('.nc')}.log")
        self.input = lookup(lambda job: [study.path(source.output) for source in job.inputs])
        self.params = {"order": lookup(Job.order), "script": lookup(lambda job: job.script)}
        self.threads = lookup(lambda job: job.needs.threads)
        self.resources = {
            "mem_mb": doubling(lambda job: job.needs.mem_mb),
            "runtime": doubling(lambda job: job.needs.minutes),
        }
