"""The predicted time between two events, for the program's own timers."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from dse.arch.gpu import Gpu
from dse.capture.files import CodeFiles
from dse.capture.folding import keys_of, nearest_sampled
from dse.capture.order import Clock
from dse.capture.recording import Family, Kind
from dse.model import extended
from dse.spec.space import Space
from dse.spec.sweep import Sweep
from dse.workload.record import stack

_NEAR_SHARE = 1 / 8  # in a long loop, a launch takes the time of one that is this near to it, for its place


class Price(NamedTuple):
    time_s: float
    fill: float = 1  # its blocks over those that the GPU holds


class Moment(NamedTuple):
    position: int
    clock: Clock


class Timeline:
    def __init__(self, gpu: Gpu, folder: Path, files: CodeFiles) -> None:
        self._gpu, self._folder, self._files = gpu, folder, files
        self._prices: dict[Family, dict[Kind, Price]] = defaultdict(dict)
        self.tasks: list[tuple[Kind, int] | extended.Copies] = []  # a launch has its number in its lane
        self.unpriced: dict[str, str] = {}  # the reason, by kernel

    def elapsed_s(self, start: Moment, end: Moment) -> float:
        """Lanes overlap as far as they leave each other places for blocks. Copies overlap nothing."""
        launches, copies = Counter[Kind](), Counter[extended.Copies]()
        for task in self.tasks[start.position : end.position]:
            if isinstance(task, extended.Copies):
                copies[task] += 1
            elif task[1] <= end.clock.get(task[0].family.table.lane, 0):
                launches[task[0]] += 1
        lanes_s, filled_s = defaultdict[int, float](float), 0.0
        for kind, count in launches.items():
            time_s, fill = self._price(kind)
            lanes_s[kind.family.table.lane] += count * time_s
            filled_s += count * time_s * fill
        copies_s = sum(count * sum(extended.copy_times_s(copy, self._gpu.values)) for copy, count in copies.items())
        return float(max([filled_s, *lanes_s.values()]) + copies_s)

    def _price(self, kind: Kind) -> Price:
        known = self._prices[kind.family]
        near = next((one for one in reversed(known) if abs(one.index - kind.index) <= _NEAR_SHARE * kind.index), None)
        near = kind if kind in known else near or (kind if kind.snapshot else nearest_sampled(kind.family, kind.index))
        if near not in known:
            known[near] = self._predicted(near)
        return known[near]

    def _predicted(self, kind: Kind) -> Price:
        from dse.trace.build import build

        table, gpu = kind.family.table, self._gpu
        function = table.function
        keys = keys_of(kind) | {
            "source": self._files.source_of(function),
            "options": function.options,
            "retarget": True,
        }
        keys["cluster"] = keys["cluster"] or [1]
        space = Space(Sweep.from_data({"kernels": {"kernel": keys}}, self._folder), "kernel")
        built = build([space.steps({})[0].launch], [gpu.cc_number])[0][gpu.cc_number]
        if not built.workload:
            self.unpriced[function.name] = built.reason
            return Price(0)
        shape = built.workload.shape._replace(intervening_bytes=table.intervening_bytes / table.count)
        prediction = extended.predict(stack([built.workload._replace(shape=shape)]), 0, gpu.values)
        places = float(prediction.residency.active_blocks) * gpu.values["sms"]
        if not places:
            self.unpriced[function.name] = "no block of it fits an SM"
            return Price(0)
        return Price(float(prediction.timing.time_s), min(1, shape.blocks / places))
