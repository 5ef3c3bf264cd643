"""Textures, matches, constants, narrow atomics, local memory and groups of blocks, against counts derived by hand."""

from pathlib import Path

import pytest

from dse.arch import catalog
from dse.model.extended import predict
from dse.spec.launch import Buffer, Launch, Scalar, Texture, Variant
from dse.trace.build import build
from dse.workload.record import DISTANCES, READ_ONLY, stack

SIDE = 256


def traced(entry, *args, blocks=1):
    args = Buffer("f32", 2**16), *(arg if isinstance(arg, Texture) else Scalar(arg) for arg in args)
    launch = Launch(Variant(Path(__file__).with_name("units.cu"), entry), (blocks, 1, 1), (32, 1, 1), args)
    return build([launch], [90])[0][90].workload


def image(channels):
    return Texture(Buffer("f32", channels * SIDE * SIDE, "i"), (SIDE, SIDE))


# The passes are those of `benchmarks/probes/quads`.
@pytest.mark.parametrize(
    ("channels", "dx", "dy", "passes"),
    [(1, 1, 0, 1), (1, 0, 1, 1), (1, 6, 0, 2), (1, 8, 0, 4), (1, 0, 4, 2), (1, 0, 8, 4), (2, 3, 0, 2), (4, 0, 0, 2)],
)
def test_four_lanes_share_a_pass_only_if_their_texels_are_near(channels, dx, dy, passes):
    requests = traced("fetch", image(channels), dx, dy).requests
    assert (requests.texture_fetches, requests.texture_replays) == (1, passes - 1)


@pytest.mark.parametrize(("channels", "dx", "dy", "sectors"), [(1, 1, 0, 8), (1, 0, 1, 16), (4, 1, 0, 32)])
def test_a_sector_of_a_texture_is_two_rows_of_16_bytes(channels, dx, dy, sectors):
    assert traced("fetch", image(channels), dx, dy, blocks=2).streams.load_sectors[:, 0].sum() == sectors


def test_each_channel_of_a_texel_has_its_own_value():
    """Lane t reads 4 t + 2, so each stores to a line of its own."""
    assert traced("channel", image(4)).streams.store_lines[:, 0].sum() == 32


@pytest.mark.parametrize("values", [1, 4, 32])
def test_a_match_counts_its_distinct_values(values):
    assert traced("match", values).mix.matched_values == values


def test_lanes_that_part_in_constant_memory_each_need_their_line():
    assert traced("look_up", 16).requests.constant_lines == 2 * 32


@pytest.mark.parametrize(("stride", "operations"), [(1, 2 * 3), (2, 4 * 2)])
def test_an_atomic_on_a_half_reads_its_word_and_then_takes_turns_on_it(stride, operations):
    assert traced("add_halves", stride).requests.atomic_sectors == operations


def test_blocks_take_over_each_others_local_memory():
    """A million blocks write a GiB of it, but those that are resident only 4 MiB."""
    traffic = predict(stack([traced("own_array", 8, blocks=2**20)]), 0, catalog.find("h100-sxm").values).traffic
    assert traffic.l2_write_sectors >= 32
    assert traffic.dram_write_bytes == 0


def new_shares(entry, group):
    streams = traced(entry, group, blocks=1200).streams
    return dict(zip(DISTANCES, streams.new_sectors[streams.route == READ_ONLY][0], strict=True))


@pytest.mark.parametrize("group", [2, 3, 4, 8])
def test_only_the_first_block_of_a_group_finds_its_operand_new(group):
    assert new_shares("grouped", group)[1] == pytest.approx(1 / group)


def test_blocks_that_go_round_a_few_operands_meet_them_again():
    new = new_shares("cycled", 8)
    assert new[4] == 1
    assert new[8] < 0.03


def test_each_byte_of_a_vector_of_constants_takes_all_the_passes():
    assert traced("look_up_bytes", 1).requests.constant_passes == 4 * 32


def test_sums_that_are_stored_by_columns_fill_their_sectors():
    streams = traced("by_columns", 64).streams
    assert (streams.store_sectors[:, 0].sum(), streams.partial.sum()) == (16 * 16 * 4 / 32, 0)


def test_groups_of_lanes_take_turns_at_a_reduction():
    assert [traced("sum_by_group", groups).mix.group_turns for groups in (1, 8)] == [0, 8]
