"""A small study, run once through `ldp run` with every method; then what each edit of it would rerun."""

import shutil

import pandas as pd
import pytest
import xarray as xr
from running import ROOT, call, job_counts, table

import ldp
from ldp.engine import netcdf

NAME = "=puits à $(deux) {fonds} </script><b id=x>"
STUDY = f"""\
systems:
  "{NAME}":
    variables: [x]
    drift: model.py:drift
    noise: sqrt(2)
    attractor: -1
    box: [-1.6, 0.1]
    exact_quasipotential: (x^2 - 1)^2
    exits:
      right: {{to: x >= 0.5, eps: [0.2]}}
  other:
    variables: [x]
    drift: -x
    attractor: 0
    exits:
      up: {{to: x >= 1, eps: 0.1}}
    methods: [refined]
training:
  gauss_newton: {{n_points: [100], seeds: [0]}}
  paper: {{n_points: [100], epochs: 200}}
monte_carlo: {{rel_error: 0.05}}
weighted_ensemble: {{rel_error: 0.05}}
"""
MODEL = "def drift(x, parameters):\n    return [4 * x[0] - 4 * x[0] ** 3]\n"
SUMMARIES = {"summary": 1, "tables": 1, "figures": 2}
POOLED = SUMMARIES | {"pool": 1}
NETWORK = {"collocation": 1, "train_gauss_newton": 1, "assess": 1, "learned": 1, "density": 1}
CHECKS = {"pde": 1, "monte_carlo": 1, "weighted_ensemble": 1}
NETWORKS = NETWORK | {"train_paper": 1, "assess": 2, "learned": 2}


def run(folder, *options, **more):
    return call("ldp", "run", "mon étude.yaml", "--out", "mes résultats", *options, cwd=folder, **more)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("l'étude {1}")
    (folder / "mon étude.yaml").write_text(STUDY, encoding="utf-8")
    (folder / "model.py").write_text(MODEL)
    return folder, run(folder, "--cores", "2")


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "moved")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_every_method_answers(finished):
    folder, printed = finished
    rows = {row["method"]: row for row in table(folder / "mes résultats", "exit_times") if row["exit"] == "right"}
    assert {rows[method]["status"] for method in CHECKS} == {"ok"}
    for method in CHECKS:
        assert float(rows[method]["tau"]) == pytest.approx(177.37, rel=1e-3 + 4 * float(rows[method]["rel_error"]))
    for method in ("refined", "learned"):
        assert float(rows[method]["tau_leading"]) == pytest.approx(1.110721 * 2.718281828**5, rel=1e-3)
    answers = table(folder / "mes résultats", "answers")
    assert [(row["system"], row["agreement"]) for row in answers] == [
        (f"'{NAME}", "confirmed"),
        ("other", "asymptotic_only"),
    ]
    assert NAME in printed.partition("agreement")[2]


def test_results_are_netcdf_with_their_provenance(finished):
    out = finished[0] / "mes résultats"
    files = [path for path in (out / "systems").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".nc"}
    for path in files:
        assert {"ldp_format_version", "settings", "noise_convention", "library_versions"} <= xr.load_dataset(
            path
        ).attrs.keys()
    sampled = netcdf.read(next(out.glob("systems/*/exits/right/monte_carlo/*.nc")))
    assert sampled["times"].size > 300
    assert netcdf.settings(sampled)["options"]["rel_error"] == 0.05
    assert ldp.read_tables(out / "summary.nc")["errors"]["recipe"].tolist() == ["gauss_newton", "paper"]
    drawn = {path.stem for path in out.glob("figures/puits*/*.png")}
    assert {"quasipotential", "loss", "exit_time_right", "survival_right", "ensemble_flux_right"} <= drawn


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("mon étude.yaml", "systems:", "# a comment\nsystems:", {}),
        ("model.py", "def ", "# a comment\ndef ", {}),
        ("mon étude.yaml", "seeds: [0]", "seeds: [1, 0]", NETWORK | POOLED),
        ("mon étude.yaml", "[100], seeds", "[50, 100], seeds", NETWORK | POOLED),
        ("mon étude.yaml", "[0.2]", "[0.3, 0.2]", CHECKS | POOLED),
        (
            "mon étude.yaml",
            "monte_carlo: {rel_error: 0.05",
            "monte_carlo: {rel_error: 0.04",
            {"monte_carlo": 1} | POOLED,
        ),
        ("mon étude.yaml", "(x^2 - 1)^2", "(x^2 - 1)^2 + x/9", {"assess": 2, "density": 1} | POOLED),
        ("mon étude.yaml", "drift: -x", "drift: -2*x", {"instanton": 1} | POOLED),
        ("model.py", "4 * x[0] -", "5 * x[0] -", {"instanton": 1} | NETWORKS | CHECKS | POOLED),
    ],
    ids=["comment", "model comment", "seed", "size", "eps", "sampler", "exact V", "drift", "model"],
)
def test_an_edit_reruns_only_what_depends_on_it(copy, file, old, new, expected):
    edit(copy / file, old, new)
    assert job_counts(run(copy, "--dry-run")) == expected


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        (None, {}),
        ("pde/solve.py", {"pde": 1, "pool": 2} | SUMMARIES),
        ("sampling/stepper.py", {"monte_carlo": 1, "weighted_ensemble": 1, "pool": 2} | SUMMARIES),
        ("plots/style.py", {"figures": 2}),
    ],
)
def test_a_reinstall_reruns_only_what_depends_on_changed_code(copy, tmp_path, module, expected):
    for part in ("src", "profiles", "workflow"):
        shutil.copytree(ROOT / part, tmp_path / part, copy_function=shutil.copy)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    with (tmp_path / "src/ldp/model/system.py").open("a") as file:
        file.write("# a comment\n")
    if module:
        with (tmp_path / "src" / "ldp" / module).open("a") as file:
            file.write("EDITED = True\n")
    assert job_counts(run(copy, "--dry-run", env={"PYTHONPATH": str(tmp_path / "src")})) == expected


