"""The tuned numbers of direct simulation."""

FEWEST_PATHS = 400
"""With fewer, the mean of exponential times is too skewed for its standard error to hold."""

SPARE_PATHS = 1.08
"""A run has this many times the paths that the pilot's scatter asks for, so that it seldom needs more."""

TRIAL_PATHS = 64
"""The first paths, which show whether tau is within the budget at all."""

TRIAL_LENGTH = 3
"""A trial path runs for this many times the longest mean that the budget would allow."""

UNFINISHED_SHARE = 0.25
"""If more of the trial paths than this have not exited by then, the mean is twice too long for the budget."""

STRAGGLER = 40
"""A path may take this many times the mean. Of exponential times, one in 2e17 would take longer."""

FORMULA_MARGIN = 30
"""The formula is only asymptotic, so it skips a run only if that would take this many budgets."""

ASYMPTOTIC = 0.5
"""The time step is extrapolated only from a pilot whose shadows differ by less than this."""

MOST_SHRINK = 0.1
"""The step is not extrapolated further: a run at this part of it costs little beside one at a wrong guess."""
