"""What `dse sweep` prints at its end: what was best, or a pipeline's own table, and what failed."""

import logging
import textwrap
from collections import Counter
from itertools import chain, repeat
from typing import Any

import numpy as np

from dse.analysis.close_calls import close_launches, close_rivals
from dse.arch.trust import is_checked
from dse.cli.output import Format, as_text, counted, print_rows
from dse.engine.batches import space_of
from dse.engine.gpus import vary_labels
from dse.engine.models import model_of
from dse.engine.points import pairs
from dse.store.columns import ENERGY, INTERNAL_ERROR, OK, STATUSES, TIME_BAND, UNLAUNCHABLE
from dse.store.folder import Leader, RunFolder

MOST_BEST_ROWS, MOST_TABLE_ROWS, MOST_REASONS = 60, 400, 100
MOST_TABLE_POINTS = 50_000  # that are read for a table


def print_summary(run: RunFolder) -> None:
    by_status: Counter[int] = Counter()
    for (status, _), points in run.receipt.tally.items():
        by_status[status] += points
    counts = ", ".join(f"{points:,} {STATUSES[status]}" for status, points in sorted(by_status.items()))
    print(f"{counted(run.points, 'point')} under the {run.model} model: {counts}\n")
    if by_status[OK]:
        summary = run.sweep.summary
        printed = [_print_table(run), _print_comparison(run)]
        if not any(printed) and not _print_best_programs(run):
            _print_best(run)
        if summary.note:
            print("\n".join(map(as_text, summary.note.strip().splitlines())), end="\n\n")
    _print_failures(run)
    for name in run.sweep.programs:
        for caveat in run.sweep.caveats(name, [gpu.id for gpu in run.gpus]):
            logging.getLogger("dse").warning("%s", as_text(f"{name}: {caveat}"))
    unchecked = [gpu for gpu in run.gpus if not is_checked(gpu)]
    if unchecked and not model_of(run).classic:
        listed = ", ".join(f"{gpu.id} ({gpu.generation})" for gpu in unchecked)
        logging.getLogger("dse").warning("no measurements stand behind the generation of %s", as_text(listed))


def _print_best(run: RunFolder) -> None:
    leaders = run.receipt.leaders[:MOST_BEST_ROWS]
    rows, varied = [], vary_labels(run)
    close = close_launches(run, leaders)
    for leader, others, spent in zip(leaders, chain(close, repeat(0)), _spent(run, leaders), strict=False):
        kernel = run.kernel_of(leader.launch)
        axes = space_of(run, kernel.name).row(leader.launch - kernel.launches.start)
        tuned = {name: axes[name] for name in kernel.axes if name not in kernel.problem_axes}
        variation = {field: axis[at] for (field, axis), at in zip(varied.items(), leader.variation, strict=True)}
        row = {
            "kernel": kernel.name,
            "problem": _settings({name: axes[name] for name in kernel.problem_axes}),
            "arch": run.gpus[leader.arch].id,
            "best launch": _settings(tuned),
            "best variation": _settings(variation),
            "time_s": leader.time_s,
            "work_per_s": -leader.loss if leader.loss < 0 and not spent else None,
            **spent,
            "bottleneck": run.manifest.words["bottleneck"][leader.bottleneck],
            "too close": others or None,
        }
        rows.append(row)
    if rows:
        print_rows([name for name in rows[0] if any(row[name] for row in rows)], rows, Format.TEXT)
    if any(close):
        print("Too close to call: the last column counts the other launches within the model's error of the best.")
    if len(close) < len(rows):
        print(f"The last {counted(len(rows) - len(close), 'row')} had too many launches to look for close calls.")
    if len(rows) < run.manifest.kernels[-1].problems.stop * len(run.gpus):
        print("`dse table RUN --best 1` has the best launch of every problem that runs.")
    print()


