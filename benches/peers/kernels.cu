// The benchmark's kernels in CUDA C++, one point to a thread.

#include "runtime.cuh"
#include <cstdint>
#include <utility>

using uint8 = uint8_t;
using uint32 = uint32_t;
using uint64 = uint64_t;

#define FUNCTION static __device__ __forceinline__
#define UNIFORM
#define UNMASKED
#define COHERENT_IF if
#define ALIGNED(bytes) alignas(bytes)
#define DOUBLE(literal) literal
#define INVERSE_SQRT(x) (1.0f / sqrtf(x))

#include "points.h"
#include "path_tracer.h"
#include "textures.cuh"

struct Geometry {
    dim3 blocks, threads;
};

static unsigned cover(int size, int step) { return (size + step - 1) / step; }

static Geometry line(const Launch &l) { return {cover(l.width * l.height, l.block), l.block + 0u}; }
static Geometry tiles(const Launch &l) { return {cover(l.width, 256), 256}; }
static Geometry squares(const Launch &l) {
    return {dim3(l.width / 16, l.height / 16), dim3(16, 16)};
}

static Geometry plane(const Launch &l) {
    return {dim3(cover(l.width, 32), cover(l.height, l.block / 32), l.depth),
            dim3(32, l.block / 32)};
}

template <typename... T, size_t... I>
static void start(void (*kernel)(Launch, T *...), Geometry g, const Launch &l, void **buffers,
                  std::index_sequence<I...>) {
    kernel<<<g.blocks, g.threads>>>(l, static_cast<T *>(buffers[I])...);
}

template <typename... T>
static void start(void (*kernel)(Launch, T *...), Geometry g, const Launch &l, void **buffers) {
    start(kernel, g, l, buffers, std::index_sequence_for<T...>());
}

#define KERNEL(name, geometry, ...)                                \
    static __global__ void name##_kernel(Launch l, __VA_ARGS__);   \
    extern "C" void peer_##name(const Launch &l, void **buffers) { \
        start(name##_kernel, geometry(l), l, buffers);             \
    }                                                              \
    static __global__ void name##_kernel(Launch l, __VA_ARGS__)
#define IN(type) const type *__restrict__
#define OUT(type) type *__restrict__
#define EACH_POINT if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < l.width)
#define EACH_PIXEL                                                                                \
    if (int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, \
        i = (blockIdx.z * l.height + y) * l.width + x;                                            \
        x < l.width && y < l.height)

KERNEL(saxpy, line, IN(float) x, OUT(float) y) { EACH_POINT y[i] += l.values[0] * x[i]; }

KERNEL(mandelbrot, plane, OUT(int) steps) {
    EACH_PIXEL steps[i] = mandelbrot(centre(x, l.width), centre(y, l.height), l.values[0]);
}

KERNEL(nbody, line, IN(Vec3) positions, IN(Body) bodies, OUT(Vec3) accelerations) {
    EACH_POINT accelerations[i] = nbody(positions[i], bodies, l.bytes[1] / 16);
}

KERNEL(black_scholes, line, IN(float) spots, IN(float) strikes, IN(float) years, OUT(float) calls) {
    EACH_POINT calls[i] = black_scholes(spots[i], strikes[i], years[i], l.values[0], l.values[1]);
}

KERNEL(ripples, plane, OUT(float) heights) {
    EACH_PIXEL heights[i] = ripples(centre(x, l.width), centre(y, l.height), l.values[0]);
}

KERNEL(lorenz, line, IN(double) starts, OUT(double) ends) {
    EACH_POINT ends[i] = lorenz(starts[i], l.values[0]);
}
KERNEL(hash, line, IN(uint32) keys, OUT(uint32) digests) {
    EACH_POINT digests[i] = hash(keys[i], l.values[0]);
}
KERNEL(darts, line, OUT(uint32) hits) { EACH_POINT hits[i] = darts(i, l.values[0]); }

KERNEL(blend, line, IN(uint32) top, IN(uint32) bottom, OUT(uint32) pixels) {
    EACH_POINT pixels[i] = blend(top[i], bottom[i]);
}

#define FILTER(name, type, FORMULA)                                                             \
    KERNEL(name, plane, IN(type) image, OUT(type) result) {                                     \
        EACH_PIXEL {                                                                            \
            const type *above = image + max(y - 1, 0) * l.width, *row = image + y * l.width;    \
            const type *below = image + min(y + 1, l.height - 1) * l.width;                     \
            int left = max(x - 1, 0), right = min(x + 1, l.width - 1);                          \
            result[i] = FORMULA(above, row, below, left, x, right);                             \
        }                                                                                       \
    }

FILTER(sobel, uint8, SOBEL)
FILTER(stencil_2d, float, DIFFUSE)
FILTER(median, float, MEDIAN)

KERNEL(particles, line, OUT(Particle) swarm) {
    EACH_POINT swarm[i] = particles(swarm[i], l.values[0]);
}

