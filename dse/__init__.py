"""Predict CUDA kernel times on any NVIDIA GPU, with no GPU at hand.

The names in `__all__` are the whole public interface. Each loads its libraries when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dse.errors import DseError, InputError

if TYPE_CHECKING:
    from dse.analysis.calculator import occupancy
    from dse.analysis.catalog_frame import gpus
    from dse.api import Run, capture_program, open_run, sweep
    from dse.spec.sweep import Sweep

__all__ = ["DseError", "InputError", "Run", "Sweep", "capture_program", "gpus", "occupancy", "open_run", "sweep"]

_HOMES = {
    "Run": "dse.api",
    "Sweep": "dse.spec.sweep",
    "capture_program": "dse.api",
    "gpus": "dse.analysis.catalog_frame",
    "occupancy": "dse.analysis.calculator",
    "open_run": "dse.api",
    "sweep": "dse.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dse' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