def _spent(run: RunFolder, leaders: list[Leader]) -> list[dict[str, Any]]:
    if run.objective == "time" or not leaders:
        return [{}] * len(leaders)
    where = np.array([(leader.arch, *leader.variation) for leader in leaders]).T
    gpus, names = np.ravel_multi_index(tuple(where), run.manifest.gpu_shape), run.unclaimed(ENERGY)
    spent = pairs(run, np.array([leader.launch for leader in leaders]), np.asarray(gpus), names)
    return [
        {name: None if np.isnan(values[at]) else values[at].item() for name, values in spent.items()}
        for at in range(len(leaders))
    ]


def _print_best_programs(run: RunFolder) -> bool:
    """Where kernels are tied or are rivals, each one's own best would mislead."""
    if not any(program.tied or program.variant_of for program in run.sweep.programs.values()):
        return False
    if run.points > MOST_TABLE_POINTS:
        print("`dse table RUN --by program --best 1` has the best programs.\n")
        return True
    from dse.analysis.table import table

    frame = table(run, "program", best=1).collect().drop("status", "reason", *run.unclaimed(TIME_BAND))
    frame = frame.drop(run.unclaimed(ENERGY) * (run.objective == "time"), strict=False)
    _print_first([column.name for column in frame if column.count()], frame.to_dicts())
    if close := [f"{job} in {counted(rows, 'row')}" for job, rows in close_rivals(run).items()]:
        print(
            as_text(f"Too close to call: the next rival is within the model's error for {', '.join(close)}."),
            end="\n\n",
        )
    return True


def _print_first(columns: list[str], rows: list[dict[str, Any]]) -> None:
    print_rows(columns, rows[:MOST_TABLE_ROWS], Format.TEXT)
    print("`dse table RUN` has the rest.\n" if rows[MOST_TABLE_ROWS:] else "")


def _settings(values: dict[str, Any]) -> str:
    return " ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in values.items()
    )


def _print_table(run: RunFolder) -> bool:
    summary = run.sweep.summary
    if not summary.columns or run.points > MOST_TABLE_POINTS:
        return False
    from dse.analysis.table import table

    frame = table(run, summary.by or "point").collect()
    # --only and --model may have taken away some that the file asks for.
    columns = [name for name in summary.columns if name in frame.columns]
    if not columns:
        return False
    if summary.across in frame.columns and columns[:-1]:
        *keys, shown = (name for name in columns if name != summary.across)
        spread: dict[tuple[Any, ...], dict[str, Any]] = {}
        for point in frame.iter_rows(named=True):
            row = spread.setdefault(tuple(point[key] for key in keys), {key: point[key] for key in keys})
            row[as_text(point[summary.across])] = point[shown] if point["status"] == "ok" else point["status"]
        rows = list(spread.values())
        columns = list(dict.fromkeys(name for row in rows for name in row))
        print(as_text(f"{shown} for each {summary.across}:"))
    else:
        rows = frame.to_dicts()
    _print_first(columns, rows)
    return True


def _print_comparison(run: RunFolder) -> bool:
    summary = run.sweep.summary
    if not summary.compare or run.vary or not {gpu.id for gpu in run.gpus}.issuperset(summary.compare):
        return False
    from dse.cli.results import print_comparison

    print_comparison(
        run,
        summary.compare[0],
        summary.compare[1],
        measured=run.sweep.folder / summary.reference if summary.reference else None,
    )
    print()
    return True


def _print_failures(run: RunFolder) -> None:
    failures = [(outcome, points) for outcome, points in run.receipt.tally.most_common() if outcome[0] != OK]
    # A limit can be passed by many different amounts; the compiler's errors must not get lost among them.
    failures.sort(key=lambda failure: (failure[0][0] != INTERNAL_ERROR, failure[0][0] == UNLAUNCHABLE))
    for (status, reason), points in failures[:MOST_REASONS]:
        words = textwrap.indent("\n".join(map(as_text, reason.splitlines())), "    ").lstrip()
        print(f"{counted(points, 'point')} {STATUSES[status]}: {words}")
    if rest := failures[MOST_REASONS:]:
        print(f"{counted(len(rest), 'more reason')} are in the `reason` column of `dse table RUN`.")
    if failures:
        print()
