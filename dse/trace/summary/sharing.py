"""How much of a block's footprint the blocks before it have already brought in."""

import math
from typing import NamedTuple

import numpy as np

from dse.trace.summary.overlap import overlap_distances
from dse.workload.record import DISTANCES, LINE_BYTES, PIECE_BYTES, SECTOR_BYTES, Values

UNIT_BYTES = np.array([SECTOR_BYTES, PIECE_BYTES, LINE_BYTES])
PROBES = 384
JITTER = 0.7548776662  # the step of a low-discrepancy sequence
MOST_PARTS, DRAWS_IN_PART = 16, 100  # of a pool; fewer draws would make an even one look uneven
WIDE_GAP_SHARE = 1 / 64  # of a footprint's span
FEWEST_SAMPLES, FEWEST_MEETINGS = 4, 20  # that say how much data there is
UNSEEN_MARGIN = 1.5  # since that estimate is a lower bound
TYPICAL_SHARE = 0.85  # of the samples' mean footprint; a block with less may have a small table to itself
SM_KNOT, FAR_LESS = 3, 0.8  # companions overrule the span if, after 4 to 8 blocks, they leave under this share as much
LEAST_SLOWING = 0.5  # four blocks cannot show that all of a pool is equally popular
POPULAR_SHARE = 0.03  # of two blocks' sectors; less than this in common may be chance


class Footprint(NamedTuple):
    """The sectors of one stream that a sampled block touched."""

    sectors: np.ndarray
    weights: np.ndarray  # the first touches that each stands for
    by_first_half: np.ndarray  # whether one of the first half of the warps touched it first

    @property
    def span_bytes(self) -> float:
        return float(np.ptp(self.sectors) + 1) * SECTOR_BYTES


class Nearby(NamedTuple):
    """The sectors that some blocks near the first sample ask for."""

    next_block: np.ndarray  # in its first steps
    companions: list[np.ndarray]


class Sharing(NamedTuple):
    new: np.ndarray  # the curves `new_sectors`, `new_pieces` and `new_lines`
    whole_blocks: np.ndarray  # the part of their fall in which a block finds everything there, or nothing
    irregular: bool = False
    pool_bytes: float = 0.0  # if all blocks draw at random from one pool
    in_laps: bool = False  # blocks come to the same data in turn, and not together


def survival(histograms: np.ndarray) -> np.ndarray:
    return np.cumsum(histograms[..., ::-1], axis=-1)[..., ::-1]


def private() -> Sharing:
    return Sharing(np.ones((3, len(DISTANCES))), np.ones(len(DISTANCES)))


def translated(
    runs: np.ndarray, home: Footprint, shifts: np.ndarray, grid: np.ndarray, index: np.ndarray
) -> tuple[Sharing, np.ndarray]:
    """Sharing where every block has the bytes `runs` of the block at `index`, shifted; and a block's mean footprint."""
    runs = runs[np.argsort(runs[:, 0], kind="stable")]
    reach = np.maximum.accumulate(runs[:, 1])
    opens = np.concatenate([[True], runs[1:, 0] > reach[:-1]])
    starts, ends = runs[opens, 0], reach[np.roll(opens, -1)]

    order = np.argsort(home.sectors)
    total = np.cumsum(home.weights[order])
    # Each probe lies anywhere in its own stretch, so that a pattern with the same period cannot hide from them all.
    places = (np.arange(PROBES) + (0.5 + np.arange(PROBES) * JITTER) % 1) / PROBES
    probes = home.sectors[order][np.searchsorted(total, places * total[-1])]
    counts = survival(overlap_distances(starts, ends, probes, shifts, grid, index))

    whole_blocks, stride = np.ones(len(DISTANCES)), 1
    for shift, blocks in zip(shifts, grid, strict=True):
        if shift == 0:
            whole_blocks[stride <= DISTANCES] /= blocks
        stride *= blocks
    return Sharing(counts / counts[:, :1], whole_blocks), counts[:, 0] / PROBES * total[-1]


def lag(home: Footprint, step_bytes: int, blocks: int) -> float:
    """In lifetimes, how long after one block of a row another usually comes to the same place; 1 if none is seen to."""
    steps, offsets = np.divmod(home.sectors * SECTOR_BYTES, step_bytes)
    order, clock = np.lexsort((steps, offsets)), np.cumsum(home.weights) / home.weights.sum()
    meet = (np.diff(offsets[order]) == 0) & (np.diff(steps[order]) < blocks)
    return float(np.median(abs(np.diff(clock[order])[meet]))) if meet.any() else 1.0


