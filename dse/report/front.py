"""The GPUs that no other beats in both cost and time."""

import math
from typing import Any

import altair as alt
import polars as pl

from dse.analysis import tuning
from dse.analysis.jobs import jobs
from dse.analysis.pareto import MEANS, costs, mean_times, pareto
from dse.analysis.selection import Selection, gpu_columns
from dse.engine.models import wants_energy
from dse.errors import DseError, InputError
from dse.report import style, words
from dse.report.section import Figure, Listing, Section
from dse.report.study import Study, spread
from dse.spec.expression import Expression

MOST_FRONT_POINTS = 400
_LISTED_FRONT_POINTS = 10
_HEIGHT = 340
_KINDS = _REAL, _RECOMMENDED = "Real card", "Recommended"
_RESOURCES = ("_gbs", "_kib", "_mhz", "_gb", "_per_clk", "sms", "schedulers", "_per_sm")  # more of these costs more


def front(study: Study, cost: str | None) -> Section | None:
    pricing = (cost, f"Cost: {cost}", f"A GPU's cost is taken as {cost}.") if cost else _default_cost(study)
    if pricing is None:
        return None
    expression, title, introduction = pricing
    try:
        unbeaten = pareto(study.run, expression, aim="time").unique(
            ["cost", "time_s"], keep="first", maintain_order=True
        )
    except InputError:
        raise
    except DseError:  # no GPU runs every program, so their mean times don't compare
        return None
    if not unbeaten["time_s"].min():
        return None
    fields = list(study.run.vary)
    names = {card.gpu.id: card.label for card in study.cards}

    def described(row: dict[str, Any]) -> dict[str, Any]:
        figures = [words.field_value(field, row[field]) for field in fields]
        named = words.figures({field: row[field] for field in fields})
        card = names.get(row["arch"], row["arch"])
        return {
            "card": card,
            "figures": figures,
            "named": named,
            "cost": row["cost"],
            "time_s": row["time_s"],
            "time": words.seconds(row["time_s"]),
        }

    rows = [described(unbeaten.row(at, named=True)) for at in spread(range(unbeaten.height), MOST_FRONT_POINTS)]
    real = [described(row) for row in _real_cards(study, expression)]
    caption = "The blue GPUs are those that no other beats in both cost and time."
    caption += " Time is the geometric mean of the best times." * (len(study.cases) > 1)
    if not fields:
        figure = Figure("pareto", _front_chart(rows, real, title), caption)
        return Section("pareto", "The Pareto front", [], introduction, [figure])

    good = described(unbeaten.filter(pl.col("time_s") <= 1.1 * pl.col("time_s").min()).row(0, named=True))
    finding = (
        f"The recommended design, the cheapest within 10% of the fastest, is the {good['card']} with {good['named']}."
    )
    finding += f" It costs {words.number(good['cost'])} and takes {good['time']}"
    for row in real:
        card = study.card(row["card"])
        is_exact = all(card.values[field] == card.gpu.values[field] for field in fields)
        row |= {"kind": _REAL, "label": f"{'Real' if is_exact else 'Nearest to the real'} {card.label}"}
        if card == study.fastest:
            name = f"real {card.label}" if is_exact else f"variation nearest to the real {card.label}"
            finding += f"; the {name} costs {words.number(row['cost'])} and takes {row['time']}"
    marked = [good | {"kind": _RECOMMENDED, "label": _RECOMMENDED}, *real]
    caption += " The recommended design is the cheapest within 10% of the fastest."
    along = [row for row in spread(rows, _LISTED_FRONT_POINTS) if row != good]
    listed = [
        [row.get("label", row["card"]), *row["figures"], words.number(row["cost"]), row["time"]]
        for row in sorted([*along, *marked], key=lambda row: row["cost"])
    ]
    figures = [words.capitalized(words.field_name(field)) for field in fields]
    header = ["GPU", *figures, "Cost" if cost else title, "Time"]
    return Section(
        "pareto",
        "The Pareto front",
        [f"{finding}."],
        introduction,
        [Figure("pareto", _front_chart(rows, marked, title), caption)],
        [Listing("Along the front", header, listed, range(1, len(header)))],
    )


