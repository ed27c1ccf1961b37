"""Steady-state averages over independent replicas, their errors, and where the transient ends.

Weight passes from well to well far too slowly to settle within a run. So each colour is averaged by itself, and the
colours are combined by the stationary vector of the rates seen between them. With one well this is the plain mean.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ldp.landscape.chains import stationary
from ldp.sampling.weighted_ensemble import thresholds


def colour_factors(held: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """What turns sums over each colour (..., colour) into parts of a steady-state mean. NaN if a well is never left."""
    empty = held == 0
    time = np.where(empty, 1.0, held)
    rates = flows / time[..., None]
    # The chain needs a first state to which all others lead.
    first = first_held(held.reshape(-1, held.shape[-1])[0])
    rates[..., first] += empty
    return np.roll(stationary(np.roll(rates, -first, axis=(-2, -1))), first, axis=-1) / time


def first_held(held: np.ndarray) -> int:
    """The first colour that walkers have had. From a start elsewhere, they may never come to the attractor's."""
    return int(np.argmax(held > 0))


def leave_one_out(values: np.ndarray) -> np.ndarray:
    """The sum over replicas, and after it each sum without one. Nothing is subtracted, as one may dwarf the rest."""
    zero = np.zeros_like(values[:1])
    before, after = np.cumsum([*zero, *values], axis=0), np.cumsum([*zero, *values[::-1]], axis=0)[::-1]
    return np.concatenate([before[-1:], before[:-1] + after[1:]])


def jackknife(estimates: np.ndarray) -> np.ndarray:
    """The standard error of the first estimate, from those after it that each leave out one replica."""
    return math.sqrt(len(estimates) - 2) * estimates[1:].std(axis=0)


@dataclass(frozen=True)
class Tallies:
    """`held`, `reward` and `flows` of a Record, with a first axis for the replica."""

    held: np.ndarray
    reward: np.ndarray
    flows: np.ndarray

    @classmethod
    def of(cls, blocks: Sequence[dict[str, np.ndarray]]) -> "Tallies":
        return cls(*(np.concatenate([block[name] for block in blocks]) for name in ("held", "reward", "flows")))

    def factors(self, begin: int, end: int | None = None) -> np.ndarray:
        """The colour factors over these slots, for all replicas and then without each."""
        return colour_factors(*(leave_one_out(tally[:, begin:end].sum(axis=1)) for tally in (self.held, self.flows)))

    def _fluxes(self, begin: int, end: int | None = None) -> np.ndarray:
        return np.vecdot(self.factors(begin, end), leave_one_out(self.reward[:, begin:end].sum(axis=1)))

    def flux(self, begin: int) -> tuple[float, float]:
        """The steady reward per unit time from this slot on, and its relative error; (0, 1) if a flow is not seen."""
        fluxes, held = self._fluxes(begin), self.held[:, begin:].sum(axis=(0, 1))
        never_entered = (self.factors(begin)[0] == 0) & (held > thresholds.UNENTERED * held.sum())
        if never_entered.any() or not (fluxes[0] > 0 and np.isfinite(fluxes).all()):
            return 0.0, 1.0
        return float(fluxes[0]), float(jackknife(fluxes / fluxes[0]))

    def growth(self, begin: int) -> float:
        """The largest clear change, from slot to slot after `begin`, in the logarithm of a colour's weight."""
        half = (self.held.shape[1] - begin) // 2
        if not half:
            return 0.0
        weights = self.held / self.held.sum(axis=-1, keepdims=True)
        early = leave_one_out(weights[:, begin : begin + half].sum(axis=1))
        late = leave_one_out(weights[:, -half:].sum(axis=1))
        with np.errstate(all="ignore"):
            changes = np.log(late / early)
            is_clear = np.abs(changes[0]) > thresholds.DRIFT * jackknife(changes)
        return float(np.abs(changes[0, is_clear]).max(initial=0)) / half

    def _drifts(self, begin: int, middle: int) -> bool:
        early, late = self._fluxes(begin, middle), self._fluxes(middle)
        with np.errstate(all="ignore"):
            change = (early - late) / (early + late)
        return bool(abs(change[0]) > thresholds.DRIFT * jackknife(change))

    def transient(self, begin: int) -> tuple[int, bool]:
        """The slots to drop, at least `begin`, and whether the flux is level after them.

        While the first fifth of what is kept differs from the rest, it is dropped. One more fifth goes after the last
        that differed, because a transient that has just sunk into the noise still biases the mean.
        """
        slots, suspect = self.held.shape[1], False
        while begin <= thresholds.LATEST_TRANSIENT * slots and slots - begin > 1:
            middle = begin + math.ceil((slots - begin) / 5)
            drifts = self._drifts(begin, middle)
            if not (drifts or suspect):
                return begin, True
            begin, suspect = middle, drifts
        return min(begin, slots - 1), False
