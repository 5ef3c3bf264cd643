"""`dse explain`."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from dse.analysis import explain as explaining
from dse.analysis.breakdown import Breakdown
from dse.analysis.explain import Explanation, SourceLine, spelled
from dse.cli.commands import Option
from dse.cli.output import Format, FormatOption, ObjectiveOption, as_text, print_rows
from dse.cli.runs import RunArgument, opened, settings

WIDTH = 110
LEAST_BUSY_SHOWN = 0.05
LINES_SHOWN = 5
BAR = 20
KERNELS_SHOWN, TIMELINE = 12, 36
_MARKS = {"launches": "#", "copies in": ">", "copies out": "<"}


def explain(
    run: RunArgument,
    kernel: Annotated[str | None, Option(help="By default the first.")] = None,
    arch: Annotated[str | None, Option(metavar="ID", help="By default the first.")] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="AXIS=VALUE", help="Repeatable. Open axes take the first problem's best launch."),
    ] = None,
    objective: ObjectiveOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Say why one launch takes its time, and what would help."""
    why = explaining.explain(opened(run, objective), kernel, arch, settings(at))
    if form == Format.JSON:
        print(json.dumps(_plain(why), indent=2))
    elif form == Format.CSV:
        print_rows(["name", "value"], ({"name": name, "value": value} for name, value in _flat("", _plain(why))), form)
    else:
        for line in _screen(why):
            print(as_text(line))


def _plain(why: Explanation) -> dict[str, Any]:
    lists = {"sites": [site._asdict() for site in why.sites], "advice": [advice._asdict() for advice in why.advice]}
    whole = why.program and why.program._asdict() | {
        "kernels": [share._asdict() for share in why.program.kernels],
        "timeline": [span._asdict() for span in why.program.timeline],
    }
    return why._asdict() | lists | {"program": whole}


