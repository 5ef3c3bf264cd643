"""What depends on when accesses arrive, beside whether they hit.

Arrays are by stream and point. `last` has each curve's last knot, and `asked` its first, as `retention` numbers them.
"""

import numpy as np

from dse.model.retention import LINES, SECTORS, STORES
from dse.model.traffic import Caches
from dse.workload.record import IN_ORDER, LINE_BYTES, LOCAL, SECTOR_BYTES, WARP_THREADS, Streams

TINY = 1e-9
LINE_SECTORS = LINE_BYTES // SECTOR_BYTES
BURST_STORES = 2  # that fill a sector from one lane
BURST_SECTORS = 2  # that a lane fills before other warps get their turn
LINES_IN_PLACE = 4  # that one request can fetch from DRAM as quickly as one line


def total(by_stream: np.ndarray) -> np.ndarray:
    # One stream at a time, so that padding with empty streams cannot change the rounding.
    return sum(by_stream, np.zeros(by_stream.shape[1:], np.float32))


def room_share(last: Streams, asked: np.ndarray, gpu: Caches) -> np.ndarray:
    """The room that a stream needs in a cache, over what it would need if all warps kept in step."""
    empty_share = (LINE_SECTORS * asked[LINES] - asked[SECTORS]) / np.maximum((LINE_SECTORS - 1) * asked[LINES], TINY)
    # At most the room of its empty sectors is saved, so that spreading the same sectors never saves any.
    saved_share = np.minimum(gpu.row_drift_share, 1 - 1 / LINE_SECTORS)
    return 1 - saved_share * (last.draws_from == IN_ORDER) * np.clip(empty_share, 0, 1)


def caught_up_rounds(last: Streams, missed_sectors: np.ndarray, sm_blocks: np.ndarray) -> np.ndarray:
    """A block that hits on what another has fetched gains on it, and then waits for the same misses."""
    leader_misses = np.minimum(1, sm_blocks * missed_sectors / np.maximum(last.load_sectors, TINY))
    caught_up = 1 - 1 / np.sqrt(np.maximum(1, last.waits))
    return (last.draws_from == IN_ORDER) * leader_misses * caught_up * last.waits


def unmerged_shares(
    last: Streams, asked: np.ndarray, store_lines: np.ndarray, warps: np.ndarray, instructions: np.ndarray, gpu: Caches
) -> tuple[np.ndarray, np.ndarray]:
    """A write to a sector that was just partly written may join that one on its way to L2.

    These are the shares of the writes that arrive on their own, and of the partial ones that are still so then.
    """
    narrowness = np.minimum(1, last.store_requests / np.maximum(store_lines, TINY)) - 1 / WARP_THREADS
    narrowness = narrowness * (1 - last.interrupted)  # by then the first has left
    # A long run of stores fills the queue, and then the warps take turns.
    stores = np.maximum(1, last.store_requests / warps)
    joining = np.clip(gpu.merging_lines * narrowness * stores**-gpu.merging_stores_exponent, 0, 1)
    # A warp that writes only one wide value or structure for each lane does so in a burst.
    burst_share = (BURST_STORES / np.maximum(BURST_STORES, stores)) ** 2
    in_burst = np.clip(gpu.burst_merging_lines * burst_share * narrowness, 0, 1)
    repeated = np.minimum(last.partial, asked[STORES] - last.store_sectors)
    adjoining = np.minimum(last.adjoining, repeated)
    # A thread comes back to its local memory only after other work.
    apart_share = gpu.apart_merging_share * (last.route != LOCAL)
    # Where the queue has no time to drain, other warps' stores come between those of a long burst.
    backed_up_share = (
        1 - np.minimum(1, instructions / np.maximum(gpu.drain_instructions * total(asked[STORES]), TINY)) ** 2
    )
    long_share = 1 - np.minimum(1, BURST_STORES * last.store_sectors / np.maximum(asked[STORES], TINY)) ** 2
    later = joining * ((1 - backed_up_share * long_share) * adjoining + apart_share * (repeated - adjoining))
    merged = in_burst * repeated + (1 - in_burst) * later
    completed_share = in_burst * (1 - last.unfilled) * np.minimum(1, 2 * repeated / np.maximum(last.partial, TINY))
    return 1 - merged / np.maximum(asked[STORES], TINY), 1 - completed_share


