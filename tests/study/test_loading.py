import json

import pytest
from ruamel.yaml import YAML

from ldp.locations import BUNDLE
from ldp.model.errors import ModelError
from ldp.study.loading import cases_from, load

CLEAN = """\
systems:
  well:
    variables: [x, y]
    parameters: {a: 0.001}
    drift: ["x - x^3 + a*max(y, 0)", -y]
    attractor: [-1, 0]
    exits:
      out: {to: x >= 0, eps: [0.1]}
monte_carlo: {rel_error: 0.02}
"""


def digests(tmp_path, content):
    path = tmp_path / "study.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return {output: task.digest for output, task in load(path).tasks.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        "---\n# é\n\n" + CLEAN.replace("\n", "  # note\n").rstrip(),
        json.dumps(YAML(typ="safe").load(CLEAN)),
        json.dumps(YAML(typ="safe").load(CLEAN), indent="\t"),
        CLEAN.replace("0.001", "1e-3").replace("0.02", "2E-2"),
        CLEAN.replace("0.001", "'1/1000'").replace("0.02", '"0.02"').replace("[0.1]", "1/10"),
        CLEAN.replace("-", "\N{MINUS SIGN}").replace("^3", "³").replace(">=", "≥"),
        CLEAN.replace('"', "").replace("^", "**"),
        CLEAN.replace("[-1, 0]", "[-0.8,0.1]"),
        CLEAN.replace("[0.1]", "[0.1, 0.10]"),
        CLEAN.replace("-y]", "-pull]\n    definitions: {pull: y, unused: 3}"),
        CLEAN.replace("{to: x >= 0, eps", "{<<: {to: x >= 0, eps: 3}, eps"),
        CLEAN + "pde:\ntraining:\n  gauss_newton:\n",
    ],
    ids=range(16),
)
def test_a_study_as_people_save_it_gives_the_same_digests(tmp_path, content):
    assert digests(tmp_path, content) == digests(tmp_path, CLEAN)


def test_words_that_yaml_reads_as_other_things_are_names(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "systems:\n  no:\n    variables: [on, N, y]\n    drift: [-on, -N, -y]\n    attractor: 0\n"
        "    exits:\n      007: {to: on + N >= 1, eps: 1}\n"
    )
    (case,) = load(tmp_path / "s.yaml").cases
    assert (case.name, case.system.variables, list(case.exits)) == ("no", ("on", "N", "y"), ["007"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-y]", "-2y]", r"line 5: systems.well.drift\[1\]: .*write 2\*y"),
        ("-y]", "-0,5*y]", "line 5: .*2 entries are needed.*decimal comma"),
        ("0.001", "0,001", "line 4: .*decimal comma"),
        ("0.001", "{sweep: [1,5, 2,5]}", "line 4: .*'1,5' is ambiguous"),
        ("a: 0", "a:0", "line 4: .*write 'a: 0.001'"),
        ("[0.1]", "[0,1]", r"line 8: .*eps\[0\]: .*decimal comma"),
        ("[0.1]", "-0.1", "line 8: .*eps must be greater than 0"),
        ("[0.1]", "[]", "line 8: .*at least 1"),
        ("[0.1]", "{from: 0.1, to: 0.01, points: 1e9}", "line 8: .*points: .*10000"),
        ("x >= 0", "z >= 0", "line 8: systems.well.exits.out.to: .*'z' is no variable"),
        ("x >= 0", "max(x, y) >= 0", "line 8: .*put quotes"),
        ("x >= 0", "x <= 0", "line 8: .*already lies in the target"),
        ("attractor", "atractor", "line 6: .*did you mean 'attractor'"),
        ("    attractor: [-1, 0]\n", "", "line 2: systems.well.attractor: this key is required"),
        ("[-1, 0]", "[-1, 0]\n    attractor: 1", "line 7: .*given twice, first on line 6"),
        ("[-1, 0]", "[-1, 0", "not valid YAML.*begins on line 6"),
        ("    attractor", "\tattractor", "line 6: not valid YAML"),
        ("rel_error: 0.02", "rel_eror: 0.02", "line 9: monte_carlo.rel_eror: .*did you mean 'rel_error'"),
        ("rel_error: 0.02", "rel_error: 2%", "line 9: monte_carlo.rel_error: .*'%'"),
        ("monte_carlo: {rel_error: 0.02}", "methods: [monte carlo]", "line 9: .*did you mean 'monte_carlo'"),
        ('["x - x^3 + a*max(y, 0)", -y]', "absent.py:f", "line 5: .*absent.py could not be run"),
        ("a: 0.001", "a: &s {sweep: {from: 0, to: 1, points: 9999}}, b: *s", "the limit is 100,000"),
        (
            "monte",
            "a: &a [1]\n"
            + "".join(f"{k}: &{k} [{f'*{j}, ' * 20}]\n" for j, k in zip("abcdef", "bcdefg", strict=True))
            + "monte",
            "passes the limits",
        ),
        (CLEAN, "", "holds no keys"),
    ],
    ids=range(24),
)
def test_a_fault_is_refused_with_its_place_and_cause(tmp_path, old, new, message):
    with pytest.raises(ModelError, match=message):
        digests(tmp_path, CLEAN.replace(old, new))


def test_a_file_in_another_encoding_is_refused(tmp_path):
    with pytest.raises(ModelError, match="UTF-8"):
        digests(tmp_path, ("# café\n" + CLEAN).encode("cp1252"))


def test_a_system_overrides_sections_key_by_key(tmp_path):
    study = YAML(typ="safe").load(CLEAN)
    study["systems"]["well"] |= {"monte_carlo": {"shards": 3}, "methods": "pde"}
    (case,) = cases_from(study, tmp_path)
    assert (case.entry.monte_carlo.rel_error, case.entry.monte_carlo.shards, case.entry.methods) == (0.02, 3, ["pde"])


def test_a_range_of_eps_is_even_in_its_reciprocal(tmp_path):
    (tmp_path / "s.yaml").write_text(CLEAN.replace("[0.1]", "{from: 0.1, to: 25*a, points: 4}"))
    assert load(tmp_path / "s.yaml").cases[0].exits["out"].eps == pytest.approx([1 / 10, 1 / 20, 1 / 30, 1 / 40])


@pytest.mark.parametrize(
    "path", [BUNDLE / "config.yaml", *sorted(BUNDLE.glob("examples/*.yaml"))], ids=lambda p: p.stem
)
def test_every_shipped_study_plans(path):
    assert "summary.nc" in load(path).tasks
