// The material point method of examples/mpm, fused by hand into two kernels for each step. One
// updates a grid and clears the other. The second gathers from the first grid, and at once scatters
// to the other.
//
// `width` is the number of particles, `height` the grid's side, and `values[0]` the steps.

namespace material {

constexpr float STIFFNESS = 400, GRAVITY = 9.8f;
constexpr int WALL = 3;

struct alignas(16) Particle {
    float3 position, velocity, affine[3];
    float volume;
};

FUNCTION float time_step(int side) { return 0.01f / side; }

template <typename Visit> FUNCTION void around(int side, float3 position, Visit visit) {
    float3 scaled = position * side;
    int first_x = scaled.x - 0.5f, first_y = scaled.y - 0.5f, first_z = scaled.z - 0.5f;
    float3 at = scaled - make_float3(first_x, first_y, first_z);
    auto weight = [](int step, float at) {
        float distance = at - (1.5f - 0.5f * step);
        return step == 1 ? 0.75f - distance * distance : 0.5f * distance * distance;
    };
    int first = (first_z * side + first_y) * side + first_x;
#pragma unroll
    for (int node = 0; node < 27; node++) {
        int x = node % 3, y = node / 3 % 3, z = node / 9;
        visit(first + (z * side + y) * side + x, weight(x, at.x) * weight(y, at.y) * weight(z, at.z),
              make_float3(x, y, z) - at);
    }
}

// Vector atomics came with compute capability 9.0. Vulkan has none for `float`.
template <bool VECTORS> FUNCTION void add_to(float4 *node, float4 share) {
#if __CUDA_ARCH__ >= 900
    if (VECTORS) return (void)atomicAdd(node, share);
#endif
    atomicAdd(&node->x, share.x), atomicAdd(&node->y, share.y);
    atomicAdd(&node->z, share.z), atomicAdd(&node->w, share.w);
}

template <bool VECTORS> FUNCTION void spread(int side, const Particle &p, float4 *grid) {
    float push = 4 * STIFFNESS * time_step(side) * side * (1 - p.volume), cell = 1.0f / side;
    float3 x = p.affine[0] * cell, y = p.affine[1] * cell, z = p.affine[2] * cell;
    x.x += push, y.y += push, z.z += push;
    around(side, p.position, [&](int node, float weight, float3 offset) {
        float3 velocity = p.velocity + x * offset.x + y * offset.y + z * offset.z;
        add_to<VECTORS>(grid + node, extend(velocity * weight, weight));
    });
}

template <bool VECTORS> KERNEL begin(Launch l, IN(Particle) particles, float4 *grid) {
    if (thread_x() < l.width) spread<VECTORS>(l.height, Particle(particles[thread_x()]), grid);
}

KERNEL update(int side, OUT(float4) grid, OUT(float4) next_grid) {
    int i = thread_x();
    if (i >= side * side * side) return;
    next_grid[i] = {0, 0, 0, 0};
    float4 sums = grid[i];
    if (sums.w <= 0) return;
    float3 free = xyz(sums) * (1 / sums.w) - float3{0, GRAVITY * time_step(side), 0};
    auto held = [=](int at, float speed) {
        return (at < WALL && speed < 0) || (at > side - WALL && speed > 0) ? 0 : speed;
    };
    grid[i] = {held(i % side, free.x), held(i / side % side, free.y), held(i / side / side, free.z),
               sums.w};
}

// The last step has no next grid, and only it needs to keep velocities.
template <bool VECTORS>
KERNEL carry(Launch l, const Particle *from, Particle *to, IN(float4) grid, OUT(float4) next_grid) {
    int i = thread_x(), side = l.height;
    if (i >= l.width) return;
    Particle p = {from[i].position, {}, {}, from[i].volume};
    around(side, p.position, [&](int node, float weight, float3 offset) {
        float3 share = xyz(grid[node]) * weight;
        p.velocity = p.velocity + share;
        p.affine[0] = p.affine[0] + share * offset.x;
        p.affine[1] = p.affine[1] + share * offset.y;
        p.affine[2] = p.affine[2] + share * offset.z;
    });
    for (float3 &column : p.affine) column = column * (4.0f * side);
    p.volume *= 1 + (p.affine[0].x + p.affine[1].y + p.affine[2].z) * time_step(side);
    float3 moved = p.position + p.velocity * time_step(side);
    auto inside = [=](float at) { return fminf(fmaxf(at, 1.0f / side), 1 - 2.0f / side); };
    p.position = {inside(moved.x), inside(moved.y), inside(moved.z)};
    if (next_grid) {
        to[i].position = p.position, to[i].volume = p.volume;
        spread<VECTORS>(side, p, next_grid);
    } else {
        to[i] = p;
    }
}

template <bool VECTORS> static void run(const Launch &l, void **buffers) {
    Particle *start = (Particle *)buffers[0], *particles = (Particle *)buffers[1];
    float4 *grid = (float4 *)buffers[2], *next_grid = (float4 *)buffers[3];
    int nodes = l.height * l.height * l.height, steps = l.values[0];
    unsigned blocks = cover(l.width, l.block);

    check(cudaMemsetAsync(grid, 0, nodes * sizeof(float4)));
    begin<VECTORS><<<blocks, l.block>>>(l, start, grid);
    for (int step = 1; step <= steps; step++) {
        update<<<cover(nodes, 256), 256>>>(l.height, grid, next_grid);
        carry<VECTORS><<<blocks, l.block>>>(l, step == 1 ? start : particles, particles, grid,
                                            step < steps ? next_grid : nullptr);
        std::swap(grid, next_grid);
    }
}

PROGRAM(mpm_floats) { run<false>(l, buffers); }
PROGRAM(mpm_vectors) { run<true>(l, buffers); }

} // namespace material
