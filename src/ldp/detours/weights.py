"""Each place's chance of being visited and its share of the mean time, at one eps."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ldp.detours import thresholds
from ldp.detours.places import Place
from ldp.detours.profiles import Crossing, crossing, log_masses
from ldp.detours.skeleton import Edge, Skeleton
from ldp.landscape.chains import log_visits

_sum = np.logaddexp.reduce


class Direct(NamedTuple):
    """The log of the mean time of the paths that take no detour, and the log of the chance of taking one."""

    log_tau: float
    log_chance: float


class Weights:
    """The skeleton as a Markov chain. On a line this is the exact quadrature, cut at the wells.

    `log_time` and `log_chance` are by place. Time counts for the place that a path will next come to. Paths that
    are lost add to the chance of an end, and to no time after that.
    """

    @np.errstate(all="ignore")
    def __init__(self, skeleton: Skeleton, eps: float) -> None:
        self.skeleton = skeleton
        self.eps = eps
        self.places = skeleton.places
        ends = (edge.end for edge in skeleton.edges if edge.end and edge.end not in self.places)
        self.ends = list(dict.fromkeys(ends))
        self._index = {place: k for k, place in enumerate(self.places + self.ends)}
        count = len(self.places)
        shape = (count, len(self._index))
        self._rates = np.full(shape, -np.inf)
        self._gains = np.full(shape, -np.inf)
        """The time at each place, by the place that it is counted towards."""
        ways = Counter(edge.origin for edge in skeleton.edges)
        for edge in skeleton.edges:
            self._add(edge, ways[edge.origin])
        self._start = np.log([skeleton.starts.count(place) / len(skeleton.starts) for place in self.places])

        visits = self._visits(self._rates)
        from_start = _sum(self._start[:, None] + np.where(self._start[:, None] > -np.inf, visits, -np.inf), axis=0)
        times = from_start + _sum(self._gains, axis=1)
        chances = np.nan_to_num(from_start - np.diag(visits), nan=0.0, neginf=-np.inf)
        losses = _sum(np.nan_to_num(from_start[:, None] + self._rates[:, count:], nan=-np.inf, neginf=-np.inf), axis=0)
        self.log_time = dict(zip(self.places, times.tolist(), strict=True))
        self.log_chance = dict(zip(self._index, np.minimum([*chances, *losses], 0).tolist(), strict=True))

    def _add(self, edge: Edge, ways: int) -> None:
        """A well's mass is shared among its ways out, each of which is one half of a line through it."""
        origin = self._index[edge.origin]
        share = 0.0 if self.skeleton.ham.dim == 1 or edge.origin.jacobian is None else math.log(2 / ways)
        if edge.end is None or (edge.is_endless and not self._diverges(edge)):
            found = Crossing(-np.inf, _sum(log_masses(edge.profile, self.eps)), -np.inf)
            end = origin
        else:
            found = crossing(edge.profile, self.eps)
            end = self._index[edge.end]
        for table, column, value in (
            (self._rates, end, found.conductance),
            (self._gains, origin, share + found.returning),
            (self._gains, end, share + found.leaving),
        ):
            table[origin, column] = np.logaddexp(table[origin, column], edge.log_density + value)

    def _diverges(self, edge: Edge) -> bool:
        """Whether the mass grows without bound along the last sides, whose lengths change by a constant factor."""
        before, last = log_masses(edge.profile, self.eps)[-2:]
        return bool(last > before + math.log(thresholds.DECAY) > -1e9)

    def _visits(self, rates: np.ndarray) -> np.ndarray:
        count = len(self.places)
        return log_visits(np.column_stack([rates[:, :count], _sum(rates[:, count:], axis=1)]))

    @property
    def log_tau(self) -> float:
        return self.log_time_in(self.places)

    def log_time_in(self, places: Collection[Place]) -> float:
        return float(_sum([self.log_time[place] for place in places]))

    def log_doubt(self, place: Place) -> float:
        """The log of the factor by which a place's time may exceed its estimate."""
        entries = [edge for edge in self.skeleton.edges if edge.end is place]
        exits = [edge for edge in self.skeleton.edges if edge.origin is place and edge.end]
        easiest = [min(edges, key=lambda edge: edge.profile.action) for edges in (entries, exits) if edges]
        errors = [edge.profile.error for edge in easiest]
        factor = thresholds.DOUBT_ON_A_LINE if self.skeleton.ham.dim == 1 else thresholds.DOUBT
        return math.log(factor) + max(errors, default=0.0) / self.eps

    @np.errstate(all="ignore")
    def direct(self, detours: Collection[Place]) -> Direct:
        """For the paths that enter the target before they come to any of `detours`."""
        count = len(self.places)
        is_detour = np.array([place in detours for place in self._index])
        is_target = np.array([place.kind == "target" for place in self._index])
        rates = self._rates.copy()
        leaks = _sum(np.where(is_detour, rates, -np.inf), axis=1)
        rates[:, is_detour] = -np.inf
        visits = self._visits(np.column_stack([rates, leaks]))
        visits[is_detour[:count]] = -np.inf

        arrivals = _sum(np.where(is_target, rates, -np.inf), axis=1)
        success = np.append(_sum(visits + arrivals, axis=1), np.where(is_target[count:], 0.0, -np.inf))
        from_start = _sum(self._start[:, None] + visits, axis=0)
        log_time = _sum(from_start + _sum(self._gains + success, axis=1))
        return Direct(float(log_time - _sum(self._start + success[:count])), min(float(_sum(from_start + leaks)), 0.0))
