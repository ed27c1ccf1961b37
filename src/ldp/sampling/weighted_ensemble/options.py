"""Settings of the weighted ensemble."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from ldp.model.options import Count, Many, Number, Options, Positive, Text

MOST_BINS = 2000
Resampler = Literal["systematic", "stratified", "residual", "multinomial"]


def _form(value: Any) -> str:
    return "<keys>" if isinstance(value, dict | Options) else "<plain>"


class Spread(Options):
    """Evenly spaced numbers."""

    first: Number = Field(alias="from", description="The first number.")
    last: Number = Field(alias="to", description="The last number.")
    points: Count = Field(gt=1, le=MOST_BINS, description="How many numbers there are.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if not self.first < self.last:
            raise ValueError("`from` must be less than `to`")
        return self

    @property
    def values(self) -> list[float]:
        return [self.first + (self.last - self.first) * i / (self.points - 1) for i in range(self.points)]


Edges = Annotated[Annotated[Many[Number], Tag("<plain>")] | Annotated[Spread, Tag("<keys>")], Discriminator(_form)]


class Segment(Options):
    """The straight line between two states."""

    first: Many[Text] = Field(alias="from", description="One end.")
    last: Many[Text] = Field(alias="to", description="The other end.")


class Progress(Options):
    """A progress coordinate."""

    of: Text = Field(description="An expression that grows towards the target.")
    edges: Edges | None = Field(None, description="Where its bins meet. If absent, a pilot run places them.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.edges is not None and (not self.cuts or self.cuts != sorted(set(self.cuts))):
            raise ValueError("`edges` must be one or more numbers in rising order")
        return self

    @property
    def cuts(self) -> list[float]:
        return self.edges.values if isinstance(self.edges, Spread) else self.edges or []


class OwnBins(Options):
    """Bins of the user's design."""

    voronoi: Many[Many[Text]] | None = Field(
        None, min_length=1, description="Centres: a walker belongs to the nearest. In one dimension, a list of numbers."
    )
    progress: Many[Progress] | None = Field(
        None, min_length=1, description="Progress coordinates. With `edges`, the bins are the cells of their grid."
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.voronoi is None) == (self.progress is None):
            raise ValueError("give either `voronoi` or `progress`")
        if len({axis.edges is None for axis in self.progress or ()}) > 1:
            raise ValueError("give `edges` for every progress coordinate, or for none")
        if (self.count or 0) > MOST_BINS:
            raise ValueError(f"these are {self.count} bins; give at most {MOST_BINS}")
        return self

    @property
    def count(self) -> int | None:
        """The number of bins, unless a pilot run places them."""
        if self.progress is None:
            return len(self.voronoi or ())
        return math.prod(len(axis.cuts) + 1 for axis in self.progress) if self.progress[0].cuts else None


class OwnAllocation(Options):
    """Shares of the walkers, beyond the one that each occupied bin keeps."""

    static: Many[Annotated[Number, Field(ge=0)]] | None = Field(None, description="A fixed share for each bin.")
    targeted: Text | None = Field(None, description="An expression whose weighted mean over a bin is the bin's share.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.static is None) == (self.targeted is None):
            raise ValueError("give either `static` or `targeted`")
        return self


class Density(Options):
    """The histogram of the weights."""

    of: Text | None = Field(None, description="The expression whose density is taken; the first variable if absent.")
    edges: Spread | None = Field(None, description="The edges of the cells. If absent, 64 cells cover the walkers.")


class WeightedEnsembleOptions(Options):
    """Weighted ensemble. Its cost grows only as (V/eps)^2, so it suits exits too rare for direct simulation."""

    rel_error: Positive = Field(
        0.02, lt=1, description="The error to reach, with the time step's bias, relative to tau."
    )
    budget: Count = Field(2 * 10**10, le=10**18, description="The most steps to take for one exit time.")
    replicas: Count = Field(32, gt=31, le=4096, description="The least number of independent runs.")
    walkers: Count | None = Field(None, le=10**6, description="Walkers in a replica, and at least one for each bin.")
    duration: Positive | None = Field(None, description="The time that a replica runs for, with its transient.")
    interval: Positive | None = Field(None, description="The time between two selections.")
    dt: Positive | None = Field(None, description="The time step. A value is ok only if its bias is shown to be small.")
    scheme: Literal["heun", "euler"] = Field(
        "heun", description="`euler` misses crossings between steps, so its values are never ok."
    )
    bins: Annotated[
        Annotated[Literal["automatic", "learned"], Tag("<plain>")] | Annotated[OwnBins, Tag("<keys>")],
        Discriminator(_form),
    ] = Field("automatic", description="From the exit paths, from the learned V, `{voronoi: }` or `{progress: }`.")
    allocation: (
        Annotated[
            Annotated[Literal["optimal", "uniform", "trivial"], Tag("<plain>")]
            | Annotated[OwnAllocation, Tag("<keys>")],
            Discriminator(_form),
        ]
        | None
    ) = Field(None, description="How bins share the walkers. If absent: optimal, or uniform in a finite-time run.")
    resampling: Resampler = Field("systematic", description="How the walkers of a bin are drawn from the old ones.")
    lattice: bool = Field(
        True, description="Spread the noise evenly over the walkers, which lowers the variance and biases nothing."
    )
    min_weight: Positive | None = Field(
        None, ge=1e-290, lt=1, description="A lighter bin is not split. If absent, far below what carries the flux."
    )
    run: Literal["steady_state", "finite_time"] = Field(
        "steady_state", description="Averages over time, or the course of `duration` from the initial walkers."
    )
    sink: Literal["recycle", "absorb", "none"] = Field(
        "recycle", description="A walker in the target goes back to `start`, is removed, or is left alone."
    )
    initial: (
        Annotated[
            Annotated[Literal["steady", "start"], Tag("<plain>")] | Annotated[Segment, Tag("<keys>")],
            Discriminator(_form),
        ]
        | None
    ) = Field(
        None,
        description="The pilot's steady state, the system's `start`, or evenly along `{from: , to: }`. "
        "If absent: steady, or start in a finite-time run.",
    )
    observables: dict[Text, Text] = Field({}, description="Named expressions to average. A condition counts as 0 or 1.")
    density: Density = Field(default_factory=Density, description="The histogram of the weights.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.run == "finite_time" and self.duration is None:
            raise ValueError("a finite-time run needs a `duration`")
        if self.sink == "absorb" and self.run == "steady_state":
            raise ValueError("`sink: absorb` leaves no steady state; use `run: finite_time` or `sink: recycle`")
        if self.scheme == "euler" and self.dt is None:
            raise ValueError("`scheme: euler` needs a `dt`")
        if self.static is not None and len(self.static) != self.own_bins:
            raise ValueError(
                f"`static` needs one share for each bin, but has {len(self.static)} for {self.own_bins} bins"
                if self.own_bins
                else "`static` needs `bins` with `voronoi` centres or with `edges`"
            )
        if self.walkers and self.walkers < (self.own_bins or 0):
            raise ValueError(f"{self.own_bins} bins need at least as many `walkers`")
        return self

    @property
    def needs_network(self) -> bool:
        return self.bins == "learned"

    @property
    def own_bins(self) -> int | None:
        """The number of bins, if the user has fixed them."""
        return self.bins.count if isinstance(self.bins, OwnBins) else None

    @property
    def static(self) -> list[float] | None:
        return self.allocation.static if isinstance(self.allocation, OwnAllocation) else None

    @property
    def targeted(self) -> str | None:
        return self.allocation.targeted if isinstance(self.allocation, OwnAllocation) else None
