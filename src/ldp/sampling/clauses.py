"""Which part of a target paths enter first."""

import numpy as np
import xarray as xr


def with_clause_shares(result: xr.Dataset, shares: np.ndarray, errors: np.ndarray) -> xr.Dataset:
    """`result` with the chance of each clause and its standard error. Both are NaN for one that nothing entered."""
    if len(shares) < 2:
        return result
    shares = np.where(shares > 0, shares, np.nan)
    return result.assign(
        clause_share=("clause", shares, {"long_name": "chance that this clause is entered first", "units": "1"}),
        clause_share_error=("clause", errors / shares, {"long_name": "relative error of clause_share", "units": "1"}),
    )
