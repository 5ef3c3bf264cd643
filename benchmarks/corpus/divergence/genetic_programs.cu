// Symbolic regression by linear genetic programming: LANES threads interpret a program on 128 samples, CASES at a time
// each. Its eight registers lie in local or SHARED memory.
enum Op : unsigned char { ADD, SUB, MUL, DIV, SIN, EXP, ROOT, SKIP_IF_LESS };

struct __align__(4) Instruction {
    Op op;
    unsigned char to, a, b;
};

#define EACH _Pragma("unroll") for (int c = 0; c < CASES; c++)
#if SHARED
#define R(r) file[r][c][threadIdx.x]
#else
#define R(r) file[r][c]
#endif

extern "C" __global__ void genetic_programs(const Instruction* code, const int* lengths, const float* inputs,
                                            const float* targets, float* fitness) {
#if SHARED
    __shared__ float file[8][CASES][128];
#else
    float file[8][CASES];
#endif
    int program = (blockIdx.x * 128 + threadIdx.x) / LANES, length = lengths[program];
    float error = 0;
    for (int s = threadIdx.x % LANES * CASES; s < 128; s += LANES * CASES) {
        for (int r = 0; r < 8; r++) EACH R(r) = r < 4 ? inputs[r * 128 + s + c] : r - 3;
        bool skip[CASES] = {};
        for (int pc = 0; pc < length; pc++) {
            Instruction in = code[program * 48 + pc];
            float v[CASES];
            EACH v[c] = R(in.a);
            switch (in.op) {
            case ADD: EACH v[c] += R(in.b); break;
            case SUB: EACH v[c] -= R(in.b); break;
            case MUL: EACH v[c] *= R(in.b); break;
            case DIV: EACH v[c] = fabsf(R(in.b)) > 1e-3f ? v[c] / R(in.b) : 1; break;
            case SIN: EACH v[c] = __sinf(v[c]); break;
            case EXP: EACH v[c] = expf(fminf(v[c], 10)); break;
            case ROOT: EACH v[c] = sqrtf(fabsf(v[c])); break;
            default: EACH skip[c] = !skip[c] && v[c] < R(in.b); continue;
            }
            EACH {
                if (!skip[c]) R(in.to) = v[c];
                skip[c] = false;
            }
        }
        EACH error += fminf(fabsf(R(0) - targets[s + c]), 100);
    }
    for (int step = LANES / 2; step; step /= 2) error += __shfl_down_sync(~0u, error, step, LANES);
    if (threadIdx.x % LANES == 0) fitness[program] = error / 128;
}
