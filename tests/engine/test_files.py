import csv
import fcntl
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from ldp.engine import netcdf
from ldp.engine.blocks import SavedUnits, packed, unpacked
from ldp.engine.failure import attempt, required
from ldp.engine.files import atomically
from ldp.engine.locks import claim_gpu
from ldp.study.export import write_csv


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomically(path) as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("result", "old")]


def test_a_store_survives_its_process_and_a_shard_file(tmp_path):
    unit = {
        "key": np.array(2**64 - 1, dtype=np.uint64),
        "x": np.array([[np.nan, 1e-300]]),
        "flag": np.array([True]),
        "none": np.empty(0),
    }
    SavedUnits(tmp_path / "store")["block.0"] = unit
    netcdf.write(packed(SavedUnits(tmp_path / "store")), tmp_path / "shard.nc")
    store = unpacked(netcdf.read(tmp_path / "shard.nc"))
    assert list(store) == ["block.0"]
    assert "block.1" not in store
    for name, array in unit.items():
        np.testing.assert_array_equal(store["block.0"][name], array, strict=True)


def test_a_file_from_a_later_format_is_not_misread(tmp_path):
    xr.Dataset(attrs={"ldp_format_version": netcdf.FORMAT_VERSION + 1}).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(OSError, match="newer ldp"):
        netcdf.read(tmp_path / "a.nc")


def test_numerical_failures_become_rows_and_machine_faults_do_not(tmp_path):
    failed = attempt(lambda: np.linalg.inv(np.zeros((1, 1))))
    assert failed["status"] == "failed"
    assert "earlier step failed: LinAlgError" in attempt(lambda: required(failed))["note"].item()
    with pytest.raises(OSError, match="No such file"):
        attempt((tmp_path / "absent").read_text)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "@x", 'é, "b"']
    write_csv(
        pd.DataFrame({"system": names, "barrier": [-1.0, 0.1, np.nan], "paths": [1, 2, np.nan]}), tmp_path / "t.csv"
    )
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[1:] == [["'=1+1", "-1.0", "1"], ["'@x", "0.1", "2"], ['é, "b"', "", ""]]


def test_two_jobs_claim_different_gpus(tmp_path, monkeypatch):
    monkeypatch.setenv("LDP_WORKERS", str(tmp_path))
    program = "from ldp.engine.locks import claim_gpu; print(claim_gpu(2))"
    assert claim_gpu(2) == 0
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"


@pytest.mark.parametrize(
    "error",
    [RuntimeError("CUDA error: device-side assert"), RuntimeError("can't start new thread"), EOFError(), MemoryError()],
)
def test_a_fault_of_the_machine_is_raised(error):
    def compute():
        raise error

    with pytest.raises(type(error)):
        attempt(compute)


def test_a_singular_sparse_matrix_is_a_numerical_failure():
    assert attempt(lambda: splu(csc_array((2, 2))))["status"] == "failed"


def test_a_result_is_read_without_a_lock(tmp_path):
    """HDF5 fails alike where another process holds the lock and where the file system has none."""
    path = tmp_path / "a.nc"
    netcdf.write(netcdf.stamped(xr.Dataset({"tau": 2.0}), {"digest": "d"}), path)
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert netcdf.read(path)["tau"] == 2
        assert netcdf.attributes(path)["digest"] == "d"


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_file_is_named(tmp_path, kept):
    path = tmp_path / "a.nc"
    netcdf.write(xr.Dataset({"times": ("sample", np.arange(1e4))}), path)
    os.truncate(path, int(kept * path.stat().st_size))
    with pytest.raises(OSError, match=r"a\.nc is cut short"):
        netcdf.attributes(path)
