"""The tuned numbers of several states, and the causes that only they have."""

from ldp.model.findings import Cause

MOST_STATES = 32
"""Each state costs as much as an exit by every method. A periodic landscape has no end of them."""
SAME_STATE = 1e-4
"""Two stable points are one if they are this close, in units of the fluctuations at V = 1."""
LARGEST_ERROR = 0.05
"""Of an `ok` rate, occupancy or time, as for the formula."""
ROUGH_ERROR = 0.3
ROUGH_MARGIN = 2.0
"""A rate whose only fault is a larger error, up to the first of these, is taken to be off by so many times that."""
UNKNOWN_ERROR = 15.0
"""The natural logarithm of the factor by which any other rate that is not `ok` is taken to be uncertain."""
ARRIVED = 2.0
"""A descent has reached a state if it ends within this many radii of the ellipsoid about it."""

ROUGH_RATE = Cause("rough_rate", "unconverged", "see `rates` for the cause, or add another method")
LARGE_ERROR = Cause("large_error", "unconverged", "use another method at this eps")
RARE_RATE = Cause("rare_rate", "unconverged", "use `refined`, or a larger eps")
BRIEF_STAYS = Cause("brief_stays", "unconverged", "use a smaller eps, at which the states are distinct")
MISSING_STATE = Cause("missing_state", "unconverged", "add it to `states`, or write `states: find`")
DISCONNECTED = Cause("disconnected", "not_applicable", "look for a runaway or a cycle, or raise `effort`")
