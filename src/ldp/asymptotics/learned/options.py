"""Settings of the `learned` method."""

from pydantic import Field

from ldp.model.options import Options, Positive


class LearnedOptions(Options):
    """Cut-offs of the path integral, as distances in the system's own units. By default it is taken to its limits."""

    delta1: Positive | None = Field(
        None, description="End the path this far along the saddle's unstable direction; the paper uses 0.05."
    )
    delta2: Positive | None = Field(
        None, description="Leave out the path this near the attractor; the paper uses 0.01."
    )
