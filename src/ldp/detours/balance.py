"""What the detours amount to at one eps: which of them matter, and what the paths that take none would give."""

import math
from functools import cached_property

from ldp.detours import thresholds
from ldp.detours.places import Place
from ldp.detours.weights import Direct, Weights


class Balance:
    """`losses` are the ends from which the mean is infinite or meaningless, likeliest first.

    `edges` are ends of the model's domain that paths must climb to. They change the mean only by their chance.
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        ends = [end for end in weights.ends if end.kind != "target"]
        ends.sort(key=weights.log_chance.__getitem__, reverse=True)
        self.edges = [end for end in ends if self._is_uphill_edge(end)]
        likely = [end for end in ends if weights.log_chance[end] >= math.log(thresholds.RAREST)]
        self.losses = [end for end in likely if end not in self.edges]

    @property
    def rests_on_tails(self) -> bool:
        """Whether every loss is a tail of the density that was judged to diverge, which a quadrature judges better."""
        return all(edge.is_endless for edge in self.weights.skeleton.edges if edge.end in self.losses)

    def _is_uphill_edge(self, end: Place) -> bool:
        ways = (edge for edge in self.weights.skeleton.edges if edge.end is end)
        return end.kind == "undefined" and all(edge.profile.actions[-1] >= 0 for edge in ways)

    @cached_property
    def side_wells(self) -> list[Place]:
        """The wells that few paths visit and that add notably to the mean, the costliest first."""
        weights = self.weights
        rare = [place for place in weights.places if weights.log_chance[place] < math.log(thresholds.RARE)]
        rare = [place for place in rare if place not in weights.skeleton.starts]
        least = weights.log_time_in([place for place in weights.places if place not in rare])
        notable = [place for place in rare if weights.log_time[place] > least + math.log(thresholds.NOTABLE)]
        return sorted(notable, key=weights.log_time.__getitem__, reverse=True)

    @cached_property
    def detours(self) -> list[Place]:
        notable = [end for end in self.edges if self.weights.log_chance[end] > math.log(thresholds.NOTABLE)]
        return self.losses + self.side_wells + notable

    @cached_property
    def direct(self) -> Direct:
        return self.weights.direct(self.detours)

    def place_text(self, place: Place) -> str:
        where = self.weights.skeleton.ham.text(place.z)
        return {
            "well": f"fall into the well at {where}",
            "cycle": f"fall onto the attractor through {where}",
            "plateau": f"stray onto the plateau at {where}",
            "runaway": f"run away past {where}",
            "absorbed": f"get stuck for ever at {where}, where the noise vanishes",
            "undefined": f"reach {where}, where the drift or the noise is undefined",
        }[place.kind]

    def chance_text(self, place: Place) -> str:
        """Such as "about 1 in 3e+08 of the paths fall into the well at (1)"."""
        log_chance = self.weights.log_chance[place]
        if log_chance > math.log(0.1):
            return f"about {math.exp(log_chance):.0%} of the paths {self.place_text(place)}"
        return f"about 1 in {number_text(-log_chance)} of the paths {self.place_text(place)}"


def number_text(logarithm: float) -> str:
    """A number to two digits, from its natural logarithm."""
    if abs(logarithm) < 700:
        return f"{float(f'{math.exp(logarithm):.2g}'):g}"
    return f"1e{logarithm / math.log(10):+.0f}" if math.isfinite(logarithm) else "infinity"
