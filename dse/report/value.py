"""Energy beside time, and value for money."""

import math
from typing import Any

import altair as alt
import polars as pl

from dse.analysis import value as valuing
from dse.analysis.energy import no_energy
from dse.arch.trust import energy_trust
from dse.report import style, words
from dse.report.section import Figure, Listing, Section
from dse.report.study import Study

_HEIGHT = 340
_JOULES_LABEL = style.SECONDS_LABEL.replace("$1s", "$1J")
_WAYS = {"runs_per_usd": "Rented", "runs_per_usd_owned": "Owned"}
_NONE = "\N{EN DASH}"


def value(study: Study) -> Section | None:
    if no_energy(study.run) or not study.has_every_time:
        return None
    cards = study.card_means(energy=True)
    cards = valuing.valued(study.run, cards, cards["#cases"].max()).filter(pl.col("energy_j") > 0)
    rows: list[dict[str, Any]] = [
        row
        | {
            "time": words.seconds(row["sustained_s"]),
            "energy": words.joules(row["energy_j"]),
            "power": f"{row['power_w']:.0f} W",
        }
        for row in cards.select(*valuing.RESULTS, card=study.labelled()).iter_rows(named=True)
    ]
    if not rows:
        return None
    figures = [_energy_figure(rows)] if len(rows) > 1 else []
    priced: list[dict[str, Any]] = [
        {"card": row["card"], "way": way, "runs": row[column], "text": words.number(row[column])}
        for row in rows
        for column, way in _WAYS.items()
        if row[column]
    ]
    if len({row["card"] for row in priced}) > 1:
        figures.append(_money_figure(priced))
    introduction = "Each GPU repeats its best configuration, at the clock that its power limit allows."
    introduction += " A run is the geometric mean over the " + f"{study.noun}s." if len(study.cases) > 1 else ""
    return Section("energy", "Energy and value", _findings(study, rows), introduction, figures, [_listing(study, rows)])


def _findings(study: Study, rows: list[dict[str, Any]]) -> list[str]:
    if len(rows) < 2:
        return []
    least, fastest = (min(rows, key=lambda row: row[column]) for column in ("energy_j", "sustained_s"))
    findings = [f"The {least['card']} takes the least energy, {least['energy']} a run"]
    if fastest is not least:
        findings[0] += f"; the {fastest['card']} takes {words.times(fastest['energy_j'] / least['energy_j'])} as much"
    for column, verb in zip(_WAYS, ("rent", "own"), strict=True):
        if len(priced := [row for row in rows if row[column]]) > 1:
            best = max(priced, key=lambda row: row[column])
            findings.append(
                f"Of the {len(priced)} with a price to {verb}, the {best['card']} gives the most runs for a dollar"
            )
    return [f"{finding}." for finding in findings]


def _energy_figure(rows: list[dict[str, Any]]) -> Figure:
    marks = [
        {name: row[name] for name in ("card", "sustained_s", "energy_j", "time", "energy", "power")} for row in rows
    ]
    times_s, energies_j = ([row[name] for row in marks] for name in ("sustained_s", "energy_j"))
    place: dict[str, Any] = {
        "x": alt.X("sustained_s:Q", **style.log_axis(times_s, "Time (log scale)", style.SECONDS_LABEL)),
        "y": alt.Y("energy_j:Q", **style.log_axis(energies_j, "Energy (log scale)", _JOULES_LABEL)),
    }

    def share(amount: float, amounts: list[float]) -> float:
        return math.log(1.15 * amount / min(amounts)) / math.log(1.15**2 * max(amounts) / min(amounts))

    dots = alt.Chart(style.data(marks)).mark_circle(color=style.BLUE, opacity=1, size=110)
    dots = dots.encode(**place, tooltip=style.tips(card="GPU", time="Time", energy="Energy", power="Power"))
    shared = style.shared_labels(
        marks, "card", lambda row: (share(row["sustained_s"], times_s), _HEIGHT * share(row["energy_j"], energies_j))
    )
    labels = style.labels_beside(shared, "sustained_s").encode(**place, text="card:N")
    chart = alt.layer(dots, labels).properties(width=style.WIDTH, height=_HEIGHT)
    return Figure("energy", chart, "Further left is faster, and further down takes less energy.", "Energy beside time")


def _money_figure(rows: list[dict[str, Any]]) -> Figure:
    ways, legend = list(_WAYS.values()), style.legend(2)
    across = style.log_axis([row["runs"] for row in rows], "Runs for a dollar (log scale)", "format(datum.value, '~s')")
    chart = alt.Chart(style.data(rows)).mark_point(filled=True, size=140, opacity=1)
    chart = chart.encode(
        x=alt.X("runs:Q", **across),
        y=alt.Y("card:N", sort=None, title=None).axis(domain=False, ticks=False, labelPadding=8, grid=True),
        color=alt.Color("way:N", legend=legend).scale(domain=ways, range=[style.BLUE, style.ORANGE]),
        shape=alt.Shape("way:N", legend=legend).scale(domain=ways, range=["circle", "diamond"]),
        tooltip=style.tips(card="GPU", way="Paid for as", text="Runs for a dollar"),
    )
    caption = (
        f"At list prices. A card that is owned stays busy for {valuing.YEARS:g} years, and its energy costs "
        f"${valuing.USD_PER_KWH} a kWh. dse value takes your own figures."
    )
    return Figure("value", chart.properties(width=style.WIDTH, height=alt.Step(30)), caption, "Value for money")


def _listing(study: Study, rows: list[dict[str, Any]]) -> Listing:
    titles = {
        "tdp_w": "Design power (W)",
        "area_mm2": "Die (mm²)",
        "price_usd": "Price ($)",
        "price_usd_per_hour": "Rent ($/h)",
    }
    shown = [name for name in titles if any(row[name] for row in rows)]
    listed = [
        [
            row["card"],
            row["time"],
            row["energy"],
            row["power"],
            *(words.number(row[name]) if row[name] else _NONE for name in shown),
        ]
        for row in rows
    ]
    header = ["GPU", "Time", "Energy", "Power", *(titles[name] for name in shown)]
    note = energy_trust(study.card(row["card"]).gpu for row in rows)
    return Listing("One run on each GPU", header, listed, range(1, len(header)), note)
