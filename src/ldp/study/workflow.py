"""A study's plan in the terms of Snakemake's rules."""

import os
import shlex
import sys
import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from ldp.engine.digests import digest
from ldp.engine.locks import hold
from ldp.engine.plan import Plan
from ldp.engine.questions.registry import TABLES
from ldp.engine.tasks import Stage, Task
from ldp.locations import BUNDLE, PACKAGE
from ldp.model.errors import ModelError
from ldp.study import frozen, slurm, workers
from ldp.study.freshness import is_fresh
from ldp.study.loading import cases_from, load
from ldp.study.outputs import ALL_STAGES, all_tasks


def claim(results: Path) -> None:
    """Keep other runs out of the results folder for as long as this process lives, and end what a killed one left."""
    if not hold(results / ".lock"):
        raise WorkflowError(f"another run is writing to {results.resolve()}; wait for it, or stop it")
    slurm.cancel_leftovers(results)


class Study:
    """The study that a run is about, from the first of these that is given.

    The file named by the config key `study`; the file given to `--configfile`; a module's `config` with `systems` in
    it; the default study. Files are read by ldp's own strict loader, and other config keys override their sections.
    """

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self.workflow = workflow
        self.is_main = workflow.modifier.is_main_snakefile()
        self.results = Path(config.get("results", "results"))
        # What may differ between runs reaches the command through the environment, so the command never changes.
        self.plan_variable = f"LDP_PLAN_{digest(str(self.results))[:8]}"
        if "frozen_plan" in config:
            plan_file = Path(config["frozen_plan"])
        elif not workflow.is_main_process and self.plan_variable in os.environ:
            plan_file = Path(os.environ[self.plan_variable])
        else:
            plan_file = frozen.freeze(all_tasks(self._plan(config)), Path())
        self.tasks = frozen.thaw(plan_file.absolute())
        os.environ[self.plan_variable] = str(plan_file)
        os.environ["LDP_PYTHON"] = sys.executable
        os.environ["LDP_CLIENT"] = str(PACKAGE / "study" / "client.py")
        os.environ["LDP_WORKERS"] = workers.start()[0]
        if self.is_main and workflow.is_main_process and slurm.has_plugin():
            slurm.adapt_executor(self.results)

    def _plan(self, config: dict[str, Any]) -> Plan:
        path, files = config.get("study"), self.workflow.overwrite_configfiles
        if path is None and self.is_main and files:
            if len(files) > 1:
                raise WorkflowError("a study is one file, so give --configfile only one")
            path, config = files[0], self.workflow.config_settings.config
        overrides = {key: value for key, value in config.items() if key not in ("study", "results")}
        try:
            if path is None and "systems" in overrides:
                return Plan(cases_from(overrides, Path()))
            return load(Path(path or BUNDLE / "config.yaml"), overrides)
        except ModelError as error:
            sys.exit(f"Error: {error}")

    def path(self, pattern: str) -> str:
        return str(self.results / pattern)

    @property
    def rules(self) -> list["Rule"]:
        priorities = _priorities(self.tasks)
        return [Rule(self, stage, priorities[stage]) for stage in ALL_STAGES.values()]

    @property
    def tables(self) -> list[str]:
        return [self.path(f"tables/{name}.csv") for name in TABLES]

    @property
    def targets(self) -> list[str]:
        """Every output, so that any that is missing is made again."""
        return [*self.tables, *(self.path(output) for output in self.tasks if output != "tables")]

    def lock(self) -> None:
        claim(self.results)

    @cached_property
    def _stale(self) -> set[Task]:
        if not self.workflow.is_main_process:
            return set(self.tasks.values())
        return {task for task in self.tasks.values() if not is_fresh(task, self.results)}

    @cached_property
    def _stamp(self) -> str:
        """A file that is newer than every result."""
        stamp = frozen.FOLDER / "stamp"
        if self.workflow.is_main_process:
            stamp.write_text(uuid.uuid4().hex)
        return str(stamp)

    def inputs(self, task: Task) -> list[str]:
        """The task's inputs, marked so that Snakemake's comparison of dates reruns exactly what is not fresh."""
        if task in self._stale:
            return [self._stamp, *(self.path(source.output) for source in (*task.inputs, *task.hints))]
        made = self._oldest_date(task)
        paths = [ancient(self._stamp)]
        for source in (*task.inputs, *(hint for hint in task.hints if hint not in self._stale)):
            path = self.path(source.output)
            touched = source not in self._stale and Path(path).stat().st_mtime >= made
            paths.append(ancient(path) if touched else path)
        return paths

    def _oldest_date(self, task: Task) -> float:
        path = self.results / task.output
        return min(each.stat().st_mtime for each in (path, *path.rglob("*")))


class Rule:
    """The directives of a stage's rule, each looked up in the plan by the wildcards of a job."""

    def __init__(self, study: Study, stage: Stage, priority: int) -> None:
        def lookup(read: Callable[[Task], Any]) -> Callable[[Any], Any]:
            return lambda wildcards: read(study.tasks[stage.path.format(**wildcards)])

        def doubling(read: Callable[[Task], int]) -> Callable[[Any, int], int]:
            return lambda wildcards, attempt: lookup(read)(wildcards) * 2 ** (attempt - 1)

        self.name = stage.name
        self.output = study.path(stage.path)
        self.log = study.path(f"logs/{stage.path.removesuffix('.nc')}.log")
        self.message = f"{stage.title}: {{params.task}}"
        self.is_local = stage.local
        self.priority = priority
        self.input = lookup(study.inputs)
        self.params: dict[str, Any] = {
            "task": lookup(lambda task: task.output),
            "digest": lookup(lambda task: task.digest),
        }
        if stage.name == "tables":
            self.params["captions"] = {name: table.caption for name, table in TABLES.items()}
        self.group = None if stage.local else lookup(lambda task: task.group or None)
        self.threads = lookup(lambda task: task.resources.threads)
        self.resources: dict[str, Any] = {
            "mem_mb": doubling(lambda task: task.resources.mem_mb),
            "runtime": doubling(lambda task: task.resources.minutes),
            **({"gpu": lookup(lambda task: task.resources.gpus)} if stage.gpu else {}),
            **slurm.placement(study.workflow.resource_settings.default_resources),
        }
        if stage.gpu and (partitions := slurm.training_partitions()):
            self.resources["slurm_partition"] = lookup(lambda task: partitions[bool(task.resources.gpus)])
        results = shlex.quote(str(study.results)).replace("{", "{{").replace("}", "}}")
        self.command = (
            f'"$LDP_PYTHON" -I -S "$LDP_CLIENT" "$LDP_WORKERS" {stage.name} "${study.plan_variable}" {results} '
            "{params.task:q} {threads} >{log:q} 2>&1"
        )


def _priorities(tasks: dict[str, Task]) -> dict[Stage, int]:
    """A stage starts the sooner, the longer the chain of work that hangs on it."""
    ahead: dict[Task, float] = defaultdict(float)
    priorities: dict[Stage, int] = defaultdict(int)
    for task in reversed(tasks.values()):
        chain = task.stage.seconds + ahead[task]
        priorities[task.stage] = max(priorities[task.stage], round(10 * chain))
        for source in task.inputs:
            ahead[source] = max(ahead[source], chain)
    return priorities