def _flat(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _flat(f"{name}.{key}" if name else str(key), item)
    else:
        yield name, value


def _program(whole: Breakdown, arch: str) -> Iterator[str]:
    """In the timeline, # is a kernel's launches, > its copies in and < its copies out."""
    copies_s = sum(share.transfer_s for share in whole.kernels)
    yield f"{whole.name} on {arch}: {_duration(whole.time_s)}" + f", with {_duration(copies_s)} of copies" * bool(
        copies_s
    )
    for caveat in whole.caveats:
        yield from textwrap.wrap(f"Caveat: {caveat}.", WIDTH)
    shown = {share.kernel: share for share in whole.kernels[:KERNELS_SHOWN]}
    width = min(32, max(map(len, [*shown, "Kernel"])))
    yield ""
    yield f"{'Kernel':<{width}}  Launches       Time  Share  Bound by  Timeline (# launches, > < copies)"
    for name in dict.fromkeys(span.kernel for span in whole.timeline if span.kernel in shown):
        cells, share = ["."] * TIMELINE, shown[name]
        for span in sorted(
            (span for span in whole.timeline if span.kernel == name), key=lambda s: s.part == "launches"
        ):
            first = min(TIMELINE - 1, int(TIMELINE * span.start_s / whole.time_s))
            count = max(1, round(TIMELINE * span.end_s / whole.time_s) - first)
            cells[first : first + count] = _MARKS[span.part] * count
        figures = f"{share.launches:>8,.0f}  {_duration(share.time_s):>9}  {share.time_s / whole.time_s:>5.0%}"
        yield f"{name[:width]:<{width}}  {figures}  {share.bottleneck or '':<8}  {''.join(cells)}"
    if rest := whole.kernels[KERNELS_SHOWN:]:
        yield f"and {len(rest):,} more, of {_duration(sum(share.time_s for share in rest))} in all"
    yield ""


def _screen(why: Explanation) -> Iterator[str]:
    if why.program and why.program.time_s:
        yield from _program(why.program, why.arch)
    yield f"{why.kernel} on {why.arch}" + (f", {spelled(why.at)}" if why.at else "")
    if why.notes:
        yield from textwrap.wrap(f"This is {'; '.join(why.notes)}.", WIDTH)
    yield ""
    yield from _headline(why)
    if not why.counters:  # the run is too old for more
        return
    ranked = sorted(why.busy.items(), key=lambda item: -item[1])
    busy = [
        f"{name:<9}{'#' * round(BAR * share):.<{BAR}} {share:4.0%}"
        for name, share in ranked
        if share >= LEAST_BUSY_SHOWN
    ]
    yield from _section("Busy", ["    ".join(busy[at : at + 2]) for at in range(0, len(busy), 2)])
    yield from _section("Energy", list(_energy(why)))
    yield from _section("Counters", list(_counters(why.counters)))
    yield from _section("Source", [text for site in why.sites[:LINES_SHOWN] for text in _site(site)])
    advice = [
        line
        for each in why.advice
        for line in textwrap.wrap(
            f"{each.speedup:.2f}x {each.kind}. {each.text}", WIDTH - 11, subsequent_indent="      "
        )
    ]
    yield from _section("Advice", advice or ["None of the changes tried would gain 3 %."])


def _headline(why: Explanation) -> Iterator[str]:
    """The lines and clauses that there are figures for."""
    if why.time_s is None:
        yield "Time       not stored."
        return
    parts = ""
    if why.memory_only_s is not None and why.arithmetic_only_s is not None:
        parts = f" Without the arithmetic {_duration(why.memory_only_s)}; "
        parts += f"without the memory accesses {_duration(why.arithmetic_only_s)}."
    yield f"Time       {_duration(why.time_s)}, bound by {why.bottleneck}.{parts}"
    if why.time_low_s is not None and why.time_high_s is not None:
        yield f"Band       A card is likely to take {_duration(why.time_low_s)} to {_duration(why.time_high_s)}."
    if why.active_blocks is not None:
        yield (
            f"Occupancy  {why.occupancy:.0%}: an SM holds {why.active_blocks} block{'s' * (why.active_blocks > 1)}, "
            f"limited by {why.limiter}. {why.registers} registers a thread."
        )
    if why.mwp is not None:
        enough = ""
        if why.saturating_warps is not None:
            enough = f"{why.resident_warps} on an SM; more stop helping at about {max(1, why.saturating_warps):,.0f}. "
        yield f"Warps      {enough}MWP {why.mwp:.1f}, CWP {why.cwp:.1f}."
    if why.compiler:
        yield f"Compiler   {why.compiler}."


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield ""
    for number, line in enumerate(lines):
        yield f"{'' if number else title:<11}{line}"


def _energy(why: Explanation) -> Iterator[str]:
    if why.energy_j is None or why.sustained_s is None or why.power_w is None:
        return
    size, unit = next(((size, unit) for size, unit in ((1, "J"), (1e-3, "mJ")) if why.energy_j >= size), (1e-6, "uJ"))
    yield f"{why.energy_j / size:.4g} {unit} at {why.power_w:.0f} W, of a limit of {why.power_limit_w:.0f} W."
    if why.sustained_s > 1.001 * (why.time_s or 0):
        yield f"As it repeats, the clock falls to {why.sustained_mhz:.0f} MHz; it takes {_duration(why.sustained_s)}."
    shares = sorted(((joules / why.energy_j, name) for name, joules in why.energy_parts_j.items()), reverse=True)
    yield from textwrap.wrap(", ".join(f"{name} {share:.0%}" for share, name in shares if share >= 0.005), WIDTH - 11)
    yield from textwrap.wrap(why.energy_trust or "", WIDTH - 11)


def _counters(counters: Mapping[str, float]) -> Iterator[str]:
    n = {name: _count(value) for name, value in counters.items()}
    yield (
        f"{n['instructions']} warp instructions of {counters['active_lanes']:.1f} lanes; "
        f"{n['branches']} branches, {n['divergent_branches']} divergent"
    )
    for kind in (kind for kind in ("load", "store") if counters[f"{kind}_sectors_32b"]):
        yield (
            f"{n[f'global_{kind}s']} global and {n[f'local_{kind}s']} local {kind}s: "
            f"{n[f'{kind}_sectors_32b']} sectors of 32 B in {n[f'{kind}_lines_128b']} lines of 128 B"
        )
    if counters["bytes_per_transaction"] > 32.5:
        yield f"{n['transactions']} transactions of {counters['bytes_per_transaction']:.0f} B, by this GPU's rule"
    yield (
        f"hits: L1 {counters['l1_hit_rate']:.0%}, L2 {counters['l2_hit_rate']:.0%}; "
        f"DRAM: {_count(counters['dram_read_bytes'], 'B')} read, {_count(counters['dram_write_bytes'], 'B')} written"
    )
    if counters["shared_loads"] or counters["shared_stores"]:
        yield f"{n['shared_loads']} shared loads and {n['shared_stores']} stores; {n['bank_conflicts']} bank conflicts"
    others = [
        f"{n[name]} {name.replace('_', ' ')}"
        for name in ("global_atomics", "shared_atomics", "texture_fetches")
        if counters[name]
    ]
    if others:
        yield "; ".join(others)


def _site(site: SourceLine) -> Iterator[str]:
    if site.kind == "branch":
        cost = f"splits {site.actual / site.requests:.0%} of the warps that reach it"
    else:
        unit = "passes" if site.kind.startswith("shared") else "sectors"
        cost = f"{site.actual / site.requests:.1f} {unit} a request, ideally {site.ideal / site.requests:.1f}"
        cost += f": {site.cause}" if site.cause else ""
    yield (
        f"{site.file}:{site.line}  {site.kind} x {_count(site.requests)}, {cost}"
        if site.line
        else f"{site.kind}, {cost}"
    )
    if site.cause and site.text:
        yield "    " + textwrap.shorten(site.text, WIDTH - 15, placeholder=" ...")


def _count(value: float, unit: str = "") -> str:
    for size, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= 0.9995 * size:
            return f"{value / size:.3g} {prefix}{unit}"
    return f"{value:.0f} {unit}".strip()


def _duration(seconds: float) -> str:
    size, unit = next(((size, unit) for size, unit in ((1, "s"), (1e-3, "ms")) if seconds >= size), (1e-6, "us"))
    return f"{seconds / size:.4g} {unit}"
