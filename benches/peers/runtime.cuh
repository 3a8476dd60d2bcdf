// The functions that launch.h asks of every GPU peer.

#include "launch.h"
#include <cstdio>

static bool failed = false;

static void check(cudaError_t error) {
    if (error != cudaSuccess && !failed) fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
    failed |= error != cudaSuccess;
}

extern "C" void *peer_allocate(size_t size) {
    void *buffer = nullptr;
    check(cudaMalloc(&buffer, size));
    return buffer;
}

extern "C" void peer_free(void *buffer) { check(cudaFree(buffer)); }

extern "C" void peer_write(void *buffer, const void *from, size_t size) {
    check(cudaMemcpy(buffer, from, size, cudaMemcpyHostToDevice));
}

extern "C" void peer_read(void *buffer, void *to, size_t size) {
    check(cudaMemcpy(to, buffer, size, cudaMemcpyDeviceToHost));
}

extern "C" bool peer_sync() {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    return !failed;
}
