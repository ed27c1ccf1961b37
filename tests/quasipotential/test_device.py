"""CUDA is mocked: its kernels run on the CPU, or fail as they do on a card or a driver that torch cannot use."""

import warnings

import pytest
import torch

from ldp.quasipotential import device
from ldp.quasipotential.collocation import collocation_set
from ldp.quasipotential.cost import training_cost
from ldp.quasipotential.options import GaussNewtonOptions, PaperOptions
from ldp.quasipotential.training import train

FAULTS = [
    RuntimeError("CUDA error: no kernel image is available for execution on the device"),
    RuntimeError("The NVIDIA driver on your system is too old (found version 11040)"),
    torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization"),
]


def mock_cards(monkeypatch, count, fault=None):
    real_eye, used = torch.eye, []

    def eye(*size, device, **keys):
        used.append(device)
        if fault:
            warnings.warn("Found GPU0 which is of compute capability (CC) 6.0", stacklevel=1)
            raise fault
        return real_eye(*size, **keys)

    monkeypatch.setattr(torch, "eye", eye)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "A100")
    return used


def test_a_card_that_computes_is_taken_and_named(monkeypatch):
    used = mock_cards(monkeypatch, 4)
    assert device.choose_device("auto") == "cuda:0"
    assert device.choose_device("cuda", lambda count: count - 1) == "cuda:3"
    assert device.choose_device("cpu") == "cpu"
    assert used == ["cuda:0", "cuda:3"]
    assert device.device_name("cuda:3") == "cuda (A100)"


@pytest.mark.parametrize(("count", "fault"), [(0, None), *((1, fault) for fault in FAULTS)])
def test_a_card_that_cannot_compute_is_passed_over_or_refused(monkeypatch, count, fault):
    mock_cards(monkeypatch, count, fault)
    assert device.choose_device("auto") == "cpu"
    with pytest.raises(RuntimeError, match=str(fault or "no card")[:20]):
        device.choose_device("cuda")


@pytest.mark.parametrize("options", [GaussNewtonOptions(steps=2), PaperOptions(epochs=2)])
def test_the_result_records_the_device(known, monkeypatch, options):
    mock_cards(monkeypatch, 1, FAULTS[0])
    system, _ = known("paper")
    assert train(system, collocation_set(system, system.box, 20, 0), options, 0)["device"] == "cpu"


def test_the_cost_follows_the_network_and_the_points():
    usual = training_cost(GaussNewtonOptions(), 1000, 2)
    assert usual.megabytes < 2500
    assert usual.seconds < 120
    # 20,601 weights: the normal matrix and its factor alone take 6.8 GB.
    assert training_cost(GaussNewtonOptions(width=100, depth=3), 1000, 2).megabytes > 6800
    assert training_cost(GaussNewtonOptions(), 1_000_000, 20).megabytes > 3200  # a, at every point
    assert training_cost(PaperOptions(width=200), 1000, 2).seconds > 10 * training_cost(PaperOptions(), 1000, 2).seconds
    assert usual.uses_gpu
    assert not training_cost(PaperOptions(device="cpu"), 1000, 2).uses_gpu
