"""The part of a run that a report is about. It is bounded however large the run is."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from dse.analysis import sizing, tuning
from dse.analysis.bands import program_log_widths
from dse.analysis.configurations import of
from dse.analysis.jobs import Job, jobs
from dse.analysis.means import MEANS, mean_times
from dse.analysis.selection import Selection, find_arch, one_gpu
from dse.arch.gpu import Gpu
from dse.engine import frames
from dse.engine.frames import gpu_columns
from dse.engine.gpus import gpu_values
from dse.engine.outdated import is_outdated
from dse.engine.points import Terms, terms
from dse.model.bands import of_speedup
from dse.report import words
from dse.store.folder import RunFolder

MOST_GPUS = 40
MOST_CASES = 600  # in the means
MOST_ROWS = 40  # of a chart
MOST_CURVES = 320  # kernels times GPUs, in the charts that have a menu of each

_BRAND_AND_PACKAGE = re.compile(r"^(GeForce|Tesla|Quadro) | (SXM\d?|PCIe|\d+GB)\b")

Item = TypeVar("Item")


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most that many, evenly spaced, with the first and the last."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


class Card(NamedTuple):
    """One of the run's GPUs. Where the run varies its figures, it is the variation nearest to the real card."""

    label: str
    gpu: Gpu
    at: dict[str, int]
    number: int
    values: dict[str, float]


