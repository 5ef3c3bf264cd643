"""Predicted against measured, how far each GPU's figures can be trusted, and what has no prediction."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import altair as alt
import polars as pl

from dse.analysis.validate import validate
from dse.arch.trust import CHECKED_ON, is_checked
from dse.engine.models import model_of
from dse.report import style, words
from dse.report.section import Figure, Listing, Section
from dse.report.study import MOST_ROWS, Study, spread
from dse.store.columns import OK, STATUSES

MOST_DOTS = 3000
_BAND = 1.25
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left", "triangle-right")
_ORIGINS = {
    "published": style.BLUE,
    "measured": style.GREEN,
    "fitted": style.SKY,
    "borrowed": style.YELLOW,
    "estimated": style.VERMILION,
    "user": style.GREY,
}


class Checked(NamedTuple):
    """What `validate` gives, without the points that have no predicted time."""

    file: Path
    figures: pl.DataFrame
    points: pl.DataFrame


def checked(study: Study, measured: Path | None) -> Checked | None:
    if (measured := measured or _reference(study)) is None:
        return None
    figures, points = validate(study.run, measured)
    points = points.filter(pl.col("time_s") > 0)
    return Checked(measured, figures, points) if points.height else None


def against_measured(study: Study, checked: Checked) -> Section:
    measured, figures, points = checked
    names = {card.gpu.id: card.label for card in study.cards}
    total = figures.filter(scope="total").row(0, named=True)
    cards = [names.get(arch, arch) for arch in figures.filter(scope="arch")["name"]]
    finding = (
        f"Against {words.counted(total['points'], 'measured time')} on the {words.listed(cards)}, "
        f"the predictions are off by {words.percent(total['error'])} on average."
    )
    header = ["GPU", "Times", "Mean error", "Bias", "Rank correlation", "Speed of the pick"]
    rows = [
        [
            names.get(row["name"], row["name"]),
            f"{row['points']:,}",
            words.percent(row["error"]),
            *(
                "" if row[name] is None else format(row[name], form)
                for name, form in [("bias", "+.0%"), ("rank", ".2f"), ("pick", ".0%")]
            ),
        ]
        for row in figures.filter(scope="arch").iter_rows(named=True)
    ]
    width = len(header) if total["rank"] is not None else 4
    note = "A positive bias means that the predicted times are too long."
    note += " The pick is the predicted best launch, against the measured best." * (width > 4)
    listing = Listing(
        "Error on each GPU",
        header[:width],
        [row[:width] for row in rows],
        range(1, width),
        note,
    )
    caption = f"On the line a prediction is exact; in the band it is within a factor of {_BAND}."
    caption += f" These are {MOST_DOTS:,} of the times." * (points.height > MOST_DOTS)
    figure = Figure("measured", _scatter(study, points, names, cards), caption)
    introduction = f"The measured times are from {measured.name}."
    if measured == _reference(study):
        introduction += f" {study.run.sweep.summary.note}"
    return Section("measured", "Predicted against measured", [finding], introduction, [figure], [listing])


def _reference(study: Study) -> Path | None:
    """The measured times that the sweep file names."""
    sweep = study.run.sweep
    return sweep.folder / sweep.summary.reference if sweep.summary.reference else None


def _scatter(study: Study, points: pl.DataFrame, names: dict[str, str], cards: list[str]) -> style.Layers:
    rows = []
    for point in points[spread(range(points.height), MOST_DOTS)].iter_rows(named=True):
        axes = study.run.kernels[point["kernel"]].axes if "kernel" in point else ()
        rows.append({
            "card": names.get(point["arch"], point["arch"]),
            "what": f"{point.get('kernel') or point['program']} {words.settings({axis: point[axis] for axis in axes})}",
            "x": point["measured_s"],
            "y": point["time_s"],
            "measured": words.seconds(point["measured_s"]),
            "predicted": words.seconds(point["time_s"]),
        })  # fmt: skip
    every_s = [*points["measured_s"], *points["time_s"]]
    ends = min(every_s) / _BAND, max(every_s) * _BAND
    place: dict[str, Any] = {
        "x": alt.X("x:Q", **style.log_axis(ends, "Measured time", style.SECONDS_LABEL)),
        "y": alt.Y("y:Q", **style.log_axis(ends, "Predicted time", style.SECONDS_LABEL)),
    }
    guide = alt.Chart(style.data({"x": x, "y": x, "low": x / _BAND, "high": x * _BAND} for x in ends))
    band = guide.mark_area(color=style.RULE, opacity=0.8, clip=True).encode(x=place["x"], y="low:Q", y2="high:Q")
    dots = alt.Chart(style.data(rows)).mark_point(filled=True, size=70 if len(rows) < 200 else 30, opacity=0.8)
    dots = dots.encode(
        **place,
        color=alt.Color("card:N", legend=style.legend(3, 5)).scale(domain=cards, range=style.PALETTE),
        shape=alt.Shape("card:N", legend=style.legend(3, 5)).scale(domain=cards, range=_SHAPES),
        tooltip=style.tips(what="Of", card="GPU", measured="Measured", predicted="Predicted"),
    )
    exact = guide.mark_line(color=style.MUTED, strokeWidth=1).encode(**place)
    return alt.layer(band, exact, dots).properties(width=520, height=420)


def trust(study: Study) -> Section:
    rows = [
        {"card": card.label, "kind": kind, "order": list(_ORIGINS).index(kind), "figures": count}
        for card in study.cards
        for kind, count in Counter(origin.kind for origin in card.gpu.origins.values()).items()
    ]
    kinds = [kind for kind in _ORIGINS if any(row["kind"] == kind for row in rows)]
    chart = (
        alt.Chart(style.data(rows), width=style.WIDTH, height=alt.Step(28))
        .mark_bar(stroke="white")
        .encode(
            x=alt.X("figures:Q", title="Figures that describe the GPU").scale(nice=False).axis(tickCount=8),
            y=alt.Y("card:N", title=None).scale(domain=study.labels).axis(domain=False, ticks=False, labelPadding=8),
            color=alt.Color("kind:N", legend=style.legend(2)).scale(
                domain=kinds, range=[_ORIGINS[kind] for kind in kinds]
            ),
            order="order:Q",
            tooltip=style.tips(card="GPU", kind="Origin", figures="Figures"),
        )
    )
    caption = "A borrowed figure is a related card's; dse arch show lists them all."
    generations: dict[str, list[str]] = {}
    for card in study.cards:
        generations.setdefault(card.gpu.generation, []).append(card.label)
    checks = [
        [name, ", ".join(cards), CHECKED_ON.get(name, "Nothing: these predictions are unchecked")]
        for name, cards in generations.items()
    ]
    unchecked = [card.label for card in study.cards if not is_checked(card.gpu)]
    findings = [
        f"Treat the {words.listed(unchecked)} with caution: the model has not been checked against measurements "
        f"of {'its generation' if len(unchecked) == 1 else 'their generations'}."
    ] * bool(unchecked)
    sweep, ids = study.run.sweep, [card.gpu.id for card in study.cards]
    findings += (f"{name}: {caveat}." for name in sweep.programs for caveat in sweep.caveats(name, ids))
    introduction = "Every time on this page is a prediction, unless it is called measured."
    if model_of(study.run).classic:
        introduction += f" This run uses the {study.run.model} model, which is less accurate than the default one."
    return Section(
        "trust",
        "How far to trust it",
        findings,
        introduction,
        [Figure("trust", chart, caption, "Where each GPU's figures come from")],
        [Listing("What the default model was checked against", ["Generation", "GPUs here", "Checked against"], checks)],
    )


def left_out(study: Study) -> Section | None:
    run = study.run
    failures = Counter({outcome: count for outcome, count in run.receipt.tally.items() if outcome[0] != OK and count})
    # Reasons that differ only in their numbers share a row, under the most common of them.
    kinds: dict[tuple[int, str], list[tuple[str, int]]] = {}
    for (status, reason), count in failures.most_common():
        kinds.setdefault((status, re.sub(r"\d+", "", reason)), []).append((reason, count))
    rows = [
        [f"{sum(count for _, count in alike):,}", STATUSES[status], alike[0][0] + " (and the like)" * (len(alike) > 1)]
        for (status, _), alike in list(kinds.items())[:MOST_ROWS]
    ]
    warnings = [[warning] for warning in run.warnings()[:MOST_ROWS]]
    listings = [Listing("Points without a time", ["Points", "Status", "Reason"], rows, [0])] * bool(rows)
    listings += [Listing("From compiling and tracing", ["Warning"], warnings)] * bool(warnings)
    failed = study.best.filter(pl.col("time_s").is_null())
    findings = []
    if failed.height == study.best.height:
        findings.append("Nothing in this run has a time; the reasons are below.")
    elif failed.height:
        first = failed.row(0, named=True)
        more = f" {words.counted(failed.height - 1, 'more pair')} of {study.noun} and GPU cannot either." * (
            failed.height > 1
        )
        findings.append(f"{first['case']} cannot run on the {first['card']} ({first['reason']}).{more}")
    return Section("left-out", "What was left out", findings, listings=listings) if listings else None