def _default_cost(study: Study) -> tuple[str, str, str] | None:
    """An expression, its title and an explanation."""
    advice = " Give your own with dse report --cost."
    real = study.fastest.gpu.values
    fields = [field for field, values in study.run.vary.items() if len(values) > 1]
    if priced := [field for field in fields if field.endswith(_RESOURCES) and real[field] > 0]:
        expression = f"({' + '.join(f'{field} / {real[field]!r}' for field in priced)}) / {len(priced)}"
        explanation = (
            f"No price is known, so cost is the mean of {words.listed(map(words.field_name, priced))}, "
            f"each as a share of the real {study.fastest.label}'s."
        )
        return expression, f"Cost ({study.fastest.label} = 1)", explanation + advice
    if not study.run.vary and not study.is_sampled and study.means.height > 2:
        return "tdp_w", "Board power (W)", "No price is known, so board power stands for cost." + advice
    return None


def _real_cards(study: Study, cost: str) -> list[dict[str, Any]]:
    """The cards that run the most, each as its nearest variation."""
    run, expression = study.run, Expression(cost)
    all_jobs = jobs(run, energy=wants_energy(expression.names))
    selections = [Selection(run, [card.gpu.id], card.at) for card in study.cards] if run.vary else [Selection(run)]
    times = pl.concat(
        mean_times(selection, all_jobs, region, {}).select("gpu", *MEANS, "#cases")
        for selection in selections
        for region in tuning.regions(selection, all_jobs)
    )
    times = times.filter(pl.col("#cases") == pl.col("#cases").max(), pl.col("time_s").log().is_finite())
    times = times.with_columns(*gpu_columns(run, times["gpu"].to_numpy()), cost=costs(run, expression, times))
    return times.filter(pl.col("cost").is_not_nan()).to_dicts()


def _front_chart(rows: list[dict[str, Any]], marked: list[dict[str, Any]], title: str) -> style.Layers:
    """`marked` are labelled: every card of a run without `[vary]`, or else the designs that have a `kind`."""
    imagined = bool(rows[0]["named"])
    every_s = [row["time_s"] for row in [*rows, *marked]]
    times_axis = style.log_axis([*every_s, 1.2 * max(every_s)], "Time (log scale)", style.SECONDS_LABEL)
    place: dict[str, Any] = {"x": alt.X("cost:Q", title=title).axis(tickCount=8), "y": alt.Y("time_s:Q", **times_axis)}
    tooltip = [
        *style.tips(label="GPU", **({"named": "With"} if imagined else {})),
        alt.Tooltip("cost:Q", title=title, format=",.3~r"),
        *style.tips(time="Time"),
    ]
    rows, marked = ([{"label": row["card"], **row} for row in some] for some in (rows, marked))
    on_front, named = (alt.Chart(style.data(some)).encode(**place) for some in (rows, marked))
    layers = [
        on_front.mark_line(interpolate="step-after", color=style.BLUE, strokeWidth=1.5),
        on_front.mark_circle(color=style.BLUE, opacity=1, size=110 if len(rows) < 40 else 20).encode(tooltip=tooltip),
    ]
    if imagined:
        legend = style.legend(2)
        dots = named.mark_point(filled=True, size=220, opacity=1, stroke="white", strokeWidth=1.5).encode(
            color=alt.Color("kind:N", legend=legend).scale(domain=_KINDS, range=[style.INK, style.VERMILION]),
            shape=alt.Shape("kind:N", legend=legend).scale(domain=_KINDS, range=["square", "diamond"]),
            tooltip=tooltip,
        )
        layers.append(dots)
    else:
        layers.insert(0, named.mark_circle(color=style.GREY, opacity=1, size=80).encode(tooltip=tooltip))
    widest = max(abs(row["cost"]) for row in [*rows, *marked]) or 1
    tallest = math.log(1.6 * max(every_s) / min(every_s))
    shared = style.shared_labels(
        marked, "label", lambda row: (row["cost"] / widest, _HEIGHT * math.log(row["time_s"]) / tallest)
    )
    # Above the front, the room is to the right.
    above = {"align": alt.expr("scale('x', datum.cost) < width - 90 ? 'left' : 'center'"), "dx": 0, "dy": -18}
    labels = style.labels_beside(shared, "cost", **above if imagined else {"dy": -8}).encode(**place, text="label:N")
    return alt.layer(*layers, labels).properties(width=style.WIDTH, height=_HEIGHT)
