"""Times, and speedups across generations."""

import math
from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl

from dse.analysis.compare import Means, compare
from dse.engine.outdated import has_bands
from dse.report import style, words
from dse.report.grid import cells, grid
from dse.report.section import Figure, Listing, Section
from dse.report.study import MOST_ROWS, Study

_FACTORS = {
    "factor_sms": "the SM count",
    "factor_clock": "the clock",
    "factor_bandwidth": "memory bandwidth",
    "factor_caches": "the caches",
    "factor_rest": "the rest of the design",
}


def speedups(study: Study) -> Section:
    if study.means.height < 2:
        return _times_alone(study)
    figures = [_means_figure(study)]
    if len(study.cases) > 1:
        figures.append(_each_figure(study))
    findings = list(_findings(study))
    if factors := _factors(study):
        figures.append(_factors_figure(study, factors))
        if causes := [
            f"{name} ({words.times(factor)})"
            for name, factor in sorted(factors.items(), key=lambda item: -item[1])
            if factor > 1.05
        ]:
            findings.append(f"The gain comes from {words.listed(causes)}.")
    return Section(
        "speedups",
        "Speedups across generations",
        findings,
        f"Each GPU runs its own best configuration, and is compared with the {study.base.label}.",
        figures,
        [_listing(study)],
    )


def _findings(study: Study) -> Iterator[str]:
    base, fastest = study.base.label, study.fastest.label
    others = study.means.filter(pl.col("card") != base).sort("cases", "geometric", descending=True)
    rival = others.row(0, named=True)
    rows = study.speedups.filter(card=rival["card"]).drop_nulls("speedup").sort("speedup")
    subject = study.subject if rows.height == len(study.cases) else f"{rows.height} of {study.subject}"
    if len(study.cases) == 1:
        base_s = study.best.filter(card=base)["time_s"][0]
        detail = f"{words.seconds(rows['time_s'][0])} against {words.seconds(base_s)}"
    else:
        detail = "geometric mean"
    speed = f"{words.times(rival['geometric'])} as fast"
    if fastest == base:
        yield f"No GPU here beats the {base}. The nearest, the {rival['card']}, runs {subject} {speed} ({detail})."
    else:
        yield f"The {fastest} is the fastest GPU here: it runs {subject} {speed} as the {base} ({detail})."
    peers = others.filter(
        pl.col("card") != fastest, pl.col("geometric") > 0.97 * rival["geometric"], cases=rival["cases"]
    )
    if fastest != base and peers.height:
        verb = "is" if peers.height == 1 else "are"
        yield f"The {words.listed(peers['card'])} {verb} within 3% of it, which is too close to call."
    if rival["most"] > 1.1 * rival["least"]:
        yield (
            f"The speedup depends on the {study.noun}: it ranges from {words.times(rival['least'])} for "
            f"{rows['case'][0]} to {words.times(rival['most'])} for {rows['case'][-1]}."
        )


