"""`ldp init` and `ldp check`, plain Snakemake, and the workflow as a module of another."""

import pytest
from running import ROOT, call, job_counts, table

from ldp.study.slurm import has_plugin

SWEEP = """\
systems:
  tilted:
    variables: x
    parameters: {h: {sweep: [0, 0.2, 0.5]}}
    drift: x - x^3 + h
    attractor: -1
    exits:
      over: {to: {attractor: 1}, eps: 1e-1}
methods: refined
"""


def test_init_then_check(tmp_path):
    call("ldp", "init", "chain", cwd=tmp_path)
    shown = call("ldp", "check", "study.yaml", cwd=tmp_path)
    assert "dx8 = " in shown
    assert "attractor at (-1, -1," in shown
    assert "3 weighted_ensemble" in shown
    assert "exists already" in call("ldp", "init", cwd=tmp_path, expect=2)


@pytest.mark.parametrize(
    ("command", "status"),
    [(("ldp", "run", "s.yaml"), 2), (("snakemake", "-c1", "-s", ROOT / "Snakefile", "--configfile", "s.yaml"), 1)],
)
def test_a_bad_study_is_refused_before_any_job(tmp_path, command, status):
    (tmp_path / "s.yaml").write_text(SWEEP.replace("+ h", "+ 2h"))
    message = call(*command, cwd=tmp_path, expect=status)
    assert "line 5: systems.tilted.drift" in message
    assert "Traceback" not in message
    assert not (tmp_path / "results").exists()


def test_a_configfile_replaces_the_default_study_and_a_second_run_does_nothing(tmp_path):
    (tmp_path / "s.yaml").write_text(SWEEP)
    command = "snakemake", "--cores", "2", "--snakefile", ROOT / "Snakefile", "--configfile", "s.yaml"
    call(*command, cwd=tmp_path)
    rows = table(tmp_path / "results", "prefactors")
    assert [(row["param_h"], row["status"]) for row in rows] == [
        ("0.0", "ok"),
        ("0.2", "ok"),
        ("0.5", "not_applicable"),
    ]
    assert float(rows[0]["barrier"]) == pytest.approx(0.5)
    assert "branch ends" in rows[2]["note"]
    assert (tmp_path / "results/figures/tilted/sweep_over.png").exists()
    assert job_counts(call(*command, cwd=tmp_path)) == {}


def test_another_workflow_imports_this_one(tmp_path):
    (tmp_path / "s.yaml").write_text(SWEEP.replace("{sweep: [0, 0.2, 0.5]}", "0"))
    (tmp_path / "Snakefile").write_text(
        "from ldp.locations import BUNDLE\n"
        "module exits:\n"
        "    snakefile: str(BUNDLE / 'Snakefile')\n"
        "    config: {'study': 's.yaml', 'results': 'exit times'}\n"
        "use rule * from exits as ldp_*\n"
        "rule count:\n"
        "    input: 'exit times/tables/answers.csv'\n"
        "    output: 'lines.txt'\n"
        "    shell: 'wc -l < {input:q} > {output}'\n"
    )
    call("snakemake", "--cores", "1", cwd=tmp_path)
    assert (tmp_path / "lines.txt").read_text().strip() == "2"
    assert not (tmp_path / "exit times/figures").exists()
    assert job_counts(call("snakemake", "--dry-run", cwd=tmp_path)) == {}


@pytest.mark.parametrize("profile", [("--profile", "workstation"), ("--profile=slurm",), ("--profile", "slurm")])
def test_a_bundled_profile_is_found_even_beside_a_folder_of_its_name(tmp_path, profile):
    (tmp_path / "slurm").mkdir()
    (tmp_path / "s.yaml").write_text(SWEEP)
    command = "ldp", "run", "s.yaml", *profile, "-n"
    if "workstation" in profile or has_plugin():
        assert job_counts(call(*command, cwd=tmp_path))["instanton"] == 2
    else:
        assert "Slurm needs its plugin" in call(*command, cwd=tmp_path, expect=2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--config", "seed=abc"), "seed"), (("--config", "seed"), "--config"), (("--cors",), "cors")],
)
def test_a_bad_option_is_refused_like_a_bad_study(tmp_path, options, cause):
    (tmp_path / "s.yaml").write_text(SWEEP)
    message = call("ldp", "run", "s.yaml", *options, cwd=tmp_path, expect=2)
    assert cause in message
    assert len(message.splitlines()) == 1
