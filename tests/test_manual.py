"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from ldp.study.loading import load

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(language, mark):
    for page in PAGES:
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            if mark in code:
                yield pytest.param(code, id=page.stem)


@pytest.mark.parametrize("code", list(blocks("python", "print(")))
def test_python_examples_give_numbers(code, capsys):
    exec(code, {})
    printed = capsys.readouterr().out
    assert re.search(r"\d\.\d", printed)
    assert "failed" not in printed
    assert ("unconverged" in printed) == ("tau_direct" in code)  # a detour is shown by what it overrules


@pytest.mark.parametrize("code", list(blocks("yaml", "systems:")))
def test_study_files_load(code, tmp_path):
    (tmp_path / "study.yaml").write_text(code, encoding="utf-8")
    assert all(case.system for case in load(tmp_path / "study.yaml").cases)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
