"""The tuned numbers that decide the status of the backward equation's value."""

# Where a variable's range ends.
DIP = 1e-10
"""A positive function that dips to this fraction of its neighbouring samples has a zero there, but for rounding."""
CARRIED = 1e-9
"""An outward drift above this fraction of the typical one carries paths across a zero of the noise."""
QUIET_NOISE = 1e-7
QUIET_DRIFT = 1e-4
"""Paths cannot pass an end where the variance and the outward drift are below these fractions of their usual sizes."""
POLE = 1e7
"""Nor one where the inward drift is this many times its usual size."""
SAME_PLACE = 1e-9
"""Ends this close, in the variable's scale, are one: they are found to about 1e-12."""
STUCK_NOISE = 1e-12
STUCK_DRIFT = 1e-8
"""Paths stay on an end where the variance and the drift across it are below these fractions of their usual sizes."""
REACHABLE_NOISE = 1e-10
"""The relative variance a millionth of the way from such an end: 1e-6 if paths reach it, 1e-12 if they never do."""

# One variable.
LINE_MARGIN = 1000
"""The quadrature is so cheap that it aims this many times below the error asked for."""
MAX_CELLS = 400_000
"""About half a second for each grid."""
FINEST = 1e-10
"""A finite end is approached to this fraction of the interval; a geometric series covers the rest."""
REACHES = (5, 8, 11, 15, 20, 28, 40)
"""An infinite end is approached to 2 to these powers times the interval's length, until the tail is known."""
DIVERGENT = 1 - 1e-4
"""A tail has no finite sum if each octave holds this multiple of the time in the one before."""
INTEGRABLE = 1e-6
"""Paths reach an end where the scale density follows a power of the distance that is this far above -1."""
BEND = 0.02
SPREAD = 0.03
"""A cell is halved until the drift over the diffusivity, and the diffusivity, vary by about these fractions in it."""

# Two variables.
DEEPEST = 200
"""Past this barrier over eps no mesh is tried: the default budget runs out well before it."""
MARGIN = 16
"""The first box holds the states whose action is within this many eps of the target's."""
WORTH_CHECKING = 50
"""A higher degree is tried once the doubts are within this many tolerances: two more degrees gain about that."""
LAST_CHECK = 3
"""On the last mesh that the budget allows, it is tried with doubts up to this, so as to give some value."""
SLOW_GAIN = 0.15
"""If one degree leaves more than this share of the doubts, tau has a corner, and a finer mesh pays better."""
CORNER_FACTOR = 6
"""The error is enlarged by 1 plus this times that share, as the changes still to come then add up."""
STEADY_LEAK = 0.3
"""A leak is real, and no artefact of coarse cells, if one more degree changes it by less than this fraction."""
UNDEFINED_STRIKES = 5
"""Paths do reach undefined states if that many meshes, each finer there, all say so."""
MAX_PINS = 40
"""Each pin costs one more solve with the sparse factors."""
LINGERING = 1e10
"""A pin is added where paths stay for this many steps of the discrete process: rounding then costs 1e-5."""
