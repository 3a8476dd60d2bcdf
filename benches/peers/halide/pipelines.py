"""The algorithms of benches/programs/pipelines in Halide, each with its hand schedules.

Axes are listed fastest first. Where clamping the input gives the same result as clamping each
stage, only the input is clamped.
"""

from dataclasses import dataclass
from functools import reduce

import halide as hl
from halide import f32, i16, i32, u8, u16

from schedules import *

WIDTH, HEIGHT = SIZE = [3840, 2160]
PLANES = [WIDTH, HEIGHT, 3]
F32, U8, U16 = hl.Float(32), hl.UInt(8), hl.UInt(16)


@dataclass
class Pipeline:
    input: hl.ImageParam
    input_size: list
    output: hl.Func
    output_size: list
    # From a schedule's name to the function that applies it.
    cpu: dict
    gpu: dict


def image(element, size):
    return hl.ImageParam(element, len(size), "image")


def stage(name, value, axes=(x, y)):
    func = hl.Func(name)
    func[list(axes)] = value
    return func


def total(terms):
    return reduce(lambda a, b: a + b, terms)


def clamped(func, size=SIZE):
    return hl.BoundaryConditions.repeat_edge(func, [(0, length) for length in size])


def luma(planes):
    weighted = (f32(w) * planes[x, y, i] for i, w in enumerate([0.299, 0.587, 0.114]))
    return stage("grey", total(weighted))


def in_strips(output, stages):
    """With blocks too, since Halide cannot slide every stage that is clamped."""
    sliding = {f"strips of {n}": lambda n=n: strips(output, stages, n) for n in (27, 135)}
    return {**sliding, "blocks": lambda: blocks(output, stages, 54)}


def separable(input, first, output):
    """The schedules of a blur along x and then along y."""

    def in_registers(each):
        tiles(output, each, (32, 4), vector=True)
        registers([first], output)

    def in_shared_memory():
        tiles(output, (1, 4))
        shared([first], output, (1, 4))

    gpu = {
        "registers, 4 × 4": lambda: in_registers((4, 4)),
        "registers, 2 × 8": lambda: in_registers((2, 8)),
        "shared memory": in_shared_memory,
    }
    return Pipeline(input, SIZE, output, SIZE, in_strips(output, [first]), gpu)


def box_blur():
    input = image(U16, SIZE)
    edged = clamped(input)
    across = stage("across", (edged[x - 1, y] + edged[x, y] + edged[x + 1, y]) / 3)
    output = stage("output", (across[x, y - 1] + across[x, y] + across[x, y + 1]) / 3)
    return separable(input, across, output)


def gaussian():
    input = image(F32, SIZE)
    taps = list(enumerate([0.028, 0.066, 0.124, 0.18, 0.204, 0.18, 0.124, 0.066, 0.028], -4))

    # mirror_interior allows for any distance, at the cost of a remainder.
    def mirror(at, length):
        return hl.clamp(hl.max(hl.min(hl.likely(at), 2 * length - 2 - at), -at), 0, length - 1)

    edged = stage("edged", input[mirror(x, WIDTH), mirror(y, HEIGHT)])
    across = stage("across", total(f32(w) * edged[x + d, y] for d, w in taps))
    output = stage("output", total(f32(w) * across[x, y + d] for d, w in taps))
    pipeline = separable(input, across, output)
    pipeline.cpu["strips, with padded rows"] = lambda: strips(output, [edged, across], 135)
    return pipeline


def unsharp():
    input = image(F32, PLANES)

    def blur(at):
        sides = (f32(w) * (at(-d) + at(d)) for d, w in enumerate([0.217, 0.111, 0.037], 1))
        return total([f32(0.27) * at(0), *sides])

    grey = luma(clamped(input))
    down = stage("down", blur(lambda d: grey[x, y + d]))
    gain = stage("gain", (2 * grey[x, y] - blur(lambda d: down[x + d, y])) / grey[x, y])
    output = stage("output", input[x, y, c] * gain[x, y], (x, y, c))

    def on_cpu(height):
        output.reorder(x, c, y)
        strips(output, [grey, down, gain], height)

    def on_gpu(each, threads):
        channels_innermost(output)
        tiles(output, each, threads)
        shared([grey, down], output, each)
        registers([gain], output)

    cpu = {f"strips of {n}": lambda n=n: on_cpu(n) for n in (27, 135)}
    gpu = {
        "shared memory, 1 × 4": lambda: on_gpu((1, 4), (64, 4)),
        "shared memory, 2 × 2": lambda: on_gpu((2, 2), (32, 8)),
    }
    return Pipeline(input, PLANES, output, PLANES, cpu, gpu)


