"""Field types for the lists in a study, which methods and questions share."""

from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from ldp.model.options import Options

MAX_VALUES = 10_000

Distinct = AfterValidator(lambda values: list(dict.fromkeys(values)))
Filled = Field(min_length=1, max_length=MAX_VALUES)


def either(plain: Any, keyed: Any) -> Any:
    """A value of the type `keyed` where a mapping is given, and of the type `plain` otherwise."""
    which = Discriminator(lambda given: "<keyed>" if isinstance(given, dict | Options) else "<plain>")
    return Annotated[Annotated[plain, Tag("<plain>")] | Annotated[keyed, Tag("<keyed>")], which]
