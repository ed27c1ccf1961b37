"""The same command finishes a study that was killed or ran out of disk, with the same numbers."""

import contextlib
import os
import signal
import subprocess
import time

import psutil
import pytest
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


def test_after_kill_9(tmp_path, undisturbed):
    (tmp_path / "study.yaml").write_text(STUDY)
    run = subprocess.Popen([BIN / "ldp", *COMMAND, "--cores", "1"], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while len(saved := list(tmp_path.glob("out/**/*.resume/*/*.npz"))) < 2:
        assert run.poll() is None
        time.sleep(0.02)
    family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]

    def send(number):
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    send(signal.SIGSTOP)
    try:
        assert "another run is writing" in call("ldp", *COMMAND, cwd=tmp_path, expect=1)
    finally:
        send(signal.SIGKILL)
        run.wait()
    assert all(map(os.path.exists, saved))
    call("ldp", *COMMAND, "--cores", "1", cwd=tmp_path)
    assert table(tmp_path / "out", "exit_times") == undisturbed
    assert not list(tmp_path.glob("out/**/*.resume"))


def test_after_writes_fail_for_want_of_space(tmp_path, undisturbed):
    (tmp_path / "study.yaml").write_text(STUDY)
    small_files = "bash", "-c", 'ulimit -f 200; exec "$@"', "bash"
    call("ldp", *COMMAND, cwd=tmp_path, prefix=small_files, expect=1)
    assert list(tmp_path.glob("out/**/instanton.nc"))
    assert not list(tmp_path.glob("out/systems/**/monte_carlo/*.nc"))
    call("ldp", *COMMAND, cwd=tmp_path)
    assert table(tmp_path / "out", "exit_times") == undisturbed
