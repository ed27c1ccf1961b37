"""What a plan is made from: a system at one point of its sweeps, with its exits and settings."""

from dataclasses import dataclass
from typing import Any

from ldp.model.system import System
from ldp.model.targets import Target


@dataclass(frozen=True)
class Exit:
    """`note` says why there is no `target` in this case."""

    name: str
    eps: list[float]
    target: Target | None
    note: str = ""


@dataclass(frozen=True)
class Case:
    """`system` is None where the attractor's branch has ended. The `anchor` is the case that the guess fits best."""

    name: str
    swept: dict[str, float]
    entry: Any
    """The system's entry in the study, with the study's sections filled in."""
    system: System | None
    exits: dict[str, Exit]
    anchor: bool

    @property
    def labels(self) -> dict[str, Any]:
        return {"system": self.name, "parameters": self.swept}
