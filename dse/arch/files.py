"""Reading and writing one GPU file. `catalog` joins files into GPUs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from dse.arch.fields import FIELDS, Field
from dse.arch.figures import checked, spelled, unknown_field
from dse.arch.gpu import Origin
from dse.cache import parsed_toml
from dse.errors import InputError

FORMAT = 1
MAX_FILE_BYTES = 1 << 20
KINDS = get_args(Origin.__annotations__["kind"])
HEADER = ("id", "name", "chip", "cc", "base", "generation")
PCIE_PEAK_GBS = {1: 4.0, 2: 8.0, 3: 15.75, 4: 31.5, 5: 63.0, 6: 121.0}

# Other ways to state a field, as data sheets and benchmarks do. Of two for one field, the later counts.
ALIASES = {
    "base_clock_mhz": "clock_mhz",
    "boost_clock_mhz": "clock_mhz",
    "pcie_gen": "pcie_peak_gbs",
    "dram_read_gbs": "dram_read_share",
    "dram_lbm_gbs": "dram_copy_share",
    "dram_copy_gbs": "dram_copy_share",
    "dram_ecc_on_gbs": "ecc_bandwidth_share",
    "pcie_measured_gbs": "pcie_share",
}
NOTES = ("dram_bus_bits", "l1_line_bytes")  # a file may record these; the model does not read them


@dataclass(frozen=True)
class GpuFile:
    path: Path
    header: Mapping[str, str]
    figures: Mapping[str, float]  # by field or alias
    origins: Mapping[str, Origin]


def read_gpu_file(path: Path) -> GpuFile:
    try:
        if not path.is_file():
            raise InputError("there is no such GPU file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"a GPU file passes the limit of {MAX_FILE_BYTES} bytes")
        return _parse(path, parsed_toml(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _parse(path: Path, data: dict[str, Any]) -> GpuFile:
    if (version := data.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"it has format {version!r}, but this release of gpu-dse reads only format = {FORMAT}")
    header = {key: _text(key, data.pop(key)) for key in HEADER if key in data}
    tables = []
    for kind in KINDS:
        sources = data.pop(kind, {})
        if not isinstance(sources, dict) or not all(isinstance(table, dict) for table in sources.values()):
            raise InputError(f"[{kind}] needs a source, as in [{kind}.datasheet]")
        tables += [(Origin(kind, source), table) for source, table in sources.items()]
    figures, origins = {}, {}
    for origin, table in [*tables, (Origin("user", path.name), data)]:
        for name, value in table.items():
            if name in HEADER:
                raise InputError(f"{name} belongs at the top, before the first table")
            if name not in FIELDS and name not in ALIASES and name not in NOTES:
                raise unknown_field(name, [*FIELDS, *ALIASES, *HEADER, *KINDS])
            if name in figures:
                raise InputError(f"{name} is given twice")
            figures[name], origins[name] = checked(name, value, FIELDS.get(name, Field("", ""))), origin
    return GpuFile(path, header, figures, origins)


def _text(key: str, value: object) -> str:
    if key == "cc" and isinstance(value, int | float):
        return str(value)
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{key} must be text in quotes, not {value!r}")
    return value.strip()


def stated_fields(file: GpuFile, inherited: Mapping[str, float]) -> tuple[dict[str, float], dict[str, Origin]]:
    """The fields that a file sets, with each alias turned into its field."""
    values = {name: value for name, value in file.figures.items() if name in FIELDS}
    origins = {name: file.origins[name] for name in values}
    for alias, name in ALIASES.items():
        if alias in file.figures and name not in file.figures:
            values[name] = _from_alias(alias, file.figures[alias], {**inherited, **values})
            origins[name] = file.origins[alias]
    return values, origins


def _from_alias(alias: str, value: float, gpu: Mapping[str, float]) -> float:
    if alias.endswith("clock_mhz"):
        return value
    if alias == "pcie_gen":
        if value not in PCIE_PEAK_GBS:
            raise InputError(f"pcie_gen must be from 1 to {len(PCIE_PEAK_GBS)}, not {value:g}")
        return PCIE_PEAK_GBS[int(value)]
    peak = "pcie_peak_gbs" if alias.startswith("pcie") else "dram_peak_gbs"
    share = value / gpu[peak]
    if share > 1:
        raise InputError(f"{alias} = {value:g} is more than {peak} = {gpu[peak]:g}")
    if alias == "dram_ecc_on_gbs":
        return 1 - share
    # A measured rate has already paid for ECC, which the model will charge again.
    left_by_ecc = 1 - gpu["ecc"] * gpu["ecc_bandwidth_share"] if peak == "dram_peak_gbs" else 1
    return share / max(left_by_ecc, share)


def gpu_file_text(heading: str, header: Mapping[str, str], figures: Mapping[str, tuple[float | str, Origin]]) -> str:
    """A GPU file with a comment on top, then `header` (name, and cc or base), then a table for each origin."""
    import tomlkit

    tables: dict[str, Any] = {}
    for name, (value, origin) in figures.items():
        item = tomlkit.item(value if isinstance(value, str) else spelled(name, float(f"{value:.10g}")))
        if name in FIELDS:
            item.comment(", ".join(filter(None, (FIELDS[name].meaning, FIELDS[name].unit))))
        tables.setdefault(origin.kind, {}).setdefault(origin.source, {})[name] = item
    comment = "".join(f"# {line}\n" for line in heading.splitlines())
    return comment + tomlkit.dumps({"format": FORMAT, **header, **tables})
