// The benchmark's kernels in ISPC, tuned as its performance guide advises: 32-bit indices, edges
// apart from the interior, and arrays of structs transposed rather than gathered.

#define FUNCTION static inline
#define UNIFORM uniform
#define UNMASKED unmasked
#define COHERENT_IF cif
#define ALIGNED(bytes)
#define DOUBLE(literal) literal##d
#ifdef FAST
#define INVERSE_SQRT(x) rsqrt(x)
#else
#define INVERSE_SQRT(x) (1.0f / sqrt(x))
#endif

#include "launch.h"
#include "points.h"
#include "path_tracer.h"

#define KERNEL(name, ...) export void peer_##name(const uniform Launch &l, __VA_ARGS__)
#define EACH_POINT foreach (i = l.begin ... l.end)
#define EACH_ROW for (uniform int y = l.begin; y < l.end; y++)

// Whole vectors are transposed in registers, and the last few points are gathered.
#define EACH_VECTOR                                                       \
    for (uniform int start = l.begin; start < l.end; start += programCount) \
        cif (start + programIndex < l.end)

static inline Vec3 load3(const uniform float data[], uniform int start, uniform int end) {
    float x, y, z;
    if (start + programCount <= end) {
        aos_to_soa3((uniform float *uniform)data + 3 * start, &x, &y, &z);
        return vec3(x, y, z);
    }
    int i = 3 * (start + programIndex);
    return vec3(data[i], data[i + 1], data[i + 2]);
}

static inline void store3(uniform float data[], uniform int start, uniform int end, Vec3 v) {
    if (start + programCount <= end) {
        soa_to_aos3(v.x, v.y, v.z, data + 3 * start);
    } else {
        int i = 3 * (start + programIndex);
        data[i] = v.x, data[i + 1] = v.y, data[i + 2] = v.z;
    }
}

KERNEL(saxpy, const uniform float x[], uniform float y[]) {
    EACH_POINT y[i] += l.values[0] * x[i];
}

KERNEL(mandelbrot, uniform int steps[]) {
    EACH_ROW foreach (x = 0 ... l.width) {
        steps[y * l.width + x] =
            mandelbrot(centre(x, l.width), centre(y, l.height), (uniform int)l.values[0]);
    }
}

KERNEL(nbody, const uniform float positions[], const uniform Body bodies[],
       uniform float accelerations[]) {
    EACH_VECTOR store3(accelerations, start, l.end,
                       nbody(load3(positions, start, l.end), bodies, l.bytes[1] / 16));
}

KERNEL(black_scholes, const uniform float spots[], const uniform float strikes[],
       const uniform float years[], uniform float calls[]) {
    EACH_POINT calls[i] = black_scholes(spots[i], strikes[i], years[i], l.values[0], l.values[1]);
}

KERNEL(ripples, uniform float heights[]) {
    EACH_ROW foreach (x = 0 ... l.width) {
        heights[y * l.width + x] = ripples(centre(x, l.width), centre(y, l.height), l.values[0]);
    }
}

KERNEL(lorenz, const uniform double starts[], uniform double ends[]) {
    EACH_POINT ends[i] = lorenz(starts[i], (uniform int)l.values[0]);
}

KERNEL(hash, const uniform uint32 keys[], uniform uint32 digests[]) {
    EACH_POINT digests[i] = hash(keys[i], (uniform int)l.values[0]);
}

KERNEL(darts, uniform uint32 hits[]) {
    EACH_POINT hits[i] = darts(i, (uniform int)l.values[0]);
}

KERNEL(blend, const uniform uint32 top[], const uniform uint32 bottom[], uniform uint32 pixels[]) {
    EACH_POINT pixels[i] = blend(top[i], bottom[i]);
}

#define FILTER(name, type, FORMULA)                                                           \
    KERNEL(name, const uniform type image[], uniform type result[]) {                         \
        uniform int last = l.width - 1;                                                       \
        EACH_ROW {                                                                            \
            const uniform type *uniform above = image + max(y - 1, 0) * l.width;              \
            const uniform type *uniform row = image + y * l.width;                            \
            const uniform type *uniform below = image + min(y + 1, l.height - 1) * l.width;   \
            uniform type *uniform out = result + y * l.width;                                 \
            out[0] = extract(FORMULA(above, row, below, 0, 0, 1), 0);                         \
            foreach (x = 1 ... last) out[x] = FORMULA(above, row, below, x - 1, x, x + 1);    \
            out[last] = extract(FORMULA(above, row, below, last - 1, last, last), 0);         \
        }                                                                                     \
    }

