"""A trained quasipotential, evaluated in NumPy, and its form as a Dataset."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from ldp.quasipotential.coverage import Coverage
from ldp.quasipotential.layout import weight_count

__all__ = ["Fit", "Network", "split", "weight_count"]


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
            x = np.tanh(x @ matrix.T + bias[:, 0])
            hidden.append(x)
        return hidden

    def _backward(self, hidden: list[np.ndarray]) -> list[np.ndarray]:
        """The derivatives of N_0 by x and by each hidden layer."""
        found = [self.layers[-1][0][0]]
        for (matrix, _), h in zip(self.layers[-2::-1], hidden[::-1], strict=True):
            found.append(((1 - h * h) * found[-1]) @ matrix)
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
        total, jacobian = self.quadratic, np.eye(len(self.attractor))
        for (matrix, _), h, by_h in zip(self.layers, hidden, self._backward(hidden)[1:], strict=False):
            inner = matrix @ jacobian
            jacobian = (1 - h * h)[..., None] * inner
            total = total - 2 * (inner * (h * by_h)[..., None]).mT @ jacobian
        return total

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
            Coverage(data["box"].values, data["held_out"].values) if "held_out" in data else None,
        )


@dataclass(frozen=True)
class Fit:
    """What a recipe returns: the network, the loss at some steps, and the CPU time spent."""

    network: Network
    steps: np.ndarray
    loss: np.ndarray
    seconds: float
