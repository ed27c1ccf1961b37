"""Settings of the `refined` method."""

from pydantic import Field

from ldp.model.options import Count, Options, Positive


class RefinedOptions(Options):
    barrier_tolerance: Positive = Field(
        1e-6, ge=1e-9, description="largest relative change of the barrier under refinement that counts as converged"
    )
    prefactor_tolerance: Positive = Field(
        1e-4, ge=1e-6, description="largest relative change of the prefactor under refinement that counts as converged"
    )
    effort: Count = Field(
        1, le=100, description="multiplies the number of starts in the searches for fixed points and for paths"
    )
    every_saddle: bool = Field(
        False, description="keep the lowest channels through every saddle and wall, however far above the least action"
    )
