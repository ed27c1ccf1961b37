"""The tuned numbers that both samplers use. Each has its own beside these."""

SAFE = 0.95
"""A walker is lost where its drift decays faster than this over one step, as its shadow would then be unstable."""

STABLE = 0.8
"""The |lambda| dt of a first step. Heun's rule is stable below 2, and this leaves room for the shadow's double step."""

FAR = 1e6
"""A walker lost further than this from the attractor, in the system's scales, has run away."""

BIAS_SHARE = 1 / 3
"""The step is chosen for a bias of this part of the standard error, which then adds 5 % to the whole error."""

LOSSY_RUNS = 5
"""Paths that leave the model's domain in this many runs, each with half the step, would do so at any step."""

CHECKED_PATHS = 256
"""`simulate` runs at least this many paths, since fewer would not show the bias of the step."""

LEAST_SPREAD = 1e-3
"""The part of a variable's range that `simulate` takes for its spread where the noise gives it less."""
