"""Settings of one training run."""

from typing import Literal

from pydantic import Field

from ldp.model.options import Count, Number, Options, Positive

Device = Literal["auto", "cpu", "cuda"]


class RecipeOptions(Options):
    device: Device = Field("auto", description="Where to train. `auto` takes CUDA if this torch can compute there.")


class GaussNewtonOptions(RecipeOptions):
    """The default recipe: the exact local quadratic plus a network.

    It is fitted to least-action paths. With a box, a width or a depth it is trained on the residual by
    Levenberg-Marquardt instead, and only then do the other options apply.
    """

    depth: Count = Field(2, description="Number of hidden layers.")
    width: Count | None = Field(None, description="Units per hidden layer; by default 10 to 24, by problem size.")
    steps: Count = Field(1000, description="Most Levenberg-Marquardt steps.")
    tolerance: Positive = Field(2e-7, description="Root-mean-square residual at which training stops.")

    @property
    def may_fit_paths(self) -> bool:
        """A network whose shape is given is trained on the residual alone."""
        return self.width is None and self.depth == type(self).model_fields["depth"].default

    def widths(self, dim: int, n_points: int) -> list[int]:
        """Units per layer, from input to output. With few points a narrower network strays less between them."""
        width = self.width or (24 if dim > 2 else 16 if n_points >= 300 else 10)
        return [dim, *[width] * self.depth, 1]


class PaperOptions(RecipeOptions):
    """The published recipe: one network for V and l, a three-part loss, full-batch Adam in float32."""

    depth: Count = Field(6, description="Number of hidden layers.")
    width: Count = Field(20, description="Units per hidden layer.")
    epochs: Count = Field(100_000, description="Number of Adam steps, each over all points.")
    learning_rate: Positive = Field(0.002, description="Adam's step size.")
    beta1: Number = Field(0.99, ge=0, lt=1, description="Decay of Adam's mean gradient.")
    beta2: Number = Field(0.999, ge=0, lt=1, description="Decay of Adam's mean squared gradient.")
    adam_epsilon: Positive = Field(0.1, description="Added to the root of the mean squared gradient, as in Keras.")
    gamma1: Number = Field(1.0, ge=0, description="Weight of the orthogonality loss.")
    gamma2: Number = Field(0.1, ge=0, description="Weight of the loss that sets V to zero at the attractor.")
    delta: Positive = Field(0.001, description="Floor in the denominator of the orthogonality loss.")

    def widths(self, dim: int) -> list[int]:
        """Units per layer, from input to output: V, and then l."""
        return [dim, *[self.width] * self.depth, dim + 1]
