"""Where a program's time goes."""

import altair as alt

from dse.analysis.breakdown import Breakdown, breakdown, has_parts
from dse.report import style, words
from dse.report.bottlenecks import spelled
from dse.report.section import Figure, Listing, Section
from dse.report.study import Study, spread

_MOST_KERNELS = 120  # over all the timelines of the menu
_MOST_LISTED = 20
_COLOURS = {"launches": style.BLUE, "copies in": style.ORANGE, "copies out": style.GREEN}


def timeline(study: Study) -> Section | None:
    programs = {program.name: program for job in study.jobs for program in job.programs if has_parts(program)}
    cards = {card.number: card.label for card in study.cards}
    rows = [row for tuned in study.tuned.values() for row in tuned.drop_nulls("time_s").iter_rows(named=True)]
    rows = [row for row in rows if row["program"] in programs]
    if not (rows and study.can_recompute):
        return None
    rows = spread(rows, max(1, _MOST_KERNELS // max(len(one.kernels) for one in programs.values())))
    rows.sort(key=lambda row: cards[row["gpu"]] != study.fastest.label)
    labels = [f"{row['#case']} on the {cards[row['gpu']]}" for row in rows]
    wholes = [breakdown(study.run, programs[row["program"]], row) for row in rows]
    bars = [
        {"shown": at, **span._asdict(), "time": words.seconds(span.end_s - span.start_s)}
        for at, whole in enumerate(wholes)
        for span in whole.timeline
    ]
    parts = [part for part in _COLOURS if any(bar["part"] == part for bar in bars)]
    chart = (
        alt.Chart(style.data(bars), width=style.WIDTH, height=alt.Step(24))
        .add_params(style.menu("timeline_of", "Program", labels))
        .transform_filter("datum.shown == timeline_of")
        .mark_bar()
        .encode(
            x=alt.X("start_s:Q", title="Time").scale(nice=False).axis(labelExpr=style.SECONDS_LABEL, tickCount=6),
            x2="end_s:Q",
            y=alt.Y("kernel:N", title=None, sort=None).axis(domain=False, ticks=False, labelPadding=8),
            color=alt.Color("part:N", legend=style.legend(3)).scale(domain=parts, range=[_COLOURS[p] for p in parts]),
            tooltip=style.tips(kernel="Kernel", part="Part", stream="Stream", time="Time"),
        )
    )
    caption = "Each kernel's launches stand together, as do its copies, though a loop takes them in turns."
    first, longest = wholes[0], wholes[0].kernels[0]
    share = words.percent(longest.time_s / first.time_s)
    findings = [f"{longest.kernel} takes {share} of the time of {labels[0]}."] * (len(programs) == 1)
    return Section(
        "timeline",
        "Where the time goes",
        findings,
        "",
        [Figure("timeline", chart, caption)],
        [_listing(labels[0], first)],
    )


def _listing(label: str, whole: Breakdown) -> Listing:
    rows = [
        [
            share.kernel,
            f"{share.launches:,.0f}",
            words.seconds(share.time_s),
            words.percent(share.time_s / whole.time_s),
            words.seconds(share.transfer_s) if share.transfer_s else "",
            spelled(share.bottleneck or ""),
        ]
        for share in whole.kernels[:_MOST_LISTED]
    ]
    header = ["Kernel", "Launches", "Time", "Share", "Copies", "Bottleneck"]
    return Listing(f"The longest kernels of {label}", header, rows, [1, 2, 3, 4])
