"""The study file: systems, their exits, and the options of each method, which the method packages own."""

from itertools import product
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from ldp.asymptotics.learned.options import LearnedOptions
from ldp.asymptotics.options import RefinedOptions
from ldp.model.errors import ModelError, suggestion
from ldp.model.options import Count, Many, Options, Seed, Text
from ldp.model.spec import Named, SystemSpec
from ldp.pde.options import PdeOptions
from ldp.quasipotential.options import GaussNewtonOptions, PaperOptions
from ldp.sampling.monte_carlo.options import MonteCarloOptions
from ldp.sampling.weighted_ensemble.options import WeightedEnsembleOptions

MAX_VALUES = 10_000
MAX_POINTS = 10_000_000

MethodName = Literal["learned", "refined", "pde", "monte_carlo", "weighted_ensemble"]
METHODS = get_args(MethodName)
SAMPLERS = ("monte_carlo", "weighted_ensemble")


def _method(name: Any) -> Any:
    if name not in METHODS:
        raise ModelError(f"'{name}' is no method; {suggestion(str(name), METHODS)}")
    return name


def _either(plain: Any, keyed: Any) -> Any:
    """A value of the type `keyed` where a mapping is given, and of the type `plain` otherwise."""
    which = Discriminator(lambda given: "<keyed>" if isinstance(given, dict | Options) else "<plain>")
    return Annotated[Annotated[plain, Tag("<plain>")] | Annotated[keyed, Tag("<keyed>")], which]


Distinct = AfterValidator(lambda values: list(dict.fromkeys(values)))
Present = BeforeValidator(lambda given: {} if given is None else given)
Filled = Field(min_length=1, max_length=MAX_VALUES)


class Range(Options):
    """Values from one end to the other, both included."""

    first: Text = Field(alias="from")
    last: Text = Field(alias="to")
    points: Annotated[Count, Field(le=MAX_VALUES)]


Values: Any = _either(Annotated[Many[Text], Filled], Range)
To: Any = _either(Text, dict[str, Any])


class Sweep(Options):
    sweep: Values = Field(description="The parameter's values: a list, or an even range.")


Parameter: Any = _either(Text, Sweep)


class ExitSpec(Options):
    to: To = Field(description="A condition, `{attractor: guess}` or `basin`.")
    eps: Values = Field(description="Noise intensities: a list, or a range that is even in 1/eps.")


class Runs(Options):
    """One network is trained for each size and seed."""

    n_points: Annotated[Many[Annotated[Count, Field(gt=9, le=MAX_POINTS)]], Filled, Distinct] = Field(
        [1000], description="Sizes of the collocation set."
    )
    seeds: Annotated[Many[Seed], Filled, Distinct] = Field([0], description="Seeds of the points and first weights.")

    def each(self) -> list[tuple[int, int]]:
        return list(product(self.n_points, self.seeds))


class GaussNewtonRuns(GaussNewtonOptions, Runs):
    pass


class PaperRuns(PaperOptions, Runs):
    pass


class Training(Options):
    """The recipes to train by. With none named, it is `gauss_newton`."""

    gauss_newton: Annotated[GaussNewtonRuns | None, Present] = None
    paper: Annotated[PaperRuns | None, Present] = None

    def recipes(self) -> dict[str, GaussNewtonRuns | PaperRuns]:
        return {name: runs for name, runs in self if runs is not None} or {"gauss_newton": GaussNewtonRuns()}


class Sharded(Options):
    shards: Annotated[Count, Field(le=1000)] | None = Field(
        None, description="The number of jobs that share one estimate. By default it grows with the budget."
    )


class MonteCarloJobs(MonteCarloOptions, Sharded):
    pass


class WeightedEnsembleJobs(WeightedEnsembleOptions, Sharded):
    pass


def own_options(section: Options) -> dict[str, Any]:
    """A section's settings without those that only say which jobs to make."""
    return section.model_dump(mode="json", by_alias=True, exclude={*Runs.model_fields, *Sharded.model_fields})


class Sections(Options):
    """What a study sets for all systems, and a system may set for itself."""

    methods: Annotated[Many[Annotated[MethodName, BeforeValidator(_method)]], Filled, Distinct] = list(METHODS)
    training: Training = Field(default_factory=Training)
    learned: LearnedOptions = Field(default_factory=LearnedOptions)
    refined: RefinedOptions = Field(default_factory=RefinedOptions)
    pde: PdeOptions = Field(default_factory=PdeOptions)
    monte_carlo: MonteCarloJobs = Field(default_factory=MonteCarloJobs)
    weighted_ensemble: WeightedEnsembleJobs = Field(default_factory=WeightedEnsembleJobs)
    seed: Seed = Field(0, description="Every random stream derives from this and its job's name.")


class Published(Options):
    """Errors from a publication, by size of the collocation set, to stand beside the measured ones."""

    source: Text
    e_V: dict[Count, float] = {}
    e_l: dict[Count, float] = {}


class SystemEntry(Sections, SystemSpec):
    parameters: Annotated[dict[str, Parameter], Named] = Field({}, description="Named numbers, or `{sweep: values}`.")
    exits: Annotated[dict[str, ExitSpec], Filled]
    published: Published | None = None


class StudySpec(Sections):
    systems: Annotated[dict[str, dict[str, Any]], Filled]


def inherited(study: dict[str, Any], system: dict[str, Any]) -> dict[str, Any]:
    """A system's entry with the study's sections filled in: key by key, except that `training` is replaced whole."""
    entry = {name: study[name] for name in Sections.model_fields if name in study} | system
    for name in Sections.model_fields.keys() - {"training"}:
        if isinstance(study.get(name), dict) and isinstance(system.get(name), dict):
            entry[name] = study[name] | system[name]
    return entry
