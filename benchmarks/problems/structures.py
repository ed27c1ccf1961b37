"""The equations of the problems, with every number a parameter, so that one compiled stepper serves many problems.

The variable u obeys an equation of its own, and the target depends on u alone. It is hidden among stable modes y:

| Hiding | The modes | The variable x that is seen in place of u |
|---|---|---|
| separate | are independent | u or -u |
| driven | follow u, and turn into each other | u or -u |
| sheared | likewise | that, plus a sum of the modes |
| curved | likewise | that, plus a quadratic in the modes |

The chain rule gives the equation of x. Under Ito's calculus the quadratic is y1*y2, which adds no term in eps.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import sympy as sp

from benchmarks.problems.parts import NOISES, POTENTIALS, TARGETS, between, decades, signed

SHARES = {
    "potential": {"double_well": 8, "side_well": 5, "ripples": 7, "bumps": 7, "narrow": 5, "kinked": 2, "runaway": 3}
    | {"population": 3},
    "dimension": {1: 12, 2: 10, 3: 8, 4: 3, 6: 3, 8: 2, 12: 1, 20: 1},
    "noise": {"constant": 20, "wavy": 7, "sloped": 7, "growing": 6},
    "calculus": {"ito": 20, "stratonovich": 20},
    "target": {"plain": 16, "cubed": 3, "tanh": 2, "sign": 2, "exp": 2, "thin": 3, "slab": 2}
    | {"either": 5, "abs": 3, "product": 2},
    "hiding": {"separate": 8, "driven": 10, "sheared": 8, "curved": 14},
    "bounded": {False: 28, True: 12},
    "mirrored": {False: 28, True: 12},
}
"""How many of the structures have each trait. The traits are shuffled independently."""
COUNT = 40

U = sp.Symbol("u", real=True)


def expression(text):
    """`text` as SymPy reads it, with every symbol real."""
    parsed = sp.sympify(text)
    return parsed.xreplace({symbol: sp.Symbol(symbol.name, real=True) for symbol in parsed.free_symbols})


def _text(entry):
    return str(entry).replace("**", "^").replace("Abs", "abs")


@dataclass(frozen=True)
class Structure:
    """`place` is the position of x among the variables."""

    potential: str
    dimension: int
    noise: str
    calculus: str
    target: str
    hiding: str
    bounded: bool
    mirrored: bool
    place: int

    def __str__(self):
        noise = "constant noise" if self.noise == "constant" else f"{self.noise} {self.calculus} noise"
        bounds = ", bounded" if self.bounded else ""
        return f"{self.potential}, {self.dimension}-D {self.hiding}, {noise}, {self.target} target{bounds}"

    @property
    def parts(self):
        return POTENTIALS[self.potential], NOISES[self.noise], TARGETS[self.target]

    @property
    def two_sided(self):
        return "low" in TARGETS[self.target].text

    @property
    def sign(self):
        return -1 if self.mirrored else 1

    @cached_property
    def ranges(self):
        """How to draw each parameter, except the walls and the bound."""
        ranges = {"rate": decades(0.3, 3), "size": decades(0.5, 2)}
        for part in self.parts:
            ranges |= part.parameters
        if self.dimension > 1:
            ranges |= {"slowest": decades(0.5, 3), "stiffness": decades(0.3, 5), "spread": decades(0.5, 1.5)}
        if self.hiding != "separate":
            ranges |= {"pull": between(-0.8, 0.8), "swirl": between(-1.5, 1.5)}
        if self.hiding in ("sheared", "curved"):
            ranges |= {"bend": signed(between(0.2, 0.8))}
        return ranges

    @cached_property
    def drift(self):
        """The drift of u, as it is written: in the structure's own calculus."""
        return -expression("rate") * expression(POTENTIALS[self.potential].text).diff(U)

    @cached_property
    def sigma(self):
        return expression(NOISES[self.noise].text)

    @cached_property
    def modes(self):
        return [sp.Symbol(f"y{k}", real=True) for k in range(1, self.dimension)]

    @cached_property
    def rest(self):
        """Where each mode would settle if u stood still."""
        pull = 0 if self.hiding == "separate" else expression("pull")
        return [pull * sp.sin(U + k % 3) for k in range(len(self.modes))]

    @cached_property
    def offset(self):
        """x = sign * u + offset."""
        bend = expression("bend")
        if self.hiding == "sheared":
            return bend * sum(mode / (k + 1) for k, mode in enumerate(self.modes))
        if self.hiding == "curved":
            return bend * self.modes[-1] * self.modes[0 if self.calculus == "ito" else -1]
        return sp.S.Zero

    def arranged(self, of_x, of_modes):
        """One entry for each variable, in the variables' order."""
        return [*of_modes[: self.place], of_x, *of_modes[self.place :]]

    def _mode_rates(self):
        slowest, stiffness = expression("slowest"), expression("stiffness")
        return [slowest * (1 + stiffness * k / self.dimension) for k in range(len(self.modes))]

    def _mode_drifts(self):
        swirl = 0 if self.hiding == "separate" else expression("swirl")
        lags = [0, *(mode - rest for mode, rest in zip(self.modes, self.rest, strict=True)), 0]
        return [-rate * lags[k + 1] + swirl * (lags[k + 2] - lags[k]) for k, rate in enumerate(self._mode_rates())]

    def _dynamics(self):
        """A `potential` where there is a plain one, and otherwise the `drift`."""
        if self.hiding == "separate" and self.noise == "constant":
            wells = [rate * mode**2 / 2 for rate, mode in zip(self._mode_rates(), self.modes, strict=True)]
            return {"potential": " + ".join([f"rate*({POTENTIALS[self.potential].text})", *map(_text, wells)])}
        drifts = self._mode_drifts()
        carried = sum(self.offset.diff(mode) * drift for mode, drift in zip(self.modes, drifts, strict=True))
        return {"drift": [_text(entry) for entry in self.arranged(self.sign * self.drift + carried, drifts)]}

    def _noise(self):
        spread = expression("spread")
        of_x = [self.sigma, *(spread * self.offset.diff(mode) for mode in self.modes)]
        of_modes = [[0, *(spread * int(mode == other) for other in self.modes)] for mode in self.modes]
        return [[_text(entry) for entry in row] for row in self.arranged(of_x, of_modes)]

    @cached_property
    def keys(self):
        """The keys of `ldp.System` that hold no numbers."""
        keys = {
            "variables": self.arranged("x", [mode.name for mode in self.modes]),
            "definitions": {"u": _text(self.sign * (expression("x") - self.offset))},
            **self._dynamics(),
            "noise": self._noise(),
            "calculus": self.calculus,
        }
        if self.bounded:
            keys["bounds"] = {"x": ["-inf", "-bound"] if self.mirrored else ["bound", "inf"]}
        return keys


