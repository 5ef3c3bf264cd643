"""Every figure that describes a GPU. GPU files, `[vary]` and `gpu.NAME` in expressions use these names."""

from typing import NamedTuple

from dse.arch.constants import CONSTANTS


class Field(NamedTuple):
    unit: str
    meaning: str
    positive: bool = True  # otherwise zero is allowed too
    whole: bool = False
    most: float = 1e9
    choices: tuple[str, ...] = ()  # files spell the choice; the model sees its position
    least: float = 0


def _count(unit: str, meaning: str, positive: bool = True) -> Field:
    return Field(unit, meaning, positive, whole=True)


def _share(meaning: str, positive: bool = True) -> Field:
    return Field("share", meaning, positive, most=1)


def _choice(meaning: str, *choices: str) -> Field:
    return Field("", meaning, positive=False, whole=True, most=len(choices) - 1, choices=choices)


def _rate(meaning: str, positive: bool = True) -> Field:
    return Field("per SM per cycle", meaning, positive)


HALFWARP_STRICT, HALFWARP_SEGMENTS, LINE128, SECTOR32 = range(4)
L1_NEVER, L1_OPT_IN, L1_BY_DEFAULT = range(3)
DRAM_TYPES = ("gddr3", "gddr5", "gddr6", "gddr6x", "gddr7", "lpddr5", "hbm2", "hbm3")
PRICES = ("price_usd", "price_usd_per_hour")  # NaN where none is known

COSTS: dict[str, Field] = {
    "tdp_w": Field("W", "Board power that the design is built for"),
    "power_limit_w": Field("W", "The cap in force; by default tdp_w"),
    "idle_w": Field("W", "Board power with the SMs' clock all but stopped", positive=False),
    "rated_clock_mhz": Field("MHz", "Clock at which logic has its rated voltage"),
    "logic_energy_scale": Field("ratio", "Logic's energy at the rated voltage, over Hopper's"),
    "process_nm": Field("nm", "Process node", most=1000),
    "area_mm2": Field("mm2", "Area of the die"),
    "dram_type": _choice("Kind of memory", *DRAM_TYPES),
    "price_usd": Field("USD", "Price to buy"),
    "price_usd_per_hour": Field("USD/h", "Price to rent"),
}

