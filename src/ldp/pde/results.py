"""The variables that results in one and in two dimensions share."""

from typing import Any

import numpy as np


def accounted_for(wells: np.ndarray, domain: np.ndarray) -> dict[str, Any]:
    """What a value includes, so that it can be told from one that misses a well which another method has found."""
    return {
        "wells": (("well", "variable"), wells, {"long_name": "stable states whose time is included"}),
        "domain": (("variable", "end"), domain, {"long_name": "lower and upper end of the states that were solved on"}),
    }
