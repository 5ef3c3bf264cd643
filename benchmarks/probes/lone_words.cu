// Each lane reads, or writes, or (MODE 2) updates the first `width` bytes of a cell. Cells are `stride` bytes apart, and
// neighbouring lanes take cells that are `hop` apart.
extern "C" __global__ void lone_words(unsigned* data, unsigned* out, unsigned stride, unsigned hop, unsigned width) {
    unsigned lanes = width / 4, t = blockIdx.x * blockDim.x + threadIdx.x, cells = gridDim.x * blockDim.x / lanes;
    unsigned turn = t / lanes, cell = turn % (cells / hop) * hop + turn / (cells / hop);
    unsigned* word = data + (size_t)cell * (stride / 4) + t % lanes;
    unsigned value = MODE == 1 ? t : *word;
    if (MODE) *word = value + 1;
    else if (value == 1) *out = value;
}
