"""The columns of a run's points."""

from typing import NamedTuple

import numpy as np


class Column(NamedTuple):
    dtype: str
    unit: str
    meaning: str

    @property
    def empty(self) -> np.generic:
        """What a point holds where it has no value."""
        return np.dtype(self.dtype).type(np.nan if self.dtype == "float32" else 0)


# Runs store these as their positions, so a new one goes at the end.
STATUSES = ("not computed", "ok", "unlaunchable", "compile_failed", "unsupported", "internal_error")
OK, UNLAUNCHABLE, COMPILE_FAILED, UNSUPPORTED, INTERNAL_ERROR = range(1, len(STATUSES))

COLUMNS = {
    "status": Column("uint8", "", "Whether the point has a time"),
    "reason": Column("uint32", "", "Why it has none: the CRC-32 of the words"),
    "time_s": Column("float32", "s", "Predicted time, with the launch cost, over all of `repeat`"),
    "cycles": Column("float32", "cycles", "The kernel's own shader cycles, over all of `repeat`"),
    "bottleneck": Column("uint8", "", "What sets the time"),
    "occupancy": Column("float32", "", "Theoretical occupancy, from 0 to 1"),
    "active_blocks": Column("float32", "", "Blocks resident on one SM"),
    "limiter": Column("uint8", "", "Every limit that binds the resident blocks"),
    "registers": Column("float32", "", "Registers of one thread"),
    "registers_estimated": Column("bool", "", "Whether they are those of the nearest GPU that a compiler targets"),
    "static_shared": Column("float32", "B", "Static shared memory of one block"),
    "mwp": Column("float32", "warps", "Memory warp parallelism"),
    "cwp": Column("float32", "warps", "Computation warp parallelism"),
    "l1_hit_rate": Column("float32", "", "Share of loaded sectors that hit in L1"),
    "l2_hit_rate": Column("float32", "", "Share of those that miss L1 that hit in L2"),
    "dram_bytes": Column("float32", "B", "Read from and written to DRAM, over all of `repeat`"),
    "transfer_s": Column("float32", "s", "Time of the copies to and from the device"),
    "work_per_s": Column("float32", "1/s", "The kernel's `work` over its time"),
    "power_w": Column("float32", "W", "The board's mean power while the launch repeats"),
    "energy_j": Column("float32", "J", "The board's energy then, over all of `repeat`"),
    "sustained_s": Column("float32", "s", "`time_s` once the clock has fallen to meet the power limit"),
    "hong_kim_case": Column("uint8", "", "Which of Hong and Kim's three cases holds"),
    "cpi": Column("float32", "cycles", "Hong and Kim's cycles per instruction"),
    "kernel_s": Column("float32", "s", "The durations that a profiler would add up: `time_s` without the gaps"),
    "best_launch": Column("int32", "", "The launch that won"),
}
ENERGY = ("power_w", "energy_j", "sustained_s")
OBJECTIVES = ("time", "energy", "edp")
# The ends of error bands, which are worked out as a table is read
TIME_BAND = {
    "time_low_s": Column("float64", "s", "Lower end of the error band of `time_s`"),
    "time_high_s": Column("float64", "s", "Upper end of the error band of `time_s`"),
}
SPEEDUP_BAND = ("speedup_low", "speedup_high")
BAND_IN_TEXT = "low..high"  # one column for both ends
# These are whole numbers in tables. They are stored as floats so that a gap can be NaN.
WHOLE = ("active_blocks", "registers", "static_shared")
