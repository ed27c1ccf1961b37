"""What is known of a channel's time beyond the leading order, and the causes of an error that is large or unknown."""

import math
from dataclasses import dataclass

from ldp.model.findings import Cause

_REMEDY = "use another method at this eps"
NO_NEXT_TERM = Cause("no_next_term", "unconverged", _REMEDY)
HIGHER_TERMS = Cause("higher_terms", "unconverged", _REMEDY)
OMITTED_CHANNEL = Cause("omitted_channel", "unconverged", _REMEDY)
LEADING_ORDER = Cause("leading_order", "unconverged", "use `refined`, which adds the next term")

CAUSES = {cause.name: cause for cause in (NO_NEXT_TERM, HIGHER_TERMS, OMITTED_CHANNEL, LEADING_ORDER)}


@dataclass(frozen=True)
class Effect:
    """Something that the formula leaves out, of relative size `size * eps^power * exp(-gap / eps)`; NaN if unknown."""

    cause: Cause
    evidence: str
    size: float = math.nan
    power: float = 0.0
    gap: float = 0.0


@dataclass(frozen=True)
class Expansion:
    """The leading order times 1 + correction_sqrt sqrt(eps) + correction eps is off by the `effects`."""

    correction_sqrt: float = math.nan
    correction: float = math.nan
    effects: tuple[Effect, ...] = ()
