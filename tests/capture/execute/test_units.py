"""Textures, surfaces, tensor cores and video instructions, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from dse.capture.execute import Texture
from tests.capture.execute.card import Card, compiled

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(0)
SCIPY_MODES = {"clamp": "nearest", "border": "grid-constant", "wrap": "grid-wrap", "mirror": "reflect"}


@pytest.fixture
def card():
    return Card(compiled("units.cu"))


def bind(card, array, *extents, **fields):
    handle = 1 + len(card.device.textures)
    card.device.textures[handle] = Texture(array.ctypes.data, *extents, **fields)
    return handle


def test_lanes_fetch_from_buffers_of_their_own(card):
    values, out = card.array(RANDOM.integers(-999, 999, (2, 20)), "i2"), card.array(np.ones(32, "i4"))
    card.run("fetch", 1, 32, card.array([bind(card, row, 20, type="s16") for row in values]), out)
    assert out.tolist() == [values[at % 2, at - 2] if 2 <= at < 22 else 0 for at in range(32)]
    assert "loads from 0x9" in card.launch("fetch", 1, 32, card.array([1, 9]), out).stray_load


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("mode", SCIPY_MODES)
def test_address_modes_and_filters(card, mode, linear):
    padded, out = card.array(RANDOM.normal(size=(4, 11, 2)), "f4"), card.array(np.zeros((256, 2), "f4"))
    texels = (RANDOM.integers(-2000, 2000, (256, 2)) * 2 + 1) / 256  # which a filter's weights hold exactly
    how = {"address_modes": (mode, mode), "linear_filter": linear, "normalised_coordinates": True}
    texture = bind(card, padded, 8, 4, pitch_bytes=88, channels=2, **how)
    card.run("sample", 2, 128, texture, card.array(texels / [8, 4], "f4"), out)
    places = (texels - 0.5 if linear else np.floor(texels)).T[::-1]
    wanted = [map_coordinates(padded[:, :8, at], places, order=1, mode=SCIPY_MODES[mode]) for at in range(2)]
    np.testing.assert_allclose(out.T, wanted, atol=1e-6)


def test_bytes_of_a_solid_are_read_as_fractions(card):
    voxels, out = card.array(RANDOM.integers(0, 256, (3, 4, 5)), "u1"), card.array(np.zeros(64, "f4"))
    at = card.array(RANDOM.uniform(-1, 6, (64, 3)), "f4")
    card.run("solid", 1, 64, bind(card, voxels, 5, 4, 3, type="u8", linear_filter=True, normalised_read=True), at, out)
    places = np.round((at.T[::-1] - 0.5) * 256) / 256
    np.testing.assert_allclose(out, map_coordinates(voxels / 255, places, order=1, mode="nearest"), atol=1e-6)


def test_gathers_and_layers(card):
    texels, out = card.array(np.arange(24), "f2"), card.array(np.zeros(8, "f4"))
    flat, layers = bind(card, texels, 4, 6, type="f16"), bind(card, texels, 4, 3, 2, type="f16", layered=True)
    card.run("gather", 1, 1, flat, layers, out)
    assert out[:5].tolist() == [5, 6, 2, 1, 13]


def test_surfaces(card):
    source, target = card.array(RANDOM.integers(1, 99, (4, 8, 2)), "i4"), card.array(np.zeros((4, 8, 2), "i4"))
    handles = [bind(card, array, 8, 4, type="s32", channels=2) for array in (source, target)]
    card.run("shift", 1, (8, 4), *handles)
    wanted = np.pad(source[:, 1:], ((0, 0), (0, 1), (0, 0)))
    wanted[..., 1] += source[[0, 0, 1, 2], :, 0]
    assert np.array_equal(target, wanted)
    assert card.launch("shift", 1, (9, 4), *handles).stray


@pytest.mark.parametrize(
    ("entry", "shape", "types", "layouts"),
    [
        ("halves", (16, 16, 16), "f2 f2 f4", "rcr"),
        ("tall", (32, 8, 16), "f2 f2 f2", "crc"),
        ("bytes", (8, 32, 16), "i1 i1 i4", "rrr"),
        ("singles", (16, 16, 8), "f4 f4 f4", "rrr"),
        ("doubles", (8, 8, 4), "f8 f8 f8", "ccr"),
    ],
)
def test_fragments(card, entry, shape, types, layouts):
    held = [card.array(RANDOM.integers(-9, 9, (32, 32)), type) for type in types.split()]
    (a, b, c), (m, n, k) = (
        (each if layout == "r" else each.T for each, layout in zip(held, layouts, strict=True)),
        shape,
    )
    wanted = c.astype(float)
    wanted[:m, :n] += a[:m, :k].astype(float) @ b[:k, :n]
    card.run(entry, 1, 32, *held)
    assert np.array_equal(c, wanted)


def test_a_product_written_in_ptx(card):
    a, b = (card.array(RANDOM.integers(-9, 9, (16, 16)), "f2") for _ in range(2))
    card.run("by_hand", 1, 32, a, b, out := card.array(np.zeros((16, 8), "f4")))
    assert np.array_equal(out, a @ b[:, :8])


def test_video_instructions(card):
    a, b = (card.array(RANDOM.integers(0, 256, (64, 4)), "u1") for _ in range(2))
    card.run("video", 1, 64, a, b, out := card.array(np.zeros((64, 3, 4), "u1")))
    assert np.array_equal(out[:, 0], abs(a.astype(int) - b))
    assert np.array_equal(out[:, 1].view("u4")[:, 0], abs(a.view("i1").astype(int) - b.view("i1")).sum(axis=1))
    assert np.array_equal(out[:, 2].view("i2"), (a.view("i2").astype(int) + b.view("i2")).clip(-32768, 32767))
