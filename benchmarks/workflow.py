"""Wall-clock and CPU time of the commands that users type.

    python benchmarks/workflow.py [--beside BIN] [WORD ...]

BIN is the folder of another installation's `ldp`, which then runs the same studies in turn. Words pick the rows to run.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ldp.locations import BUNDLE

MANY_EPS = {
    "variables": 2,
    "drift": ["x1 - x1^3 - x2*x1/4", "tanh(x1 + 1)/2 - x2*2"],
    "attractor": [-1, 0],
    "exits": {"e": {"to": "x1 >= 0.5", "eps": np.linspace(0.3, 0.15, 20).tolist()}},
}
SWEEP = {
    "variables": ["x", "y"],
    "parameters": {"beta": {"sweep": {"from": 1, "to": 10, "points": 100}}},
    "drift": ["x - x^3 - beta*x*y^2", "-(1 + x^2)*y"],
    "attractor": [-1, 0],
    "exits": {"out": {"to": "x >= 0", "eps": [0.05, 0.01]}},
    "methods": "refined",
}
HUGE = {
    "variables": "x",
    "parameters": {"a": {"sweep": {"from": 1, "to": 2, "points": 100}}},
    "drift": "a*x - x^3",
    "attractor": -1,
    "exits": {"right": {"to": "x >= 0.5", "eps": {"from": 0.2, "to": 0.02, "points": 15}}},
}
CHAIN = {
    "variables": 32,
    "parameters": {"kappa": 150, "spin": 0.5},
    "drift": "chain.py:drift",
    "attractor": -1,
    "exits": {"flip": {"to": "basin", "eps": 1}},
    "methods": "refined",
}
STUDIES = {"many_eps": MANY_EPS, "sweep": SWEEP, "huge": HUGE, "chain": CHAIN}
SOLVE = "import ldp; ldp.solve('many_eps.json')"

# Each row's command, and whether an older installation runs it too.
ROWS = {
    "`ldp --help`": (["ldp", "--help"], False),
    "`ldp check` on the starter study": (["ldp", "check", "starter.yaml"], False),
    "The starter study, with an empty cache": (["ldp", "run", "starter.yaml"], True),
    "The starter study again, which does nothing": (["ldp", "run", "starter.yaml"], True),
    "The starter study, with a filled cache": (["ldp", "run", "starter.yaml", "--out", "again"], True),
    "20 values of eps, by `ldp.solve`, compiling the system": (["python", "-c", SOLVE], False),
    "20 values of eps, by `ldp run`": (["ldp", "run", "many_eps.json", "--out", "many"], True),
    "20 values of eps, by `ldp.solve`": (["python", "-c", SOLVE], False),
    "A sweep of 100 points, by `refined` in 2 variables": (["ldp", "run", "sweep.json", "--out", "sweep"], False),
    "A dry run of over 5,000 tasks": (["ldp", "run", "huge.json", "--out", "huge", "--dry-run"], False),
    "A stiff chain of 32 variables, by `refined`": (["ldp", "run", "chain.json", "--out", "chain"], False),
}


def prepared(folder):
    folder.mkdir()
    for name in ("starter.yaml", "chain.py"):
        shutil.copy(BUNDLE / "examples" / name, folder)
    for name, system in STUDIES.items():
        (folder / f"{name}.json").write_text(json.dumps({"systems": {name: system}}))
    return folder


def timed(programs, command, folder):
    """Wall-clock and CPU seconds, as cells."""
    began, spent = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"LDP_CACHE": str(folder / "cache")}
    subprocess.run([programs / command[0], *command[1:]], cwd=folder, env=environment, check=True, capture_output=True)
    return f"{time.perf_counter() - began:.1f} | {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - spent:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--beside", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        own, other = prepared(Path(scratch, "own")), prepared(Path(scratch, "other"))
        sides = 2 if given.beside else 1
        print(f"| Command |{' Wall | CPU |' * sides}\n|---|{'---:|' * 2 * sides}")
        for name, (command, is_compared) in ROWS.items():
            if any(word in name for word in given.words):
                cells = [timed(Path(sys.executable).parent, command, own)]
                if given.beside:
                    cells.append(timed(given.beside.absolute(), command, other) if is_compared else "|")
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