KERNEL(stencil_3d, plane, IN(float) heat, OUT(float) next) {
    EACH_PIXEL {
        int z = blockIdx.z, row = l.width, layer = l.width * l.height;
        if (x == 0 || y == 0 || z == 0 || x == l.width - 1 || y == l.height - 1 ||
            z == l.depth - 1) {
            next[i] = heat[i];
            return;
        }
        float around = heat[i - 1] + heat[i + 1] + heat[i - row] + heat[i + row] + heat[i - layer] +
                       heat[i + layer];
        next[i] = heat[i] + l.values[0] * (around - 6.0f * heat[i]);
    }
}

KERNEL(gather, line, IN(int) indices, IN(float) table, OUT(float) values) {
    EACH_POINT values[i] = table[indices[i]];
}

KERNEL(search, line, IN(uint32) keys, IN(uint32) sorted, OUT(int) ranks) {
    EACH_POINT ranks[i] = search(keys[i], sorted, l.bytes[1] / 4);
}

KERNEL(sparse, line, IN(int) starts, IN(int) columns, IN(float) weights, IN(float) x,
       OUT(float) y) {
    EACH_POINT y[i] = sparse(starts[i], starts[i + 1], columns, weights, x);
}

// A run-time index would put the counts in local memory, which is several times slower than these
// compares.
FUNCTION int digits(uint32 number) {
    int counts[16] = {}, best = 0;
#pragma unroll
    for (int place = 0; place < 8; place++) {
#pragma unroll
        for (int digit = 0; digit < 16; digit++)
            counts[digit] += (number >> 4 * place & 15) == digit;
    }
#pragma unroll
    for (int digit = 0; digit < 16; digit++) best = max(counts[digit], best);
    return best;
}

KERNEL(digits, line, IN(uint32) numbers, OUT(int) counts) {
    EACH_POINT counts[i] = digits(numbers[i]);
}

KERNEL(scatter, line, IN(int) indices, IN(uint32) values, OUT(uint32) table) {
    EACH_POINT table[indices[i]] = values[i];
}

// Rows this short would leave most of a 2D block idle, so the grid is flat.
KERNEL(short_rows, line, IN(float) values, IN(float) scales, IN(float) biases, OUT(float) results) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, x = i % l.width, y = i / l.width;
    if (y < l.height) results[i] = values[i] * scales[y] + biases[x];
}

KERNEL(life, plane, IN(uint8) cells, OUT(uint8) next) {
    EACH_PIXEL {
        const uint8 *above = cells + (y > 0 ? y - 1 : l.height - 1) * l.width,
                    *row = cells + y * l.width;
        const uint8 *below = cells + (y + 1 < l.height ? y + 1 : 0) * l.width;
        int left = x > 0 ? x - 1 : l.width - 1, right = x + 1 < l.width ? x + 1 : 0;
        next[i] = LIFE(left, x, right);
    }
}

KERNEL(rotate, plane, IN(float) image, OUT(float) pixels) {
    EACH_PIXEL pixels[i] = rotated(image, x, y, l.width, l.height, l.values[0], l.values[1]);
}

KERNEL(filter, line, IN(float) signal, IN(float) taps, OUT(float) outputs) {
    EACH_POINT outputs[i] = filter(signal, i, taps, l.bytes[1] / 4);
}

KERNEL(collatz, line, OUT(int) lengths) {
    EACH_POINT {
        uint64 n = uint64(i) + 1;
        int steps = 0;
        for (int limit = l.values[0]; n != 1 && steps < limit; steps++)
            n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        lengths[i] = steps;
    }
}

KERNEL(grey, line, IN(uchar3) pixels, OUT(uint8) lumas) {
    EACH_POINT lumas[i] = (77 * pixels[i].x + 150 * pixels[i].y + 29 * pixels[i].z) >> 8;
}

KERNEL(path_tracer, plane, IN(Sphere) spheres, IN(Vec3) view, OUT(Vec3) picture) {
    EACH_PIXEL picture[i] = path_tracer(x, y, l, spheres, view);
}

// Launches.

KERNEL(warm_up, line, OUT(int) y) { EACH_POINT y[i] = i; }
KERNEL(nudge, line, OUT(float) y) { EACH_POINT y[i] = y[i] * 0.5f + l.values[0]; }

// Tiles.

FUNCTION float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(~0u, value, distance);
    return value;
}

KERNEL(reduction, tiles, IN(float) x, OUT(float) sums) {
    __shared__ float warps[8];
    int cell = threadIdx.x, i = blockIdx.x * 256 + cell;
    float sum = warp_sum(i < l.width ? x[i] : 0.0f);
    if (cell % 32 == 0) warps[cell / 32] = sum;
    __syncthreads();
    if (cell < 32) sum = warp_sum(cell < 8 ? warps[cell] : 0.0f);
    if (cell == 0) sums[blockIdx.x] = sum;
}

