"""Prints each dependency of pyproject.toml pinned to its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    print(re.sub(r"^([\w.-]+).*>=([\w.]+).*", r"\1==\2", requirement))