FILTER(sobel, uint8, SOBEL)
FILTER(stencil_2d, float, DIFFUSE)
FILTER(median, float, MEDIAN)

// A particle is two groups of four floats, so after a transpose its halves are in neighbouring
// lanes.
KERNEL(particles, uniform Particle swarm[]) {
    uniform int start = l.begin;
    int even = 2 * programIndex, first = programIndex / 2 + programIndex % 2 * programCount;
    for (; start + programCount <= l.end; start += programCount) {
        uniform float *uniform data = (uniform float *uniform)(swarm + start);
        float a[4], b[4], low[4], high[4];
        aos_to_soa4(data, &a[0], &a[1], &a[2], &a[3]);
        aos_to_soa4(data + 4 * programCount, &b[0], &b[1], &b[2], &b[3]);
        for (uniform int i = 0; i < 4; i++)
            low[i] = shuffle(a[i], b[i], even), high[i] = shuffle(a[i], b[i], even + 1);
        Particle p = {{low[0], low[1], low[2]}, {low[3], high[0], high[1]}, high[2], high[3]};
        p = particles(p, l.values[0]);
        low[0] = p.position.x, low[1] = p.position.y, low[2] = p.position.z, high[0] = p.velocity.y,
        high[3] = p.age;
        for (uniform int i = 0; i < 4; i++) {
            a[i] = shuffle(low[i], high[i], first),
            b[i] = shuffle(low[i], high[i], first + programCount / 2);
        }
        soa_to_aos4(a[0], a[1], a[2], a[3], data);
        soa_to_aos4(b[0], b[1], b[2], b[3], data + 4 * programCount);
    }
    foreach (i = start ... l.end) swarm[i] = particles(swarm[i], l.values[0]);
}

KERNEL(stencil_3d, const uniform float heat[], uniform float next[]) {
    uniform int row = l.width, plane = l.width * l.height;
    for (uniform int z = l.begin; z < l.end; z++) {
        for (uniform int y = 0; y < l.height; y++) {
            uniform int first = z * plane + y * row;
            uniform int last = first + row - 1;
            if (y == 0 || z == 0 || y == l.height - 1 || z == l.depth - 1) {
                foreach (i = first ... last + 1) next[i] = heat[i];
                continue;
            }
            next[first] = heat[first];
            foreach (i = first + 1 ... last) {
                float around = heat[i - 1] + heat[i + 1] + heat[i - row] + heat[i + row] +
                               heat[i - plane] + heat[i + plane];
                next[i] = heat[i] + l.values[0] * (around - 6.0f * heat[i]);
            }
            next[last] = heat[last];
        }
    }
}

KERNEL(gather, const uniform int indices[], const uniform float table[], uniform float values[]) {
    EACH_POINT values[i] = table[indices[i]];
}

KERNEL(search, const uniform uint32 keys[], const uniform uint32 sorted[], uniform int ranks[]) {
    EACH_POINT ranks[i] = search(keys[i], sorted, l.bytes[1] / 4);
}

KERNEL(sparse, const uniform int starts[], const uniform int columns[],
       const uniform float weights[], const uniform float x[], uniform float y[]) {
    EACH_POINT y[i] = sparse(starts[i], starts[i + 1], columns, weights, x);
}

FUNCTION int digits(uint32 number) {
    int counts[16], best = 0;
    for (UNIFORM int i = 0; i < 16; i++) counts[i] = 0;
    for (UNIFORM int place = 0; place < 8; place++) {
        int digit = number >> 4 * place & 15;
        int count = counts[digit] + 1;
        counts[digit] = count;
        best = max(count, best);
    }
    return best;
}

KERNEL(digits, const uniform uint32 numbers[], uniform int counts[]) {
    EACH_POINT counts[i] = digits(numbers[i]);
}

KERNEL(scatter, const uniform int indices[], const uniform uint32 values[],
       uniform uint32 table[]) {
    EACH_POINT table[indices[i]] = values[i];
}

KERNEL(short_rows, const uniform float values[], const uniform float scales[],
       const uniform float biases[], uniform float results[]) {
    EACH_ROW foreach (x = 0 ... l.width)
        results[y * l.width + x] = values[y * l.width + x] * scales[y] + biases[x];
}

