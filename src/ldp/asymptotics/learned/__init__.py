"""Exit paths, prefactors and the stationary density from a trained network."""