def _means_figure(study: Study) -> Figure:
    each = study.speedups.drop_nulls("speedup")
    several = len(study.cases) > 1
    down = alt.Y("card:N", scale=alt.Scale(domain=study.means["card"].to_list()), title=None)
    down = down.axis(domain=False, ticks=False, labelPadding=8)
    bands = {
        card: {"low": mean / math.exp(log_width), "high": mean * math.exp(log_width)}
        for card, mean, log_width in study.means.drop_nulls("log_width")["card", "geometric", "log_width"].rows()
    }
    spanned = [*each["speedup"], *(end for band in bands.values() for end in band.values())]
    across = style.log_axis(spanned, f"Speedup over the {study.base.label} (log scale)")
    kinds = [f"One {study.noun}", "Geometric mean", "Arithmetic mean"]
    shown = each.filter(pl.col("case").is_in(study.shown_cases))
    marks = [(card, case, speedup, kinds[0]) for card, case, speedup in shown["card", "case", "speedup"].rows()]
    marks = marks * several
    for mean in study.means.iter_rows(named=True):
        marks.append((mean["card"], kinds[1] if several else study.subject, mean["geometric"], kinds[1]))
        if several and mean["card"] != study.base.label:
            marks.append((mean["card"], kinds[2], mean["arithmetic"], kinds[2]))
    rows = [{"card": c, "what": w, "speedup": s, "text": words.times(s), "kind": k} for c, w, s, k in marks]
    rows = [row | bands.get(row["card"], {}) if row["kind"] == kinds[1] else row for row in rows]

    base = alt.Chart().encode(
        x=alt.X("speedup:Q", **across), y=down, tooltip=style.tips(card="GPU", what="Of", text="Speedup")
    )
    legend = style.legend(1) if several else None
    dots = base.mark_point(filled=True, opacity=0.9).encode(
        color=alt.Color("kind:N", legend=legend).scale(domain=kinds, range=[style.GREY, style.BLUE, style.ORANGE]),
        shape=alt.Shape("kind:N", legend=legend).scale(domain=kinds, range=["circle", "circle", "diamond"]),
        size=alt.Size("kind:O", legend=legend).scale(domain=kinds, range=[45, 190, 70]),
    )
    labels = base.transform_filter(alt.datum.kind == kinds[1]).encode(text="text:N")
    labels = labels.mark_text(dy=-14, color=style.BLUE, fontSize=12, fontWeight=600)
    lines = alt.Chart().transform_filter("isValid(datum.low)").mark_rule(color=style.SKY, strokeWidth=3)
    lines = lines.encode(x=alt.X("low:Q", **across), x2="high:Q", y=down)
    chart = alt.layer(*[lines] * bool(bands), dots, labels, data=style.data(rows))
    return Figure(
        "speedups",
        chart.properties(width=style.WIDTH, height=40 * study.means.height),
        f"Further right is faster.{f' Point at a grey dot, or tap it, to see which {study.noun} it is.' * several}"
        + f" The line is the error band{' of the geometric mean' * several}." * bool(bands)
        + study.shown_note,
    )


def _each_figure(study: Study) -> Figure:
    shown = study.speedups.filter(pl.col("case").is_in(study.shown_cases))
    rows = [
        {
            "across": row["card"],
            "down": row["case"],
            "speedup": row["speedup"],
            "ratio": words.times(row["speedup"]) if row["speedup"] else "\N{EN DASH}",
            "time": words.seconds(row["time_s"]) if row["time_s"] else "fails",
            "band": words.band(row["time_s"], row["log_width"], words.seconds),
        }
        for row in shown.iter_rows(named=True)
    ]
    colour = style.ramp("speedup", style.COOL, f"Speedup over the {study.base.label}", shown["speedup"])
    band = {"band": "Its error band"} if has_bands(study.run) else {}
    tooltip = style.tips(down=study.noun.title(), across="GPU", ratio="Speedup", time="Time", **band)
    source = cells(rows, study.labels, study.shown_cases, text="figure ? datum.time : datum.ratio")
    chart = grid(source, colour, tooltip).add_params(style.menu("figure", "Show", ["Speedups", "Times"]))
    return Figure(
        "speedup_table", chart, "Darker is a greater speedup." + study.shown_note, f"Each {study.noun} on each GPU"
    )


def _factors(study: Study) -> dict[str, float]:
    """What each part of the fastest GPU contributes to its mean speedup."""
    if study.fastest == study.base or study.run.vary or len(study.cases) > MOST_ROWS or not study.can_recompute:
        return {}
    rows = compare(study.run, study.base.gpu.id, study.fastest.gpu.id, why=True).collect()
    means = {name: Means.of(study.run, column).add(rows) for column, name in _FACTORS.items()}
    # Where a part of one GPU cannot run a launch of the other, the factors would no longer multiply to the speedup.
    complete = all(mean.rows == rows["speedup"].count() for mean in means.values())
    return {name: mean.geometric for name, mean in means.items()} if complete else {}


