"""The best launches as Python for `@triton.autotune`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from dse.compile.triton.client import OPTIONS
from dse.errors import InputError
from dse.spec.axis import names_in
from dse.spec.sweep import Sweep

_KEYWORDS = OPTIONS[:4]  # that `triton.Config` has; any other option goes among its constants


def write_configs(rows: Iterable[Mapping[str, Any]], sweep: Sweep, varied: Sequence[str], file: TextIO) -> None:
    """A list for each kernel, GPU and problem, in the order of the rows. `varied` are the fields of [vary]."""
    if not any(kernel.is_triton for kernel in sweep.kernels.values()):
        raise InputError("--format triton is for Triton kernels, and this run has none")
    lists: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        kernel = sweep.kernels[row["kernel"]]
        if not kernel.is_triton or row["status"] != "ok":
            continue
        defines = (name for key in kernel.defines for name in names_in(key))
        tuned = [name for name in defines if name not in kernel.problem]
        constants = ", ".join(f'"{name}": {_python(row[name])}' for name in tuned if name not in _KEYWORDS)
        options = "".join(f", {name}={_python(row[name])}" for name in tuned if name in _KEYWORDS)
        others = [
            name for name in kernel.axes if name not in (*tuned, *kernel.problem) and name not in kernel.derived()
        ]
        remark = ", ".join([f"{row['time_s'] * 1e6:.4g} us", *(f"{name}={row[name]!r}" for name in others)])
        place = "".join(f", {name}={row[name]!r}" for name in (*varied, *kernel.problem))
        heading = f"# {row['kernel']!r} on {row['arch']!r}{place}"
        lists.setdefault((row["kernel"], heading), []).append(
            f"    triton.Config({{{constants}}}{options}),  # {remark}\n"
        )
    file.write("\n".join(f"{heading}\nconfigs = [\n{''.join(lines)}]\n" for (_, heading), lines in lists.items()))


def _python(value: Any) -> str:
    """Other text than None or a type of Triton's stays text."""
    if not isinstance(value, str):
        return repr(value)
    is_name = value == "None" or value.isdecimal() or (value.startswith("tl.") and value[3:].isidentifier())
    return value if is_name else json.dumps(value)