def irregular(
    footprints: list[Footprint], nearby: Nearby, first_touches: np.ndarray, blocks: float, buffer_bytes: float
) -> Sharing:
    """Sharing where each block's sectors lie at random within its span."""
    span_bytes = float(np.mean([footprint.span_bytes for footprint in footprints]))
    joint_bytes = float(np.ptp(np.concatenate([footprint.sectors for footprint in footprints])) + 1) * SECTOR_BYTES
    in_one_pool = len(footprints) > 1 and span_bytes > joint_bytes / 2
    if window_bytes := _moving_windows_bytes(footprints, nearby.next_block):
        span_bytes, in_one_pool = window_bytes, False
    part_bytes = _equally_drawn_parts(footprints) if in_one_pool else np.array([span_bytes])
    part_units = np.maximum(1, part_bytes[:, None] / UNIT_BYTES)
    density = np.clip(first_touches / len(part_bytes) / part_units, 1e-12, 1 - 1e-9)  # [part, unit]
    earlier_blocks = np.maximum(1, 1.5 * DISTANCES - 0.5)
    new = ((1 - density[..., None]) ** earlier_blocks).mean(axis=0)
    reached = buffer_bytes / UNIT_BYTES
    if in_one_pool:
        new = np.minimum(new, _unpopular(footprints, 1 / density[:, 0].mean() * first_touches[0], earlier_blocks))
        reached = (part_units * -np.expm1(blocks * np.log1p(-density))).sum(axis=0)
    if met := _companions(footprints, nearby):
        seen = np.array([_left_new(met, unit_bytes, earlier_blocks) for unit_bytes in UNIT_BYTES])
        if seen[-1, SM_KNOT] < FAR_LESS * new[-1, SM_KNOT]:
            # They use only some of the span, as a shape does of an image.
            new, in_one_pool, joint_bytes = np.minimum(new, seen), True, joint_bytes if in_one_pool else span_bytes
    new = np.maximum(new, np.minimum(1, reached / (first_touches * blocks))[:, None])
    new = within_buffer(new, first_touches, blocks, _recaptured_bytes(footprints))
    new[:, 0] = 1
    return Sharing(new, np.ones(len(DISTANCES)), True, joint_bytes if in_one_pool else 0.0)