def harris():
    input = image(F32, PLANES)
    grey = luma(input)

    def slope(name, step):
        return stage(name, (step(0) + 2 * step(1) + step(2)) * f32(1 / 12))

    dx = slope("dx", lambda d: grey[x + 2, y + d] - grey[x, y + d])
    dy = slope("dy", lambda d: grey[x + d, y + 2] - grey[x + d, y])

    def summed(a, b):
        return total(a[x + i, y + j] * b[x + i, y + j] for j in range(3) for i in range(3))

    xx, yy, xy = summed(dx, dx), summed(dy, dy), summed(dx, dy)
    output = stage("output", xx * yy - xy * xy - f32(0.04) * (xx + yy) * (xx + yy))

    def all_shared():
        tiles(output, (1, 2), (62, 7))
        shared([grey, dx, dy], output, (1, 2))
        dx.compute_with(dy, x)

    def slopes_in_registers(each, threads):
        tiles(output, each, threads)
        shared([grey], output, each)
        registers([dx, dy], output)

    gpu = {
        "shared memory": all_shared,
        "shared memory and registers, 1 × 4": lambda: slopes_in_registers((1, 4), (60, 4)),
        "shared memory and registers, 2 × 4": lambda: slopes_in_registers((2, 4), (30, 7)),
    }
    cpu = in_strips(output, [grey, dx, dy])
    return Pipeline(input, PLANES, output, [WIDTH - 4, HEIGHT - 4], cpu, gpu)


def chain():
    input = image(U16, SIZE)
    stages, sources = [], []
    for number in range(8):
        sources.append(stage(f"source{number}", clamped(stages[-1] if stages else input)[x, y]))
        offsets = [(i, j) for j in range(-2, 3) for i in range(-2, 3)]
        terms = ((i + 3) * (j + 3) * sources[-1][x + i, y + j] for i, j in offsets)
        stages.append(stage(f"stage{number}", total(terms)))

    # The time to compile a sliding window grows exponentially with the clamped stages in it.
    def in_groups(size, schedule):
        for start in range(0, 8, size):
            *inner, last = stages[start : start + size]
            schedule(last.compute_root(), inner, 135)

    def on_gpu(each, threads, staged):
        for source, kernel in zip(sources, stages):
            tiles(kernel, each, threads, vector=True)
            if staged:
                shared([source], kernel, each)
                registers([source.in_()], kernel)
            else:
                registers([source], kernel)

    cpu = {
        "strips, in pairs": lambda: in_groups(2, strips),
        "blocks, in fours": lambda: in_groups(4, blocks),
        "blocks": lambda: in_groups(8, blocks),
    }
    gpu = {
        "registers, 4 × 4": lambda: on_gpu((4, 4), (32, 4), False),
        "registers, 2 × 4": lambda: on_gpu((2, 4), (32, 4), False),
        "shared memory and registers": lambda: on_gpu((2, 4), (30, 7), True),
    }
    return Pipeline(input, SIZE, stages[7], SIZE, cpu, gpu)


def top_hat():
    input = image(U8, SIZE)
    padded = []

    def square(name, source, pick):
        edged = stage(f"{name}_source", clamped(source)[x, y])
        padded.append(edged)
        across = stage(f"{name}_x", reduce(pick, (edged[x + d, y] for d in range(-3, 4))))
        return across, stage(name, reduce(pick, (across[x, y + d] for d in range(-3, 4))))

    narrowed, eroded = square("eroded", input, hl.min)
    widened, opened = square("opened", eroded, hl.max)
    output = stage("output", input[x, y] - opened[x, y])

    def two_kernels(each):
        for first, kernel in [(narrowed, eroded), (widened, output)]:
            tiles(kernel, each, (32, 4), vector=True)
            registers([first], kernel)

    def one_kernel():
        tiles(output, (2, 4))
        shared([narrowed, eroded, widened], output, (2, 4))

    gpu = {
        "registers, 4 × 4": lambda: two_kernels((4, 4)),
        "registers, 4 × 8": lambda: two_kernels((4, 8)),
        "shared memory": one_kernel,
    }
    # Halide leaves the clamps of a minimum's operands in its inner loop, so those are stages.
    cpu = in_strips(output, [padded[0], narrowed, padded[1], widened])
    cpu["blocks, all stored"] = lambda: blocks(output, [*padded, narrowed, eroded, widened], 54)
    return Pipeline(input, SIZE, output, SIZE, cpu, gpu)