def adjoining_share(last: Streams, asked: np.ndarray) -> np.ndarray:
    """Of the repeated stores to a sector, those that come straight after the one before."""
    repeated = np.maximum(asked[STORES] - last.store_sectors, TINY)
    return np.minimum(1, last.adjoining / repeated) * (1 - last.interrupted)


def lingering_sectors(last: Streams, asked: np.ndarray, store_lines: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Sectors that stay partly written for long, as where each lane fills a row of its own, a word at a time."""
    repeated = np.minimum(last.store_sectors, np.minimum(last.partial, asked[STORES] - last.store_sectors))
    lines_for_lane = store_lines / np.maximum(WARP_THREADS * last.store_requests, TINY)
    own_line_share = np.clip(2 * lines_for_lane - 1, 0, 1)  # two lanes fill a line in one burst
    unread_share = last.store_lines / np.maximum(last.store_lines + last.load_lines, TINY)
    return np.maximum(0, repeated - BURST_SECTORS * WARP_THREADS * warps) * own_line_share * unread_share


def joined_read_share(last: Streams, gpu: Caches) -> np.ndarray:
    """A warp's request for more of a line may join its last one, unless many other lines have come between."""
    return last.following * np.minimum(1, gpu.read_merging_lines / np.maximum(1, last.request_lines))


def merged_read_share(
    last: Streams, new_share: np.ndarray, line_share: np.ndarray, sm_blocks: np.ndarray, gpu: Caches
) -> np.ndarray:
    """Blocks that stream the same tile ask for its lines at about the same time, and are answered together.

    `line_share` is the part of a line that a request asks for.
    """
    shared_share = last.uncached * (last.draws_from == IN_ORDER) * (1 - new_share)
    in_step_share = sm_blocks**-gpu.merging_exponent
    return gpu.merged_read_share * shared_share * in_step_share * np.minimum(1, line_share) ** gpu.narrow_read_exponent


def split_share(last: Streams, gpu: Caches) -> np.ndarray:
    """Blocks that share a line start together, but drift apart with each round; DRAM then sees its pieces apart."""
    drift = 1 - 1 / np.sqrt(np.maximum(1, total(last.waits)))
    return np.minimum(1, gpu.split_line_cost * last.split * drift)


def late_share(last: Streams, asked: np.ndarray, gpu: Caches) -> np.ndarray:
    """DRAM also sees a line's pieces apart if lanes that walk their own rows ask for them in different rounds."""
    first_lines = np.maximum(last.load_lines, TINY)
    requests_for_line = last.load_sectors / first_lines * asked[LINES] / np.maximum(asked[SECTORS], TINY)
    bursts, pieces = requests_for_line * (1 - last.following), last.load_pieces / first_lines
    share = gpu.late_piece_share
    for count in (bursts, pieces, last.waits, last.request_lines):  # it takes two of each
        share = share * np.clip(count - 1, 0, 1)
    return share


# A round waits for the slowest of its sectors, and so counts as more than one. Each of these is a product of positive
# powers of what reaches that level, so that neither a further round nor a further sector can make it less.


def l2_latencies(
    rounds: np.ndarray, sectors: np.ndarray, warps: np.ndarray, barriers: np.ndarray, gpu: Caches
) -> np.ndarray:
    """A barrier or a block's end also waits for the slowest of its warps."""
    contenders = warps ** (1 / np.sqrt(np.maximum(1, rounds / (1 + barriers))))
    return rounds * (_in_round(sectors, warps * rounds) * contenders) ** gpu.l2_spread_exponent


def dram_latencies(
    rounds: np.ndarray,
    sectors: np.ndarray,
    lines: np.ndarray,
    warps: np.ndarray,
    loads_in_round: np.ndarray,
    gpu: Caches,
) -> np.ndarray:
    sectors, lines = (_in_round(each, warps * rounds) for each in (sectors, lines))
    places = np.clip(loads_in_round, np.maximum(1, lines / LINES_IN_PLACE), lines)
    return rounds * (sectors * places) ** gpu.dram_spread_exponent


def _in_round(amount: np.ndarray, rounds: np.ndarray) -> np.ndarray:
    return np.maximum(1, amount / np.maximum(rounds, TINY))
