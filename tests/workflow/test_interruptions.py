"""The same command finishes a study that was killed or ran out of disk, with the same numbers."""

import contextlib
import signal
import subprocess
import time

import psutil
import pytest
from cluster import wait_for
from running import BIN, call, table

STUDY = """\
systems:
  well:
    variables: x
    potential: (x^2 - 1)^2
    noise: sqrt(2)
    attractor: -1
    exits:
      right: {to: x >= 0.5, eps: 0.2}
methods: [monte_carlo]
monte_carlo: {rel_error: 0.003}
"""
COMMAND = "run", "study.yaml", "--out", "out"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "study.yaml").write_text(STUDY)
    call("ldp", *COMMAND, "--cores", "2", cwd=folder)
    return table(folder / "out", "exit_times")


def started(folder):
    """A run that is in the middle of its sampling, and its other processes."""
    (folder / "study.yaml").write_text(STUDY)
    run = subprocess.Popen([BIN / "ldp", *COMMAND, "--cores", "1"], cwd=folder, stderr=subprocess.DEVNULL)
    while len(list(folder.glob("out/**/*.resume/*/*.npz"))) < 2:
        assert run.poll() is None
        time.sleep(0.02)
    return run, psutil.Process(run.pid).children(recursive=True)


def send(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def is_working(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_after_kill_9_no_job_lives_on_and_the_work_resumes(tmp_path, undisturbed):
    run, family = started(tmp_path)
    run.kill()
    run.wait()
    wait_for(lambda: not any(map(is_working, family)), "the workers to end", 30)
    assert list(tmp_path.glob("out/**/*.resume/*/*.npz"))
    assert not list(tmp_path.glob("out/systems/**/monte_carlo/*.nc"))
    call("ldp", *COMMAND, "--cores", "1", cwd=tmp_path)
    assert table(tmp_path / "out", "exit_times") == undisturbed
    assert not list(tmp_path.glob("out/**/*.resume"))


def test_neither_a_second_run_nor_an_edit_changes_the_running_study(tmp_path, undisturbed):
    run, family = started(tmp_path)
    send([run, *family], signal.SIGSTOP)
    try:
        (tmp_path / "study.yaml").write_text(STUDY.replace("eps: 0.2", "eps: 0.3"))
        assert "another run is writing" in call("ldp", *COMMAND, cwd=tmp_path, expect=1)
        call("ldp", *COMMAND, "--dry-run", cwd=tmp_path)
    finally:
        send([run, *family], signal.SIGCONT)
    assert run.wait() == 0
    assert table(tmp_path / "out", "exit_times") == undisturbed


def with_fault(folder, error):
    """An environment in which the PDE's solver raises `error`."""
    (folder / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'ldp.study.workers' in sys.orig_argv:\n"
        "    import ldp.pde.solve\n"
        "    def fail(*arguments, **keywords):\n"
        f"        raise {error}\n"
        "    ldp.pde.solve.solve_pde = fail\n"
    )
    return {"PYTHONPATH": str(folder)}


def test_a_failure_never_counts_as_finished(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY.replace("[monte_carlo]", "[refined, pde]"))

    printed = call("ldp", *COMMAND, cwd=tmp_path, env=with_fault(tmp_path, "RuntimeError('CUDA error')"), expect=1)
    assert "`pde` failed: RuntimeError: CUDA error" in printed
    assert not list(tmp_path.glob("out/systems/**/pde/*.nc"))

    printed = call("ldp", *COMMAND, cwd=tmp_path, env=with_fault(tmp_path, "ZeroDivisionError('singular')"), expect=1)
    assert "pde: ZeroDivisionError: singular" in printed
    assert table(tmp_path / "out", "prefactors")[0]["status"] == "ok"

    call("ldp", *COMMAND, cwd=tmp_path)
    assert table(tmp_path / "out", "answers")[0]["method"] == "pde"


def test_after_writes_fail_for_want_of_space(tmp_path, undisturbed):
    (tmp_path / "study.yaml").write_text(STUDY)
    small_files = "bash", "-c", 'ulimit -f 200; exec "$@"', "bash"
    call("ldp", *COMMAND, cwd=tmp_path, prefix=small_files, expect=1)
    assert list(tmp_path.glob("out/**/instanton.nc"))
    assert not list(tmp_path.glob("out/systems/**/monte_carlo/*.nc"))
    call("ldp", *COMMAND, cwd=tmp_path)
    assert table(tmp_path / "out", "exit_times") == undisturbed
