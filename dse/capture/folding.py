"""From a kernel's launches to a few entries of a sweep file: a loop where they follow a rule, or else a sample."""

import bisect
import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from dse.capture.describing import Keys, keys_of
from dse.capture.recording import GEOMETRY, MOST_SAMPLES, Family, Kind, Table
from dse.capture.snapshots import Snapshot

_FEWEST_IN_A_LOOP = 5


def folded(table: Table) -> list[tuple[Keys, Snapshot]]:
    kinds = list(table.kinds.values())
    if loop := _as_loop(table, kinds):
        return [loop]
    weights = {family: sum(kind.threads * kind.count for kind in family.kinds) for family in table.families.values()}
    counts: Counter[Kind] = Counter()
    for family, weight in weights.items():
        share = 1 if len(kinds) <= MOST_SAMPLES else weight / max(1, sum(weights.values()))
        counts += _representatives(family, math.ceil(share * family.most_samples) or 1)
    chosen = sorted((kind for kind in kinds if kind in counts), key=lambda kind: bool(kind.refusal))
    return [
        (keys_of(kind) | {"repeat": counts[kind], "unlaunchable": kind.refusal or None}, kind.snapshot)
        for kind in chosen
        if kind.snapshot
    ]


def nearest_sampled(family: Family, index: float) -> Kind:
    return min((kind for kind in family.kinds if kind.snapshot), key=lambda kind: abs(kind.index - index))


def _representatives(family: Family, most: int) -> Counter[Kind]:
    """The launches, in order, fall into equal stretches. One from the middle of each stands for it."""
    counts: Counter[Kind] = Counter()
    if len(family.kinds) <= most:
        for kind in family.kinds:
            counts[nearest_sampled(family, kind.index)] += kind.count
        return counts
    ends = list(accumulate(kind.count for kind in family.kinds))
    for stretch in range(most):
        start, end = (ends[-1] * at // most for at in (stretch, stretch + 1))
        counts[nearest_sampled(family, bisect.bisect_left(ends, (start + end + 1) / 2))] += end - start
    return counts


def _as_loop(table: Table, kinds: Sequence[Kind]) -> tuple[Keys, Snapshot] | None:
    first = kinds[0]
    alike = ((kind.snapshot, kind.count, kind.places, kind.cluster, kind.refusal) for kind in kinds)
    if len(kinds) < _FEWEST_IN_A_LOOP or any(
        one != (first.snapshot, first.count, first.places, first.cluster, "") for one in alike
    ):
        return None
    index = "k" if first.count == 1 else f"(k // {first.count})"
    steers = [True] * GEOMETRY + [field.steers for field in table.function.effects.read_fields]
    numbers = []
    for at, column in enumerate(zip(*(kind.numbers for kind in kinds), strict=True)):
        rule = _rule(column, index, first.numbers[3:6]) if len(set(column)) > 1 else column[0]
        if rule is None and (at >= len(steers) or steers[at]):
            return None
        numbers.append(column[0] if rule is None else rule)
    assert first.snapshot
    return keys_of(first, numbers) | {"repeat": {"k": len(kinds) * first.count}}, first.snapshot


def _rule(column: Sequence[Any], index: str, block: Sequence[int]) -> str | None:
    """`(start + step * k) // divisor`, which covers the grid of a shrinking problem too."""
    if not all(isinstance(value, int) and abs(value) < 2**40 for value in column):
        return None
    values, k = np.array(column), np.arange(len(column))
    slope = (column[-1] - column[0]) / (len(column) - 1)
    for divisor in sorted({*block, *(2**power for power in range(13))}):
        step = round(slope * divisor)
        starts = values * divisor - step * k
        if step and starts.max() < starts.min() + divisor:
            term = index if abs(step) == 1 else f"{abs(step)} * {index}"
            line = f"{starts.max()} {'+' if step > 0 else '-'} {term}".removeprefix("0 + ")
            return line if divisor == 1 else f"({line}) // {divisor}"
    return None
