"""The material point method in Taichi: dense fields, and one kernel for a whole step."""

import taichi as ti

STIFFNESS, GRAVITY, WALL = 400, 9.8, 3


def prepare(start, side, threads):
    ti.init(arch=ti.cpu, cpu_max_num_threads=threads)
    dt = 0.01 / side
    count = len(start[0])

    def particles():
        vectors = [ti.Vector.field(3, float, count) for _ in range(2)]
        return *vectors, ti.Matrix.field(3, 3, float, count), ti.field(float, count)

    x, v, affine, volume = particles()
    x0, v0, affine0, volume0 = first = particles()
    for field, values in zip(first, start):
        field.from_numpy(values)
    # Indexed by z, y and x, as the particles are ordered.
    grid = ti.Vector.field(4, float, (side,) * 3)
    offsets = [(i, j, k) for k in range(3) for j in range(3) for i in range(3)]

    @ti.func
    def locate(position):
        base = int(position * side - 0.5)
        at = position * side - base
        return base, at, 0.5 * (1.5 - at) ** 2, 0.75 - (at - 1) ** 2, 0.5 * (at - 0.5) ** 2

    @ti.kernel
    def restart():
        for p in x:
            x[p], v[p], affine[p], volume[p] = x0[p], v0[p], affine0[p], volume0[p]

    @ti.kernel
    def step():
        for node in ti.grouped(grid):
            grid[node] = 0
        for p in x:
            base, at, w0, w1, w2 = locate(x[p])
            w = [w0, w1, w2]
            push = 4 * STIFFNESS * dt * side * (1 - volume[p])
            matrix = affine[p] / side + push * ti.Matrix.identity(float, 3)
            velocity = v[p]
            for i, j, k in ti.static(offsets):
                moving = velocity + matrix @ (ti.Vector([i, j, k]) - at)
                share = w[i].x * w[j].y * w[k].z * ti.Vector([moving.x, moving.y, moving.z, 1])
                grid[base.z + k, base.y + j, base.x + i] += share
        for node in ti.grouped(grid):
            if grid[node].w > 0:
                free = grid[node].xyz / grid[node].w - ti.Vector([0, GRAVITY * dt, 0])
                stops = (node.zyx < WALL) & (free < 0) | (node.zyx > side - WALL) & (free > 0)
                grid[node].xyz = ti.select(stops, 0, free)
        for p in x:
            base, at, w0, w1, w2 = locate(x[p])
            w = [w0, w1, w2]
            velocity, moments = ti.Vector.zero(float, 3), ti.Matrix.zero(float, 3, 3)
            for i, j, k in ti.static(offsets):
                share = w[i].x * w[j].y * w[k].z * grid[base.z + k, base.y + j, base.x + i].xyz
                velocity += share
                moments += share.outer_product(ti.Vector([i, j, k]) - at)
            v[p], affine[p] = velocity, 4 * side * moments
            x[p] = ti.math.clamp(x[p] + dt * velocity, 1 / side, 1 - 2 / side)
            volume[p] *= 1 + dt * affine[p].trace()

    def run(steps):
        restart()
        for _ in range(steps):
            step()
        ti.sync()

    return run, lambda: [field.to_numpy() for field in (x, v, affine, volume)]
