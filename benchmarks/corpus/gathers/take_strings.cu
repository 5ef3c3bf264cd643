// Materialises a column of strings after a join: LANES threads copy each chosen row to its place, by bytes or by WORDS
// that are aligned in the output and shifted together from the input.
using Offset = long long;

extern "C" __global__ void take_strings(const unsigned char* __restrict__ chars, const Offset* __restrict__ offsets,
                                        const int* __restrict__ chosen, const Offset* __restrict__ places,
                                        unsigned char* __restrict__ out) {
    Offset i = (blockIdx.x * static_cast<Offset>(blockDim.x) + threadIdx.x) / LANES;
    int lane = threadIdx.x % LANES, row = chosen[i];
    Offset from = offsets[row], to = places[i];
    int length = offsets[row + 1] - from, done = 0;
    if (WORDS) {
        int head = min(length, static_cast<int>(-to & 3)), words = (length - head) / 4, shift = (from + head) % 4 * 8;
        for (int k = lane; k < head; k += LANES) out[to + k] = chars[from + k];
        auto source = reinterpret_cast<const unsigned*>(chars) + (from + head) / 4;
        auto target = reinterpret_cast<unsigned*>(out + to + head);
        for (int k = lane; k < words; k += LANES) target[k] = __funnelshift_r(source[k], source[k + 1], shift);
        done = head + 4 * words;
    }
    for (int k = done + lane; k < length; k += LANES) out[to + k] = chars[from + k];
}
