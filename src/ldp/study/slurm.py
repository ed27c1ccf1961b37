"""Where jobs go on a Slurm cluster, and what is left of a killed run there."""

import os
import shutil
import subprocess
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

RUN_FILE = ".slurm-run"
"""In the results folder: the name that all the jobs of a run share, for as long as some may be in the queue."""
_PATIENCE = 120
"""Seconds for cancelled jobs to end. Slurm kills them after `KillWait`, which is 30 by default."""


def placement(defaults: Any) -> dict[str, str]:
    """The partition and the account as resources of a rule, where no option of Snakemake's drops them by the way.

    Those that the user gives as default resources stand.
    """
    given = dict(defaults.items()) if defaults else {}
    site = {"slurm_partition": os.environ.get("LDP_CPU_PARTITION"), "slurm_account": os.environ.get("LDP_ACCOUNT")}
    return {key: value for key, value in site.items() if value and key not in given}


def training_partitions() -> list[str]:
    """For training on the CPU and on a GPU, if the site has named a partition for GPUs."""
    on_gpu = os.environ.get("LDP_GPU_PARTITION")
    return [os.environ.get("LDP_CPU_PARTITION") or on_gpu, on_gpu] if on_gpu else []


def has_plugin() -> bool:
    return find_spec("snakemake_executor_plugin_slurm") is not None


def adapt_executor(results: Path) -> None:
    """Have `--executor slurm` mean the subclass in `slurm_executor`, which takes the same options."""
    from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

    from ldp.study.slurm_executor import Executor

    Executor.run_file = results.absolute() / RUN_FILE
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor


def ask(*command: str) -> list[str] | None:
    """The lines that a command of Slurm's prints; None if it fails."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if done.returncode else done.stdout.splitlines()


def cancel_leftovers(results: Path) -> None:
    """End the jobs that a killed run has left in the queue, which would write to the same files as this run's."""
    record = results / RUN_FILE
    if not record.exists() or not shutil.which("scancel"):
        return
    name = f"--name={record.read_text(encoding='utf-8')}"
    ask("scancel", name)
    deadline = time.monotonic() + _PATIENCE
    while ask("squeue", "--noheader", "--format=%i", name):
        if time.monotonic() > deadline:
            raise OSError(f"jobs of an earlier run are still ending (`squeue {name}`); run again when they are gone")
        time.sleep(0.5)
    record.unlink()
