"""Mean exit times of noisy systems, dx = b dt + sqrt(eps) sigma dB."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ldp.api import exit_times, read_tables
    from ldp.model.errors import ModelError
    from ldp.model.system import System
    from ldp.model.targets import Target

__all__ = ["ModelError", "System", "Target", "exit_times", "read_tables"]

_HOMES = {"ModelError": "model.errors", "System": "model.system", "Target": "model.targets"}


def __getattr__(name: str) -> Any:
    """Import on first use: a command or a job pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'ldp' has no attribute '{name}'")
    return getattr(import_module(f"ldp.{_HOMES.get(name, 'api')}"), name)
