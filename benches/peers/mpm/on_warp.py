"""The material point method in Warp, whose CPU device has one thread."""

import warp as wp

wp.set_module_options({"enable_backward": False})

STIFFNESS, GRAVITY, WALL = 400.0, 9.8, 3
Floats, Vectors, Matrices = (wp.array(dtype=kind) for kind in (float, wp.vec3, wp.mat33))
Grid = wp.array3d(dtype=wp.vec4)


@wp.func
def locate(position: wp.vec3, side: float):
    """The first node, the position from there, and a row of weights for each step from it."""
    scaled = position * side
    base = wp.vec3i(scaled - wp.vec3(0.5))
    at = scaled - wp.vec3(base)
    a, b, c = at - wp.vec3(1.5), at - wp.vec3(1.0), at - wp.vec3(0.5)
    middle = wp.vec3(0.75) - wp.cw_mul(b, b)
    return base, at, wp.matrix_from_rows(0.5 * wp.cw_mul(a, a), middle, 0.5 * wp.cw_mul(c, c))


@wp.kernel
def spread(x: Vectors, v: Vectors, affine: Matrices, volume: Floats, grid: Grid, dt: float):
    p = wp.tid()
    side = float(grid.shape[0])
    base, at, w = locate(x[p], side)
    push = 4.0 * STIFFNESS * dt * side * (1.0 - volume[p])
    matrix = affine[p] / side + wp.diag(wp.vec3(push))
    velocity = v[p]
    for k in range(3):
        for j in range(3):
            for i in range(3):
                moving = velocity + matrix * (wp.vec3(float(i), float(j), float(k)) - at)
                share = w[i, 0] * w[j, 1] * w[k, 2] * wp.vec4(moving.x, moving.y, moving.z, 1.0)
                wp.atomic_add(grid, base.z + k, base.y + j, base.x + i, share)


@wp.func
def held(at: int, side: int, speed: float):
    return wp.where((at < WALL and speed < 0.0) or (at > side - WALL and speed > 0.0), 0.0, speed)


@wp.kernel
def update(grid: Grid, dt: float):
    k, j, i = wp.tid()
    side = grid.shape[0]
    if grid[k, j, i].w > 0.0:
        free = grid[k, j, i] / grid[k, j, i].w - wp.vec4(0.0, GRAVITY * dt, 0.0, 0.0)
        grid[k, j, i] = wp.vec4(held(i, side, free.x), held(j, side, free.y), held(k, side, free.z), 1.0)


@wp.kernel
def carry(x: Vectors, v: Vectors, affine: Matrices, volume: Floats, grid: Grid, dt: float):
    p = wp.tid()
    side = float(grid.shape[0])
    base, at, w = locate(x[p], side)
    velocity, moments = wp.vec3(), wp.mat33()
    for k in range(3):
        for j in range(3):
            for i in range(3):
                node = grid[base.z + k, base.y + j, base.x + i]
                share = w[i, 0] * w[j, 1] * w[k, 2] * wp.vec3(node.x, node.y, node.z)
                velocity += share
                moments += wp.outer(share, wp.vec3(float(i), float(j), float(k)) - at)
    v[p] = velocity
    affine[p] = 4.0 * side * moments
    x[p] = wp.min(wp.max(x[p] + dt * velocity, wp.vec3(1.0 / side)), wp.vec3(1.0 - 2.0 / side))
    volume[p] = volume[p] * (1.0 + dt * wp.trace(affine[p]))


def prepare(start, side, _threads):
    wp.set_device("cpu")
    dt = 0.01 / side
    kinds = (wp.vec3, wp.vec3, wp.mat33, float)
    first = [wp.array(values, dtype=kind) for values, kind in zip(start, kinds)]
    fields = [wp.clone(field) for field in first]
    grid = wp.zeros((side,) * 3, dtype=wp.vec4)

    def run(steps):
        for field, values in zip(fields, first):
            wp.copy(field, values)
        for _ in range(steps):
            grid.zero_()
            wp.launch(spread, len(start[0]), [*fields, grid, dt])
            wp.launch(update, grid.shape, [grid, dt])
            wp.launch(carry, len(start[0]), [*fields, grid, dt])

    return run, lambda: [field.numpy() for field in fields]
