"""Is `ok` ever wrong? The methods on seeded random problems with exact answers (see problems/).

    python benchmarks/random_problems.py 0:1000 --results random.jsonl
    python benchmarks/random_problems.py 3:1000:40 --methods refined,pde    # one structure
    python benchmarks/random_problems.py 17                                 # one problem, printed in full

Results are appended to the file, which several runs may share. Problems that it holds are not run again, and the
report covers those of the range. It exits with 1 if an `ok` is wrong.

To save time the samplers get a coarser error and a far smaller budget than their defaults: see REL_ERROR and BUDGET.
"""

import argparse
import json
import math
import sys
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import ldp
from benchmarks.problems.draw import draw

METHODS = ("refined", "pde", "monte_carlo", "weighted_ensemble")
REL_ERROR = {"pde": 0.001, "monte_carlo": 0.04, "weighted_ensemble": 0.06}
BUDGET = {"monte_carlo": 3e7, "weighted_ensemble": 2e8}
"""Steps for one value. The defaults are 1e10 and 2e10."""
FORMULA_TOLERANCE = 0.1
REFERENCE_TOLERANCE = 0.001
STANDARD_ERRORS = 4.5
FIELDS = ("log10_tau", "rel_error", "status", "cause", "note")


def solve(problem, methods=METHODS, budget_factor=1):
    """The row of each method and of the answer, with the truth."""
    sections = {
        method: {"rel_error": REL_ERROR[method], "budget": int(budget * budget_factor)}
        for method, budget in BUDGET.items()
    }
    began = time.process_time()
    try:
        result = ldp.exit_times(problem.system(), problem.to, problem.eps, methods, seed=problem.number, **sections)
    except ldp.ModelError as error:
        refused = {"log10_tau": math.nan, "status": "failed", "cause": "model_error", "note": str(error)}
        rows = dict.fromkeys([*methods, "answer"], refused)
    else:
        result = result.isel(eps=0)
        rows = {method: _row(result.sel({"method": method})) for method in methods}
        rows["answer"] = _row(result, prefix="answer_")
    return {
        "number": problem.number,
        "structure": str(problem.structure),
        "ratio": problem.barrier / problem.eps,
        "log10_tau": problem.log_tau / math.log(10),
        "seconds": time.process_time() - began,
        "rows": rows,
    }


def _row(result, prefix=""):
    return {field: result[prefix + field].item() for field in FIELDS if prefix + field in result}


def miss(record, method):
    """The value's distance from the truth, relative to the truth."""
    return 10 ** min(record["rows"][method]["log10_tau"] - record["log10_tau"], 300) - 1


def is_wrong(record, method):
    row = record["rows"][method]
    if row["status"] != "ok":
        return False
    if method not in REL_ERROR:
        return not abs(miss(record, method)) <= _answer_tolerance(record, method)
    errors = 1 if method == "pde" else STANDARD_ERRORS
    close = abs(miss(record, method)) <= REFERENCE_TOLERANCE + errors * row["rel_error"]
    return not (close and row["rel_error"] <= 1.1 * REL_ERROR[method])


def _answer_tolerance(record, method):
    """A tenth. An answer that is a sampler's value gets that sampler's tolerance, which is wider at these settings."""
    row = record["rows"][method]
    samplers = [record["rows"][sampler] for sampler in BUDGET if sampler in record["rows"]]
    if method == "answer" and any(sampler["log10_tau"] == row["log10_tau"] for sampler in samplers):
        return max(FORMULA_TOLERANCE, STANDARD_ERRORS * row["rel_error"]) + REFERENCE_TOLERANCE
    return FORMULA_TOLERANCE + REFERENCE_TOLERANCE


def wrong_rows(records):
    return [(record, method) for record in records for method in record["rows"] if is_wrong(record, method)]


def _share(count, total):
    return f"{count} of {total} ({count / max(total, 1):.1%})"


def _print_causes(records, method):
    causes = defaultdict(list)
    for record in records:
        row = record["rows"][method]
        if row["status"] != "ok":
            causes[row["status"], row.get("cause") or row["note"][:50]].append(record["number"])
    for (status, cause), numbers in sorted(causes.items(), key=lambda item: -len(item[1])):
        print(f"    {len(numbers):4} {status}, {cause}: {' '.join(map(str, numbers[:8]))}")


def report(records):
    finite = sum(math.isfinite(record["log10_tau"]) for record in records)
    seconds = sum(record["seconds"] for record in records)
    print(f"{len(records)} problems, {finite} with a finite mean, in {seconds:.0f} s of CPU")
    for method in (*METHODS, "answer"):
        asked = [record for record in records if method in record["rows"]]
        if not asked:
            continue
        good = [record for record in asked if record["rows"][method]["status"] == "ok"]
        wrong = sum(is_wrong(record, method) for record in good)
        line = f"{method}: ok {_share(len(good), len(asked))}, wrong {wrong}"
        if method in BUDGET:
            covered = sum(abs(miss(record, method)) <= 2 * record["rows"][method]["rel_error"] for record in good)
            line += f", within two errors {_share(covered, len(good))}"
        print(line)
        _print_causes(asked, method)
    for record, method in wrong_rows(records):
        row = record["rows"][method]
        values = f"log10 tau {row['log10_tau']:.4f} for {record['log10_tau']:.4f}, rel_error {row['rel_error']:.2g}"
        print(f"WRONG {record['number']} {method}: {values}; barrier/eps {record['ratio']:.1f}; {record['structure']}")


def show(problem, record):
    print(f"{problem.structure}; barrier/eps {record['ratio']:.1f}; exact log10 tau {record['log10_tau']:.6f}")
    print(f"system = ldp.System(**{problem.keys})\nto, eps = {problem.to!r}, {problem.eps}")
    for method, row in record["rows"].items():
        print(f"{method}: off by {miss(record, method):+.3g}, {row}")


def _numbers(text):
    ends = [int(part) for part in text.split(":")]
    return range(*ends) if len(ends) > 1 else range(ends[0], ends[0] + 1)


def _stored(path):
    lines = path.read_text().splitlines() if path and path.exists() else []
    return {record["number"]: record for record in map(json.loads, lines)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("numbers", type=_numbers, nargs="?", default=range(1000), help="N, or START:STOP[:STEP]")
    parser.add_argument("--methods", type=lambda text: text.split(","), default=METHODS, help="comma-separated")
    parser.add_argument("--dimensions", type=_numbers, help="only problems with so many variables, as N or START:STOP")
    parser.add_argument("--results", type=Path, help="a file of JSON lines, for one choice of the other options")
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other structures and numbers")
    parser.add_argument("--budget-factor", type=float, default=1, help="multiplies the samplers' budgets")
    arguments = parser.parse_args()

    stored = _stored(arguments.results)
    records = [stored[number] for number in arguments.numbers if number in stored]
    for number in arguments.numbers:
        if number in stored:
            continue
        problem = draw(number, arguments.seed)
        if arguments.dimensions and problem.structure.dimension not in arguments.dimensions:
            continue
        records.append(solve(problem, arguments.methods, arguments.budget_factor))
        if arguments.results:
            with arguments.results.open("a") as file:
                file.write(json.dumps(records[-1]) + "\n")
        if len(arguments.numbers) == 1:
            show(problem, records[-1])
    report(records)
    return bool(wrong_rows(records))


if __name__ == "__main__":
    sys.exit(main())
