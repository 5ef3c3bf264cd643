"""A plan as the machine code reads it, for blocks of one shape."""

import math

import numpy as np

from dse.capture.execute import state as s
from dse.capture.execute.native import WARP
from dse.capture.execute.plan import INDICES, Plan, PlannedStep, Row
from dse.ptx import codes as c
from dse.ptx.lowering.context import align

LINE_BYTES = 64


def _warp_bytes(row: Row) -> int:
    return WARP * row.bits // 8


class Image:
    """The steps, and the template of a block's context: its record, then its preset rows. Its other rows follow."""

    def __init__(self, plan: Plan, block: tuple[int, ...]) -> None:
        self.threads = math.prod(block)
        self.warps = -(-self.threads // WARP)
        rows = dict.fromkeys(row for steps in plan.steps for step in steps for row in (step.guard, *step.rows))
        index_offset = s.CONTEXT.fields["index"][1]  # type: ignore[index]
        self.places = {Row(key, 32, True, True): index_offset + 4 * WARP * axis for axis, key in enumerate(INDICES)}
        preset = [row for row in rows if row.is_preset and row not in self.places]
        self.end = s.CONTEXT.itemsize
        self._place(preset)
        self.template = np.zeros(self.end, np.uint8)
        self._place([row for row in rows if not row.is_preset])

        self.context = self.template[: s.CONTEXT.itemsize].view(s.CONTEXT)[0]
        threads = np.arange(WARP * WARP)
        self.context["positions"].flat = np.where(threads < self.threads, plan.start, s.EXITED)
        self.context["lowest"] = self.context["positions"][:, 0]
        self.context["all_warps"] = (1 << self.warps) - 1
        threads = threads[: WARP * self.warps]
        known: dict[int, int | np.ndarray] = {
            **plan.linker.constants, **dict(enumerate(block, c.THREADS_X)), c.THREAD: threads,
            c.THREAD_X: threads % block[0], c.THREAD_X + 1: threads // block[0] % block[1],
            c.THREAD_X + 2: threads // (block[0] * block[1]),
        }  # fmt: skip
        for row in preset:
            self.fill(row, known.get(row.key, 0))
        self.launch_rows = [row for row in preset if row.key not in known]
        self._encode(plan)

    def _place(self, rows: list[Row]) -> None:
        for row in sorted(rows, key=lambda row: -row.bits):
            self.places[row] = align(self.end, min(LINE_BYTES, _warp_bytes(row)))
            self.end = self.places[row] + _warp_bytes(row) * (1 if row.is_uniform else self.warps)
        self.end = align(self.end, LINE_BYTES)

    def fill(self, row: Row, values: int | np.ndarray) -> None:
        """Sets a preset row of the template."""
        if isinstance(values, int):
            number = -(values & 1) if row.bits == 1 else values
            lane_bytes = max(4, row.bits // 8)
            data = (number % (1 << 8 * lane_bytes)).to_bytes(lane_bytes, "little") * (_warp_bytes(row) // lane_bytes)
        else:
            data = values.astype(np.uint32).tobytes()
        self.template.data[self.places[row] : self.places[row] + len(data)] = data

    def stride(self, row: Row) -> int:
        return 0 if row.is_uniform else _warp_bytes(row)

    def _encode(self, plan: Plan) -> None:
        words: list[int] = []
        firsts, planned = [], {}
        for steps in plan.steps:
            firsts.append(len(words))
            for step in steps:
                planned[len(words)] = step
                words += (step.routine, self.places[step.guard], self.stride(step.guard))
                words += (step.spare_lanes, step.immediate, step.site)
                words += (word for row in step.rows for word in (self.places[row], self.stride(row)))
        self.words = np.array(words, np.int64)
        start = self.words.ctypes.data
        self.steps: dict[int, PlannedStep] = {start + 8 * index: step for index, step in planned.items()}
        counts = (len(block.instructions) for block in plan.blocks)
        self.basic_blocks = np.array(
            [*zip((start + 8 * first for first in firsts), counts, strict=True)], s.BASIC_BLOCK
        )