def _companions(footprints: list[Footprint], nearby: Nearby) -> list[np.ndarray]:
    """The sectors of the first sample and of its companions; none if they are too few, or its footprint is small."""
    met = [sectors for sectors in (footprints[0].sectors, *nearby.companions) if len(sectors)]
    if len(met) < FEWEST_SAMPLES:
        return []
    lines = [len(np.unique(footprint.sectors // (LINE_BYTES // SECTOR_BYTES))) for footprint in footprints]
    return met if lines[0] > TYPICAL_SHARE * np.mean(lines) else []


def _left_new(blocks: list[np.ndarray], unit_bytes: int, others: np.ndarray) -> np.ndarray:
    """The share of a block's units that so many `others` like these leave new.

    Up to the number at hand that is counted. Beyond it the curve is beta-geometric: the popular units go first, so the
    number of blocks that it takes to meet one of the rest grows with each block.
    """
    count = len(blocks)
    units = np.concatenate([np.unique(sectors // (unit_bytes // SECTOR_BYTES)) for sectors in blocks])
    users = np.unique(units, return_counts=True)[1]
    shares = np.bincount(users, users, count + 1)[1:] / len(units)
    unmet = [[math.comb(count - k, n) / math.comb(count - 1, n) for k in range(1, count + 1)] for n in range(count)]
    left = np.array(unmet) @ shares
    counted = np.interp(others, range(count), left)
    if not left[-3] > left[-2] > left[-1] > 0:
        return counted
    earlier_wait, wait = 1 / (1 - left[-2:] / left[-3:-1])
    slowing, beyond = max(wait - earlier_wait, LEAST_SLOWING), np.maximum(0, others - (count - 1))
    return counted * (1 + beyond * slowing / (wait + slowing / 2)) ** (-1 / slowing)


def _recaptured_bytes(footprints: list[Footprint]) -> np.ndarray:
    """The most that the grid can touch, in each unit, by how often the samples meet (Chao, 1987).

    Data may lie in only some of its span. Where some is far more popular than the rest, three samples meet too often.
    """
    found = np.full(len(UNIT_BYTES), np.inf)
    for at, unit_bytes in enumerate(UNIT_BYTES if len(footprints) >= FEWEST_SAMPLES else ()):
        units = [np.unique(footprint.sectors // (unit_bytes // SECTOR_BYTES)) for footprint in footprints]
        samples = np.unique(np.concatenate(units), return_counts=True)[1]
        once, twice, thrice = np.bincount(samples, minlength=4)[1:4].astype(float)
        if twice >= FEWEST_MEETINGS:
            unevenness = max(1, 3 * (thrice + 0.5) * once / (2 * twice**2))
            found[at] = unit_bytes * (len(samples) + UNSEEN_MARGIN * unevenness * once**2 / (2 * twice))
    return np.minimum.accumulate(found[::-1])[::-1]


def _moving_windows_bytes(footprints: list[Footprint], next_sectors: np.ndarray) -> float:
    """The size of a few windows far apart, as in the planes of a mesh's variables; or 0.

    The next block has them in about the same places, and distant blocks elsewhere.
    """
    if len(footprints) < 2 or not len(next_sectors):
        return 0.0
    sectors = np.sort(footprints[0].sectors)
    is_wide = np.diff(sectors) > WIDE_GAP_SHARE * np.ptp(sectors)
    starts, ends = sectors[np.append(True, is_wide)], sectors[np.append(is_wide, True)] + 1
    if (ends - starts).sum() > np.ptp(sectors) / 4:
        return 0.0

    def share_within(others: np.ndarray) -> float:
        return float(((others[:, None] >= starts) & (others[:, None] < ends)).any(axis=1).mean())

    far_share = np.mean([share_within(footprint.sectors) for footprint in footprints[1:]])
    return float((ends - starts).sum() * SECTOR_BYTES) if share_within(next_sectors) > 0.5 > 2 * far_share else 0.0


def _equally_drawn_parts(footprints: list[Footprint]) -> np.ndarray:
    """The bytes of the pool's parts, cut so that each is drawn from as often. A hot part is a small one."""
    sectors = np.concatenate([footprint.sectors for footprint in footprints])
    parts = int(np.clip(len(sectors) // DRAWS_IN_PART, 1, MOST_PARTS))
    return (np.diff(np.quantile(sectors - sectors.min(), np.linspace(0, 1, parts + 1))) + 1 / parts) * SECTOR_BYTES


def _unpopular(footprints: list[Footprint], pool_sectors: float, blocks: np.ndarray) -> np.ndarray:
    """The share of a block's sectors that so many other blocks leave new, where some data is more popular than other.

    In a tree or under Zipf's law, each doubling of the other blocks covers about the same further share.
    """
    pairs = list(zip(footprints, [*footprints[1:], footprints[0]], strict=True))
    halves = [(one, Footprint(*(column[other.by_first_half] for column in other))) for one, other in pairs]
    covered, half_covered = (np.mean([shared_share(*pair) for pair in some]) for some in (pairs, halves))
    by_chance = np.mean([len(footprint.sectors) for footprint in footprints]) / pool_sectors
    if covered < POPULAR_SHARE + 1.2 * by_chance:
        return np.ones_like(blocks)
    return np.maximum(0, 1 - covered - (covered - half_covered) * np.log2(blocks))


def shared_share(one: Footprint, other: Footprint) -> float:
    return float(np.average(np.isin(one.sectors, other.sectors), weights=one.weights + 1e-9))


def within_buffer(new: np.ndarray, first_touches: np.ndarray, blocks: float, room_bytes: Values) -> np.ndarray:
    """Once the blocks have covered the room that there is, they can only be coming round to the same data again."""
    room = np.minimum(room_bytes / UNIT_BYTES / first_touches, 2.0**32)[:, None]
    widths = np.diff(DISTANCES, append=2 * DISTANCES[-1])
    covered_before = np.cumsum(new * widths, axis=1) - new * widths
    capped = np.clip((room - covered_before) / widths, 0, new)
    capped[:, -1] = 0
    capped = np.maximum(capped, np.minimum(new, room / blocks))
    capped[:, 0] = 1
    return np.where(new[:, -1:] * blocks > 1.05 * room, capped, new)
