// Smooths each frame of a signal round its ends. Frames come through a block's `cuda::pipeline`.
#include <cooperative_groups.h>
#include <cuda/pipeline>

constexpr int FRAME = 1024;

extern "C" __global__ void staged_filter(const float* __restrict__ in, float* out, int frames, int taps) {
    auto block = cooperative_groups::this_thread_block();
    __shared__ __align__(16) float staged[STAGES][FRAME];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES> state;
    auto pipeline = cuda::make_pipeline(block, &state);
    int count = frames / gridDim.x;
    for (int done = 0, asked = 0; done < count; done++) {
        for (; asked < count && asked < done + STAGES; asked++) {
            pipeline.producer_acquire();
            const float* frame = in + (asked * gridDim.x + blockIdx.x) * FRAME;
            cuda::memcpy_async(block, staged[asked % STAGES], frame, cuda::aligned_size_t<16>(4 * FRAME), pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        for (int at = threadIdx.x; at < FRAME; at += blockDim.x) {
            float sum = 0;
            for (int k = 0; k < taps; k++) sum += staged[done % STAGES][(at + k) % FRAME];
            out[(done * gridDim.x + blockIdx.x) * FRAME + at] = sum / taps;
        }
        pipeline.consumer_release();
    }
}
