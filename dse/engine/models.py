"""From workloads and GPU values to result columns, under each model."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from dse.cache import code_digest
from dse.engine.gpus import GpuValues
from dse.model import energy, extended, hong_kim, launchable, roofline
from dse.model.demand import Demand
from dse.model.occupancy import Limits, Residency
from dse.model.pipes import Pipes
from dse.model.timing import Speeds, timing
from dse.model.traffic import Caches
from dse.store.columns import COLUMNS, ENERGY, OK, UNLAUNCHABLE, UNSUPPORTED
from dse.store.folder import RunFolder, Tally, reason_code
from dse.store.workloads import Batch
from dse.workload.record import Shape, Values, Workload


class Model(NamedTuple):
    columns: tuple[str, ...]  # that it gives, beyond the time, the bottleneck and occupancy
    # A classic model is one function of a batch and GPUs. The extended one comes in steps, and has a vector loop.
    classic: Callable[[Workload, Values, GpuValues], Any] | None = None


MODELS = {
    "extended": Model(("mwp", "cwp", "l1_hit_rate", "l2_hit_rate", *ENERGY)),
    "hong-kim": Model(("mwp", "cwp", "hong_kim_case", "cpi"), hong_kim.predict),
    "roofline": Model((), roofline.predict),
}
EXTENDED = MODELS["extended"]
# A change in any other field of a GPU takes only the timing step again.
CELL_FIELDS = frozenset([*Limits._fields, *Caches._fields, *Pipes._fields, *energy.Tariff._fields])
MODEL_CODE = "the model (dse itself)"  # the name of `model_digest` among a run's inputs
NO_FINITE_TIME = "the model gives no finite time, since a count is too large or the profiled GPU cannot launch it"

Columns = dict[str, np.ndarray]


class ModelJob(NamedTuple):
    """Launches on GPUs. Each array broadcasts to [launch, ...]."""

    batch: Batch
    scale: Any = np.float32(1)  # of times, for a profiled kernel
    work: Any = None
    copies: extended.Copies | None = None
    registers_estimated: Any = np.False_


class Outcome(NamedTuple):
    columns: Columns  # each only as broad as what it depends on
    reasons: dict[int, str]

    def tally(self, points: int) -> Tally:
        status, reason = np.broadcast_arrays(self.columns["status"], self.columns["reason"])
        failed, each = status != OK, points // status.size
        keys, counts = np.unique(reason[failed].astype(np.int64) << 8 | status[failed], return_counts=True)
        pairs = zip(keys.tolist(), counts.tolist(), strict=True)
        tally = Counter({(key & 0xFF, self.reasons[key >> 8]): count * each for key, count in pairs})
        return tally + Counter({(OK, ""): points - tally.total()})


class Prepared(NamedTuple):
    """The extended model, up to the timing step."""

    outcome: Outcome
    demand: Demand
    speeds: Speeds
    # Only where energy is asked for
    charge: energy.Charge | None = None
    supply: energy.Supply | None = None


def model_of(run: RunFolder) -> Model:
    return MODELS[run.model]


def wants_energy(names: Iterable[str]) -> bool:
    return not set(ENERGY).isdisjoint(names)


def why_no_energy(model: str, columns: Sequence[str]) -> str | None:
    if MODELS[model].classic:
        return f"the {model} model gives no energy; sweep with --model extended"
    if missing := [name for name in ("energy_j", "sustained_s") if name not in columns]:
        return f"an axis has taken the name {missing[0]}; rename it"
    return None


def model_digest() -> str:
    """Of the code that turns a run's workloads and counts into points."""
    design = (f"arch/{name}.py" for name in ("vary", "design", "area", "power"))
    return code_digest("model/*.py", "workload/*.py", *design, "spec/loop.py", "engine/models.py")


