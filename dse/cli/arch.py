"""`dse arch`."""

from pathlib import Path
from typing import Annotated

import click

from dse.arch import catalog
from dse.arch.fields import FIELDS
from dse.arch.figures import spelled
from dse.cli.commands import Argument, Option, command_of
from dse.cli.output import Format, FormatOption, as_text, print_rows
from dse.cli.saving import OverwriteOption, save
from dse.formats.gpu_listing import import_gpu

LISTED = ("sms", "clock_mhz", "dram_gb", "dram_peak_gbs", "l2_kib", "tdp_w")


def list_gpus(form: FormatOption = Format.TEXT) -> None:
    """Every GPU in the catalog, oldest generation first."""
    rows = [
        {"id": gpu.id, "name": gpu.name, "generation": gpu.generation, "cc": gpu.cc}
        | {name: spelled(name, gpu.values[name]) for name in LISTED}
        for gpu in catalog.resolve(catalog.ids())
    ]
    print_rows(list(rows[0]), rows, form)


def show(
    name: Annotated[str, Argument(metavar="ID", help="A catalog id, a GPU file or a compute capability.")],
    form: FormatOption = Format.TEXT,
) -> None:
    """Every figure of one GPU, and where it came from."""
    gpu = catalog.find_or_capability(name)
    rows = [
        {
            "field": field,
            "value": spelled(field, value),
            "unit": FIELDS[field].unit,
            "origin": gpu.origins[field].kind,
            "source": gpu.origins[field].source,
            "meaning": FIELDS[field].meaning,
        }
        for field, value in gpu.values.items()
    ]
    sources = catalog.sources()
    if form != Format.TEXT:
        header = [{"field": key, "value": getattr(gpu, key)} for key in ("id", "name", "generation", "cc")]
        cited = [row | {"source": sources.get(gpu.origins[str(row["field"])].source, row["source"])} for row in rows]
        print_rows(list(rows[0]), [*header, *cited], form)
        return
    print(as_text(f"{gpu.name} ({gpu.id}): {gpu.generation}, compute capability {gpu.cc}"), end="\n\n")
    print_rows(list(rows[0]), rows, form)
    print()
    for key in sorted(sources.keys() & {origin.source for origin in gpu.origins.values()}):
        print(f"{key}: {sources[key]}")


def import_listing(
    file: Annotated[Path, Argument(help="From deviceQuery or nvidia-smi -q; its first device is taken.")],
    out: Annotated[Path | None, Option(help="The GPU file to write; by default it is printed.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Turn a listing of your GPU into a GPU file."""
    save(import_gpu(file), out, [file], overwrite)


arch = click.Group(
    "arch",
    [command_of(list_gpus, "list"), command_of(show, "show"), command_of(import_listing, "import")],
    help="The catalog of GPUs.",
)
