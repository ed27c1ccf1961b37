"""The most trustworthy of the methods' values for one eps, and whether independent methods agree on it."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

Row = Mapping[str, Any]

STANDARD_ERRORS = 4
"""How far apart two samplers may be. An honest pair is further in one case of 16,000, so big studies stay quiet."""

_RANK = {"pde": 0, "monte_carlo": 1, "weighted_ensemble": 1, "refined": 2, "learned": 3}
_WITH_ERROR = ("pde", "monte_carlo", "weighted_ensemble")


def best_answer(rows: Mapping[str, Row]) -> dict[str, Any]:
    """`rows` holds `tau`, `log10_tau`, `rel_error`, `status` and `note` by method; the answer adds `agreement`."""
    ranked = sorted(rows, key=lambda method: (_RANK[method], rows[method]["rel_error"]))
    good = [method for method in ranked if rows[method]["status"] == "ok"]
    if not good:
        return _no_answer(rows, ranked)
    best = good[0]
    answer = {**rows[best], "method": best}
    if best not in _WITH_ERROR:
        note = "the limit eps -> 0, with no error bar; weighted_ensemble or pde would show how far it is from the truth"
        return answer | {"agreement": "asymptotic_only", "note": note}
    pairs = {pair: _agree(rows, *pair) for pair in combinations((m for m in good if m in _WITH_ERROR), 2)}
    if all(pairs.values()):
        return answer | {"agreement": "confirmed" if pairs else "single"}
    first, second = next(pair for pair, agree in pairs.items() if not agree)
    supported = any(agree and best in pair for pair, agree in pairs.items())
    note = (
        f"{first} gives {rows[first]['tau']:.5g} and {second} {rows[second]['tau']:.5g}, further apart than their "
        "errors allow; ask both for a smaller rel_error to see which one moves"
    )
    return answer | {"agreement": "conflict", "status": "ok" if supported else "unconverged", "note": note}


def _agree(rows: Mapping[str, Row], *pair: str) -> bool:
    first, second = (rows[method]["log10_tau"] * math.log(10) for method in pair)
    scatter = math.hypot(*(rows[method]["rel_error"] for method in pair if method != "pde"))
    return abs(first - second) <= STANDARD_ERRORS * scatter + ("pde" in pair and rows["pde"]["rel_error"])


def _no_answer(rows: Mapping[str, Row], ranked: list[str]) -> dict[str, Any]:
    """The best value that missed its tolerance, or else every method's reason."""
    for method in ranked:
        if math.isfinite(rows[method]["log10_tau"]):
            return {
                **rows[method],
                "method": method,
                "agreement": "single" if method in _WITH_ERROR else "asymptotic_only",
            }
    reasons: dict[str, list[str]] = {}
    for method in ranked:
        reasons.setdefault(rows[method]["note"], []).append(method)
    status = min(
        (row["status"] for row in rows.values()), key=("failed", "unconverged", "skipped", "not_applicable").index
    )
    note = " | ".join(f"{', '.join(methods)}: {reason}" for reason, methods in reasons.items())
    return {**rows[ranked[0]], "method": "", "agreement": "", "status": status, "note": note}
