// Antialiasing after the fact: a pixel on an edge follows it both ways for up to STEPS pixels, and is blended with its neighbour
// across the edge by how near the end is. Brightness is read through a texture or from global memory.
extern "C" __global__ void antialias(cudaTextureObject_t texture, const float* __restrict__ image, float* __restrict__ out,
                                     int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    auto at = [&](int dx, int dy) {
        return TEXTURE ? tex2D<float>(texture, x + dx + 0.5f, y + dy + 0.5f)
                       : image[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
    };
    float here = at(0, 0), north = at(0, -1), south = at(0, 1), west = at(-1, 0), east = at(1, 0);
    float most = fmaxf(here, fmaxf(fmaxf(north, south), fmaxf(west, east))), least = fminf(here, fminf(fminf(north, south), fminf(west, east)));
    if (most - least < fmaxf(0.06f, 0.125f * most)) {
        out[y * width + x] = here;
        return;
    }
    float nw = at(-1, -1), ne = at(1, -1), sw = at(-1, 1), se = at(1, 1);
    bool level = fabsf(nw + sw - 2 * west) + 2 * fabsf(north + south - 2 * here) + fabsf(ne + se - 2 * east) >=
                 fabsf(nw + ne - 2 * north) + 2 * fabsf(west + east - 2 * here) + fabsf(sw + se - 2 * south);
    float before = level ? north : west, after = level ? south : east;
    int side = fabsf(before - here) >= fabsf(after - here) ? -1 : 1;
    float across = side < 0 ? before : after, limit = 0.5f * fabsf(across - here);
    auto follow = [&](int way) {
        int step = 1;
        for (; step < STEPS; step++) {
            int along = way * step;
            float pair = at(level ? along : 0, level ? 0 : along) + at(level ? along : side, level ? side : along);
            if (fabsf(pair - here - across) >= limit) break;
        }
        return step;
    };
    int back = follow(-1), forth = follow(1);
    out[y * width + x] = here + (across - here) * (0.5f - (float)min(back, forth) / (back + forth));
}
