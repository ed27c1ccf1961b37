"""Why a value is not `ok`: a typed cause with its remedy. One cause has one status, whichever method meets it.

The causes here concern the problem itself, so several methods can meet them. Each method defines its own beside it.
"""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "unconverged", "not_applicable", "skipped", "failed"]


@dataclass(frozen=True)
class Cause:
    """`name` is stored in results as `cause`. Programs and tests match that, and never the wording of a note."""

    name: str
    status: Status
    remedy: str


@dataclass(frozen=True)
class Finding:
    """A cause as one method met it. `point` is where, if it has a place; `remedy` replaces the cause's usual one."""

    cause: Cause
    evidence: str
    point: tuple[float, ...] | None = None
    remedy: str = ""

    @property
    def note(self) -> str:
        return f"{self.evidence}; {self.remedy or self.cause.remedy}"


class Refusal(Exception):
    """A method ends without a value."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.note)
        self.finding = finding


NO_WALLS = Cause(
    "no_walls", "not_applicable", "give `to` as a condition such as x >= 0, or as {attractor: ...} for another state"
)
RUNAWAY = Cause("runaway", "not_applicable", "add that way out to `to` with `or`, or keep paths from it with `bounds`")
UNDEFINED = Cause(
    "undefined", "not_applicable", "reflect paths at the edge of the model's domain with `bounds`, or add it to `to`"
)
ABSORBED = Cause("absorbed", "not_applicable", "add that place to `to` with `or`")
UNREACHABLE = Cause("unreachable", "not_applicable", "check `to`, `bounds`, and that the noise can drive paths there")
SIDE_WELL = Cause(
    "side_well", "unconverged", "for the direct paths alone, add the way to that well to `to`, or bar it with `bounds`"
)
NARROW_FEATURE = Cause("narrow_feature", "unconverged", "widen the feature if the model allows, or use another method")
OVER_BUDGET = Cause("over_budget", "skipped", "raise the method's `budget` or `rel_error`")
