
// Added by dse: what CUDA 12 and 13 removed and older programs use, in terms of what is left.
#ifndef DSE_REMOVED_H
#define DSE_REMOVED_H
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig
#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetLimit cudaDeviceGetLimit

#ifdef __cplusplus
inline cudaError_t cudaMemPrefetchAsync(const void*, size_t, int, cudaStream_t = 0) { return cudaSuccess; }
inline cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, int) { return cudaSuccess; }
inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count) {
    return cudaGraphAddDependencies(graph, from, to, 0, count);
}
#endif

#if defined(__CUDACC__) && __CUDA_ARCH__ >= 700 && defined(DSE_OLD_SHUFFLES)
#define DSE_SHUFFLE(name) \
    template <class T> __device__ inline T name(T value, int lane, int width = 32) { \
        return name##_sync(__activemask(), value, lane, width); \
    }
#define DSE_VOTE(name) \
    template <class T> __device__ inline unsigned name(T vote) { return name##_sync(__activemask(), vote); }
DSE_SHUFFLE(__shfl) DSE_SHUFFLE(__shfl_up) DSE_SHUFFLE(__shfl_down) DSE_SHUFFLE(__shfl_xor)
DSE_VOTE(__ballot) DSE_VOTE(__any) DSE_VOTE(__all)
#endif

// A texture reference becomes a constant that holds a texture object. Its settings stay in the host's copy.
#if defined(__CUDACC__) && defined(DSE_TEXTURE_REFERENCES)
template <class T, int Kind = 1, cudaTextureReadMode Mode = cudaReadModeElementType> struct dseTexture {
    cudaTextureObject_t object;
    int normalized;
    cudaTextureFilterMode filterMode;
    cudaTextureAddressMode addressMode[3];
    cudaChannelFormatDesc channelDesc;
};
template <class T, cudaTextureReadMode> struct dseTexel { typedef T type; };
template <class T> struct dseTexel<T, cudaReadModeNormalizedFloat> { typedef float type; };
template <> struct dseTexel<uchar2, cudaReadModeNormalizedFloat> { typedef float2 type; };
template <> struct dseTexel<uchar4, cudaReadModeNormalizedFloat> { typedef float4 type; };
#define DSE_REFERENCE template <class T, int Kind, cudaTextureReadMode Mode, class... Rest>
#define DSE_FETCH(name) \
    DSE_REFERENCE __device__ inline typename dseTexel<T, Mode>::type name(const dseTexture<T, Kind, Mode>& from, Rest... at) { \
        return name<typename dseTexel<T, Mode>::type>(from.object, at...); \
    }
DSE_FETCH(tex1Dfetch) DSE_FETCH(tex1D) DSE_FETCH(tex2D) DSE_FETCH(tex3D) DSE_FETCH(tex1DLayered) DSE_FETCH(tex2DLayered)

DSE_REFERENCE cudaError_t dseBind(size_t* offset, const dseTexture<T, Kind, Mode>& reference, cudaResourceDesc what) {
    cudaTextureDesc how = {{reference.addressMode[0], reference.addressMode[1], reference.addressMode[2]}, reference.filterMode, Mode};
    cudaTextureObject_t object;
    how.normalizedCoords = reference.normalized;
    if (offset) *offset = 0;
    cudaError_t error = cudaCreateTextureObject(&object, &what, &how, 0);
    return error ? error : cudaMemcpyToSymbol((const void*)&reference, &object, sizeof object);
}
DSE_REFERENCE cudaError_t cudaBindTexture(size_t* offset, const dseTexture<T, Kind, Mode>& reference, const void* data,
                                          cudaChannelFormatDesc format, size_t bytes = ~0u) {
    cudaResourceDesc what = {cudaResourceTypeLinear};
    what.res.linear = {(void*)data, format, bytes};
    return dseBind(offset, reference, what);
}
DSE_REFERENCE cudaError_t cudaBindTexture(size_t* offset, const dseTexture<T, Kind, Mode>& reference, const void* data, size_t bytes = ~0u) {
    return cudaBindTexture(offset, reference, data, cudaCreateChannelDesc<T>(), bytes);
}
DSE_REFERENCE cudaError_t cudaBindTexture2D(size_t* offset, const dseTexture<T, Kind, Mode>& reference, const void* data,
                                            cudaChannelFormatDesc format, size_t width, size_t height, size_t pitch) {
    cudaResourceDesc what = {cudaResourceTypePitch2D};
    what.res.pitch2D = {(void*)data, format, width, height, pitch};
    return dseBind(offset, reference, what);
}
DSE_REFERENCE cudaError_t cudaBindTexture2D(size_t* offset, const dseTexture<T, Kind, Mode>& reference, const void* data,
                                            size_t width, size_t height, size_t pitch) {
    return cudaBindTexture2D(offset, reference, data, cudaCreateChannelDesc<T>(), width, height, pitch);
}
DSE_REFERENCE cudaError_t cudaBindTextureToArray(const dseTexture<T, Kind, Mode>& reference, cudaArray_const_t array, Rest...) {
    cudaResourceDesc what = {cudaResourceTypeArray};
    what.res.array.array = (cudaArray_t)array;
    return dseBind(0, reference, what);
}
DSE_REFERENCE cudaError_t cudaUnbindTexture(const dseTexture<T, Kind, Mode>&) { return cudaSuccess; }
#define texture __constant__ dseTexture
#endif
#endif
