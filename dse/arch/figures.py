"""Checking one figure of a GPU, and finding the name that a user meant."""

import difflib
import math
from collections.abc import Iterable
from numbers import Real

from dse.arch.fields import FIELDS, Field
from dse.errors import InputError

SMALLEST = 1e-6  # a positive figure below this would overflow the model's float32 arithmetic
SIZES = {"dram_access_bytes": (32, 64), "l1_sector_bytes": (32, 128), "shared_banks": (16, 32)}


def unknown_field(name: str, known: Iterable[str] = FIELDS) -> InputError:
    close = difflib.get_close_matches(name.lower(), list(known), n=2, cutoff=0.5)
    hint = f"did you mean {' or '.join(close)}?" if close else "`dse arch show k20` lists them all"
    return InputError(f"{name!r} is not a field of a GPU; {hint}")


def checked(name: str, value: object, field: Field | None = None) -> float:
    """The number that the model sees for `value`. A choice may be spelled, or given by its position."""
    field = field or FIELDS[name]
    if field.choices:
        return _choice(name, value, field.choices)
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise InputError(f"{name} must be a number, not {value!r}")
    least = SMALLEST if field.positive else 0
    if value < least:
        raise InputError(f"{name} must be {'positive' if field.positive else 'zero or more'}, not {value}")
    if value < field.least:
        raise InputError(f"{name} = {value} is under its limit of {field.least:g}")
    if not value <= field.most:
        raise InputError(f"{name} = {value} passes its limit of {field.most:g}")
    if field.whole and value != math.floor(value):
        raise InputError(f"{name} must be a whole number, not {value}")
    if name in SIZES and value not in SIZES[name]:
        raise InputError(f"{name} must be {' or '.join(map(str, SIZES[name]))}, not {value}")
    return float(value)


def spelled(name: str, value: float) -> float | str | None:
    """A figure as files and tables show it."""
    if math.isnan(value):
        return None
    if name in FIELDS and FIELDS[name].choices:
        return FIELDS[name].choices[int(value)]
    return int(value) if value == int(value) else value


def _choice(name: str, value: object, choices: tuple[str, ...]) -> float:
    if isinstance(value, str) and value.lower() in choices:
        return float(choices.index(value.lower()))
    if isinstance(value, bool):
        return float(len(choices) - 1 if value else 0)
    if isinstance(value, Real) and value in range(len(choices)):
        return float(value)
    raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
