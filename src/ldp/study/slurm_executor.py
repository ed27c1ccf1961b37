"""Snakemake's Slurm executor, mended where a run would otherwise wait for ever."""

import math
import os
import re
import shlex
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path
from typing import Any

from snakemake_executor_plugin_slurm import Executor as SlurmExecutor

from ldp.study.slurm import ask

_LONGEST_POLL = 30
"""Seconds. The plugin's own wait grows to 180, for which a finished job may not stay in the queue's listing."""


class Executor(SlurmExecutor):
    run_file: Path
    next_seconds_between_status_checks: float

    def __init__(self, workflow: Any, logger: Any) -> None:
        self._suspects: set[str] = set()
        self._configuration = {name: value for name, value in os.environ.items() if name == "SLURM_CONF"}
        super().__init__(workflow, logger)

    def __post_init__(self, test_mode: bool = False) -> None:
        os.environ.update(self._configuration)  # started from within a job, the plugin clears every SLURM_ variable
        super().__post_init__(test_mode)

    def additional_general_args(self) -> str:
        """A job runs in its batch script. The plugin's `srun` drops SLURM_CONF, and only MPI needs it."""
        return ""

    def run_jobs(self, jobs: list[Any]) -> None:
        self.run_file.write_text(self.run_uuid, encoding="utf-8")
        for job in jobs:
            partition = shlex.split(self.get_partition_arg(job))[-1:]
            for name, limit in partition_limits(*partition).items():
                if (job.resources.get(name) or 0) > limit:
                    _set_resource(job, name, limit)
        super().run_jobs(jobs)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """A job that is preempted for good, or has left the queue unseen, has ended. It takes two polls to be sure."""
        longest = min(1.3 * self.next_seconds_between_status_checks, _LONGEST_POLL)
        waiting = [job async for job in super().check_active_jobs(active_jobs)]
        self.next_seconds_between_status_checks = min(self.next_seconds_between_status_checks, longest)
        states = self._states() if waiting and not self._submitted_job_clusters else None
        suspects, self._suspects = self._suspects, set()
        for job in waiting:
            state = "unknown" if states is None or "_" in job.external_jobid else states.get(job.external_jobid, "gone")
            if state not in ("gone", "PREEMPTED"):
                yield job
            elif job.external_jobid not in suspects:
                self._suspects.add(job.external_jobid)
                yield job
            elif state == "gone" and all(Path(output).exists() for output in job.job.output):
                self.report_job_success(job)
            else:
                self.report_job_error(job, msg=f"Slurm job {job.external_jobid} is {state.lower()}, with no result. ")

    def _states(self) -> dict[str, str] | None:
        """Of this run's jobs, by number; None if Slurm does not answer. Those of an array are listed otherwise."""
        listing = ask("squeue", "--noheader", "--states=all", "--format=%i|%T", f"--name={self.run_uuid}")
        return None if listing is None else {line.partition("|")[0]: line.partition("|")[2] for line in listing}

    def shutdown(self) -> None:
        super().shutdown()
        if not self.active_jobs:
            self.run_file.unlink(missing_ok=True)


def _set_resource(job: Any, name: str, value: int) -> None:
    resources = job.resources
    resources[list(resources.keys()).index(name)] = value
    setattr(resources, name, value)


@cache
def partition_limits(partition: str = "") -> dict[str, int]:
    """The most minutes and megabytes that one job can get there. A larger request is refused, or never starts."""
    lines = ask("sinfo", "--noheader", "--exact", "--format=%l|%m", f"--partition={partition}") if partition else None
    rows = [line.split("|") for line in lines or () if re.fullmatch(r"[^|]+\|\d+\+?\s*", line)]
    if not rows:
        return {}
    limits = {"runtime": max(_minutes(time) for time, _ in rows), "mem_mb": max(int(mb.strip("+ ")) for _, mb in rows)}
    return {name: int(limit) for name, limit in limits.items() if 1 < limit < math.inf}


def _minutes(time: str) -> float:
    """From `[[days-]hours:]minutes:seconds`, or a word for no limit."""
    found = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", time.strip())
    if not found:
        return math.inf
    days, hours, minutes = (int(part or 0) for part in found.groups())
    return (days * 24 + hours) * 60 + minutes
