import math

import pytest

from ldp.study.answers import best_answer


def row(tau=math.nan, error=math.nan, status="ok", note=""):
    return {"tau": tau, "log10_tau": math.log10(tau), "rel_error": error, "status": status, "note": note}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ({"refined": row(90), "monte_carlo": row(101, 0.01), "pde": row(100, 1e-4)}, ("pde", "confirmed", "ok")),
        (
            {"monte_carlo": row(100, 0.03), "weighted_ensemble": row(103, 0.02)},
            ("weighted_ensemble", "confirmed", "ok"),
        ),
        ({"monte_carlo": row(110, 0.01), "pde": row(100, 1e-4)}, ("pde", "conflict", "unconverged")),
        (
            {"monte_carlo": row(110, 0.01), "weighted_ensemble": row(99, 0.02), "pde": row(100, 1e-4)},
            ("pde", "conflict", "ok"),
        ),
        (
            {"refined": row(100), "pde": row(50, 0.5, "unconverged"), "monte_carlo": row(100, 0.01)},
            ("monte_carlo", "single", "ok"),
        ),
        ({"learned": row(100), "refined": row(100)}, ("refined", "asymptotic_only", "ok")),
        (
            {"pde": row(status="not_applicable"), "monte_carlo": row(9, 0.3, "unconverged")},
            ("monte_carlo", "single", "unconverged"),
        ),
    ],
)
def test_choice_and_agreement(rows, expected):
    answer = best_answer(rows)
    assert (answer["method"], answer["agreement"], answer["status"]) == expected


def test_with_no_value_every_reason_is_given():
    answer = best_answer(
        {"pde": row(status="not_applicable", note="5-D"), "monte_carlo": row(status="skipped", note="budget")}
    )
    assert (answer["status"], answer["note"]) == ("skipped", "pde: 5-D | monte_carlo: budget")
