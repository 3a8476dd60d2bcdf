"""The moves that the hand schedules are made of."""

import halide as hl

x, y, z, c = (hl.Var(name) for name in "xyzc")
xo, yo, xi, yi, xv, yv = (hl.Var(name) for name in "xo yo xi yi xv yv".split())


def lanes(func):
    """The elements in 512 bits."""
    return 64 // func.types()[0].bytes()


def channels_innermost(func):
    """Three colours share most of their work."""
    if func.dimensions() == 3:
        func.bound(c, 0, 3).reorder(c, x, y).unroll(c)


def rows(func, each=8):
    """On the CPU: a stage that is stored whole."""
    func.compute_root().split(y, yo, yi, each, hl.TailStrategy.GuardWithIf).parallel(yo)
    func.vectorize(x, lanes(func), hl.TailStrategy.GuardWithIf)


def strips(output, stages, height):
    """On the CPU: each task takes a strip, and `stages` slide down it, keeping only a few rows."""
    output.split(y, yo, yi, height).parallel(yo).vectorize(x, lanes(output))
    for stage in stages:
        stage.store_at(output, yo).compute_at(output, yi).vectorize(x, lanes(stage))


def blocks(output, stages, height, width=960):
    """On the CPU: each task takes a block, and computes all of each of `stages` for it."""
    output.tile(x, y, xo, yo, xi, yi, width, height).fuse(xo, yo, yo).parallel(yo)
    output.vectorize(xi, lanes(output))
    for stage in stages:
        stage.compute_at(output, yo).vectorize(x, lanes(stage))


def tiles(func, each=(1, 1), threads=(32, 8), vector=False):
    """On a GPU: a kernel, in which a thread has `each` pixels."""
    tail = hl.TailStrategy.GuardWithIf if each == (1, 1) else hl.TailStrategy.ShiftInwards
    func.compute_root().tile(x, y, xo, yo, xi, yi, threads[0] * each[0], threads[1] * each[1], tail)
    func.tile(xi, yi, xv, yv, *each).unroll(yv).gpu_threads(xi, yi).gpu_blocks(xo, yo)
    if vector:
        func.vectorize(xv)
    else:
        func.unroll(xv)


def planes_in_tiles(func, plane, each=(1, 1)):
    """On a GPU: a kernel whose blocks also span a third axis."""
    tiles(func, each)
    func.gpu_blocks(plane)


def shared(stages, kernel, each=(1, 1)):
    """On a GPU: stages that a block of `kernel` keeps in shared memory."""
    for stage in stages:
        stage.compute_at(kernel, xo).tile(x, y, xv, yv, *each, hl.TailStrategy.GuardWithIf)
        stage.unroll(xv).unroll(yv).gpu_threads(x, y)


def registers(stages, kernel):
    """On a GPU: stages that a thread of `kernel` computes for all of its own pixels."""
    for stage in stages:
        stage.compute_at(kernel, xi).unroll(x).unroll(y)