def edges():
    input = image(U8, SIZE)

    def binomial(at):
        return at(-2) + 4 * at(-1) + 6 * at(0) + 4 * at(1) + at(2)

    edged = clamped(input)
    across = stage("across", binomial(lambda d: u16(edged[x + d, y])))
    smooth = stage("smooth", u8((binomial(lambda d: across[x, y + d]) + 128) >> 8))

    def slope(name, at):
        sides = [i16(at(side, -1)) + 2 * i16(at(side, 0)) + i16(at(side, 1)) for side in (1, -1)]
        return stage(name, sides[0] - sides[1])

    near = clamped(smooth)
    dx = slope("dx", lambda side, d: near[x + side, y + d])
    dy = slope("dy", lambda side, d: near[x + d, y + side])
    size_x, size_y = i16(hl.abs(dx[x, y])), i16(hl.abs(dy[x, y]))
    strength = stage("strength", size_x + size_y)

    rivals = clamped(strength)

    def rival(i, j):
        return hl.max(rivals[x + i, y + j], rivals[x - i, y - j])

    diagonal = hl.select((dx[x, y] > 0) == (dy[x, y] > 0), rival(1, 1), rival(1, -1))
    steep = hl.select(5 * size_x <= 2 * size_y, rival(0, 1), diagonal)
    strongest = hl.select(5 * size_y <= 2 * size_x, rival(1, 0), steep)
    ridge = stage("ridge", hl.select(strength[x, y] >= strongest, strength[x, y], 0))

    ridges = clamped(ridge)
    around = reduce(hl.max, (ridges[x + i, y + j] for j in (-1, 0, 1) for i in (-1, 0, 1)))
    output = stage("output", hl.select((ridge[x, y] >= 24) & (around >= 64), u8(255), u8(0)))

    def one_kernel():
        tiles(output, (2, 2), (32, 12))
        shared([across, smooth, strength, ridge], output, (2, 2))

    def three_kernels(each):
        tiles(smooth, (4, 4), (32, 4), vector=True)
        registers([across], smooth)
        tiles(ridge, each)
        shared([strength], ridge, each)
        tiles(output, (4, 4), (32, 4), vector=True)

    gpu = {
        "one kernel": one_kernel,
        "three kernels, 2 × 2": lambda: three_kernels((2, 2)),
        "three kernels, 1 × 4": lambda: three_kernels((1, 4)),
    }
    cpu = in_strips(output, [across, smooth, dx, dy, strength, ridge])
    return Pipeline(input, SIZE, output, SIZE, cpu, gpu)


