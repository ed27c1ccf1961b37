import numpy as np
import pytest
import torch

from ldp.quasipotential import paper
from ldp.quasipotential.assessment import assess
from ldp.quasipotential.backpropagation import glorot_normal
from ldp.quasipotential.collocation import collocation_set
from ldp.quasipotential.network import split
from ldp.quasipotential.options import PaperOptions
from ldp.quasipotential.training import train


def test_defaults_are_the_published_ones():
    assert PaperOptions().model_dump() == {
        "depth": 6, "width": 20, "epochs": 100_000, "learning_rate": 0.002, "beta1": 0.99, "beta2": 0.999,
        "adam_epsilon": 0.1, "gamma1": 1, "gamma2": 0.1, "delta": 0.001, "device": "auto",
    }  # fmt: skip


@pytest.mark.parametrize(("name", "n_points"), [("paper", 50), ("warped", 2500)])
def test_equals_the_printed_loss_under_autograd_and_adam(known, name, n_points):
    system, _ = known(name)
    options = PaperOptions(depth=3, width=7, epochs=20, learning_rate=0.02, gamma1=0.7, gamma2=0.4, delta=0.01)
    points = collocation_set(system, [[-1.5, 0], [-0.8, 0.8]], n_points, 0)
    found = train(system, points, options, seed=3)

    widths = [2, 7, 7, 7, 3]
    weights, mean, square, losses = glorot_normal(widths, 3).requires_grad_(), 0, 0, []
    x, attractor = torch.tensor(points["points"].values, requires_grad=True), torch.tensor(system.attractor)
    b, a = (torch.tensor(f(points["points"].values)) for f in (system.drift, system.diffusion))

    def net(y):
        for k, (matrix, bias) in enumerate(split(weights, widths)):
            y = (torch.tanh(y) if k else y) @ matrix.T + bias[:, 0]
        return y

    for t in range(1, 21):
        v, l = net(x)[:, 0] + ((x - attractor) ** 2).sum(1), net(x)[:, 1:]
        (p,) = torch.autograd.grad(v.sum(), x, create_graph=True)
        dynamics = ((b + torch.einsum("kij,kj->ki", a, p) / 2 - l) ** 2).sum(1).mean()
        orthogonality = ((p * l).sum(1) ** 2 / ((p * p).sum(1) * (l * l).sum(1) + 0.01)).mean()
        loss = dynamics + 0.7 * orthogonality + 0.4 * net(attractor)[0] ** 2
        (g,) = torch.autograd.grad(loss, weights)
        mean, square = 0.99 * mean + 0.01 * g, 0.999 * square + 0.001 * g * g
        weights.data -= 0.02 * (1 - 0.999**t) ** 0.5 / (1 - 0.99**t) * mean / (square.sqrt() + 0.1)
        losses.append(loss.item())
    np.testing.assert_allclose(found["loss"], losses, rtol=1e-4)
    np.testing.assert_allclose(found["weights"], weights.detach(), atol=1e-5)


def test_resumes_with_the_same_numbers(known, monkeypatch):
    system, _ = known("paper")
    points, options = collocation_set(system, system.box, 50, 0), PaperOptions(epochs=250)
    monkeypatch.setattr(paper, "CHECKPOINT", 1)

    class Killed(dict):
        def __setitem__(self, key, value):
            super().__setitem__(key, value)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(system, points, options, 0, store := Killed())
    whole = train(system, points, options, 0)
    monkeypatch.delattr(paper, "glorot_normal")
    resumed = train(system, points, options, 0, dict(store))
    assert resumed.drop_vars("seconds").identical(whole.drop_vars("seconds"))


def test_learns(known):
    system, _ = known("paper")
    options = PaperOptions(depth=2, epochs=4000, learning_rate=0.01, beta1=0.9, adam_epsilon=1e-7)
    errors = assess(system, train(system, collocation_set(system, system.box, 500, 0), options, 0))
    assert errors["e_V"] < 0.05
    assert errors["e_l"] < 0.05
