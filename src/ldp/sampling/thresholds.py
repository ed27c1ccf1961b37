"""The tuned numbers that both samplers use. Each has its own beside these."""

SAFE = 0.95
"""A walker is lost where its drift decays faster than this over one step, as its shadow would then be unstable."""

STABLE = 0.8
"""The |lambda| dt of a first step. Heun's rule is stable below 2, and this leaves room for the shadow's double step."""

FAR = 1e6
"""A walker lost further than this from the attractor, in the system's scales, has run away."""
