// The heat equation, with one launch for each step. `values` are the rate and the even number of
// steps, and the buffers are the two fields.

namespace heat {

// How far one thread walks along the slowest axis, in the kernels that take columns.
constexpr int ROWS = 8, PLANES = 16;

KERNEL points_2d(Launch l, IN(float) u, OUT(float) next) {
    int x = thread_x(), y = thread_y(), i = y * l.width + x;
    if (x >= l.width || y >= l.height) return;
    float own = u[i];
    if (x > 0 && y > 0 && x < l.width - 1 && y < l.height - 1) {
        float around = u[i - 1] + u[i + 1] + u[i - l.width] + u[i + l.width];
        own += l.values[0] * (around - 4.0f * own);
    }
    next[i] = own;
}

KERNEL points_3d(Launch l, IN(float) u, OUT(float) next) {
    int x = thread_x(), y = thread_y(), z = blockIdx.z;
    if (x >= l.width || y >= l.height) return;
    int plane = l.width * l.height, i = z * plane + y * l.width + x;
    float around = u[i - (x > 0)] + u[i + (x < l.width - 1)] + u[i - (y > 0) * l.width] +
                   u[i + (y < l.height - 1) * l.width] + u[i - (z > 0) * plane] +
                   u[i + (z < l.depth - 1) * plane];
    next[i] = u[i] + l.values[0] * (around - 6.0f * u[i]);
}

FUNCTION float4 four(const float *at) { return *(const float4 *)at; }

// For each of four floats, the sum of its neighbours in the row.
FUNCTION float4 sideways(float left, float4 own, float right) {
    return {left + own.y, own.x + own.z, own.y + own.w, own.z + right};
}

FUNCTION float4 plus(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

FUNCTION float4 stepped(float4 own, float4 around, float neighbours, float rate) {
    auto one = [=](float own, float around) { return own + rate * (around - neighbours * own); };
    return {one(own.x, around.x), one(own.y, around.y), one(own.z, around.z), one(own.w, around.w)};
}

KERNEL columns_2d(Launch l, IN(float) u, OUT(float) next) {
    int x = 4 * thread_x(), top = ROWS * thread_y();
    if (x >= l.width || top >= l.height) return;
    bool is_first = x == 0, is_last = x + 4 == l.width;
    int i = top * l.width + x;
    float4 above = four(u + i - (top > 0) * l.width), own = four(u + i);
#pragma unroll
    for (int y = top; y < top + ROWS; y++, i += l.width) {
        float4 below = four(u + i + (y < l.height - 1) * l.width);
        float4 around = sideways(u[i - !is_first], own, u[i + 4 - is_last]);
        float4 out = stepped(own, plus(plus(around, above), below), 4.0f, l.values[0]);
        if (is_first) out.x = own.x;
        if (is_last) out.w = own.w;
        *(float4 *)(next + i) = y == 0 || y == l.height - 1 ? own : out;
        above = own, own = below;
    }
}

KERNEL columns_3d(Launch l, IN(float) u, OUT(float) next) {
    int x = 4 * thread_x(), y = thread_y(), first = PLANES * blockIdx.z;
    if (x >= l.width || y >= l.height) return;
    int plane = l.width * l.height, i = first * plane + y * l.width + x;
    float4 back = four(u + i - (first > 0) * plane), own = four(u + i);
#pragma unroll 4
    for (int z = first; z < first + PLANES; z++, i += plane) {
        float4 front = four(u + i + (z < l.depth - 1) * plane);
        float4 around = sideways(u[i - (x > 0)], own, u[i + 3 + (x + 4 < l.width)]);
        around = plus(around, four(u + i - (y > 0) * l.width));
        around = plus(around, four(u + i + (y < l.height - 1) * l.width));
        *(float4 *)(next + i) = stepped(own, plus(plus(around, back), front), 6.0f, l.values[0]);
        back = own, own = front;
    }
}

using Step = void(Launch, const float *, float *);

// A thread has `each` points, which divide the field, and a block is `across` threads wide.
static void run(const Launch &l, void **buffers, Step *step, dim3 each, int across) {
    dim3 threads(across, l.block / across);
    dim3 blocks(cover(l.width / each.x, threads.x), cover(l.height / each.y, threads.y),
                l.depth / each.z);
    float *u = (float *)buffers[0], *next = (float *)buffers[1];
    for (int turn = 0; turn < l.values[1]; turn++) {
        step<<<blocks, threads>>>(l, u, next);
        std::swap(u, next);
    }
}

PROGRAM(heat_2d_points) { run(l, buffers, points_2d, {1, 1, 1}, 64); }
PROGRAM(heat_3d_points) { run(l, buffers, points_3d, {1, 1, 1}, 64); }
PROGRAM(heat_2d_columns) { run(l, buffers, columns_2d, {4, ROWS, 1}, 64); }
PROGRAM(heat_3d_columns) { run(l, buffers, columns_3d, {4, 1, PLANES}, 16); }

} // namespace heat
