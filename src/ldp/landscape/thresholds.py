"""The tuned numbers that decide what a fixed point is, and where a trajectory ends."""

FLAT = 1e-6
"""An eigenvalue whose real part is below this fraction of the attractor's slowest rate counts as zero."""
SAME_POINT = 1e-4
"""Roots this close, relative to their distance from the attractor, are one: a double root has only half its digits."""
ON_BOUND = 1e-8
"""A root this far past a bound, relative to its distance from the attractor, lies on it but for rounding."""
HOME = 1e-3
"""A trajectory is home once it is this many times closer to the attractor than it began."""
AT_REST = 1e-5
"""A trajectory is at rest this close to a stable point, relative to its distance: ten times the solver's tolerance."""
FAR = 1e6
"""A trajectory has run away once it is this many times further from the attractor than it began."""
LONGEST = 1e7
"""A trajectory is followed for at most this many of the attractor's slowest relaxation times."""
BLOW_UP = 1e8
"""Outward motion at this multiple of the attractor's fastest rate is a runaway, even if it overflows before `FAR`."""
