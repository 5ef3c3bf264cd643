// Validates UTF-8 and counts its characters, four bytes at a time with the SIMD intrinsics. A warp takes a page of
// 4 kB, WORDS words a lane at once, and gives -1 for a bad one. With SKIP it passes over pieces that are all ASCII.
#include <cstdint>

struct alignas(4 * WORDS) Piece { uint32_t w[WORDS]; };

__device__ __forceinline__ uint32_t all4(uint32_t byte) { return byte * 0x01010101u; }

__device__ __forceinline__ uint32_t errors(uint32_t before, uint32_t w, uint32_t follows) {
    uint32_t p1 = __funnelshift_l(before, w, 8), p2 = __funnelshift_l(before, w, 16);
    uint32_t p3 = __funnelshift_l(before, w, 24);
    uint32_t due = __vcmpgeu4(p1, all4(0xC0)) | __vcmpgeu4(p2, all4(0xE0)) | __vcmpgeu4(p3, all4(0xF0));
    uint32_t bad = (due ^ follows) | __vcmpgtu4(w, all4(0xF4)) | __vcmpeq4(w & all4(0xFE), all4(0xC0));
    uint32_t upper = __vcmpgeu4(w, all4(0xA0)), past = __vcmpgeu4(w, all4(0x90));
    bad |= (__vcmpeq4(p1, all4(0xE0)) & ~upper) | (__vcmpeq4(p1, all4(0xED)) & upper);
    return bad | (__vcmpeq4(p1, all4(0xF0)) & ~past) | (__vcmpeq4(p1, all4(0xF4)) & past);
}

extern "C" __global__ void utf8_check(const uint32_t* __restrict__ text, int* __restrict__ counts) {
    const int page = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    uint32_t carry = page ? text[page * 1024 - 1] : 0, bad = 0, tails = 0;
    for (int at = lane * WORDS; at < 1024; at += 32 * WORDS) {
        const Piece piece = *reinterpret_cast<const Piece*>(text + page * 1024 + at);
        uint32_t before = __shfl_up_sync(~0u, piece.w[WORDS - 1], 1);
        if (lane == 0) before = carry;
        carry = __shfl_sync(~0u, piece.w[WORDS - 1], 31);
        uint32_t any = before;
        for (int k = 0; k < WORDS; k++) any |= piece.w[k];
        if (SKIP && !__any_sync(~0u, any & all4(0x80))) continue;
#pragma unroll
        for (int k = 0; k < WORDS; k++) {
            const uint32_t follows = __vcmpeq4(piece.w[k] & all4(0xC0), all4(0x80));
            bad |= errors(before, piece.w[k], follows), tails += __popc(follows), before = piece.w[k];
        }
    }
    tails = __reduce_add_sync(~0u, tails), bad = __reduce_or_sync(~0u, bad);
    if (lane == 0) counts[page] = bad ? -1 : 4096 - tails / 8;
}