FIELDS: dict[str, Field] = {
    "sms": _count("SMs", "Multiprocessors"),
    "clock_mhz": Field("MHz", "Shader clock under load"),
    "tensor_clock_share": _share("Part of that clock that is left to a kernel that uses tensor cores"),
    # Limits on launches and on what an SM holds
    "max_warps_per_sm": _count("warps", "Resident warps"),
    "max_blocks_per_sm": _count("blocks", "Resident blocks"),
    "max_threads_per_block": _count("threads", "Largest block"),
    "max_grid_x": Field("blocks", "Widest grid", whole=True, most=2**31),
    "max_grid_z": _count("blocks", "Deepest grid"),
    "registers_per_sm": _count("registers", "32-bit registers"),
    "registers_per_block": _count("registers", "Most that one block may hold"),
    "max_registers_per_thread": _count("registers", "Most that one thread may hold"),
    "register_allocation": _choice("What registers are handed to", "warp", "block"),
    "register_unit": _count("registers", "Step in which registers are handed out"),
    "register_partitions": _count("parts", "Parts of the register file, each with its own warps"),
    "register_warp_group": _count("warps", "A block's warps are rounded up to this to check its registers"),
    "shared_per_sm_kib": _count("KiB", "Shared memory at the largest carve-out"),
    "shared_per_block_kib": _count("KiB", "Most shared memory that one block may hold"),
    "shared_unit_bytes": _count("B", "Step in which shared memory is handed out"),
    "shared_reserved_bytes": _count("B", "Shared memory that the system takes for each block", positive=False),
    "carveout_min_kib": _count("KiB", "Smallest carve-out of shared memory from the L1 pool", positive=False),
    "carveout_step_kib": _count("KiB", "Between carve-outs; 0 for 8, 16, 32, 64, 100, 132...", positive=False),
    "barriers_per_sm": _count("barriers", "Named barriers; 0 where they never limit", positive=False),
    "frees_warps": _choice("Whether a warp that exits makes room before its block ends", "no", "yes"),
    # DRAM
    "dram_gb": Field("GiB", "Memory size"),
    "dram_peak_gbs": Field("GB/s", "Pin bandwidth"),
    "dram_read_share": _share("Part of the peak that a stream of reads reaches, without ECC"),
    "dram_copy_share": _share("Part of the peak that a copy reaches, without ECC"),
    "dram_access_bytes": _count("B", "Smallest piece read from DRAM: 32 or 64"),
    "dram_scatter_cost": Field("ratio", "Cost of a piece read alone over one read in a stream"),
    "ecc": _choice("Whether ECC is on", "off", "on"),
    "ecc_bandwidth_share": _share("Bandwidth that ECC takes when it is on", positive=False),
    "ecc_capacity_share": _share("Memory that ECC takes when it is on", positive=False),
    # Caches
    "l2_kib": Field("KiB", "L2 size", positive=False),
    "l2_partitions": _count("parts", "Parts of L2 that each keep their own copy of what their SMs read"),
    "l2_gbs": Field("GB/s", "L2 bandwidth on read hits"),
    "l2_request_sectors": Field("sectors", "A request for less costs L2 as much as one for this many"),
    "l2_write_share": Field("ratio", "L2 bandwidth on writes over that on reads"),
    "port_bytes_per_clk": _rate("Bytes on the link between an SM and L2"),
    "port_request_cycles": Field("cycles", "Between two requests, each for one line, on that link"),
    "l1_ways": _count("ways", "Lines 4 KiB apart that L1 can hold; 0 where it hashes them apart", positive=False),
    "l1_refetch_share": _share("Of the loads whose line is on its way to L1, those that ask again", positive=False),
    "l1_pool_kib": Field("KiB", "L1 size", positive=False),
    "l1_pool_includes_shared": _choice("Whether shared memory is carved out of the L1 pool", "no", "yes"),
    "l1_sector_bytes": _count("B", "What a miss in L1 fetches: 32 or 128"),
    "l1_caches_global": _choice("Whether global loads go through L1", "no", "opt_in", "yes"),
    "l1_write_policy": _choice("What a global store does to its line in L1", "write_evict", "write_through"),
    "l1_bytes_per_clk": _rate("Bytes from L1"),
    "coalescing": _choice("Coalescing rule", "halfwarp_strict", "halfwarp_segments", "line128", "sector32"),
    "shared_banks": _count("banks", "Shared-memory banks: 16 or 32"),
    "shared_bank_bytes": _count("B", "Width of a bank: 4 or 8"),
    "shared_bytes_per_clk": _rate("Bytes from shared memory"),
    "const_cache_kib": Field("KiB", "First-level constant cache"),
    "tex_cache_kib": Field("KiB", "Texture cache for one SM; 0 where it is the L1", positive=False),
    "readonly_loads": _choice("Whether read-only global loads use the texture cache", "no", "yes"),
    "uniform_loads": _choice("Whether read-only loads of one address use the constant cache", "no", "yes"),
    # Latencies, load to use on an idle GPU
    "lat_alu": Field("cycles", "Between dependent fp32 instructions"),
    "lat_fp64": Field("cycles", "Between dependent fp64 instructions"),
    "lat_sfu": Field("cycles", "Of a special function or a conversion"),
    "lat_branch": Field("cycles", "Of a taken branch"),
    "lat_barrier": Field("cycles", "Of a barrier, after the last warp arrives"),
    "lat_shared": Field("cycles", "Of shared memory"),
    "lat_reissue": Field("cycles", "Of issuing an access again for a further line or a bank conflict", positive=False),
    "lat_const": Field("cycles", "Of a miss in the first-level constant cache"),
    "lat_texture": Field("cycles", "Of a hit in the texture cache"),
    "lat_l1": Field("cycles", "Of a hit in L1"),
    "lat_l2": Field("cycles", "Of a hit in L2"),
    "lat_dram": Field("cycles", "Of DRAM, end to end, at lat_dram_clock_mhz"),
    "lat_dram_clock_mhz": Field("MHz", "Clock at which lat_dram was taken"),
    "memory_queueing": Field("ratio", "How much latency grows as L2 and its links fill", positive=False),
    "departure_coalesced": Field("cycles", "Hong and Kim's Departure_del_coal; 0 to derive it", positive=False),
    "departure_uncoalesced": Field("cycles", "Hong and Kim's Departure_del_uncoal; 0 to derive it", positive=False),
    # Pipes; a fused multiply-add counts once
    "schedulers": _count("schedulers", "Warp schedulers in an SM"),
    "issue_per_clk": _rate("Warp instructions issued, without dual issue"),
    "dispatch_per_scheduler": _count("instructions", "Independent instructions of one warp that issue together"),
    "fp32_per_clk": _rate("Single-precision results"),
    "fp16_per_clk": _rate("Half-precision instructions' results; a packed pair counts once"),
    "fp64_per_clk": _rate("Double-precision results", positive=False),
    "int32_add_per_clk": _rate("Integer additions, logic, shifts, comparisons and selects"),
    "int32_mul_per_clk": _rate("Integer multiplications"),
    "sfu_per_clk": _rate("Special functions"),
    "convert_per_clk": _rate("Type conversions and bit counts; those of 64 bits also take a narrow fp64 pipe"),
    "tensor_per_clk": _rate("Half-precision multiply-adds with fp32 sums, by `mma.sync`", positive=False),
    "tensor_narrow_gain": Field("ratio", "That rate with fp16 or integer sums, or scale factors, over with fp32 sums"),
    "tensor_sparse_gain": Field("ratio", "The rate with a 2:4 sparse matrix, its zeros counted, over with a dense one"),
    "tensor_fp64_gain": Field("ratio", "Double-precision multiply-adds by `mma.sync` over `fp64_per_clk`"),
    "tensor_least_macs": Field("multiply-adds", "A smaller product takes as long as one of so many", positive=False),
    "tensor_least_sparse_macs": Field("multiply-adds", "The same for a sparse one", positive=False),
    "tensor_least_fp64_macs": Field("multiply-adds", "The same in double precision", positive=False),
    "lsu_per_clk": _rate("Load and store lanes"),
    "reissue_slots": Field("slots", "Issue slots that a further line or a bank conflict takes", positive=False),
    "texture_per_clk": _rate("Texture fetches"),
    # Atomics
    "atomic_same_address_ns": Field("ns", "Between global atomics on one address"),
    "atomic_sectors_per_ns": Field("per ns", "Sectors that global atomics update, over the whole GPU"),
    "shared_atomic_cycles": Field("cycles", "For each lane of a shared atomic that meets another on one address"),
    # Starting work
    "block_dispatch_ns": Field("ns", "Between the starts of two blocks, over the whole GPU"),
    "block_turnaround_ns": Field("ns", "From the end of a block to the first instruction of the next in its place"),
    "warp_start_ns": Field("ns", "Added to the turnaround by each warp of the block"),
    "launch_back_to_back_us": Field("us", "Cost of a queued launch"),
    "launch_latency_us": Field("us", "Cost of a launch that the host waits for"),
    "concurrent_kernels": _count("kernels", "Kernels that can run at once"),
    # The host
    "pcie_peak_gbs": Field("GB/s", "Host link, one direction"),
    "pcie_share": _share("Part of that peak that a copy from pinned memory reaches"),
    "copy_latency_us": Field("us", "Fixed cost of a copy"),
    "copy_engines": _count("engines", "Copies that can overlap a kernel", positive=False),
    **COSTS,
    **{
        name: Field(constant.unit, constant.meaning, False, least=constant.bounds[0], most=constant.bounds[1])
        for name, constant in CONSTANTS.items()
    },
}
