"""`dse occupancy`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from dse.analysis import calculator
from dse.analysis.calculator import Block, Curve
from dse.arch import catalog
from dse.arch.gpu import Gpu
from dse.cli.commands import Option
from dse.cli.output import Format, FormatOption, as_text, print_rows
from dse.errors import InputError

PLOT_ROWS, PLOT_COLUMNS = 4, 64
UNITS = {"registers": "registers", "shared": "B of shared memory", "barriers": "barriers"}


def occupancy(
    arch: Annotated[str, Option(help="A compute capability such as 8.6, a catalog id or a GPU file.")],
    threads: Annotated[int, Option(help="Threads in a block.")],
    registers: Annotated[int, Option(help="Registers of a thread.")] = 32,
    shared: Annotated[int, Option(help="Static and dynamic shared bytes of a block.")] = 0,
    barriers: Annotated[int, Option(help="Named barriers; __syncthreads() is one.")] = 1,
    carveout: Annotated[int | None, Option(help="Preferred share for shared memory, in percent.")] = None,
    plot: Annotated[Path | None, Option(help="Also draw the curves in this .svg or .png file.")] = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """How many blocks an SM holds, what limits them, and what to change."""
    gpu, block = catalog.find_or_capability(arch), Block(threads, registers, shared, barriers, carveout)
    curves = calculator.curves(gpu, *block)
    if plot:
        _save(plot, curves, _title(gpu, block))
    cuts = calculator.next_step(gpu, block)
    row = {
        "arch": gpu.id,
        "cc": gpu.cc,
        **block._asdict(),
        **calculator.answer(gpu, block)._asdict(),
        "reason": calculator.reason(gpu, block),
        **{f"next_{name}": cuts.get(name) for name in UNITS},
        "best_threads": " ".join(map(str, calculator.best_block_sizes(curves["threads"]))),
        "best_occupancy": float(curves["threads"].occupancy.max()),
        "warps_to_hide_arithmetic": calculator.warps_to_hide_arithmetic(gpu.values),
    }
    if form != Format.TEXT:
        print_rows(list(row), [row], form)
        return
    print(_title(gpu, block), end="\n\n")
    for label, text in _findings(gpu, block, row, cuts).items():
        print(f"{label:<18}{text}")
    for curve in curves.values():
        print("", *_draw(curve), sep="\n")


def _title(gpu: Gpu, block: Block) -> str:
    name = gpu.name if gpu.id == gpu.cc else f"{as_text(gpu.name)} (cc {gpu.cc})"
    return f"{name}: {block.threads} threads, {block.registers} registers, {block.shared} B of shared memory"


def _percent(share: float) -> str:
    return f"{100 * share:.4g} %"


def _findings(gpu: Gpu, block: Block, row: dict[str, Any], cuts: dict[str, int]) -> dict[str, str]:
    most_warps = gpu.values["max_warps_per_sm"]
    findings = {
        "Active blocks": str(row["active_blocks"]),
        "Active warps": f"{row['active_warps']} of {most_warps:.0f}",
        "Occupancy": _percent(row["occupancy"]),
        "Limited by": row["limiter"],
    }
    if row["reason"]:
        findings["Cannot launch"] = row["reason"]
    if cuts:
        then = calculator.answer(gpu, block._replace(**cuts))
        amounts = " and ".join(f"{most} {UNITS[name]}" for name, most in cuts.items())
        findings["Next step"] = f"at most {amounts}: {then.active_blocks} blocks, {_percent(then.occupancy)}"
    elif row["occupancy"] < 1:
        findings["Next step"] = "only another block size helps"
    if row["best_threads"]:
        findings["Best block sizes"] = f"{row['best_threads'].replace(' ', ', ')} ({_percent(row['best_occupancy'])})"
    warps = row["warps_to_hide_arithmetic"]
    findings["Hiding latency"] = (
        f"{warps} warps ({_percent(warps / most_warps)}) cover the {gpu.values['lat_alu']:g} cycles "
        "between dependent arithmetic instructions"
    )
    return findings


def _draw(curve: Curve) -> list[str]:
    """A column of blocks for each range of amounts, with a caret under the chosen one."""
    blocks = " ▁▂▃▄▅▆▇█" if sys.stdout.encoding.lower().startswith("utf") else " ...:::##"
    ends = np.ceil(np.arange(1, PLOT_COLUMNS + 1) * len(curve.amounts) / PLOT_COLUMNS).astype(int) - 1
    eighths = np.round(curve.occupancy[ends] * PLOT_ROWS * 8).astype(int)
    lines = [f"Occupancy by {curve.title.lower()}"]
    for level in reversed(range(PLOT_ROWS)):
        bars = "".join(blocks[height] for height in np.clip(eighths - 8 * level, 0, 8))
        lines.append(f"{_percent((level + 1) / PLOT_ROWS):>6} |{bars}".rstrip())
    column = min(int(np.searchsorted(curve.amounts[ends], curve.chosen_amount)), PLOT_COLUMNS - 1)
    lines.append(f"{'+':>8}{'-' * column}^{'-' * (PLOT_COLUMNS - 1 - column)}")
    lines.append(f"{'':8}{curve.amounts[0]:<8}{curve.amounts[-1]:>{PLOT_COLUMNS - 8}}")
    return lines


def _save(path: Path, curves: dict[str, Curve], title: str) -> None:
    if path.suffix.lower() not in (".svg", ".png"):
        raise InputError(f"{path}: --plot writes .svg or .png")
    from dse.report.occupancy_chart import occupancy_chart

    path.parent.mkdir(parents=True, exist_ok=True)
    chart = occupancy_chart(curves).properties(title=title)
    if path.suffix.lower() == ".png":
        chart.save(path, format="png", scale_factor=2)
    else:
        chart.save(path, format="svg")