def test_an_edit_is_noticed_even_without_snakemakes_records(copy):
    shutil.rmtree(copy / "mes résultats" / ".snakemake")
    edit(copy / "mon étude.yaml", "drift: -x", "drift: -2*x")
    assert job_counts(run(copy, "--dry-run")) == {"instanton": 1} | POOLED


def test_a_removed_system_leaves_the_tables(copy):
    (copy / "mon étude.yaml").write_text("systems:\n" + STUDY[STUDY.index("  other:") :])
    (copy / "mes résultats/figures/mine").mkdir()
    run(copy)
    assert job_counts((copy / "mes résultats/logs/snakemake.log").read_text()) == SUMMARIES | {"figures": 1}
    assert {path.name for path in (copy / "mes résultats/figures").iterdir()} == {"other", "mine"}
    assert [row["system"] for row in table(copy / "mes résultats", "answers")] == ["other"]
    assert table(copy / "mes résultats", "errors") == []


def test_python_gives_the_same_tables_as_the_run(finished):
    solved = ldp.solve(finished[0] / "mon étude.yaml")
    loaded = ldp.load(finished[0] / "mes résultats")
    assert solved.tables.keys() == loaded.tables.keys()
    for name, frame in solved.tables.items():
        same = [column for column in frame if column != "seconds"]
        pd.testing.assert_frame_equal(frame[same], loaded.tables[name][same], check_exact=True)
    xr.testing.assert_equal(solved["monte_carlo"], loaded["monte_carlo"])
    assert repr(solved) in finished[1]


def test_touching_results_reruns_nothing_and_forcing_one_reruns_what_follows(copy):
    for path in (copy / "mes résultats").glob("systems/*/collocation/*.nc"):
        with path.open("ab") as file:  # too large for Snakemake's checksums
            file.truncate(2_000_000)
    assert job_counts(run(copy, "--dry-run")) == {}
    assert job_counts(run(copy, "--dry-run", "--forcerun", "pde")) == {"pde": 1} | POOLED


def test_a_cut_table_and_a_deleted_figure_are_made_again(copy):
    out = copy / "mes résultats"
    whole = (out / "tables/answers.csv").read_bytes()
    (out / "tables/answers.csv").write_bytes(whole[:30])
    (out / "tables/mine.txt").write_text("notes")
    (out / "figures/other/paths_up.pdf").unlink()
    run(copy)
    assert job_counts((out / "logs/snakemake.log").read_text()) == {"tables": 1, "figures": 1}
    assert (out / "tables/answers.csv").read_bytes() == whole
    assert (out / "figures/other/paths_up.pdf").exists()
    assert (out / "tables/mine.txt").read_text() == "notes"


def test_a_question_to_snakemake_prints_no_answers(copy):
    edit(copy / "mon étude.yaml", "drift: -x", "drift: -2*x")
    printed = run(copy, "--list-changes", "params")
    assert "systems/other/exits/up/instanton.nc" in printed
    assert "agreement" not in printed


def test_the_report_holds_captioned_tables_and_figures(copy):
    run(copy, "--report", "report.html")
    page = (copy / "report.html").read_text(encoding="utf-8")
    assert "The most trustworthy mean exit time" in page
    assert "exit_time_right" in page
    assert "<b id=x>" not in page
    assert "&lt;b id=x&gt;" in (copy / "mes résultats/tables/html/answers.html").read_text(encoding="utf-8")