@np.errstate(all="ignore")
def prepare(job: ModelJob, values: GpuValues, with_energy: bool = False) -> Prepared:
    batch = job.batch
    resident, moved, demand = extended.demands(batch.work, batch.which, values)
    dram_bytes = (moved.dram_read_bytes + moved.dram_write_bytes) * batch.work.shape.blocks[batch.which]
    outcome = _untimed(job, resident, values)
    outcome.columns["dram_bytes"] = _total(batch.weights, dram_bytes)
    outcome.columns.update(l1_hit_rate=_first(batch, moved.l1_hit_rate), l2_hit_rate=_first(batch, moved.l2_hit_rate))
    prepared = Prepared(outcome, demand, extended.speeds_of(values))
    if not with_energy:
        return prepared
    _, charge = extended.spending(batch.work, batch.which, moved, demand, values)
    return prepared._replace(charge=charge, supply=energy.supply(values))


@np.errstate(all="ignore")
def evaluate(
    model: Model,
    job: ModelJob,
    values: GpuValues,
    loop: Callable[..., Columns] | None = None,
    with_energy: bool = False,
) -> Outcome:
    """Every column. `loop` stands in for the extended model's timing step under NumPy, and gives the same numbers."""
    weights = job.batch.weights * job.scale
    if model.classic:
        prediction = model.classic(job.batch.work, job.batch.which, values)
        outcome = _untimed(job, prediction.residency, values)
        timed = _over_steps(job.batch, weights, prediction, model.columns)
        timed["dram_bytes"] = _total(job.batch.weights, prediction.dram_bytes)
    else:
        prepared = prepare(job, values, with_energy)
        outcome = prepared.outcome
        timed = loop(prepared, weights) if loop else _timed(job.batch, weights, prepared)
    if "cycles" in timed:
        timed["kernel_s"] = extended.kernel_s(timed["time_s"], timed["cycles"], weights.sum(axis=0), values)
    return finish(outcome._replace(columns=outcome.columns | timed), job.work)


def _timed(batch: Batch, weights: np.ndarray, prepared: Prepared) -> Columns:
    _, demand, speeds, charge, supply = prepared
    timed = timing(demand, speeds)
    columns = _over_steps(batch, weights, timed, ("mwp", "cwp"))
    if charge is None or supply is None:
        return columns
    steps = energy.repeated(demand, charge, timed, speeds, supply)
    return columns | energy_columns(_total(weights, steps.energy_j), _total(weights, steps.sustained_s), supply)


@np.errstate(all="ignore")
def energy_columns(energy_j: np.ndarray, sustained_s: np.ndarray, supply: energy.Supply) -> Columns:
    power_w = np.minimum(energy_j / sustained_s, supply.limit_w)  # which rounding could pass
    return dict(zip(ENERGY, (power_w, energy_j, sustained_s), strict=True))


@np.errstate(all="ignore")
def finish(outcome: Outcome, work: Any) -> Outcome:
    """Gives columns their stored types, and empties what a point that is not ok cannot have."""
    columns, reasons = dict(outcome.columns), outcome.reasons
    ok = columns["status"] == OK
    if (overflowed := ok & ~np.isfinite(columns["time_s"])).any():
        ok, reasons = ok & ~overflowed, reasons | {reason_code(NO_FINITE_TIME): NO_FINITE_TIME}
        columns["status"] = np.where(overflowed, UNSUPPORTED, columns["status"])
        columns["reason"] = np.where(overflowed, reason_code(NO_FINITE_TIME), columns.get("reason", 0))
    columns["bottleneck"] = columns["bottleneck"] + 1  # 0 is none
    if work is not None:
        columns["work_per_s"] = np.where(columns["time_s"] > 0, work / columns["time_s"], np.float32(0))
    if not ok.all():
        for name in columns.keys() - _KNOWN_WITHOUT_LAUNCHING:
            columns[name] = np.where(ok, columns[name], COLUMNS[name].empty)
    return Outcome({name: np.asarray(v, COLUMNS[name].dtype) for name, v in columns.items()}, reasons)


_KNOWN_WITHOUT_LAUNCHING = frozenset(
    "status reason best_launch occupancy active_blocks limiter registers registers_estimated static_shared".split()  # noqa: SIM905
)


def _first(batch: Batch, values: Any) -> np.ndarray:
    """Of the heaviest step."""
    return np.broadcast_to(values, np.broadcast_shapes(np.shape(values), batch.which.shape))[0]


