import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import running_cluster, unavailable, wait_for
from running import BIN, call, table

STUDY = """\
systems:
  well:
    variables: x
    parameters: {a: {sweep: 1}}
    potential: (x^2 - a)^2
    noise: sqrt(2)
    attractor: -1
    exits:
      right: {to: x >= 0.5, eps: 0.2}
training:
  paper: {n_points: 100, epochs: 100}
monte_carlo: {rel_error: 0.02, shards: SHARDS}
weighted_ensemble: {rel_error: 0.05, shards: SHARDS}
"""


OPTIONS = "--profile", "slurm", "--slurm-no-account", "--slurm-init-seconds-before-status-checks", "1"
OPTIONS += "--seconds-between-status-checks", "1"


@pytest.fixture(autouse=True)
def _needs_slurm():
    if reason := unavailable():
        (pytest.fail if "LDP_REQUIRE_SLURM" in os.environ else pytest.skip)(reason)


def test_a_study_on_slurm_equals_a_local_run(tmp_path):
    (tmp_path / "local.yaml").write_text(STUDY.replace("SHARDS", "1"))
    (tmp_path / "on slurm.yaml").write_text(STUDY.replace("SHARDS", "2"))
    call("ldp", "run", "local.yaml", "--out", "local", cwd=tmp_path)

    command = "ldp", "run", "on slurm.yaml", "--out", "résultats slurm", *OPTIONS
    own = "--set-resources", "pde:mem_mb=900", "--default-resources", "disk_mb=10"
    with ThreadPoolExecutor() as pool, running_cluster() as cluster:
        run = pool.submit(call, *command, *own, cwd=tmp_path, prefix=cluster.prefix)
        wait_for(lambda: run.done() or any(job["partition"] == "gpu" for job in cluster.jobs()), "the training job")
        cluster.ask("scancel", "--partition=gpu")
        run.result()
        jobs = cluster.jobs()

    on_gpu = [job for job in jobs if job["partition"] == "gpu"]
    assert on_gpu == [job for job in jobs if "train_paper" in job["comment"]]
    assert sorted(job["state"] for job in on_gpu) == ["CANCELLED", "COMPLETED"]
    assert max(job["limit"] for job in on_gpu) == "15:00"
    assert {(job["partition"], job["state"]) for job in jobs if job not in on_gpu} == {("cpu", "COMPLETED")}
    assert sum("rule_shard" in job["comment"] for job in jobs) == 6
    assert sum("networks" in job["comment"] for job in jobs) == 1
    for name in ("exit_times", "prefactors"):
        assert table(tmp_path / "résultats slurm", name) == table(tmp_path / "local", name)


def test_jobs_left_by_a_killed_run_are_cancelled_and_lost_jobs_do_not_hang_the_next(tmp_path):
    """Here `squeue` calls a cancelled job PREEMPTED, and forgets a completed one at once."""
    (tmp_path / "s.yaml").write_text(STUDY.replace("SHARDS", "1").replace("{sweep: 1}", "1") + "methods: pde\n")
    (tmp_path / "squeue").touch(0o755)
    script = f'#!/bin/sh\n{shutil.which("squeue")} "$@" | sed "s/CANCELLED/PREEMPTED/; /COMPLETED/d"\n'
    (tmp_path / "squeue").write_text(script)
    forgetful = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with ThreadPoolExecutor() as pool, running_cluster() as cluster:
        cluster.ask("scontrol", "update", "PartitionName=cpu", "State=DOWN")
        with subprocess.Popen([*cluster.prefix, BIN / "ldp", "run", "s.yaml", *OPTIONS], cwd=tmp_path) as killed:
            (left,) = wait_for(lambda: cluster.jobs("PENDING"), "the first job", 90)
            killed.kill()
        run = pool.submit(call, "ldp", "run", "s.yaml", *OPTIONS, cwd=tmp_path, prefix=cluster.prefix, env=forgetful)
        (again,) = wait_for(lambda: [job for job in cluster.jobs("PENDING") if job["id"] != left["id"]], "its twin", 90)
        assert [job["id"] for job in cluster.jobs("CANCELLED")] == [left["id"]]
        cluster.ask("scancel", again["id"])
        cluster.ask("scontrol", "update", "PartitionName=cpu", "State=UP")
        run.result()
    assert float(table(tmp_path / "results", "answers")[0]["tau"]) == pytest.approx(177.37, rel=1e-4)
