// Variant calling: counts the bases, deletions and insertions that aligned reads show at each place, by strand. LANES
// threads follow a read's CIGAR string. Counts lie by place or (PLANAR) by allele.
struct Alignment {
    int position, first_op, ops;
    unsigned char quality, reverse;
    unsigned short group;
};

enum { MATCH, INSERTION, DELETION, SKIP, SOFT_CLIP };

extern "C" __global__ void pileup(const Alignment* alignments, const unsigned* cigars, const unsigned char* bases,
                                  const unsigned char* qualities, unsigned* counts, int length, size_t positions) {
    size_t read = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    int lane = threadIdx.x % LANES;
    Alignment a = alignments[read];
    if (a.quality < 20) return;
    auto count = [&](size_t place, int allele) {
        int column = 2 * allele + a.reverse;
        atomicAdd(PLANAR ? &counts[column * positions + place] : &counts[place * 12 + column], 1);
    };
    size_t place = a.position, at = read * length;
    for (int c = 0; c < a.ops; c++) {
        int op = cigars[a.first_op + c] & 15, run = cigars[a.first_op + c] >> 4;
        switch (op) {
        case MATCH:
            for (int k = lane; k < run; k += LANES)
                if (qualities[at + k] >= 13) count(place + k, bases[at + k]);
            place += run, at += run;
            break;
        case INSERTION:
            if (lane == 0) count(place, 5);
            at += run;
            break;
        case DELETION:
            for (int k = lane; k < run; k += LANES) count(place + k, 4);
            place += run;
            break;
        case SKIP: place += run; break;
        case SOFT_CLIP: at += run; break;
        }
    }
}
