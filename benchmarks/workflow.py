"""Wall-clock time of the commands that users type.

python benchmarks/workflow.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ldp.locations import BUNDLE

LDP = Path(sys.executable).parent / "ldp"
SWEEP = {
    "variables": "x",
    "parameters": {"a": {"sweep": {"from": 1, "to": 2, "points": 100}}},
    "drift": "a*x - x^3",
    "attractor": -1,
    "exits": {"right": {"to": "x >= 0.5", "eps": {"from": 0.2, "to": 0.02, "points": 15}}},
}
CHAIN = {
    "variables": 32,
    "parameters": {"kappa": 150, "spin": 0.5},
    "drift": f"{BUNDLE / 'examples/chain.py'}:drift",
    "attractor": -1,
    "exits": {"flip": {"to": "basin", "eps": 1}},
}
COMMANDS = {
    "`ldp --help`": "--help",
    "`ldp init`": "init",
    "`ldp check` on that starter study": "check study.yaml",
    "`ldp run` on it: all five methods at three values of eps, with an empty cache": "run study.yaml",
    "The same again, which does nothing": "run study.yaml",
    "The same into a new folder, with the cache filled": "run study.yaml --out again",
    "`ldp run --dry-run` on a sweep of over 5,000 jobs": "run sweep.json --out sweep --dry-run",
    "`ldp run` of `refined` on a stiff chain of 32 variables": "run chain.json --out chain",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LDP_CACHE"] = str(Path(folder, "cache"))
        Path(folder, "sweep.json").write_text(json.dumps({"systems": {"well": SWEEP}}))
        Path(folder, "chain.json").write_text(json.dumps({"systems": {"chain": CHAIN}, "methods": "refined"}))
        print("| Command | Seconds |\n|---|---:|")
        for name, command in COMMANDS.items():
            began = time.perf_counter()
            subprocess.run([LDP, *command.split()], cwd=folder, check=True, capture_output=True)
            print(f"| {name} | {time.perf_counter() - began:.1f} |", flush=True)
