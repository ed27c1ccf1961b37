"""The figures that a run saves."""

import matplotlib
from PIL import Image

from ldp.plots import files, training


def test_two_processes_save_the_same_files_as_one(plane, tmp_path):
    saved = []
    for threads in (1, 2):
        folder = tmp_path / str(threads)
        folder.mkdir()
        files.save_case(plane.sel(exit="near")._case(), folder, threads)
        saved.append({path.name: path.read_bytes() for path in folder.iterdir()})
    names = ("phase_portrait", "paths_near", "exit_time_near")
    assert saved[0].keys() == {f"{name}.{kind}" for name in names for kind in ("png", "pdf")}
    assert saved[0] == saved[1]
    assert b"/Type3" not in saved[0]["paths_near.pdf"]


def test_a_figure_that_fails_costs_no_other(stored, tmp_path, monkeypatch):
    settings = dict(matplotlib.rcParams)
    monkeypatch.setattr(training, "RECIPES", {})
    files.save_case(stored._case(), tmp_path)
    assert (tmp_path / "not_drawn.txt").read_text(encoding="utf-8") == "loss: KeyError('gauss_newton')\n"
    assert len(list(tmp_path.glob("*.png"))) == len(list(tmp_path.glob("*.pdf"))) == 9
    with Image.open(tmp_path / "ensemble_density_right.gif") as animation:
        assert animation.n_frames == stored["weighted_ensemble"].sizes["frame"]
    assert dict(matplotlib.rcParams) == settings
