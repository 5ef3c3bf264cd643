"""The best configuration on each GPU, and the cost of not retuning."""

from collections.abc import Iterator

import polars as pl

from dse.analysis.configurations import launch_columns, timed
from dse.report import style, words
from dse.report.grid import cells, grid
from dse.report.section import Figure, Listing, Section
from dse.report.study import Study, geometric_mean

MOST_LISTED = 120
_WORTH_RETUNING = 1.03


def configurations(study: Study) -> Section | None:
    choices = _choices(study)
    if not choices:
        return None
    losses = _losses(study) if study.means.height > 1 and study.has_every_time else None
    return Section(
        "configurations",
        "The best configuration on each GPU",
        [*_choice_findings(study, choices), *(_loss_findings(study, losses) if losses is not None else ())],
        "Each GPU is tuned over every launch in the run. What wins on one may not win on the next.",
        [] if losses is None else [_loss_figure(study, losses)],
        [_listing(study, choices)],
    )


def _choices(study: Study) -> dict[tuple[str, str, str], list[str]]:
    """The GPUs on which each case, kernel and configuration wins, wherever there was a choice."""
    run = study.run
    launches = study.launches.filter(pl.col("case").is_in(study.shown_cases))
    rivals = {
        kernel.name: program.name
        for job in study.jobs
        if job.has_rivals
        for program in job.programs
        for kernel in program.kernels
    }
    tuned = {}
    for name in launches["kernel"].unique():
        kernel, derived = run.kernels[name], run.sweep.kernels[name].derived()
        free = [axis for axis in kernel.axes if axis not in kernel.problem_axes and axis not in derived]
        varies = run.launches().filter(kernel=name).select(pl.col(free).n_unique().over("problem").max() > 1).collect()
        tuned[name] = [axis for axis in free if varies[axis][0]]
    choices: dict[tuple[str, str, str], list[str]] = {}
    for (case, kernel_name, card), point in zip(
        launches["case", "kernel", "card"].rows(), study.points(launches, []), strict=True
    ):
        variant = [f"variant {rivals[kernel_name]}"] if kernel_name in rivals else []
        axes = words.settings({axis: point[axis] for axis in tuned[kernel_name]})
        if text := ": ".join(filter(None, [*variant, axes])):
            choices.setdefault((case, kernel_name, text), []).append(card)
    kernels = list(run.kernels)

    def place(choice: tuple[str, str, str]) -> tuple[int, int, int]:
        return study.cases.index(choice[0]), kernels.index(choice[1]), len(choices[choice])

    return {choice: choices[choice] for choice in sorted(choices, key=place)}


def _choice_findings(study: Study, choices: dict[tuple[str, str, str], list[str]]) -> Iterator[str]:
    fastest = study.fastest.label
    on_fastest = [(case, text) for (case, _, text), cards in choices.items() if fastest in cards]
    if len(on_fastest) == 1:
        yield f"The best configuration of {on_fastest[0][0]} on the {fastest} is {on_fastest[0][1]}."
    for job in [job for job in study.jobs if job.has_rivals][:3]:
        winners = study.best.filter(job=job.name).drop_nulls("time_s")["program"].unique(maintain_order=True)
        if len(winners) > 1:
            yield f"No one variant of {job.name} wins everywhere: {words.listed(winners)} each win somewhere."
        elif len(winners):
            yield f"Of the variants of {job.name}, {winners[0]} wins everywhere."


def _listing(study: Study, choices: dict[tuple[str, str, str], list[str]]) -> Listing:
    with_kernel = any(len(job.kernels) > 1 for job in study.jobs)
    rows, before, named = [], ("", ""), 0
    for (case, kernel, text), cards in list(choices.items())[:MOST_LISTED]:
        named = len(cards) + named * ((case, kernel) == before)
        names = [case if case != before[0] else "", kernel if (case, kernel) != before else ""]
        the_rest = "all" + " the others" * (named > len(cards)) if named == len(study.cards) and len(cards) > 3 else ""
        rows.append([*names[: 1 + with_kernel], text, the_rest or ", ".join(cards)])
        before = case, kernel
    header = [study.noun.title(), *["Kernel"] * with_kernel, "Best configuration", "On"]
    cut = f" These are the first {MOST_LISTED} rows; dse table --best 1 has all." if len(choices) > len(rows) else ""
    return Listing("What to launch", header, rows, note=study.shown_note + cut)


