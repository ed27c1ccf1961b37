"""Systems and exit sets: one symbolic form, from which the NumPy, torch and Numba code is generated."""
