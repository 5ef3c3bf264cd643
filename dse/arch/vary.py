"""Imagined GPUs: a real one with some figures changed, and what follows from them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from dse.arch import design
from dse.arch.fields import FIELDS
from dse.arch.figures import checked, unknown_field

Figures = Mapping[str, Any]


class Link(NamedTuple):
    leader: str
    follower: str
    move: Callable[[Any, Any, Any, Figures], Any]  # the follower, the leader before and after, the GPU before


def _in_proportion(follower: Any, before: Any, after: Any, gpu: Figures) -> Any:
    return follower * (after / before)


def _inversely(follower: Any, before: Any, after: Any, gpu: Figures) -> Any:
    return follower * (before / after)


def _with_all_of_shared(follower: Any, before: Any, after: Any, gpu: Figures) -> Any:
    """Where a block could take all of an SM's shared memory, it still can."""
    return follower + (after - before) * (follower + gpu["shared_reserved_bytes"] / 1024 >= before)


def _with_the_carveout(follower: Any, before: Any, after: Any, gpu: Figures) -> Any:
    return follower + (after - before) * gpu["l1_pool_includes_shared"]


def _with_the_process(follower: Any, before: Any, after: Any, gpu: Figures) -> Any:
    return follower * (after / before) ** gpu["process_energy_exponent"]


# In order, since a follower may lead. L2 and the block scheduler are on the chip, so they keep pace with its clock.
LINKS = (
    Link("clock_mhz", "l2_gbs", _in_proportion),
    Link("clock_mhz", "atomic_same_address_ns", _inversely),
    Link("clock_mhz", "block_dispatch_ns", _inversely),
    Link("clock_mhz", "block_turnaround_ns", _inversely),
    Link("clock_mhz", "warp_start_ns", _inversely),
    Link("l2_gbs", "atomic_sectors_per_ns", _in_proportion),
    Link("schedulers", "issue_per_clk", _in_proportion),
    Link("shared_per_sm_kib", "shared_per_block_kib", _with_all_of_shared),
    Link("shared_per_sm_kib", "l1_pool_kib", _with_the_carveout),
    Link("process_nm", "logic_energy_scale", _with_the_process),
    Link("tdp_w", "power_limit_w", _in_proportion),
)


def check(field: str, values: Sequence[float | str]) -> list[float]:
    """One axis of `[vary]`, as the numbers that the model sees."""
    if field not in FIELDS:
        raise unknown_field(field)
    return [checked(field, value) for value in values]


def moved(field: str) -> frozenset[str]:
    """The field, and every one that follows from it."""
    fields = {field}
    for link in LINKS:
        if link.leader in fields:
            fields.add(link.follower)
    return frozenset(fields if fields.isdisjoint(design.LEADERS) else fields | design.FOLLOWERS)


def apply(values: Figures, changes: Figures, wanted: Collection[str] = design.FOLLOWERS) -> dict[str, Any]:
    """A GPU's values after `changes`, which are numbers or arrays that broadcast. A figure that is given stays.

    A changed design's area, power and prices take time to work out, and are left out unless one is `wanted`.
    """
    after = linked(values, changes)
    if not any(moved(field) & design.LEADERS for field in changes):
        return after
    kept = {name: value for name, value in after.items() if name in changes or name not in design.FOLLOWERS}
    return kept if design.FOLLOWERS.isdisjoint(wanted) else kept | design.followers(values, after, changes, wanted)


def linked(values: Figures, changes: Figures) -> dict[str, Any]:
    """The same for a GPU that is only described better, and so costs what it did."""
    changed = dict(changes)
    for leader, follower, move in LINKS:
        if leader in changed and follower not in changes and leader in values and follower in values:
            changed[follower] = move(values[follower], values[leader], changed[leader], values)
    return {**values, **changed}
