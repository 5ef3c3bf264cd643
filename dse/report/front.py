"""The GPUs that no other beats in both cost and time."""

import math
from typing import Any

import altair as alt
import polars as pl

from dse.analysis.pareto import costs, pareto
from dse.arch import area, vary
from dse.engine.frames import gpu_columns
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
_AREA = "area_mm2", "Die area (mm²)", "area"
_POWER = "tdp_w", "Design power (W)", "power"
_PHRASES = {"area_mm2": ("smallest", " mm²"), "tdp_w": ("coolest", " W")}


def fronts(study: Study, cost: str | None) -> list[Section | None]:
    """Against the user's cost, or else against area and design power. The first chart is called `pareto`."""
    if cost:
        return [_front(study, "pareto", "The Pareto front", cost, f"Cost: {cost}", f"A GPU's cost is taken as {cost}.")]
    advice = " For another cost, give dse report --cost."
    return [
        _front(
            study,
            f"pareto_{noun}" if at else "pareto",
            f"Time against {noun}",
            field,
            title,
            introduction + advice * (not at),
        )
        for at, ((field, title, noun), introduction) in enumerate(_default_costs(study))
    ]


def _front(study: Study, name: str, heading: str, expression: str, title: str, introduction: str) -> Section | None:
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
        figure = Figure(name, _front_chart(rows, real, title), caption)
        return Section(name, heading, [], introduction, [figure])

    # What could not be built is recommended only if nothing else is on the front.
    if expression in _PHRASES and "beyond" in unbeaten and unbeaten["beyond"].null_count():
        unbeaten = unbeaten.filter(pl.col("beyond").is_null())
        introduction += " Designs past the reticle, or past their process's clocks, are shown but not recommended."
    good = described(unbeaten.filter(pl.col("time_s") <= 1.1 * pl.col("time_s").min()).row(0, named=True))
    least, unit = _PHRASES.get(expression, ("cheapest", ""))
    verb = "needs" if unit else "costs"
    finding = (
        f"The recommended design, the {least} within 10% of the fastest, is the {good['card']} with {good['named']}."
    )
    finding += f" It {verb} {words.number(good['cost'])}{unit} and takes {good['time']}"
    for row in real:
        card = study.card(row["card"])
        is_exact = all(card.values[field] == card.gpu.values[field] for field in fields)
        row |= {"kind": _REAL, "label": f"{'Real' if is_exact else 'Nearest to the real'} {card.label}"}
        if card == study.fastest:
            real_card = f"real {card.label}" if is_exact else f"variation nearest to the real {card.label}"
            finding += f"; the {real_card} {verb} {words.number(row['cost'])}{unit} and takes {row['time']}"
    marked = [good | {"kind": _RECOMMENDED, "label": _RECOMMENDED}, *real]
    caption += f" The recommended design is the {least} within 10% of the fastest."
    along = [row for row in spread(rows, _LISTED_FRONT_POINTS) if row != good]
    listed = [
        [row.get("label", row["card"]), *row["figures"], words.number(row["cost"]), row["time"]]
        for row in sorted([*along, *marked], key=lambda row: row["cost"])
    ]
    figures = [words.capitalized(words.field_name(field)) for field in fields]
    header = ["GPU", *figures, "Cost" if title.startswith("Cost") else title, "Time"]
    return Section(
        name,
        heading,
        [f"{finding}."],
        introduction,
        [Figure(name, _front_chart(rows, marked, title), caption)],
        [Listing("Along the front", header, listed, range(1, len(header)))],
    )


def _default_costs(study: Study) -> list[tuple[tuple[str, str, str], str]]:
    run, has_area = study.run, "area_mm2" in study.run.gpu_fields
    if not run.vary:
        wanted = [_POWER, *[_AREA] * has_area] if not study.is_sampled and study.means.height > 2 else []
        return [(cost, "Each card has its published figure.") for cost in wanted]
    fields = {moved for field, values in run.vary.items() if len(values) > 1 for moved in vary.moved(field)}
    # A higher clock takes no room, though L2's bandwidth follows it.
    grows = (fields - vary.moved("clock_mhz") | run.vary.keys() & {"l2_gbs"}) & area.READ
    wanted = [*[_AREA] * bool(grows), *[_POWER] * ("tdp_w" in fields)] * has_area
    return [(cost, "A design has the figure of its real card, moved by what was changed.") for cost in wanted]


def _real_cards(study: Study, cost: str) -> list[dict[str, Any]]:
    """The cards that run the most, each as its nearest variation."""
    run, expression = study.run, Expression(cost)
    times = study.card_means(wants_energy(expression.names))
    means = {column.name: column.to_numpy() for column in times}
    times = times.with_columns(*gpu_columns(run, means["gpu"]), cost=costs(run, expression, means))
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
