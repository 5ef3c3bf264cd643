"""Numbers and lists as the report's sentences spell them."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from dse.arch.fields import FIELDS

_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_FIELD_NAMES = {
    "sms": "SM count",
    "clock_mhz": "clock",
    "dram_peak_gbs": "memory bandwidth",
    "l2_kib": "L2 size",
    "tdp_w": "design power",
    "power_limit_w": "power limit",
}


def number(value: float) -> str:
    """Three significant digits, and never an exponent for a large number."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def seconds(time_s: float) -> str:
    size, unit = next((pair for pair in _TIME_UNITS if time_s >= 0.9995 * pair[0]), _TIME_UNITS[-1])
    return f"{number(time_s / size)} {unit}"


def joules(energy_j: float) -> str:
    return seconds(energy_j).removesuffix("s") + "J"


def times(ratio: float) -> str:
    return f"{format(ratio, '.2g') if ratio < 1 else number(ratio)}\N{MULTIPLICATION SIGN}"


def band(value: float | None, log_width: float | None, spelled: Callable[[float], str]) -> str:
    if not value or log_width is None:
        return ""
    return f"{spelled(value / math.exp(log_width))} to {spelled(value * math.exp(log_width))}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < abs(share) < 0.0095 else f"{share:,.0%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 6) -> str:
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def axis_value(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def settings(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={axis_value(value)}" for name, value in values.items() if value is not None)


def field_name(field: str) -> str:
    return _FIELD_NAMES.get(field, field)


def field_title(field: str) -> str:
    name = capitalized(field_name(field)) if field in _FIELD_NAMES else field
    return f"{name} ({_unit(field)})" if _unit(field) else name


def field_value(field: str, value: float | str) -> str:
    if isinstance(value, str):
        return value
    choices = field in FIELDS and FIELDS[field].choices
    return choices[int(value)] if choices else f"{number(value)} {_unit(field)}".strip()


def figures(values: Mapping[str, float]) -> str:
    return listed(f"{field_name(field)} {field_value(field, value)}" for field, value in values.items())


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _unit(field: str) -> str:
    return "" if field == "sms" or field not in FIELDS else FIELDS[field].unit
