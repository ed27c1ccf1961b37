"""Where torch trains a network.

`torch.cuda.is_available` only counts the cards that the driver reports. For a card that this build has no kernels for,
torch merely warns, and a driver that is too old may fail only when it is first used. So the test is to compute there.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from ldp.quasipotential.options import Device

CardChooser = Callable[[int], int]
"""From the number of cards to the index of the one to use."""


def choose_device(wanted: Device, choose_card: CardChooser | None = None) -> str:
    """Torch's name for the device. If `cuda` is wanted and cannot be used, that is a fault of the machine."""
    if wanted == "cpu":
        return "cpu"
    try:
        return _working_card(choose_card)
    except Exception as fault:  # torch raises RuntimeError, AssertionError and its own DeferredCudaCallError
        if wanted == "auto":
            return "cpu"
        raise RuntimeError(
            f"CUDA error: `device` is cuda, but torch {torch.__version__} cannot compute there ({fault}); "
            "install a build of torch for this card and driver, or set `device` to auto or cpu"
        ) from fault


def device_name(device: str) -> str:
    """What a result records: `cpu`, or `cuda` with the card's name."""
    return device if device == "cpu" else f"cuda ({torch.cuda.get_device_name(device)})"


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _working_card(choose_card: CardChooser | None) -> str:
    with warnings.catch_warnings(record=True, action="always") as complaints:
        if not torch.cuda.is_available():
            raise RuntimeError(complaints[0].message if complaints else "it finds no card")
        count = torch.cuda.device_count()
        device = f"cuda:{choose_card(count) if choose_card and count > 1 else torch.cuda.current_device()}"
        _try_kernels(device)
    return device


def _try_kernels(device: str) -> None:
    """Use torch's own kernels, cuBLAS and cuSOLVER, as training does. Reading the result waits for their errors."""
    matrix = torch.eye(2, dtype=torch.float64, device=device).sigmoid()
    torch.linalg.cholesky(matrix @ matrix.T).sum().item()
