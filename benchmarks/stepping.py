"""Path-steps per second on one core, beside a scalar Numba loop, NumPy, diffrax and torchsde. All use Heun's rule.

    python benchmarks/stepping.py

The answer is the mean squared distance from the attractor at the end. Each peer's must agree with ldp's.
"""

import itertools
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from peers.steppers import measure

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.stepper import advance, make_stepper

HERE = Path(__file__).parent
PEER_PYTHON = HERE.parent / ".venv-bench/bin/python"
PEERS = {"scalar_numba": sys.executable, "numpy": sys.executable, "diffrax": PEER_PYTHON, "torchsde": PEER_PYTHON}
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}
# Powers are written as products, which NumPy evaluates much faster.
FORCE = "(x1*x1*x1 - x1)"
PROBLEMS = {
    "1-D double well": {"drift": ["x1 - x1*x1*x1"], "start": [-1]},
    "2-D paper": {"drift": ["x1*(1 - x1*x1 - 1.5*x2)", "3*x1*x1*(x1*x1 - 1) - 0.5*x2"], "start": [-1, 0]},
    "5-D paper": {
        "drift": [f"-2*{FORCE} - (x2 + x3 + x4 + x5)", *(f"2*{FORCE} - x{i}" for i in range(2, 6))],
        "start": [-1, 0, 0, 0, 0],
    },
    "1-D with sin": {"drift": ["-sin(x1 + 1)"], "start": [-1]},
    "2-D with exp": {"drift": ["exp(-1 - x1) - 1 + x2", "exp(-x2) - 1"], "start": [-1, 0]},
}
SETTINGS = {"eps": 0.03, "dt": 0.02, "steps": 500, "wall": 0.5}


def ours(problem):
    system = System(variables=len(problem["start"]), drift=problem["drift"], attractor=problem["start"])
    stepper = make_stepper(system, Target(system, f"x1 >= {problem['wall']}"), problem["eps"], problem["dt"])
    keys = itertools.count()

    def run():
        x = np.tile(system.attractor, (1, 8192, 1))
        advance(stepper, x, problem["steps"], np.uint64(next(keys)), True)
        return x[0]

    return measure(run, problem)


def theirs(peer, problem):
    command = [PEERS[peer], HERE / "peers/steppers.py", peer, json.dumps(problem)]
    return json.loads(subprocess.check_output(command, env=os.environ | ONE_THREAD))


def main():
    print("\nNanoseconds per path-step, one core. The goal is 3 times the best peer.\n")
    print(f"| Drift | ldp | {' | '.join(PEERS)} | Best peer / ldp |\n|---|{'---:|' * (len(PEERS) + 2)}")
    for name, model in PROBLEMS.items():
        cost, answer, error = ours(problem := model | SETTINGS)
        costs = []
        for peer in PEERS:
            peer_cost, peer_answer, peer_error = theirs(peer, problem)
            if not abs(peer_answer - answer) < 4.5 * math.hypot(error, peer_error):
                sys.exit(f"{name}: {peer} gives {peer_answer} +- {peer_error}, and ldp {answer} +- {error}")
            costs.append(peer_cost)
        print(
            f"| {name} | {' | '.join(f'{1e9 * c:.2f}' for c in (cost, *costs))} | {min(costs) / cost:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
