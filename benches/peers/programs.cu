// The programs of benches/programs in CUDA C++. Each function queues one whole run.

#include "runtime.cuh"
#include <algorithm>
#include <utility>

#define FUNCTION static __device__ __forceinline__
#define KERNEL static __global__ void
#define IN(type) const type *__restrict__
#define OUT(type) type *__restrict__
#define PROGRAM(name) extern "C" void peer_##name(const Launch &l, void **buffers)

static unsigned cover(int size, int step) { return (size + step - 1) / step; }

FUNCTION int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
FUNCTION int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

FUNCTION float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
FUNCTION float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
FUNCTION float3 operator*(float3 a, float b) { return {a.x * b, a.y * b, a.z * b}; }
FUNCTION float3 xyz(float4 a) { return {a.x, a.y, a.z}; }
FUNCTION float4 extend(float3 a, float w) { return {a.x, a.y, a.z, w}; }

constexpr unsigned WHOLE_WARP = ~0u;

#include "programs/gradients.cuh"
#include "programs/heat.cuh"
#include "programs/material.cuh"
#include "programs/molecules.cuh"