KERNEL(tiled_product, squares, IN(float) a, IN(float) b, OUT(float) c) {
    __shared__ float left[16][16], right[16][16];
    int n = l.width, x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    float sum = 0.0f;
    for (int step = 0; step < n; step += 16) {
        left[threadIdx.y][threadIdx.x] = a[y * n + step + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(step + threadIdx.y) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

KERNEL(histogram, tiles, IN(uint8) bytes, OUT(uint32) counts) {
    __shared__ uint32 local[256];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (int turn = 0; turn < 256; turn++) {
        uint32 i = (blockIdx.x * 256 + turn) * 256 + threadIdx.x;
        if (i < l.bytes[0]) atomicAdd(&local[bytes[i]], 1);
    }
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
}

// Totals.

KERNEL(to_grid, line, IN(Vec3) positions, IN(Vec3) velocities, OUT(float) grid) {
    EACH_POINT {
        Vec3 position = positions[i], velocity = velocities[i];
        float place[3] = {position.x, position.y, position.z}, weights[3][3];
        int side = l.values[0], cell[3];
        for (int axis = 0; axis < 3; axis++) {
            cell[axis] = place[axis];
            float within = place[axis] - cell[axis];
            weights[axis][0] = 0.5f * (1.0f - within) * (1.0f - within);
            weights[axis][1] = 0.75f - (within - 0.5f) * (within - 0.5f);
            weights[axis][2] = 0.5f * within * within;
        }
#pragma unroll
        for (int step = 0; step < 27; step++) {
            int x = step % 3, y = step / 3 % 3, z = step / 9;
            float weight = weights[2][z] * weights[1][y] * weights[0][x];
            float *node = grid + 4 * (((cell[2] + z) * side + cell[1] + y) * side + cell[0] + x);
            atomicAdd(node, velocity.x * weight);
            atomicAdd(node + 1, velocity.y * weight);
            atomicAdd(node + 2, velocity.z * weight);
            atomicAdd(node + 3, weight);
        }
    }
}

KERNEL(deposit, line, IN(Vec3) positions, IN(double) charges, OUT(double) grid) {
    EACH_POINT {
        Vec3 position = positions[i];
        double charge = charges[i];
        float place[3] = {position.x, position.y, position.z}, weights[3][2];
        int side = l.values[0], cell[3];
        for (int axis = 0; axis < 3; axis++) {
            cell[axis] = place[axis];
            weights[axis][1] = place[axis] - cell[axis];
            weights[axis][0] = 1.0f - weights[axis][1];
        }
#pragma unroll
        for (int step = 0; step < 8; step++) {
            int x = step % 2, y = step / 2 % 2, z = step / 4;
            float weight = weights[2][z] * weights[1][y] * weights[0][x];
            int node = ((cell[2] + z) * side + cell[1] + y) * side + cell[0] + x;
            atomicAdd(&grid[node], charge * weight);
        }
    }
}

KERNEL(saturate, line, IN(uint32) amounts, OUT(uint32) counters) {
    EACH_POINT {
        uint32 *counter = &counters[i / 64], amount = amounts[i], seen = *counter, old;
        do {
            old = seen;
            seen = atomicCAS(counter, old, old + min(amount, ~old));
        } while (seen != old);
    }
}

// Flows.

KERNEL(scale, line, IN(float) x, OUT(float) y) { EACH_POINT y[i] = x[i] * l.values[0]; }
KERNEL(add, line, IN(float) a, IN(float) b, OUT(float) sum) { EACH_POINT sum[i] = a[i] + b[i]; }
KERNEL(rectify, line, IN(float) x, OUT(float) y) { EACH_POINT y[i] = rectify(x[i]); }
KERNEL(square, line, IN(float) x, OUT(float) y) { EACH_POINT y[i] = square(x[i]); }

KERNEL(chain, line, IN(float) x, IN(float) bias, OUT(float) y) {
    EACH_POINT y[i] = square(rectify(x[i] * l.values[0] + bias[i]));
}

KERNEL(decode, line, IN(uint32) pixels, OUT(Vec3) colours) {
    EACH_POINT colours[i] = decode(pixels[i]);
}

KERNEL(grade, line, IN(Vec3) colours, OUT(Vec3) graded) {
    EACH_POINT graded[i] = grade(colours[i], l.values[0], l.values[1]);
}

KERNEL(tone_map, line, IN(Vec3) colours, OUT(Vec3) mapped) {
    EACH_POINT mapped[i] = tone_map(colours[i]);
}
KERNEL(encode, line, IN(Vec3) colours, OUT(uint32) pixels) {
    EACH_POINT pixels[i] = encode(colours[i]);
}

KERNEL(develop, line, IN(uint32) photo, OUT(uint32) developed) {
    EACH_POINT developed[i] = encode(tone_map(grade(decode(photo[i]), l.values[0], l.values[1])));
}
