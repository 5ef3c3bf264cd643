// Selected configuration interaction: the part of H c that excites one electron of each spin. A block takes an alpha
// string, and may STAGE the rows that it gathers from. Excitations are listed by string or BY_LINK.
#define PAIRS 136

struct Link {
    unsigned short string;
    unsigned char pair, odd;
};

extern "C" __global__ void ci_sigma(const Link* table, const double* integrals, const double* c, double* sigma,
                                    int strings, int links) {
    extern __shared__ double staged[];
    int ia = blockIdx.x;
    for (int k = 0; k < links; k++) {
        Link alpha = table[BY_LINK ? k * strings + ia : ia * links + k];
        const double* row = c + alpha.string * strings;
        const double* eri = integrals + alpha.pair * PAIRS;
#if STAGE
        __syncthreads();
        for (int i = threadIdx.x; i < strings; i += blockDim.x) staged[i] = row[i];
        for (int i = threadIdx.x; i < PAIRS; i += blockDim.x) staged[strings + i] = eri[i];
        __syncthreads();
        row = staged;
        eri = staged + strings;
#endif
        for (int ib = threadIdx.x; ib < strings; ib += blockDim.x) {
            double sum = 0.0;
            for (int l = 0; l < links; l++) {
                Link beta = table[BY_LINK ? l * strings + ib : ib * links + l];
                double sign = alpha.odd == beta.odd ? 1.0 : -1.0;
                sum += sign * eri[beta.pair] * row[beta.string];
            }
            sigma[ia * strings + ib] += sum;
        }
    }
}
