"""The catalog as a table."""

import polars as pl

from dse.arch import catalog
from dse.arch.fields import FIELDS
from dse.arch.figures import spelled


def gpus() -> pl.DataFrame:
    """A row for each GPU of the catalog, oldest generation first: `id`, `name`, `generation`, `cc` and every field."""
    rows = [
        {"id": gpu.id, "name": gpu.name, "generation": gpu.generation, "cc": gpu.cc}
        | {name: spelled(name, value) for name, value in gpu.values.items() if name in FIELDS}
        for gpu in catalog.resolve(catalog.ids())
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
