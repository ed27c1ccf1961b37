"""The unit of work that Python and Snakemake both run, and the kinds that it comes in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ldp.engine.digests import code_digest, digest

Labels = dict[str, Any]


@dataclass(frozen=True)
class Resources:
    """What a task asks of a scheduler: generous upper estimates, of which a retry doubles memory and time."""

    threads: int = 1
    mem_mb: int = 1000
    minutes: int = 10
    gpus: int = 0


@dataclass(frozen=True)
class Stage:
    """A kind of task, which is also a rule of the workflow.

    `function` takes a `Context`. It imports what it computes with in its own body, so that planning stays quick.
    """

    name: str
    function: Callable[..., Any]
    path: str
    """Of its output within the results folder. Each `{field}` is a wildcard of the rule."""
    title: str
    seconds: float = 0.5
    """A typical cost, which weighs the progress display and lets long stages start first."""
    gpu: bool = False
    local: bool = False
    """Too small to be worth a submission to a cluster."""
    essential: bool = False
    """If it fails there is no table to say so in, and the run ends."""


@dataclass(frozen=True, eq=False)
class Task:
    """`labels` say what the result is of, and `settings` hold all else that it depends on besides its `inputs`."""

    stage: Stage
    output: str
    labels: Labels
    settings: dict[str, Any]
    inputs: Sequence["Task"] = field(default=(), repr=False)
    hints: Sequence["Task"] = field(default=(), repr=False)
    """Results that save work and change no value beyond its tolerance, so that a change in them reruns nothing."""
    resources: Resources = Resources()
    group: str = ""
    """On a cluster, tasks of one group may share a submission."""
    planned_code: str = ""
    """The digest of the code, if another process made the plan."""

    @property
    def code(self) -> str:
        return self.planned_code or code_digest(self.stage.function)

    @cached_property
    def record(self) -> dict[str, Any]:
        """What a stored result says of its origin."""
        upstream = digest(sorted(task.digest for task in self.inputs))
        origin = {"rule": self.stage.name, "labels": self.labels, "code": self.code}
        return origin | {"upstream": upstream} | self.settings

    @cached_property
    def digest(self) -> str:
        """Stands for everything that the result depends on, back to the study file and the code."""
        return digest(self.record)
