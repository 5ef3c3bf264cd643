"""What differs between a launch in two runs, in the words of a profiler."""

import numpy as np

from dse.analysis.selection import variations
from dse.engine import points as engine
from dse.engine.frames import points
from dse.engine.models import MODEL_CODE
from dse.engine.outdated import is_outdated
from dse.errors import DseError
from dse.model.banks import passes_on
from dse.store.folder import RunFolder
from dse.workload.record import Values

_WORTH_NAMING = 0.02  # relative change


def causes(
    base: RunFolder, new: RunFolder, base_launch: int, new_launch: int, base_arch: int, new_arch: int
) -> str | None:
    """Such as `bank conflicts: 1 -> 16.5 passes a request; registers: 32 -> 40`, with the likeliest causes first."""
    before, after = _figures(base, base_launch, base_arch), _figures(new, new_launch, new_arch)
    changed = [
        text.format(f"{_shown(before[text])} -> {_shown(after[text])}")
        for text in after
        if text in before and not np.isclose(before[text], after[text], rtol=_WORTH_NAMING, atol=0)
    ]
    old, now = base.manifest.gpus[base_arch]["values"], new.manifest.gpus[new_arch]["values"]
    if fields := [name for name in now if old.get(name, now[name]) != now[name]]:
        changed.append(f"the GPU's {', '.join(fields)}")
    if base.manifest.inputs[MODEL_CODE] != new.manifest.inputs[MODEL_CODE]:
        changed.append(MODEL_CODE)
    return "; ".join(changed) or None


def _shown(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def _figures(run: RunFolder, launch: int, arch: int) -> dict[str, float]:
    """By the text that names each. Counts are for the whole launch, repeats included."""
    gpu, first = run.gpus[arch], dict.fromkeys(run.vary, 0)
    if is_outdated(run):
        stored = points(run, [launch], [arch * variations(run)], ["registers", "occupancy"]).row(0, named=True)
        return {f"{name}: {{}}": stored[name] for name in ("registers", "occupancy") if stored[name] is not None}
    try:
        terms = engine.terms(run, launch, gpu.id, first)
    except DseError:
        return {}
    shape, mix, path, requests, streams = terms.work

    def total(of_a_block: Values) -> float:
        return float((terms.weights * shape.blocks * of_a_block).sum())

    shared_requests = total(requests.shared_loads + requests.shared_stores + requests.shared_atomics)
    _, passes = passes_on(requests, terms.values)
    sectors = (streams.load_sectors + streams.store_sectors)[..., 0].sum(axis=1)
    resident = engine.evaluate(run, [launch], gpu.id, terms.values, first, ["occupancy"])
    conflicts = {"bank conflicts: {} passes a request": total(passes) / shared_requests} if shared_requests else {}
    return conflicts | {
        "spills: {} accesses": total(requests.spills),
        "registers: {}": shape.registers.max(),
        "occupancy: {}": resident["occupancy"].item(),
        "transactions: {} sectors": total(sectors),
        "atomics: {}": total(requests.global_atomics + requests.shared_atomics),
        "divergent branches: {}": total(mix.divergent_branches),
        "instructions: {}": total(mix.instructions),
        "fp64 instructions: {}": total(mix.fp64),
        "barriers: {}": total(path.barriers),
        "waits for memory: {}": total(path.rounds),
        "shared memory: {} B a block": (shape.static_shared + shape.dynamic_shared).max(),
        "blocks: {}": shape.blocks.max(),
        "launches: {}": terms.weights.sum(),
    }
