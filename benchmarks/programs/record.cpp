// Loaded into a program through CUDA_INJECTION64_PATH, it writes each launch's shape and duration to $LAUNCHES.
#include <cupti.h>

#include <cstdio>
#include <cstdlib>

static FILE* out;

static void give(uint8_t** buffer, size_t* size, size_t* most) {
    *buffer = (uint8_t*)aligned_alloc(8, *size = 1 << 23), *most = 0;
}

static void take(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t filled) {
    for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;) {
        auto* k = (CUpti_ActivityKernel9*)record;
        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && record->kind != CUPTI_ACTIVITY_KIND_KERNEL) continue;
        fprintf(out, "%s,%d,%d,%d,%d,%d,%d,%lu\n", k->name, k->gridX, k->gridY, k->gridZ, k->blockX, k->blockY, k->blockZ,
                k->end - k->start);
    }
    fflush(out), free(buffer);
}

extern "C" int InitializeInjection() {
    out = fopen(getenv("LAUNCHES"), "w");
    cuptiActivityRegisterCallbacks(give, take);
    cuptiActivityEnable(getenv("ONE_AT_A_TIME") ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    atexit([] { cuptiActivityFlushAll(1); });
    return 1;
}
