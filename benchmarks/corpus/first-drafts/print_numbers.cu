// Writes numbers as text in fields of one width: backwards and then reversed in place, or by way of a local buffer.
extern "C" __global__ void print_numbers(const unsigned* numbers, char* text, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, length = 0;
    char buffer[12], *field = text + (size_t)i * width, *digits = BUFFERED ? buffer : field;
    unsigned rest = numbers[i];
    do digits[length++] = '0' + rest % 10;
    while (rest /= 10);
    for (int k = 0; k < (BUFFERED ? length : length / 2); k++) {
        char kept = digits[k];
        field[k] = digits[length - 1 - k];
        if (!BUFFERED) field[length - 1 - k] = kept;
    }
    while (length < width) field[length++] = ' ';
}