def _losses(study: Study) -> pl.DataFrame:
    """Each case's `loss` on each `card` with the configuration that is best for `tuned_for`; empty if that fails."""
    frames = []
    for job in study.jobs:
        tuned = study.tuned[job.name].drop_nulls("time_s")
        targets = tuned.select("#case", "gpu", pl.col("#outlay").alias("#best"))
        for program in job.programs:
            kept = tuned.filter(program=program.name).select(
                "#case", *launch_columns(program), pl.col("gpu").alias("#for")
            )
            moved = kept.join(targets, on="#case")
            if moved.height:
                frames.append(
                    timed(study.run, job, program, moved).select(
                        case="#case",
                        card=study.labelled(),
                        tuned_for=study.labelled("#for"),
                        weight=pl.lit(job.weight, pl.Float64),
                        loss=pl.when(pl.col("time_s").is_not_null()).then(pl.col("#outlay") / pl.col("#best")),
                    )
                )
    return pl.concat(frames)


def _loss_findings(study: Study, losses: pl.DataFrame) -> Iterator[str]:
    base = study.base.label
    moved = losses.filter(pl.col("card") != base, tuned_for=base)
    by_card = moved.group_by("card").agg(geometric_mean(pl.col("loss")).alias("mean")).drop_nulls().sort("mean", "card")
    if by_card.height and by_card["mean"][-1] >= _WORTH_RETUNING:
        card, mean = by_card.row(-1)
        worst = moved.filter(card=card).drop_nulls("loss").sort("loss").row(-1, named=True)
        each = f" on average, and {words.percent(worst['loss'] - 1)} for {worst['case']}" * (len(study.cases) > 1)
        longer = f"{words.percent(mean - 1)} longer{each}"
        yield f"Retuning pays most on the {card}: keeping the {base}'s settings there takes {longer}."
    elif by_card.height:
        yield f"Retuning gains little: the {base}'s settings cost under 3% on average wherever they run."
    if failing := moved.filter(pl.col("loss").is_null())["card"].unique(maintain_order=True).to_list():
        yield f"Some of the {base}'s best configurations cannot run on the {words.listed(failing)}."


def _loss_figure(study: Study, losses: pl.DataFrame) -> Figure:
    means = losses.group_by("tuned_for", "card", maintain_order=True).agg(
        mean=geometric_mean(pl.col("loss")), worst=pl.col("loss").max(), fails=pl.col("loss").null_count()
    )
    rows = [
        {
            "across": card,
            "down": tuned_for,
            "loss": mean,
            "text": "fails"
            if mean is None
            else f"+{mean - 1:,.0%}" + "*" * (fails > 0)
            if card != tuned_for
            else "best",
            "worst": "" if worst is None else f"+{worst - 1:,.0%}",
        }
        for tuned_for, card, mean, worst, fails in means.rows()
    ]
    labels = [label for label in study.labels if label in means["card"]]
    colour = style.ramp("loss", style.WARM, "Time against the GPU's own best", means["mean"])
    tooltip = style.tips(down="Tuned for", across="Run on", text="Extra time", worst="At worst")
    caption = "The extra time when one GPU's best configuration is kept on another"
    caption += f", as a geometric mean over the {study.noun}s." if len(study.cases) > 1 else "."
    caption += " A star means that some cannot run there, and are left out." * any("*" in row["text"] for row in rows)
    return Figure(
        "retuning",
        grid(cells(rows, labels, labels), colour, tooltip, titles="['Run on', 'Tuned for']"),
        caption,
        "The cost of not retuning",
    )
