"""The report: its sections in order, and the one HTML file that holds them."""

from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import vl_convert
from altair.utils.schemapi import debug_mode

from dse.cache import cache_folder, write_atomically
from dse.engine.outdated import NotStoredError
from dse.report import accuracy, style, words
from dse.report.bottlenecks import bottlenecks
from dse.report.configurations import configurations
from dse.report.front import fronts
from dse.report.heat_map import landscape
from dse.report.measured_speedups import measured_speedups
from dse.report.roofline import roofline
from dse.report.section import Section
from dse.report.speedups import speedups
from dse.report.study import Study
from dse.report.timeline import timeline
from dse.report.value import value
from dse.report.warps import warps
from dse.report.what_if import what_if
from dse.store.folder import RunFolder


# Altair would check each part of each chart against its schema, which takes longer than all the rest. Tests do it.
@debug_mode(False)
def charts(
    run: RunFolder, from_arch: str | None = None, measured: Path | None = None, cost: str | None = None
) -> dict[str, alt.TopLevelMixin]:
    sections = _sections(Study(run, from_arch), measured, cost)
    return {figure.name: style.finished(figure.chart) for section in sections for figure in section.figures}


@debug_mode(False)
def page(run: RunFolder, from_arch: str | None = None, measured: Path | None = None, cost: str | None = None) -> str:
    study = Study(run, from_arch)
    sections = _sections(study, measured, cost)
    specifications = {figure.name: _packed(figure.chart) for section in sections for figure in section.figures}
    assets = files("dse.report")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.from_string((assets / "page.html").read_text(encoding="utf-8")).render(
        title=run.sweep.description
        or f"Predicted performance of {words.listed((job.name for job in study.jobs), most=4)}",
        scope=_scope(study),
        findings=[finding for section in sections for finding in section.findings],
        sections=[section for section in sections if section.figures or section.listings],
        specifications=specifications,
        style=(assets / "page.css").read_text(encoding="utf-8"),
        library=_library(),
        script=(assets / "page.js").read_text(encoding="utf-8"),
    )


def _packed(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """A chart's specification, with its data's field names spelled once and not in every row."""
    specification = style.finished(chart).to_dict(validate=False)
    for name, rows in specification["datasets"].items():
        fields = list(dict.fromkeys(field for row in rows for field in row))
        specification["datasets"][name] = {"fields": fields, "rows": [list(map(row.get, fields)) for row in rows]}
    return specification


def _library() -> str:
    """Vega, Vega-Lite and their embedder as one script. Bundling them takes seconds, so it is kept."""
    path = cache_folder("report") / f"vega-{version('vl-convert-python')}.js"
    if not path.is_file():
        write_atomically(path, vl_convert.javascript_bundle().encode())  # type: ignore[call-arg]
    return path.read_text(encoding="utf-8")


def _sections(study: Study, measured: Path | None, cost: str | None) -> list[Section]:
    sections: list[Section | None] = []
    if study.best["time_s"].count():
        checked = accuracy.checked(study, measured)
        real = [speedups(study), checked and measured_speedups(study, checked.points), configurations(study)]
        real += [timeline(study), landscape(study), bottlenecks(study), roofline(study), warps(study)]
        real.insert(1, value(study))
        designs: list[Section | None] = []
        with suppress(NotStoredError):
            designs += [what_if(study), *fronts(study, cost)]
        sections = designs + real if study.run.vary else real + designs
        sections.append(checked and accuracy.against_measured(study, checked))
    return [section for section in [*sections, accuracy.trust(study), accuracy.left_out(study)] if section]


def _scope(study: Study) -> str:
    run = study.run
    launches = sum(len(kernel.launches) for kernel in run.kernels.values())
    scope = (
        f"{words.counted(run.points, 'prediction')} by the {run.model} model: "
        f"{words.counted(launches, 'launch', 'launches')} of {words.counted(len(run.kernels), 'kernel')} "
        f"on {words.counted(run.points // launches, 'GPU')}{', real or imagined' * bool(run.vary)}."
    )
    if run.objective != "time":
        least = "energy" if run.objective == "energy" else "energy times time"
        scope += f" A best configuration is the one with the least {least}, and times are its own."
    if not study.can_recompute:
        scope += " The model has changed since the run was made, so what the run did not store is left out."
    if study.is_sampled:
        scope += f" This page takes {study.subject} and the {words.counted(len(study.cards), 'GPU')} of an even sample."
    for card in study.cards:
        if changed := {field: card.values[field] for field in run.vary if card.values[field] != card.gpu.values[field]}:
            scope += f" The {card.label} stands for its nearest variation, with {words.figures(changed)}."
    return scope
