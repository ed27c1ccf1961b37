"""What NumPy has only in releases later than the oldest that ldp supports."""

import numpy as np


def _matvec(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.matmul(matrix, np.asarray(vector)[..., None])[..., 0]


matvec = getattr(np, "matvec", _matvec)
"""Stacks of matrices times stacks of vectors."""
