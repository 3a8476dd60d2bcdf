// One step of each stencil of benches/programs/stencils, with ordinary and with streaming stores.
// Each row is a whole number of aligned vectors.

#include "launch.h"

static inline void put(uniform float to[], float value, uniform bool streaming) {
    if (streaming) {
        streaming_store(to, value);
    } else {
        to[programIndex] = value;
    }
}

static inline void heat_2d(const uniform Launch &l, const uniform float u[], uniform float next[],
                           uniform bool streaming) {
    uniform int width = l.width;
    uniform float rate = l.values[0];
    for (uniform int y = max(l.begin, 1); y < min(l.end, l.height - 1); y++) {
        for (uniform int start = 0; start < width; start += programCount) {
            int x = start + programIndex;
            int i = y * width + x;
            float around = u[i - 1] + u[i + 1] + u[i - width] + u[i + width];
            float inside = u[i] + rate * (around - 4.0f * u[i]);
            bool is_edge = or(x == 0, x == width - 1);
            put(next + y * width + start, select(is_edge, u[i], inside), streaming);
        }
    }
}

static inline void heat_3d(const uniform Launch &l, const uniform float u[], uniform float next[],
                           uniform bool streaming) {
    uniform int width = l.width, plane = l.width * l.height;
    uniform float rate = l.values[0];
    for (uniform int z = l.begin; z < l.end; z++) {
        uniform int back = z > 0 ? plane : 0, front = z < l.depth - 1 ? plane : 0;
        for (uniform int y = 0; y < l.height; y++) {
            uniform int up = y > 0 ? width : 0, down = y < l.height - 1 ? width : 0;
            uniform int row = z * plane + y * width;
            uniform int last = row + width - programCount;
            for (uniform int start = row; start <= last; start += programCount) {
                int i = start + programIndex;
                float own = u[i], left, right;
                if (start == row) left = shuffle(own, max(programIndex - 1, 0));
                else left = u[i - 1];
                if (start == last) right = shuffle(own, min(programIndex + 1, programCount - 1));
                else right = u[i + 1];
                float around = left + right + u[i - up] + u[i + down] + u[i - back] + u[i + front];
                put(next + start, own + rate * (around - 6.0f * own), streaming);
            }
        }
    }
}

#define FIELDS const uniform Launch &l, const uniform float u[], uniform float next[]
#define STENCIL(name)                                            \
    export void peer_##name(FIELDS) { name(l, u, next, false); } \
    export void peer_##name##_streaming(FIELDS) {                \
        name(l, u, next, true);                                  \
        memory_barrier();                                        \
    }

STENCIL(heat_2d)
STENCIL(heat_3d)
