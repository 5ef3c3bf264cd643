// Narrow asynchronous copies. Lanes form groups, and strides are in words of BYTES, for a lane and for a group.
// USES copies in a row take neighbouring words. They hit in L1, unless the warps `walk` on through the buffer.
__global__ void copy_banks(const char *in, int group, int from_lane, int from_group, int to_lane, int to_group, int walk) {
    __shared__ alignas(128) char pool[32768];
    int lane = threadIdx.x % 32, member = lane % group;
    const char *from = in + BYTES * (member * from_lane + lane / group * from_group) + walk * (threadIdx.x / 32) * 8192;
    unsigned to = __cvta_generic_to_shared(pool) + BYTES * (member * to_lane + lane / group * to_group);
    for (int step = 0; step < 32; step++, from += walk * 16 * 8192) {
#pragma unroll
        for (int copy = 0; copy < 8; copy++)
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to + 1024 * copy),
                         "l"(from + copy / USES * 1024 + copy % USES * BYTES), "n"(BYTES));
        asm volatile("cp.async.commit_group; cp.async.wait_group 2;");
    }
    asm volatile("cp.async.wait_all;");
}
