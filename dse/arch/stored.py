"""GPUs as plain data, for run folders."""

import math
from collections.abc import Mapping
from typing import Any

from dse.arch.fields import FIELDS
from dse.arch.gpu import Gpu, Origin


def to_data(gpu: Gpu) -> dict[str, Any]:
    return {
        "id": gpu.id,
        "name": gpu.name,
        "cc": gpu.cc,
        "generation": gpu.generation,
        "values": {name: None if math.isnan(value) else value for name, value in gpu.values.items()},
        "origins": {name: list(origin) for name, origin in gpu.origins.items()},
    }


def from_data(data: Mapping[str, Any]) -> Gpu:
    """A field that was added after the data was stored is NaN, and one that has gone since stays."""
    known = {name: float(value) for name, value in data["values"].items() if value is not None}
    values = dict.fromkeys(FIELDS, math.nan) | known
    origins = {name: Origin(*origin) for name, origin in data["origins"].items()}
    return Gpu(data["id"], data["name"], data["cc"], data["generation"], values, origins)
