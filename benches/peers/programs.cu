// The programs of benches/programs in CUDA C++. Each function queues one whole run.

#include "runtime.cuh"
#include <utility>

#define FUNCTION static __device__ __forceinline__
#define KERNEL static __global__ void
#define IN(type) const type *__restrict__
#define OUT(type) type *__restrict__
#define PROGRAM(name) extern "C" void peer_##name(const Launch &l, void **buffers)

static unsigned cover(int size, int step) { return (size + step - 1) / step; }

FUNCTION int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
FUNCTION int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

#include "programs/heat.cuh"
