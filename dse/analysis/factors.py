"""Where a speedup comes from.

A part of one GPU is swapped for the other's and the model is run again. What a swap gains depends on the swaps before
it, so its factor is the geometric mean over every order (its Shapley value), and over starting from either GPU.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from dse.analysis.configurations import imagined_s
from dse.analysis.jobs import Job
from dse.analysis.selection import located
from dse.arch import vary
from dse.engine.gpus import gpu_values
from dse.engine.outdated import is_outdated, warn_of_gap
from dse.store.folder import RunFolder

_PARTS = {
    "factor_sms": ("sms",),
    "factor_clock": ("clock_mhz",),
    "factor_bandwidth": ("dram_peak_gbs", "dram_read_share", "dram_copy_share", "ecc", "ecc_bandwidth_share"),
    "factor_caches": ("l2_kib", "l2_partitions", "l2_gbs", "l2_write_share", "l1_pool_kib"),
}
FACTORS = (*_PARTS, "factor_rest")


def with_factors(run: RunFolder, job: Job, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `FACTORS`, which multiply to `speedup`, to the rows of a comparison."""
    if is_outdated(run):
        warn_of_gap(run, "the factors of a speedup")
        return rows
    factors = np.full((rows.height, len(_PARTS)), np.nan)
    for at, (speedup, first, second) in enumerate(rows.select("speedup", "#from", "#to").iter_rows()):
        if speedup is not None:
            factors[at] = np.exp((_log_gains(run, job, first, second) - _log_gains(run, job, second, first)) / 2)
    columns = [*factors.T, rows["speedup"].to_numpy() / factors.prod(axis=1)]
    return rows.with_columns(pl.Series(*pair, nan_to_null=True) for pair in zip(FACTORS, columns, strict=True))


def _log_gains(run: RunFolder, job: Job, start: Mapping[str, Any], end: Mapping[str, Any]) -> np.ndarray:
    """What each part of the GPU of `end` gains the configuration `start`. Bit n of a hybrid swaps part n."""
    own, other = (gpu_values(run, *located(run, row["gpu"])) for row in (start, end))
    count = len(_PARTS)
    hybrids = range(1 << count)
    times_s = np.array(imagined_s(run, job, start, [_hybrid(own, other, hybrid) for hybrid in hybrids]))
    log_s, gains = np.log(np.where(times_s == 0, np.nan, times_s)), np.zeros(count)
    for part in range(count):
        for before in (hybrid for hybrid in hybrids if not hybrid >> part & 1):
            share_of_orders = 1 / (count * math.comb(count - 1, before.bit_count()))
            gains[part] += share_of_orders * (log_s[before] - log_s[before | 1 << part])
    return gains


def _hybrid(own: Mapping[str, float], other: Mapping[str, float], swapped: int) -> dict[str, float]:
    # L2 keeps pace with the clock, so what the caches bring is their bytes in a cycle. Of L1's pool, they bring what
    # shared memory cannot take.
    donor = vary.linked(other, {"clock_mhz": own["clock_mhz"]})
    donor |= {"clock_mhz": other["clock_mhz"], "l1_pool_kib": other["l1_pool_kib"] - _carved(other) + _carved(own)}
    changes = {name: donor[name] for part, names in enumerate(_PARTS.values()) if swapped >> part & 1 for name in names}
    clock_mhz = changes.pop("clock_mhz", own["clock_mhz"])
    return vary.linked(vary.linked(own, changes), {"clock_mhz": clock_mhz})


def _carved(gpu: Mapping[str, float]) -> float:
    return gpu["l1_pool_includes_shared"] * gpu["shared_per_sm_kib"]
