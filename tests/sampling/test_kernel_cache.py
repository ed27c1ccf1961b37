import errno
import fcntl
import subprocess
import sys

import pytest

from ldp.sampling.jit import inline, kernel

SOURCE = """
FACTOR = 2

@inline
def scaled(x):
    return FACTOR * x

@kernel
def compute(x):
    "A docstring."
    return scaled(x) + 1
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LDP_CACHE", str(tmp_path))
    return tmp_path


def run(source=SOURCE):
    """The value at 10 of a kernel that is defined afresh, and whether it came from the cache."""
    names = {"__name__": "ldp", "inline": inline, "kernel": kernel}
    exec(source, names)
    return names["compute"](10), bool(names["compute"].stats.cache_hits)


def test_only_a_change_in_what_a_kernel_computes_builds_it_again():
    assert run() == (21, False)
    assert run("# A comment.\nOTHER = 1\n" + SOURCE.replace("A docstring", "Another")) == (21, True)
    assert run(SOURCE.replace("FACTOR = 2", "FACTOR = 3")) == (31, False)
    assert run(SOURCE.replace("FACTOR * x", "FACTOR + x")) == (13, False)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-100], lambda data: data[:99] + data[100:]])
def test_a_damaged_file_is_built_again(folder, damage):
    run()
    for file in folder.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert run() == (21, False)
    assert run() == (21, True)


def test_a_folder_that_cannot_be_written_costs_only_time(folder, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("LDP_CACHE", str(folder / "file/cache"))
    assert run() == run() == (21, False)


def test_a_file_system_without_locks_still_holds_a_cache(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", refuse)
    assert [run(), run()] == [(21, False), (21, True)]


def test_of_two_processes_at_once_one_builds_and_the_other_waits():
    script = f"""
from ldp.sampling.jit import inline, kernel
__name__ = "ldp"
{SOURCE}
print(flush=True)
input()
print(compute(10), len(compute.stats.cache_hits))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate()[0].strip() for process in processes) == ["21 0", "21 1"]
