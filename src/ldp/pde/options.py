"""Settings of the backward-equation solver."""

from pydantic import Field

from ldp.model.options import Count, Options, Positive


class PdeOptions(Options):
    """The defaults need no tuning: the solver chooses its own domain and mesh."""

    rel_error: Positive = Field(1e-3, lt=1, description="Largest relative error of tau that counts as converged.")
    budget: Count = Field(
        220_000, description="Triangles that one two-dimensional value may solve on, over all meshes."
    )