def bilateral_grid():
    input = image(F32, SIZE)
    cells = [WIDTH // 8 + 1, HEIGHT // 8 + 1]
    axes = (x, y, z, c)

    cell = hl.RDom([(0, 8), (0, 8)])
    value = hl.clamp(clamped(input)[8 * x + cell.x - 4, 8 * y + cell.y - 4], 0, 1)
    grid = stage("grid", f32(0), axes)
    grid[x, y, i32(value * 10 + 0.5), c] += hl.select(c == 0, value, 1)

    def blur(name, at):
        return stage(name, at(-2) + 4 * at(-1) + 6 * at(0) + 4 * at(1) + at(2), axes)

    def padded(func):
        return hl.BoundaryConditions.constant_exterior(func, f32(0), [(0, n) for n in cells])

    along_z = blur("along_z", lambda d: grid[x, y, z + d, c])
    padded_z = padded(along_z)
    along_x = blur("along_x", lambda d: padded_z[x + d, y, z, c])
    padded_x = padded(along_x)
    along_y = blur("along_y", lambda d: padded_x[x, y + d, z, c])

    level = hl.clamp(input[x, y], 0, 1) * 10
    below = i32(level)

    def interpolated(channel):
        def row(j, k):
            ends = (along_y[x / 8 + i, y / 8 + j, below + k, channel] for i in (0, 1))
            return hl.lerp(*ends, f32(x % 8) / 8)

        planes = (hl.lerp(row(0, k), row(1, k), f32(y % 8) / 8) for k in (0, 1))
        return hl.lerp(*planes, level - below)

    output = stage("output", interpolated(0) / interpolated(1))

    def on_cpu():
        along_z.compute_root().reorder(c, z, x, y).parallel(y).vectorize(x, 16).unroll(c)
        grid.compute_at(along_z, y).vectorize(x, 16)
        grid.update().reorder(c, cell.x, cell.y, x, y).unroll(c)
        for func in (along_x, along_y):
            func.reorder(c, x, z, y).unroll(c)
            rows(func, 2)
        rows(output)

    def on_gpu(each):
        along_z.reorder(c, z, x, y).unroll(c)
        tiles(along_z, threads=(16, 4))
        grid.reorder(c, z, x, y).compute_at(along_z, xo).gpu_threads(x, y)
        grid.update().reorder(c, cell.x, cell.y, x, y).gpu_threads(x, y).unroll(c).unroll(cell.x)
        for func in (along_x, along_y):
            func.reorder(c, x, y, z).reorder_storage(c, x, y, z).vectorize(c)
            planes_in_tiles(func, z)
        tiles(output, each)

    gpu = {"1 × 1": lambda: on_gpu((1, 1)), "1 × 4": lambda: on_gpu((1, 4))}
    return Pipeline(input, SIZE, output, SIZE, {"by rows": on_cpu}, gpu)


def level_sizes(levels):
    return [[-(-length >> level) for length in SIZE] for level in range(levels)]


class Pyramid:
    """The levels of a Gaussian pyramid of `base`, and for each but the first its half-way stage."""

    def __init__(self, name, base, sizes):
        self.axes = axes = base.args()
        rest = axes[2:]
        self.levels, self.low = [base], [None]

        def halved(name, at):
            return stage(name, (at(-1) + 3 * (at(0) + at(1)) + at(2)) * 0.125, axes)

        for level, size in enumerate(sizes[:-1], 1):
            fine = clamped(self.levels[-1], size)
            low = halved(f"{name}_low{level}", lambda d: fine[[x, 2 * y + d, *rest]])
            self.low.append(low)
            self.levels.append(halved(f"{name}{level}", lambda d: low[[2 * x + d, y, *rest]]))

    def on_cpu(self):
        for level, low in zip(self.levels[1:], self.low[1:]):
            rest = self.axes[2:]
            level.reorder(x, *rest, y)
            rows(level, 4)
            low.compute_at(level, rest[0] if rest else yi).vectorize(x, 16)

    def on_gpu(self, each):
        for number, level in enumerate(self.levels[1:], 1):
            tiles(level, each if number <= 2 else (1, 1))
            for plane in self.axes[2:]:
                level.gpu_blocks(plane)


def doubled(coarse, size, *plane):
    edged = clamped(coarse, size)

    def between(at, sample):
        return hl.lerp(sample((at + 1) / 2), sample((at - 1) / 2), f32(at % 2 * 2 + 1) / 4)

    return between(y, lambda j: between(x, lambda i: edged[[i, j, *plane]]))


def collapse_on_cpu(results):
    for result in results:
        rows(result)


def local_laplacian():
    input = image(F32, PLANES)
    sizes = level_sizes(8)
    distance = f32(x) / 256
    boosts = stage("boosts", f32(1 / 7) * distance * hl.exp(-0.5 * distance * distance), (x,))
    grey = luma(input)
    entry = hl.clamp(i32(grey[x, y] * 1792), 0, 1792)
    greys = Pyramid("grey", grey, sizes)
    base = stage("remapped", grey[x, y] + boosts[entry - 256 * z], (x, y, z))
    remapped = Pyramid("remapped", base, sizes)

    results = []
    for level in reversed(range(8)):
        intensity = greys.levels[level][x, y] * 7
        below = hl.clamp(i32(intensity), 0, 6)

        def detail(plane):
            fine = remapped.levels[level][x, y, plane]
            if not results:
                return fine
            return fine - doubled(remapped.levels[level + 1], sizes[level + 1], plane)

        value = hl.lerp(detail(below), detail(below + 1), intensity - below)
        if results:
            value += doubled(results[0], sizes[level + 1])
        results.insert(0, stage(f"result{level}", value))
    gained = input[x, y, c] * (results[0][x, y] + f32(0.01)) / (grey[x, y] + f32(0.01))
    output = stage("output", hl.clamp(gained, 0, 1), (x, y, c))

    def on_cpu():
        boosts.compute_root()
        rows(grey)
        greys.on_cpu()
        remapped.on_cpu()
        collapse_on_cpu(results[1:])
        output.reorder(x, c, y)
        strips(output, results[:1], 27)

    def on_gpu(each):
        boosts.compute_root().gpu_tile(x, xi, 256)
        tiles(grey, (4, 1), vector=True)
        greys.on_gpu(each)
        remapped.on_gpu(each)
        for result in results[1:]:
            tiles(result)
        channels_innermost(output)
        tiles(output, each)
        registers(results[:1], output)

    gpu = {"1 × 1": lambda: on_gpu((1, 1)), "2 × 2": lambda: on_gpu((2, 2))}
    return Pipeline(input, PLANES, output, PLANES, {"by rows": on_cpu}, gpu)


def blend():
    input = image(F32, PLANES)
    sizes = level_sizes(6)
    pyramid = Pyramid("level", stage("planes", input[x, y, c], (x, y, c)), sizes)

    results = []
    for level in reversed(range(6)):
        a, b, mask = (pyramid.levels[level][x, y, plane] for plane in range(3))
        if results:
            coarse, size = pyramid.levels[level + 1], sizes[level + 1]
            details = [a - doubled(coarse, size, 0), b - doubled(coarse, size, 1)]
            value = hl.lerp(*details, mask) + doubled(results[0], size)
        else:
            value = hl.lerp(a, b, mask)
        results.insert(0, stage(f"result{level}", value))

    def on_cpu():
        pyramid.on_cpu()
        collapse_on_cpu(results)

    def on_gpu(each):
        pyramid.on_gpu(each)
        for level, result in enumerate(results):
            tiles(result, each if level <= 1 else (1, 1))

    gpu = {"1 × 1": lambda: on_gpu((1, 1)), "2 × 2": lambda: on_gpu((2, 2))}
    return Pipeline(input, PLANES, results[0], SIZE, {"by rows": on_cpu}, gpu)


def resize():
    input = image(F32, PLANES)

    def centre(at):
        return (at + 0.5) * 1.5 - 0.5

    def first(at):
        """The ceiling of `centre(at) - 3`."""
        return (3 * at - 4) / 2

    def weights(name):
        def cubic(tap):
            d = hl.abs((first(x) + tap - centre(x)) / 1.5)
            outer = hl.select(d < 2, ((-0.5 * d + 2.5) * d - 4) * d + 2, 0)
            return hl.select(d < 1, (1.5 * d - 2.5) * d * d + 1, outer)

        return stage(name, cubic(z) / total(cubic(tap) for tap in range(6)), (x, z))

    down, across = weights("down"), weights("across")
    edged = clamped(input)
    terms = (down[y, tap] * edged[x, first(y) + tap, c] for tap in range(6))
    low = stage("low", total(terms), (x, y, c))
    terms = (across[x, tap] * low[first(x) + tap, y, c] for tap in range(6))
    output = stage("output", hl.clamp(total(terms), 0, 1), (x, y, c))

    def on_cpu(in_pairs):
        for table in (down, across):
            table.compute_root().reorder(z, x).unroll(z).vectorize(x, 16)
        output.split(y, yo, yi, 30).reorder(x, yi, c, yo).parallel(yo)
        if in_pairs:
            # Even and odd pixels each take every third of `low`, which needs no gather.
            output.split(x, x, xv, 2).unroll(xv)
        output.vectorize(x, 16)
        low.compute_at(output, yi).vectorize(x, 16)

    def on_gpu(each, threads):
        for table in (down, across):
            table.compute_root().reorder(z, x).unroll(z).gpu_tile(x, xi, 64)
        tiles(output, each, threads)
        output.gpu_blocks(c)
        shared([low], output, (2, each[1]))

    cpu = {"by rows": lambda: on_cpu(False), "by rows, in pairs": lambda: on_cpu(True)}
    gpu = {
        "shared memory, 1 × 2": lambda: on_gpu((1, 2), (64, 4)),
        "shared memory, 1 × 4": lambda: on_gpu((1, 4), (64, 2)),
    }
    return Pipeline(input, PLANES, output, [WIDTH * 2 // 3, HEIGHT * 2 // 3, 3], cpu, gpu)


def camera():
    sensor = [WIDTH + 10, HEIGHT + 10]
    input = image(U16, sensor)

    around = (input[x + i, y + j] for i, j in [(0, 2), (4, 2), (2, 0), (2, 4)])
    mosaic = stage("mosaic", i16(hl.min(input[x + 2, y + 2], reduce(hl.max, around))))

    left, right = mosaic[x, y + 1], mosaic[x + 2, y + 1]
    above, below = mosaic[x + 1, y], mosaic[x + 1, y + 2]
    level = hl.absd(left, right) < hl.absd(above, below)
    guess = hl.select(level, (left + right + 1) >> 1, (above + below + 1) >> 1)
    green = stage("green", hl.select((x + y) % 2 == 0, mosaic[x + 1, y + 1], guess))

    def sample(i, j):
        return mosaic[x + 2 + i, y + 2 + j]

    def along(i, j):
        excess = (sample(s * i, s * j) - green[x + 1 + s * i, y + 1 + s * j] for s in (1, -1))
        return green[x + 1, y + 1] + (total(excess) >> 1)

    def by_site(*values):
        pairs = (hl.select(x % 2 == 0, *pair) for pair in (values[:2], values[2:]))
        return i32(hl.select(y % 2 == 0, *pairs))

    falling = hl.absd(sample(1, 1), sample(-1, -1)) < hl.absd(sample(1, -1), sample(-1, 1))
    diagonal = hl.select(falling, along(1, 1), along(1, -1))
    red = by_site(along(1, 0), sample(0, 0), diagonal, along(0, 1))
    blue = by_site(along(0, 1), diagonal, sample(0, 0), along(1, 0))
    rgb = [red, i32(green[x + 1, y + 1]), blue]
    matrix = [[400, -112, -32], [-64, 384, -64], [-16, -128, 400]]
    corrected = [i16(total(w * value for w, value in zip(row, rgb)) >> 8) for row in matrix]

    value = hl.pow(hl.clamp((f32(x) - 25) / 998 * f32(1.2), f32(1e-6), 1), f32(1 / 2.2))
    curve = stage("curve", u8(127.5 * (value + value * value * (3 - 2 * value)) + 0.5), (x,))
    toned = stage("toned", curve[hl.clamp(hl.mux(c, corrected), 0, 1023)], (x, y, c))

    def binomial(at):
        return at(0) + 2 * at(1) + at(2)

    blurred = (binomial(lambda i: binomial(lambda j: i16(toned[x + i, y + j, c]))) + 8) >> 4
    sharp = hl.clamp(2 * i16(toned[x + 1, y + 1, c]) - blurred, 0, 255)
    output = stage("output", u8(sharp), (c, x, y))

    def on_cpu(in_pairs):
        curve.compute_root()
        output.unroll(c).split(y, yo, yi, 54).split(yi, yi, yv, 2).parallel(yo).vectorize(x, 64)
        channels_innermost(toned)
        mosaic.store_at(output, yo).compute_at(output, yi).vectorize(x, 32)
        for func in (green, toned):
            func.store_at(output, yo).compute_at(output, yi).align_bounds(y, 2)
            func.unroll(y, 2)
            if in_pairs:
                func.split(x, x, xv, 2).unroll(xv)
            func.vectorize(x, 32)

    def on_gpu(threads):
        curve.compute_root().gpu_tile(x, xi, 256)
        output.unroll(c)
        tiles(output, (2, 2), threads)
        channels_innermost(toned)
        shared([mosaic, green, toned], output, (2, 2))

    cpu = {"strips": lambda: on_cpu(False), "strips, in pairs": lambda: on_cpu(True)}
    gpu = {
        "shared memory, 29 × 9": lambda: on_gpu((29, 9)),
        "shared memory, 16 × 12": lambda: on_gpu((16, 12)),
    }
    return Pipeline(input, sensor, output, [3, WIDTH, HEIGHT], cpu, gpu)


PIPELINES = [
    gaussian, unsharp, chain, top_hat, bilateral_grid, local_laplacian,
    box_blur, harris, edges, resize, blend, camera,
]