def _compatible(traits):
    """The nearest traits that go together. Nothing bars the way to a side well."""
    traits = dict(traits)
    if traits["potential"] == "population":
        traits |= {"noise": "demographic", "mirrored": True}
        traits["hiding"] = "separate" if traits["hiding"] == "separate" else "driven"
    if traits["potential"] == "side_well":
        traits["bounded"] = False
        if "low" in TARGETS[traits["target"]].text:
            traits["target"] = "plain"
    if traits["dimension"] == 1:
        traits["hiding"] = "separate"
    if traits["hiding"] == "curved" and (traits["dimension"] == 2 or traits["noise"] == "constant"):
        traits["calculus"] = "stratonovich"
    if traits["hiding"] in ("sheared", "curved") or "low" in TARGETS[traits["target"]].text:
        traits["bounded"] = False
    return traits


@cache
def structures(seed=0):
    random = np.random.default_rng([seed, COUNT])
    columns = {}
    for trait, shares in SHARES.items():
        values = [value for value, share in shares.items() for _ in range(share)]
        columns[trait] = [values[k] for k in random.permutation(COUNT)]
    found = []
    for k in range(COUNT):
        traits = _compatible({trait: column[k] for trait, column in columns.items()})
        found.append(Structure(**traits, place=int(random.integers(traits["dimension"]))))
    return found
