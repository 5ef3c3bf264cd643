// A structured-light scanner: twelve frames, four phase shifts at each of three frequencies, give a pixel its unwrapped
// phase, and so its depth, and a quality. A thread takes WIDE neighbouring pixels, in a grid-stride loop.
template <class T> struct alignas(sizeof(T) * WIDE > 16 ? 16 : sizeof(T) * WIDE) Pack { T v[WIDE]; };

extern "C" __global__ void __launch_bounds__(512)
fringe_phase(const Pack<unsigned char>* __restrict__ frames, const Pack<float>* __restrict__ reference,
             Pack<float>* __restrict__ depth, Pack<unsigned char>* __restrict__ quality, int packs, float baseline) {
    for (int p = blockIdx.x * blockDim.x + threadIdx.x; p < packs; p += gridDim.x * blockDim.x) {
        Pack<unsigned char> in[12], q;
#pragma unroll
        for (int f = 0; f < 12; f++) in[f] = frames[f * packs + p];
        Pack<float> flat = reference[p], z;
#pragma unroll
        for (int w = 0; w < WIDE; w++) {
            float phase = 0, weakest = 1e9f;
#pragma unroll
            for (int f = 0; f < 12; f += 4) {
                float s = in[f + 3].v[w] - in[f + 1].v[w], c = in[f].v[w] - in[f + 2].v[w], wrapped = atan2f(s, c);
                phase = wrapped + 6.2831853f * rintf((8 * phase - wrapped) * 0.15915494f);
                weakest = fminf(weakest, s * s + c * c);
            }
            float shift = phase - flat.v[w];
            z.v[w] = weakest > 100 ? __fdividef(900 * shift, shift + baseline) : 0;
            q.v[w] = __float2uint_rn(0.5f * sqrtf(weakest));
        }
        depth[p] = z, quality[p] = q;
    }
}