class Study:
    """A *case* is a job on one of its problems."""

    def __init__(self, run: RunFolder, from_arch: str | None = None) -> None:
        run.require_finished()
        self.run = run
        self._from_arch = from_arch and find_arch(run, from_arch)
        self.cards = self._cards()
        self.labels = [card.label for card in self.cards]
        self._label_of = {card.number: card.label for card in self.cards}
        # A newer model would not match the stored times, so what must be computed again is then left out.
        self.can_recompute = not is_outdated(run)
        self.has_every_time = self.can_recompute or run.keep != "best"
        every_job = jobs(run)
        self.jobs = spread(every_job, MOST_CASES)
        self.is_sampled = len(self.jobs) < len(every_job) or len(self.cards) < len(run.gpus)
        # Each job's best configuration for each problem and GPU, with its `#case`
        self.tuned = {job.name: self._tune(job) for job in self.jobs}

    def _cards(self) -> list[Card]:
        run = self.run
        kept = {*spread([gpu.id for gpu in run.gpus], MOST_GPUS), self._from_arch}
        names = [_BRAND_AND_PACKAGE.sub("", gpu.name) or gpu.id for gpu in run.gpus]
        cards = []
        for place, (gpu, name) in enumerate(zip(run.gpus, names, strict=True)):
            if gpu.id in kept:
                at = dict(one_gpu(run, gpu.id).at)
                number = int(np.ravel_multi_index([place, *at.values()], run.manifest.gpu_shape))
                label = name if names.count(name) == 1 else gpu.id
                cards.append(Card(label, gpu, at, number, gpu_values(run, gpu.id, at)))
        return cards

    @property
    def _selections(self) -> list[Selection]:
        if len(self.cards) == math.prod(self.run.manifest.gpu_shape):
            return [Selection(self.run)]
        return [Selection(self.run, [card.gpu.id], card.at) for card in self.cards]

    def _tune(self, job: Job) -> pl.DataFrame:
        axes, parts, problems = job.problem_axes, [], None
        for selection in self._selections:
            for region in sizing.regions(selection, [job]):
                best = tuning.winners(selection, job, region)
                if problems is None:
                    problems = self._problems(job, best)
                parts.append(
                    best.join(problems, on=axes, nulls_equal=True) if axes else best.join(problems, how="cross")
                )
        idle = pl.when(pl.col("time_s") == 0)  # no ratio or log scale can hold a time of zero
        return (
            pl.concat(parts, how="diagonal_relaxed")
            .sort(*axes, "gpu")
            .with_columns(
                time_s=idle.then(None).otherwise("time_s"),
                reason=idle.then(pl.lit("it is repeated 0 times")).otherwise("reason"),
            )
        )

    def _problems(self, job: Job, best: pl.DataFrame) -> pl.DataFrame:
        if not job.problem_axes:
            return pl.DataFrame({"#case": [job.name]})
        every = best.select(job.problem_axes).unique().sort(job.problem_axes)
        kept = every[spread(range(every.height), MOST_CASES // len(self.jobs))]
        self.is_sampled |= kept.height < every.height
        varied = [axis for axis in job.problem_axes if every[axis].n_unique() > 1]
        labels = [
            f"{job.name} ({words.settings({axis: row[axis] for axis in varied})})" if varied else job.name
            for row in kept.iter_rows(named=True)
        ]
        return kept.with_columns(pl.Series("#case", labels))

    def labelled(self, column: str = "gpu") -> pl.Expr:
        """The labels of a column of GPU numbers."""
        return pl.col(column).replace_strict(self._label_of, return_dtype=pl.String)

    @cached_property
    def best(self) -> pl.DataFrame:
        """For each case and `card`. `pace` ranks: it is the time, or the time for a unit of work.

        `log_width` is that of the time's error band, if the run has bands.
        """
        return pl.concat(
            self.tuned[job.name].select(
                "program",
                "time_s",
                pl.col("bottleneck", "reason").cast(pl.String),
                pl.Series("log_width", program_log_widths(self.run, self.tuned[job.name]), nan_to_null=True),
                case="#case",
                job=pl.lit(job.name),
                card=self.labelled(),
                weight=pl.lit(job.weight, pl.Float64),
                pace=pl.when(pl.col("time_s").is_not_null()).then("#pace"),
            )
            for job in self.jobs
        )

    @cached_property
    def launches(self) -> pl.DataFrame:
        """Each kernel's `launch` in the best configuration of each case that runs, on each `card`."""
        return pl.concat(
            self.tuned[job.name]
            .filter(pl.col("time_s").is_not_null(), program=program.name)
            .select(
                "gpu",
                case="#case",
                card=self.labelled(),
                kernel=pl.lit(kernel.name),
                launch=pl.col(of(place, "launch")).cast(pl.Int64),
                time_s=of(place, "time_s"),
                share=pl.col(of(place, "time_s")) / pl.col("#launches_s"),
            )
            for job in self.jobs
            for program in job.programs
            for place, kernel in enumerate(program.kernels)
        )

    @cached_property
    def main_launches(self) -> pl.DataFrame:
        """Of `launches`, one case for each kernel that matters most: the longest of those that most GPUs run."""
        cases = self.launches.group_by("kernel", "case", maintain_order=True).agg(
            pl.len(), pl.col("time_s", "share").mean()
        )
        chosen = cases.sort("len", "time_s", descending=True).unique("kernel", keep="first", maintain_order=True)
        chosen = chosen.sort("share", descending=True, maintain_order=True).head(MOST_CURVES // len(self.cards))
        return self.launches.join(chosen, on=["kernel", "case"], how="semi", maintain_order="left")

    @cached_property
    def main_terms(self) -> list[Terms]:
        """The workloads of each of `main_launches`."""
        rows = ((launch, self.card(label)) for launch, label in self.main_launches["launch", "card"].rows())
        return [terms(self.run, launch, card.gpu.id, card.at) for launch, card in rows]

    def points(self, launches: pl.DataFrame, columns: Sequence[str]) -> list[dict[str, Any]]:
        """The axes and these results of rows that have `launch` and `gpu`."""
        return frames.points(self.run, launches["launch"].to_numpy(), launches["gpu"].to_numpy(), columns).to_dicts()

    def mean_times(self, selection: Selection) -> pl.DataFrame:
        """`time_s` as `dse pareto` takes it, for those of some GPUs that run the most, with `arch` and `[vary]`."""
        times = pl.concat(
            mean_times(selection, self.jobs, region, {}).select("gpu", "time_s", "#cases")
            for region in sizing.regions(selection, self.jobs)
        )
        times = times.filter(pl.col("#cases") == pl.col("#cases").max(), pl.col("time_s").log().is_finite())
        return times.with_columns(gpu_columns(self.run, times["gpu"].to_numpy()))

    def card_means(self, energy: bool) -> pl.DataFrame:
        """The means that `dse pareto` takes, for those of the `cards` that run the most."""
        all_jobs = jobs(self.run, energy)
        means = pl.concat(
            mean_times(selection, all_jobs, region, {}).select("gpu", *MEANS, "#cases")
            for selection in self._selections
            for region in sizing.regions(selection, all_jobs)
        )
        return means.filter(pl.col("#cases") == pl.col("#cases").max(), pl.col("time_s").log().is_finite())

    @cached_property
    def cases(self) -> list[str]:
        return self.best["case"].unique(maintain_order=True).to_list()

    @cached_property
    def shown_cases(self) -> list[str]:
        return spread(self.cases, MOST_ROWS)

    @property
    def shown_note(self) -> str:
        shown, cases = len(self.shown_cases), len(self.cases)
        return f" These are {shown} of the {cases} {self.noun}s, evenly spaced." if shown < cases else ""

    @property
    def noun(self) -> str:
        """What to call a case."""
        return "program" if len(self.cases) == len(self.jobs) else "problem"

    @property
    def subject(self) -> str:
        """What to call all the cases."""
        if len(self.cases) == 1:
            return self.cases[0]
        return f"the {len(self.cases)} {self.noun}s" + f" of {self.jobs[0].name}" * (len(self.jobs) == 1)

    def card(self, label: str) -> Card:
        return self.cards[self.labels.index(label)]

    @cached_property
    def base(self) -> Card:
        """What speedups are measured from: the GPU asked for, or else the first of those that run the most."""
        if self._from_arch:
            return next(card for card in self.cards if card.gpu.id == self._from_arch)
        return self._most_able

    @property
    def _most_able(self) -> Card:
        return max(self.cards, key=lambda card: self.best.filter(card=card.label)["time_s"].count())

    @cached_property
    def speedups(self) -> pl.DataFrame:
        base = self.best.filter(card=self.base.label).select("case", base_pace="pace", base_log_width="log_width")
        joined = self.best.join(base, on="case", how="left", maintain_order="left")
        log_widths = of_speedup(joined["base_log_width"].to_numpy(), joined["log_width"].to_numpy())
        return joined.with_columns(
            speedup=pl.col("base_pace") / pl.col("pace"),
            speedup_log_width=pl.when(pl.col("card") != self.base.label).then(pl.Series(log_widths, nan_to_null=True)),
        )

    @cached_property
    def means(self) -> pl.DataFrame:
        """For each `card`, weighted means of the speedups of the cases that both it and the base run."""
        known = self.speedups.drop_nulls("speedup")
        speedup, weight = pl.col("speedup"), pl.col("weight")
        means = known.group_by("card").agg(
            cases=pl.len(),
            geometric=geometric_mean(speedup),
            arithmetic=(weight * speedup).sum() / weight.sum(),
            # Cases on one GPU err together, as a program's kernels do.
            log_width=geometric_mean(pl.col("speedup_log_width").exp()).log(),
            least=speedup.min(),
            most=speedup.max(),
        )
        return pl.DataFrame({"card": self.labels}).join(means, on="card", maintain_order="left")

    @cached_property
    def fastest(self) -> Card:
        """Of the GPUs that run the most."""
        ranked = self.means.sort("cases", "geometric", descending=True, maintain_order=True)
        return self.card(ranked["card"][0]) if ranked.height else self._most_able


def geometric_mean(ratio: pl.Expr) -> pl.Expr:
    """Weighted by the column `weight`, over the rows that have a ratio."""
    weight = pl.col("weight").filter(ratio.is_not_null())
    return ((weight * ratio.drop_nulls().log()).sum() / weight.sum()).exp().fill_nan(None)
