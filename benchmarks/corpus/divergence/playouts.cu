// Monte Carlo tree search for Connect Four: 128 random games on bitboards from each leaf, GAMES to a thread. A move
// is drawn among the legal ones, or (REJECT) among all columns until one has room.
typedef unsigned long long Board;
constexpr Board BOTTOM = 0x40810204081ull, FULL = BOTTOM * 63;

__device__ bool line(Board b, int step) {
    Board pairs = b & b >> step;
    return pairs & pairs >> 2 * step;
}

__device__ int draw(unsigned& state, int n) {
    state = state * 1664525u + 1013904223u;
    return __umulhi(state, n);
}

extern "C" __global__ void playouts(const unsigned char* openings, int* scores, unsigned seed) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, leaf = id / (128 / GAMES), score = 0;
    Board start_mine = 0, start_all = 0;
    for (int m = 0; m < 6; m++) {
        start_mine ^= start_all;
        start_all |= start_all + (1ull << 7 * openings[leaf * 6 + m]);
    }
#pragma unroll 1
    for (int game = 0; game < GAMES; game++) {
        unsigned state = (id * GAMES + game + seed) * 0x9E3779B1u;
        state = (state ^ state >> 15) * 0x85EBCA6Bu;
        Board mine = start_mine, all = start_all;
        for (int side = 1; all != FULL; side = -side) {
            Board legal = (all + BOTTOM) & FULL, move;
            if (REJECT) {
                do move = legal & 63ull << 7 * draw(state, 7);
                while (!move);
            } else {
                for (int skip = draw(state, __popcll(legal)); skip > 0; skip--) legal &= legal - 1;
                move = legal & -legal;
            }
            mine |= move, all |= move;
            if (line(mine, 1) || line(mine, 7) || line(mine, 6) || line(mine, 8)) {
                score += side;
                break;
            }
            mine ^= all;
        }
    }
    scores[id] = score;
}
