"""The variables that results in one and in two dimensions share."""

from typing import Any

import numpy as np

from ldp.model.targets import Target


def accounted_for(wells: np.ndarray, domain: np.ndarray) -> dict[str, Any]:
    """What a value includes, so that it can be told from one that misses a well which another method has found."""
    return {
        "wells": (("well", "variable"), wells, {"long_name": "stable states whose time is included"}),
        "domain": (("variable", "end"), domain, {"long_name": "lower and upper end of the states that were solved on"}),
    }


def clause_at(target: Target, x: np.ndarray) -> np.ndarray:
    """Which of the target's clauses each point on its wall belongs to: the nearest, to first order."""
    system = target.system
    slopes = system.function(system.derivative(target.walls))(x) * system.scales
    depths = np.nan_to_num(target.heights(x) / np.linalg.norm(slopes, axis=-1), nan=-np.inf)
    return np.argmax([depths[..., list(clause)].min(axis=-1) for clause in target.clauses], axis=0)


def shares_of_clauses(shares: np.ndarray, errors: np.ndarray) -> dict[str, Any]:
    """A share that is not known is NaN."""
    return {
        "clause_share": ("clause", shares, {"long_name": "chance of entering this part of the target first"}),
        "clause_share_error": ("clause", errors, {"long_name": "relative error of clause_share", "units": "1"}),
    }
