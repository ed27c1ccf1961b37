"""The tuned numbers that decide what counts as a narrow feature, an irregular wall or a jump."""

PHASE_STEP = 0.5
"""No function turns much while its phase changes by this, so four Gauss points integrate a cell to 1e-6."""

MOST_CELLS = 30_000
"""Cells refined at once along a line. Ripples that need more are known to be narrow long before."""

SMALLEST_CELL = 1e-14
"""Relative to its distance from the origin, a shorter cell is rounding error: what is left in it is singular."""

GENTLE_POWER = 8
"""Whole powers up to this bend on the scale of their base, like any polynomial drift."""

SAME_FEATURE = 12.0
"""Bends within this many widths of each other are one feature, as the two flanks of a bump are."""

TAIL = 4.0
"""Widths beyond its outer bend at which a feature is over: a Gaussian is down to 1e-6, a tanh's slope to 1e-3."""

LONG_TAIL = 30.0
"""Widths over which a feature's effect is summed, where there is room: a Lorentzian is down to 1e-3."""

WALL_BEND = 3.0
"""A wall is regular as far as its values stay within this factor of its tangent's."""

REGULAR_WALL = 0.05
"""A wall that is regular over this fraction of its distance from the attractor is resolved by every method."""

JUMP = 1e-9
"""A potential whose two sides differ by less than this, relative to its size nearby, is continuous."""