def _total(weights: np.ndarray, values: Any) -> np.ndarray:
    """Over the steps, lightest first, in the order of the vector loop."""
    return reduce(np.add, np.where(weights > 0, weights * np.asarray(values, np.float32), np.float32(0))[::-1])


def _over_steps(batch: Batch, weights: np.ndarray, timed: Any, names: Sequence[str]) -> Columns:
    totals = {name: _total(weights, getattr(timed, name)) for name in ("time_s", "cycles")}
    return totals | {name: _first(batch, getattr(timed, name)) for name in ("bottleneck", *names)}


def _untimed(job: ModelJob, resident: Residency, values: GpuValues) -> Outcome:
    batch = job.batch
    shape = Shape(*(field[batch.which] for field in batch.work.shape))
    status, reason, reasons = _judge(batch, shape, values)
    columns = {"status": status, "reason": reason}
    built = batch.status[batch.which[0]] == OK
    figures = resident._asdict() | shape._asdict()
    for name in ("occupancy", "active_blocks", "limiter", "registers", "static_shared"):
        columns[name] = np.where(built, _first(batch, figures[name]), COLUMNS[name].empty)
    for name in ("occupancy", "active_blocks"):
        columns[name] = np.where(built & (status == UNLAUNCHABLE), 0, columns[name])
    columns["registers_estimated"] = built & job.registers_estimated
    if job.copies:
        columns["transfer_s"] = np.add(*extended.copy_times_s(job.copies, values))
    return Outcome(columns, reasons)


def _judge(batch: Batch, shape: Shape, values: GpuValues) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Each point's status and reason: those of its first step that fails."""
    which, mix = batch.which, batch.work.mix
    obstacle = launchable.obstacle(shape, values, list(batch.grid[:, which]), list(batch.block[:, which]))
    no_doubles = ((mix.fp64 + mix.fp64_tensor_macs)[which] > 0) & (values["fp64_per_clk"] == 0)
    no_tensors = (mix.tensor_macs[which] > 0) & (values["tensor_per_clk"] == 0)
    unbuilt, blocked, no_doubles, no_tensors = np.broadcast_arrays(
        batch.status[which] != OK, obstacle.kind != 0, no_doubles, no_tensors
    )
    status, reason = np.full(blocked.shape, OK, np.uint8), np.zeros(blocked.shape, np.uint32)
    reasons: dict[int, str] = {}

    def fail(points: np.ndarray, code: Any, texts: Sequence[str], text: Any = 0) -> None:
        codes = [reason_code(words) for words in texts]
        reasons.update(zip(codes, texts, strict=True))
        status[points], reason[points] = code, np.array(codes, np.uint32)[text]

    def at(points: np.ndarray, field: Any) -> np.ndarray:
        return np.broadcast_to(field, points.shape)[points]

    # Later causes overrule earlier ones.
    if blocked.any():
        distinct, text = _distinct([at(blocked, field) for field in obstacle])
        fail(blocked, UNLAUNCHABLE, [launchable.describe(*fields) for fields in distinct], text)
    fail(no_tensors, UNSUPPORTED, ["the kernel uses tensor cores, and this GPU has none"])
    fail(no_doubles, UNSUPPORTED, ["the kernel uses double precision, and this GPU has none"])
    fail(unbuilt, batch.status[at(unbuilt, which)], batch.reasons, batch.reason[at(unbuilt, which)])
    if len(status) == 1:
        return status[0], reason[0], reasons
    step = (status != OK).argmax(axis=0)[None]
    return np.take_along_axis(status, step, 0)[0], np.take_along_axis(reason, step, 0)[0], reasons


def _distinct(columns: list[np.ndarray]) -> tuple[list[tuple[Any, ...]], np.ndarray]:
    """The distinct rows, and each row's position among them. NumPy's `unique` is slow on rows."""
    position = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, code = np.unique(column, return_inverse=True)
        _, first, position = np.unique(position * len(values) + code, return_index=True, return_inverse=True)
    return list(zip(*(column[first].tolist() for column in columns), strict=True)), position