def _factors_figure(study: Study, factors: dict[str, float]) -> Figure:
    rows: list[dict[str, Any]] = []
    reached = 1.0
    for name, factor in factors.items():
        ends = reached, (reached := reached * factor)
        rows.append({"part": words.capitalized(name), "start": ends[0], "end": ends[1], "text": words.times(factor)})
    rows.append({"part": "Together", "start": 1, "end": reached, "text": words.times(reached)})
    ends_axis = style.log_axis(
        [1, *(1.2 * row["end"] for row in rows), *(row["end"] for row in rows)], "Speedup so far (log scale)"
    )
    base = alt.Chart().encode(
        y=alt.Y("part:N", sort=None, title=None).axis(domain=False, ticks=False, labelPadding=8),
        tooltip=style.tips(part="Part", text="Factor"),
    )
    total = alt.when(alt.datum.part == "Together").then(alt.value(style.BLUE))
    colour = total.when(alt.datum.end < alt.datum.start).then(alt.value(style.ORANGE)).otherwise(alt.value(style.SKY))
    bars = base.mark_bar(height=18).encode(x=alt.X("start:Q", **ends_axis), x2="end:Q", color=colour)
    labels = base.transform_calculate(start="max(datum.start, datum.end)").encode(x="start:Q", text="text:N")
    chart = alt.layer(bars, labels.mark_text(align="left", dx=6, color=style.INK, fontSize=12), data=style.data(rows))
    caption = (
        "The factors multiply. Each comes from running the model again with that part of one GPU given to the other."
    )
    title = f"Where the speedup from the {study.base.label} to the {study.fastest.label} comes from"
    return Figure("factors", chart.properties(width=style.WIDTH, height=alt.Step(28)), caption, title)


def _listing(study: Study) -> Listing:
    several, banded = len(study.cases) > 1, has_bands(study.run)
    rows = []
    for mean in study.means.iter_rows(named=True):
        card = study.card(mean["card"])
        figures = [words.number(card.values[field]) for field in ("sms", "dram_peak_gbs")]
        if several:
            results = [words.times(mean["geometric"]), words.times(mean["arithmetic"]), str(mean["cases"])]
        else:
            results = [words.seconds(study.best.filter(card=card.label)["time_s"][0]), words.times(mean["geometric"])]
        band = [words.band(mean["geometric"], mean["log_width"], words.times)] * banded
        results[2 - several : 2 - several] = band
        rows.append([card.gpu.name, *results, *figures, card.gpu.generation])
    results = ["Geometric mean", "Arithmetic mean", f"{study.noun.title()}s"] if several else ["Time", "Speedup"]
    results[2 - several : 2 - several] = ["Error band"] * banded  # after the speedup that it belongs to
    header = ["GPU", *results, "SMs", "Memory GB/s", "Generation"]
    return Listing(f"Speedups over the {study.base.label}", header, rows, range(1, len(header) - 1))


def _times_alone(study: Study) -> Section:
    """With nothing to compare, each case's time on the one GPU that runs it."""
    known = study.best.filter(card=study.fastest.label).drop_nulls("time_s").sort("time_s")
    first, last = known.row(0, named=True), known.row(-1, named=True)
    finding = f"On the {last['card']}, {last['case']} takes {words.seconds(last['time_s'])} at best"
    if band := words.band(last["time_s"], last["log_width"], words.seconds):
        finding += f" (error band {band})"
    if known.height == 1:
        return Section("times", "Times", [f"{finding}."])
    finding += (
        f", the longest of {study.subject}; {first['case']} is the shortest, at {words.seconds(first['time_s'])}."
    )
    shown = (
        study.best.filter(card=study.fastest.label).drop_nulls("time_s").filter(pl.col("case").is_in(study.shown_cases))
    )
    rows = [{**row, "text": words.seconds(row["time_s"])} for row in shown["case", "card", "time_s"].to_dicts()]
    base = alt.Chart().encode(
        x=alt.X("time_s:Q", **style.log_axis(known["time_s"], "Best time (log scale)", style.SECONDS_LABEL)),
        y=alt.Y("case:N", sort=None, title=None),
        tooltip=style.tips(case=study.noun.title(), card="GPU", text="Time"),
    )
    dots = base.mark_circle(size=110, opacity=1, color=style.BLUE)
    labels = base.mark_text(align="left", dx=10, color=style.INK).encode(text="text:N")
    chart = alt.layer(dots, labels, data=style.data(rows)).properties(width=style.WIDTH, height=alt.Step(30))
    return Section(
        "times", "Times", [finding], figures=[Figure("times", chart, "Further left is faster." + study.shown_note)]
    )
