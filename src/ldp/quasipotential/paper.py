"""The published recipe: one network for V and l, trained by full-batch Adam in float32.

V = N_0 + |x - attractor|^2 and l = N_1..n. The loss is L_dyn + gamma1 L_orth + gamma2 L_0, with

    L_dyn = mean |b + a grad V / 2 - l|^2
    L_orth = mean (grad V . l)^2 / (|grad V|^2 |l|^2 + delta)
    L_0 = V(attractor)^2

An epoch costs time in proportion to the number of points, and 100,000 of them give V to a few per cent. Choose this
recipe to reproduce the paper, and `gauss_newton` otherwise.
"""

import time

import numpy as np
import torch
from torch import Tensor

from ldp.model.results import Store
from ldp.model.system import System
from ldp.quasipotential.backpropagation import Backpropagation, Layers, glorot_normal
from ldp.quasipotential.layout import BLOCK
from ldp.quasipotential.network import Fit, Network, split
from ldp.quasipotential.options import PaperOptions

CHECKPOINT = 2_000_000  # epochs times points between saved states
RECORDS = 1000  # entries in the loss history


class Loss:
    """The three-part loss. The attractor is one more point, which counts only in L_0."""

    def __init__(self, system: System, points: np.ndarray, options: PaperOptions, device: str) -> None:
        self.options = options
        x = np.vstack([system.attractor, points])
        anchor = np.arange(len(x)) == 0
        fields = x, 2 * (x - system.attractor), system.drift(x), system.diffusion(x) / 2
        columns = *fields, ~anchor / len(points), options.gamma2 * anchor
        count = -(-len(x) // BLOCK) if device == "cpu" else 1
        self.blocks = [
            [torch.tensor(part.T, dtype=torch.float32, device=device).contiguous() for part in block]
            for block in zip(*(np.array_split(column, count) for column in columns), strict=True)
        ]

    def __call__(self, layers: Layers, gradient: Layers, record: bool) -> float:
        """Add the loss's gradient to `gradient`. Returns the loss if `record`, since that makes a GPU wait."""
        gamma1, total = self.options.gamma1, 0.0
        for x, bowl, b, half_a, share, anchor in self.blocks:
            net = Backpropagation(layers, x)
            v, l, p = net.outputs[:1], net.outputs[1:], net.gradient + bowl
            misfit = _dot(half_a, p[:, None]).add_(b).sub_(l)
            pl, pp, ll = _dot(p, l), _dot(p, p), _dot(l, l)
            q = pl / (pp * ll).add_(self.options.delta)
            if record:
                total += float((share * (_dot(misfit, misfit) + gamma1 * q * pl) + anchor * v * v).sum())
            # Half the derivatives of the loss by grad V, l and V.
            misfit *= share
            pull = (q * share).mul_(gamma1)
            by_p = _dot(half_a, misfit[:, None]).addcmul_(pull, torch.addcmul(l, q * ll, p, value=-1))
            by_l = torch.addcmul(p, q * pp, l, value=-1).mul_(pull).sub_(misfit)
            net.accumulate(by_p.mul_(2), torch.cat([anchor * v, by_l]).mul_(2), gradient)
        return total


def _dot(u: Tensor, v: Tensor) -> Tensor:
    return (u * v).sum(0)


def fit(system: System, points: np.ndarray, options: PaperOptions, seed: int, store: Store, device: str) -> Fit:
    """Run Adam, from the state in `store` if there is one."""
    loss = Loss(system, points, options, device)
    n = system.dim
    widths = options.widths(n)
    if "adam" in store:
        saved = store["adam"]
        state, history = torch.tensor(saved["state"], device=device), saved["history"].tolist()
        done, seconds = int(saved["epoch"]), float(saved["seconds"])
    else:
        start = glorot_normal(widths, seed).to(device, torch.float32)
        state, history, done, seconds = torch.stack([start, 0 * start, 0 * start]), [], 0, 0.0
    weights, mean, square = state
    gradient = torch.zeros_like(weights)
    layers, gradient_layers = split(weights, widths), split(gradient, widths)
    record_every = max(1, options.epochs // RECORDS)
    save_every = max(100, CHECKPOINT // max(1000, len(points)))
    began = time.process_time() - seconds

    for epoch in range(done + 1, options.epochs + 1):
        record = epoch == 1 or epoch % record_every == 0
        gradient.zero_()
        value = loss(layers, gradient_layers, record)
        mean.lerp_(gradient, 1 - options.beta1)
        square.lerp_(gradient.square_(), 1 - options.beta2)
        rate = options.learning_rate * (1 - options.beta2**epoch) ** 0.5 / (1 - options.beta1**epoch)
        weights.addcdiv_(mean, square.sqrt().add_(options.adam_epsilon), value=-rate)
        if record:
            history.append([epoch, value])
            if not np.isfinite(value):
                break
        if epoch % save_every == 0:
            progress = {"history": history, "epoch": epoch, "seconds": time.process_time() - began}
            store["adam"] = {"state": state.cpu().numpy().copy()} | {k: np.array(v) for k, v in progress.items()}

    network = Network(weights.double().cpu().numpy(), widths, system.attractor, 2 * np.eye(n), np.zeros(n))
    steps, values = np.transpose(history)
    return Fit(network, steps.astype(int), values, time.process_time() - began)
