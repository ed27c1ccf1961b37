import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import running_cluster, unavailable, wait_for
from running import call, table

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
  gauss_newton: {n_points: 100}
monte_carlo: {rel_error: 0.02, shards: SHARDS}
weighted_ensemble: {rel_error: 0.05, shards: SHARDS}
"""


def test_a_study_on_slurm_equals_a_local_run(tmp_path):
    if reason := unavailable():
        (pytest.fail if "LDP_REQUIRE_SLURM" in os.environ else pytest.skip)(reason)
    (tmp_path / "local.yaml").write_text(STUDY.replace("SHARDS", "1"))
    (tmp_path / "on slurm.yaml").write_text(STUDY.replace("SHARDS", "2"))
    call("ldp", "run", "local.yaml", "--out", "local", cwd=tmp_path)

    command = "ldp", "run", "on slurm.yaml", "--out", "résultats slurm", "--profile", "slurm", "--slurm-no-account"
    polling = "--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"
    with ThreadPoolExecutor() as pool, running_cluster() as cluster:
        run = pool.submit(call, *command, *polling, cwd=tmp_path, prefix=cluster.prefix)
        wait_for(lambda: run.done() or any(job["partition"] == "gpu" for job in cluster.jobs()), "the training job")
        cluster.ask("scancel", "--partition=gpu")
        run.result()
        jobs = cluster.jobs()

    on_gpu = [job for job in jobs if job["partition"] == "gpu"]
    assert on_gpu == [job for job in jobs if "train_gauss_newton" in job["comment"]]
    assert sorted(job["state"] for job in on_gpu) == ["CANCELLED", "COMPLETED"]
    assert {(job["partition"], job["state"]) for job in jobs if job not in on_gpu} == {("cpu", "COMPLETED")}
    assert sum("rule_shard" in job["comment"] for job in jobs) == 6
    assert sum("networks" in job["comment"] for job in jobs) == 1
    for name in ("exit_times", "prefactors"):
        assert table(tmp_path / "résultats slurm", name) == table(tmp_path / "local", name)
