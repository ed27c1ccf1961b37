"""The most trustworthy of the methods' values for one eps, and whether independent methods agree on it."""

import math
from collections.abc import Mapping
from itertools import combinations

from ldp.engine.interfaces import Row
from ldp.engine.methods import METHODS

STANDARD_ERRORS = 4
"""How far apart two samplers may be. An honest pair is further in one case of 16,000, so big studies stay quiet."""
FORMULA_ERRORS = 2
"""A formula's error is an estimate and no bound, so it is allowed this many."""

_WORST_FIRST = ("failed", "unconverged", "skipped", "not_applicable")


def best_answer(rows: Mapping[str, Row]) -> Row:
    """`rows` holds the cells of `exit_times` by method. The answer adds `method` and `agreement`."""
    ranked = sorted(rows, key=lambda method: (METHODS[method].rank, rows[method]["rel_error"]))
    good = [method for method in ranked if rows[method]["status"] == "ok"]
    answer = _judged(rows, good) if good else _no_answer(rows, ranked)
    if math.isnan(answer["tau_direct"]):
        direct = next((rows[method] for method in ranked if not math.isnan(rows[method]["tau_direct"])), answer)
        answer |= {name: direct[name] for name in ("tau_direct", "detour_chance")}
    return answer


def _is_formula(method: str) -> bool:
    return METHODS[method].kind == "formula"


def _judged(rows: Mapping[str, Row], good: list[str]) -> Row:
    best = good[0]
    answer = {**rows[best], "method": best}
    if _is_formula(best):
        return answer | {"agreement": "asymptotic_only"}
    # The formulas share their paths and their error, so they are no check of each other.
    witnesses = good + [method for method, row in rows.items() if row["cause"] == "contradicted"]
    pairs = [pair for pair in combinations(witnesses, 2) if not all(map(_is_formula, pair))]
    conflicts = [pair for pair in pairs if not _agree(rows, *pair)]
    if not conflicts:
        return answer | {"agreement": "confirmed" if pairs else "single"}

    first, second = conflicts[0]
    note = (
        f"{first} gives {rows[first]['tau']:.5g} and {second} {rows[second]['tau']:.5g}, further apart than their "
        "errors allow; ask for a smaller rel_error to see which one moves"
    )
    supported = any(best in pair and pair not in conflicts for pair in pairs)
    opposed = any(pair[0] == best and not _is_formula(pair[1]) for pair in conflicts)
    status = "unconverged" if opposed and not supported else "ok"
    return answer | {"agreement": "conflict", "status": status, "cause": "conflict", "note": note}


def _agree(rows: Mapping[str, Row], *pair: str) -> bool:
    def errors(kind: str) -> list[float]:
        return [rows[method]["rel_error"] for method in pair if METHODS[method].kind == kind]

    first, second = (rows[method]["log10_tau"] * math.log(10) for method in pair)
    scatter = STANDARD_ERRORS * math.hypot(*errors("sampler"))
    return abs(first - second) <= scatter + sum(errors("grid")) + FORMULA_ERRORS * sum(errors("formula"))


def _no_answer(rows: Mapping[str, Row], ranked: list[str]) -> Row:
    """The best value that missed its tolerance, or else every method's reason."""
    for method in ranked:
        if not math.isnan(rows[method]["log10_tau"]):
            agreement = "asymptotic_only" if _is_formula(method) else "single"
            return {**rows[method], "method": method, "agreement": agreement}
    reasons: dict[str, list[str]] = {}
    for method in ranked:
        reasons.setdefault(rows[method]["note"], []).append(method)
    worst = min(ranked, key=lambda method: _WORST_FIRST.index(rows[method]["status"]))
    note = " | ".join(f"{', '.join(methods)}: {reason}" for reason, methods in reasons.items())
    return {**rows[worst], "method": "", "agreement": "", "note": note}