KERNEL(life, const uniform uint8 cells[], uniform uint8 next[]) {
    uniform int last = l.width - 1;
    EACH_ROW {
        const uniform uint8 *uniform above = cells + (y + l.height - 1) % l.height * l.width;
        const uniform uint8 *uniform row = cells + y * l.width;
        const uniform uint8 *uniform below = cells + (y + 1) % l.height * l.width;
        uniform uint8 *uniform out = next + y * l.width;
        out[0] = LIFE(last, 0, 1);
        foreach (x = 1 ... last) out[x] = LIFE(x - 1, x, x + 1);
        out[last] = LIFE(last - 1, last, 0);
    }
}

KERNEL(rotate, const uniform float image[], uniform float pixels[]) {
    uniform int width = l.width, height = l.height;
    uniform float c = l.values[0], s = l.values[1];
    EACH_ROW foreach (x = 0 ... width)
        pixels[y * width + x] = rotated(image, x, y, width, height, c, s);
}

KERNEL(filter, const uniform float signal[], const uniform float taps[], uniform float outputs[]) {
    uniform int count = l.bytes[1] / 4;
    EACH_POINT outputs[i] = filter(signal, i, taps, count);
}

KERNEL(collatz, uniform int lengths[]) {
    uniform int limit = (uniform int)l.values[0];
    EACH_POINT {
        uint64 n = (uint64)i + 1;
        int steps = 0;
        while (n != 1 & steps < limit) {
            n = select((n & 1) == 0, (int64)(n >> 1), (int64)(3 * n + 1));
            steps++;
        }
        lengths[i] = steps;
    }
}

// A word holds all three bytes, so one gather serves. The last pixel has no fourth byte.
KERNEL(grey, const uniform uint8 pixels[], uniform uint8 lumas[]) {
    uniform int end = min(l.end, l.width - 1);
    foreach (i = l.begin ... end) {
        uint32 word = *((uniform uint32 * varying)(pixels + 3 * i));
        lumas[i] = (77 * (word & 255) + 150 * (word >> 8 & 255) + 29 * (word >> 16 & 255)) >> 8;
    }
    for (uniform int i = end; i < l.end; i++) {
        lumas[i] = (77 * (uniform int)pixels[3 * i] + 150 * (uniform int)pixels[3 * i + 1] +
                    29 * (uniform int)pixels[3 * i + 2]) >>
                   8;
    }
}

KERNEL(path_tracer, const uniform Sphere spheres[], const uniform Vec3 view[],
       uniform Vec3 picture[]) {
    foreach_tiled (y = l.begin ... l.end, x = 0 ... l.width)
        picture[y * l.width + x] = path_tracer(x, y, l, spheres, view);
}

KERNEL(scale, const uniform float x[], uniform float y[]) {
    EACH_POINT y[i] = x[i] * l.values[0];
}

KERNEL(add, const uniform float a[], const uniform float b[], uniform float sum[]) {
    EACH_POINT sum[i] = a[i] + b[i];
}

KERNEL(rectify, const uniform float x[], uniform float y[]) {
    EACH_POINT y[i] = rectify(x[i]);
}

KERNEL(square, const uniform float x[], uniform float y[]) {
    EACH_POINT y[i] = square(x[i]);
}

KERNEL(chain, const uniform float x[], const uniform float bias[], uniform float y[]) {
    EACH_POINT y[i] = square(rectify(x[i] * l.values[0] + bias[i]));
}

KERNEL(decode, const uniform uint32 pixels[], uniform float colours[]) {
    EACH_VECTOR store3(colours, start, l.end, decode(pixels[start + programIndex]));
}

KERNEL(grade, const uniform float colours[], uniform float graded[]) {
    EACH_VECTOR store3(graded, start, l.end,
                       grade(load3(colours, start, l.end), l.values[0], l.values[1]));
}

KERNEL(tone_map, const uniform float colours[], uniform float mapped[]) {
    EACH_VECTOR store3(mapped, start, l.end, tone_map(load3(colours, start, l.end)));
}

KERNEL(encode, const uniform float colours[], uniform uint32 pixels[]) {
    EACH_VECTOR pixels[start + programIndex] = encode(load3(colours, start, l.end));
}

KERNEL(develop, const uniform uint32 photo[], uniform uint32 developed[]) {
    EACH_POINT developed[i] = encode(tone_map(grade(decode(photo[i]), l.values[0], l.values[1])));
}
