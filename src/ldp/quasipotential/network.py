"""A trained quasipotential, evaluated in NumPy, and its form as a Dataset."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from ldp.quasipotential.coverage import Coverage


def split(weights: Any, widths: list[int]) -> list[tuple[Any, Any]]:
    """Views of a flat array or tensor as each layer's matrix (out, in) and bias (out, 1)."""
    layers, start = [], 0
    for inputs, outputs in pairwise(widths):
        middle = start + inputs * outputs
        layers.append((weights[start:middle].reshape(outputs, inputs), weights[middle : middle + outputs, None]))
        start = middle + outputs
    return layers


@dataclass(frozen=True)
class Network:
    """V(x) = N_0(x) + offset + slope . d + d . quadratic d / 2, with d = x - attractor and N a tanh network.

    Further outputs of N, where there are any, are the rotational part l. Points have the variables on their last axis.
    A stored network has a `coverage`, outside which everything is NaN. `evaluation.quasipotential` gives errors too.
    """

    weights: np.ndarray
    widths: list[int]
    attractor: np.ndarray
    quadratic: np.ndarray
    slope: np.ndarray
    offset: float = 0.0
    coverage: Coverage | None = None

    @property
    def unbounded(self) -> "Network":
        """The same formula everywhere, for callers that judge by themselves where it holds."""
        return replace(self, coverage=None)

    @cached_property
    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return split(self.weights, self.widths)

    def _hidden(self, x: np.ndarray) -> list[np.ndarray]:
        if self.coverage:
            x = np.where(self.coverage.holds(x)[..., None], x, np.nan)
        hidden = []
        for matrix, bias in self.layers[:-1]:
            x = x @ matrix.T
            x += bias[:, 0]
            hidden.append(np.tanh(x, out=x))
        return hidden

    def _backward(self, hidden: list[np.ndarray]) -> list[np.ndarray]:
        """The derivatives of N_0 by x and by each hidden layer."""
        found = [self.layers[-1][0][0]]
        for (matrix, _), h in zip(self.layers[-2::-1], hidden[::-1], strict=True):
            slopes = h * h
            np.subtract(1, slopes, out=slopes)
            slopes *= found[-1]
            found.append(slopes @ matrix)
        return found[::-1]

    def outputs(self, x: np.ndarray) -> np.ndarray:
        matrix, bias = self.layers[-1]
        return self._hidden(x)[-1] @ matrix.T + bias[:, 0]

    def value(self, x: np.ndarray) -> np.ndarray:
        d = x - self.attractor
        return self.outputs(x)[..., 0] + self.offset + np.vecdot(self.slope + d @ self.quadratic / 2, d)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self._backward(self._hidden(x))[0] + self.slope + (x - self.attractor) @ self.quadratic

    def hessian(self, x: np.ndarray) -> np.ndarray:
        hidden = self._hidden(x)
        by_hidden = self._backward(hidden)[1:]
        first, h = self.layers[0][0], hidden[0]
        bends = (-2 * h * (1 - h * h) * by_hidden[0]) @ self._first_squares
        total = self.quadratic + bends.reshape(*bends.shape[:-1], *self.quadratic.shape)
        inner = first
        for (matrix, _), before, h, by_h in zip(self.layers[1:], hidden, hidden[1:], by_hidden[1:], strict=False):
            inner = matrix @ ((1 - before * before)[..., None] * inner)
            total = total - 2 * (inner * (h * (1 - h * h) * by_h)[..., None]).mT @ inner
        return total

    @cached_property
    def _first_squares(self) -> np.ndarray:
        """The outer product of each first-layer unit's weights with themselves, flat."""
        matrix = self.layers[0][0]
        return (matrix[:, :, None] * matrix[:, None, :]).reshape(len(matrix), -1)

    def to_dataset(self, variables: list[str]) -> xr.Dataset:
        return xr.Dataset(
            {
                "weights": ("weight", self.weights, {"long_name": "each layer's matrix by rows, then its bias"}),
                "widths": ("layer", self.widths, {"long_name": "units per layer, from input to output"}),
                "attractor": ("variable", self.attractor, {"long_name": "attractor"}),
                "quadratic": (("variable", "variable_"), self.quadratic, {"long_name": "Hessian added to V"}),
                "slope": ("variable", self.slope, {"long_name": "gradient added to V"}),
                "offset": ((), self.offset, {"long_name": "constant added to V"}),
            },
            coords={"variable": list(variables), "variable_": list(variables)},
        )

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> "Network":
        return cls(
            data["weights"].values,
            data["widths"].values.tolist(),
            data["attractor"].values,
            data["quadratic"].values,
            data["slope"].values,
            float(data["offset"]),
            Coverage.of(data) if "held_out" in data else None,
        )


def further_variables(kind: str, networks: list[Network]) -> dict[str, xr.Variable]:
    """Further networks with one hidden layer, to be stored beside the first. Their parts have the axis `kind`."""
    dims = {
        "weights": (f"{kind}_weight",),
        "quadratic": ("variable", "variable_"),
        "slope": ("variable",),
        "offset": (),
    }
    return {
        f"{kind}_{part}": xr.Variable(
            (kind, *axes), [getattr(network, part) for network in networks], {"long_name": f"{part} of each {kind}"}
        )
        for part, axes in dims.items()
        if networks
    }


def further_networks(kind: str, data: xr.Dataset) -> list[Network]:
    n = data.sizes["variable"]
    networks = []
    for k in range(data.sizes.get(kind, 0)):
        weights, quadratic, slope, offset = (
            data[f"{kind}_{part}"].values[k] for part in ("weights", "quadratic", "slope", "offset")
        )
        widths = [n, len(weights) // (n + 2), 1]
        networks.append(Network(weights, widths, data["attractor"].values, quadratic, slope, float(offset)))
    return networks


@dataclass(frozen=True)
class Fit:
    """What a recipe returns: the network, the loss at some steps, and the CPU time spent."""

    network: Network
    steps: np.ndarray
    loss: np.ndarray
    seconds: float
