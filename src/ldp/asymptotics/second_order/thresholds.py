"""The tuned numbers that decide whether the formula is `ok` at one eps."""

LARGEST_ERROR = 0.05
"""The formula is `ok` up to this estimated relative error."""

ROUGH_ERROR = 1.0
"""Up to this estimated error, the formula is good to a factor of a few."""

ROUGH_BARRIER = 3.0
"""Where the error is unknown, the least barrier / eps at which the formula is taken to be that good."""

NEGLIGIBLE = 1e-3
"""A channel with a smaller share of the rate is counted wholly as error if its next term is unknown."""
