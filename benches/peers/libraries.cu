// CUB and cuBLAS, as peers of `ambidex::ops`.

#include "runtime.cuh"
#include <cub/cub.cuh>
#include <cublas_v2.h>

// Calls a CUB algorithm, with scratch memory that is allocated only when it has to grow.
template <typename Algorithm> static void with_scratch(Algorithm algorithm) {
    static void *scratch = nullptr;
    static size_t capacity = 0;
    size_t size = 0;
    check(algorithm(nullptr, size));
    if (size > capacity) {
        peer_free(scratch);
        scratch = peer_allocate(capacity = size);
    }
    check(algorithm(scratch, size));
}

extern "C" void peer_sum(const Launch &l, float **buffers) {
    with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceReduce::Sum(scratch, size, buffers[0], buffers[1], l.width);
    });
}

extern "C" void peer_scan(const Launch &l, unsigned **buffers) {
    with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceScan::InclusiveSum(scratch, size, buffers[0], buffers[1], l.width);
    });
}

extern "C" void peer_sort(const Launch &l, unsigned **buffers) {
    with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceRadixSort::SortKeys(scratch, size, buffers[0], buffers[1], l.width);
    });
}

// The default math mode does not use TF32. Column-major B × A is row-major A × B.
extern "C" void peer_matmul(const Launch &l, float **buffers) {
    static cublasHandle_t handle = nullptr;
    if (!handle) failed |= cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS;
    float one = 1.0f, zero = 0.0f, *a = buffers[0], *b = buffers[1], *c = buffers[2];
    int n = l.width;
    failed |= cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c,
                          n) != CUBLAS_STATUS_SUCCESS;
}
