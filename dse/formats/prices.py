"""A user's table of prices."""

import re
from pathlib import Path
from typing import NamedTuple

from dse.errors import InputError
from dse.formats.numbers import decimal_mark, number
from dse.formats.text import find_table, in_file, read_text

_GPU = ("arch", "gpu", "card", "id", "name", "model")  # the first that a header has counts
_TO_BUY = re.compile(r"(list|purchase)?(price|cost|buy|purchase|msrp)(tobuy)?|")
_TO_RENT = re.compile(r"(price|cost|rent|rental|rate)?(per|an?)?(hour|hr|h)|hourly(price|cost|rate)?|rent|pricetorent")
_DOLLARS = re.compile(r"us ?\$|\$|usd|dollars?", re.IGNORECASE)
_AN_HOUR = re.compile(r"(/|per) ?(hour|hr|h)$", re.IGNORECASE)
_NO_PRICE = re.compile(r"|[-\N{EN DASH}\N{EM DASH}?]+|nan|n/?a|#n/a|null|none", re.IGNORECASE)


class Offer(NamedTuple):
    line: int
    gpu: str  # as the user wrote it
    prices: dict[str, float]  # by a GPU's fields


def read_prices(path: Path) -> list[Offer]:
    with in_file(path):
        table = find_table(read_text(path), lambda cells: any(map(_field, cells)) and not {*cells}.isdisjoint(_GPU))
        if not table:
            raise InputError("no line is a header with `arch`, and `price_usd` or `price_usd_per_hour`")
        names = [name.lower() for name in table.header]
        gpu = next(name for name in _GPU if name in names)
        fields = {name: field for name in names if (field := _field(name))}
        if len(set(fields.values())) < sum(name in fields for name in names):
            raise InputError(
                f"two of the columns {', '.join(name for name in names if name in fields)} give the same price"
            )
        records = list(table.records())
        mark = decimal_mark(_bare(cells.get(name, ""), field) for _, cells in records for name, field in fields.items())
        mark = mark or ("." if table.delimiter == "," else None)
        offers = []
        for line, cells in records:
            with in_file(f"line {line}"):
                prices = {field: _price(cells.get(name, ""), field, mark) for name, field in fields.items()}
                if (known := {field: price for field, price in prices.items() if price}) and not cells.get(gpu):
                    raise InputError("it has a price, but names no GPU")
            offers += [Offer(line, cells[gpu], known)] if known else []
        if not offers:
            raise InputError("it has no prices")
        return offers


def _field(heading: str) -> str | None:
    letters = re.sub(r"[\s_/()\[\].-]", "", _DOLLARS.sub("", heading))
    if _TO_RENT.fullmatch(letters):
        return "price_usd_per_hour"
    return "price_usd" if _TO_BUY.fullmatch(letters) and (letters or _DOLLARS.search(heading)) else None


def _bare(cell: str, field: str) -> str:
    cell = _DOLLARS.sub("", cell).strip()
    return _AN_HOUR.sub("", cell).strip() if field == "price_usd_per_hour" else cell


def _price(cell: str, field: str, mark: str | None) -> float | None:
    if _NO_PRICE.fullmatch(bare := _bare(cell, field)):
        return None
    price = number(bare, mark)
    if price is None or price <= 0:
        raise InputError(f"{field} must be a number of US dollars above 0, or empty, not {cell[:40]!r}")
    return price
