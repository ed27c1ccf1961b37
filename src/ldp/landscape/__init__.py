"""The noiseless flow: its roots, trajectories, fixed points and basins, and small Markov chains among its wells."""
