"""Settings of direct simulation."""

from pydantic import Field

from ldp.model.options import Count, Options, Positive


class MonteCarloOptions(Options):
    """Direct simulation. It costs about 1.5 tau / (dt rel_error^2) steps, so it suits V/eps up to 10 or so."""

    rel_error: Positive = Field(
        0.01, lt=1, description="The error to reach, with the time step's bias, relative to tau."
    )
    budget: Count = Field(
        10**10, le=10**18, description="The most steps to take for one exit time. A value that needs more is skipped."
    )
    dt: Positive | None = Field(
        None, description="The time step, chosen by a pilot run if absent. Its bias is measured in either case."
    )
