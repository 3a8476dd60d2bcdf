// What one point of each kernel computes, for both ISPC and CUDA. They define FUNCTION, UNIFORM,
// the integer types and the float functions.

struct Vec3 {
    float x, y, z;
};

FUNCTION Vec3 vec3(float x, float y, float z) {
    Vec3 v = {x, y, z};
    return v;
}

FUNCTION Vec3 operator+(Vec3 a, Vec3 b) { return vec3(a.x + b.x, a.y + b.y, a.z + b.z); }
FUNCTION Vec3 operator-(Vec3 a, Vec3 b) { return vec3(a.x - b.x, a.y - b.y, a.z - b.z); }
FUNCTION Vec3 operator*(Vec3 a, Vec3 b) { return vec3(a.x * b.x, a.y * b.y, a.z * b.z); }
FUNCTION Vec3 scaled(Vec3 a, float s) { return vec3(a.x * s, a.y * s, a.z * s); }
FUNCTION float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
FUNCTION Vec3 normalize(Vec3 a) { return scaled(a, 1.0f / sqrt(dot(a, a))); }
FUNCTION Vec3 reflect(Vec3 a, Vec3 normal) { return a - scaled(normal, 2.0f * dot(a, normal)); }

FUNCTION float centre(int i, UNIFORM int size) { return ((float)i + 0.5f) / (UNIFORM float)size; }

FUNCTION int mandelbrot(float u, float v, UNIFORM int limit) {
    float cx = u * 3.0f - 2.0f, cy = v * 2.0f - 1.0f, x = 0.0f, y = 0.0f;
    int n;
    for (n = 0; n < limit; n++) {
        if (x * x + y * y > 4.0f) break;
        // Lanes that have left the loop need not keep their values.
        UNMASKED {
            float next = x * x - y * y + cx;
            y = 2.0f * x * y + cy;
            x = next;
        }
    }
    return n;
}

struct ALIGNED(16) Body {
    float x, y, z, mass;
};

FUNCTION Vec3 nbody(Vec3 position, const UNIFORM Body bodies[], UNIFORM int count) {
    Vec3 sum = vec3(0.0f, 0.0f, 0.0f);
    for (UNIFORM int i = 0; i < count; i++) {
        UNIFORM Body body = bodies[i];
        Vec3 offset = vec3(body.x, body.y, body.z) - position;
        float inverse = INVERSE_SQRT(dot(offset, offset) + 0.01f);
        sum = sum + scaled(offset, body.mass * inverse * inverse * inverse);
    }
    return sum;
}

FUNCTION float normal_cdf(float x) {
    float k = 1.0f / (1.0f + 0.2316419f * abs(x));
    float series = k * (0.31938154f +
                        k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302745f))));
    float tail = 0.3989423f * exp(-0.5f * x * x) * series;
    return x < 0.0f ? tail : 1.0f - tail;
}

FUNCTION float black_scholes(float spot, float strike, float years, UNIFORM float rate,
                             UNIFORM float volatility) {
    float spread = volatility * sqrt(years);
    float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    return spot * normal_cdf(d1) - strike * exp(-rate * years) * normal_cdf(d1 - spread);
}

FUNCTION float ripples(float u, float v, UNIFORM float time) {
    float x = u - 0.5f, y = v - 0.5f;
    float radius = sqrt(x * x + y * y);
    return sin(40.0f * radius + 3.0f * atan2(y, x) - time) * cos(9.0f * x) *
           pow(1.0f + radius, -2.5f);
}

FUNCTION double lorenz(double x, UNIFORM int steps) {
    double y = 1, z = 20;
    for (UNIFORM int i = 0; i < steps; i++) {
        double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - DOUBLE(2.5) * z;
        x += DOUBLE(0.005) * dx;
        y += DOUBLE(0.005) * dy;
        z += DOUBLE(0.005) * dz;
    }
    return x;
}

FUNCTION uint32 hash(uint32 h, UNIFORM uint32 rounds) {
    for (UNIFORM uint32 i = 0; i < rounds; i++) {
        h = (h ^ (h >> 16)) * 0x85ebca6bu;
        h = (h ^ (h >> 13)) * 0xc2b2ae35u;
        h = (h << 7 | h >> 25) + i;
    }
    return h;
}

FUNCTION uint32 darts(uint32 index, UNIFORM int throws) {
    uint64 state = ((uint64)index + 1) * 0x9e3779b97f4a7c15ull;
    uint32 count = 0;
    for (UNIFORM int i = 0; i < throws; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        uint32 x = (uint32)(state >> 49), y = (uint32)state & 0x7fff;
        count += x * x + y * y < 0x40000000u ? 1 : 0;
    }
    return count;
}

// Pixels are read and written as whole words.
FUNCTION uint32 blend(uint32 top, uint32 bottom) {
    uint32 alpha = top >> 24, pixel = 0xff000000u;
    for (UNIFORM int shift = 0; shift < 24; shift += 8) {
        uint32 sum = (top >> shift & 255) * alpha + (bottom >> shift & 255) * (255 - alpha) + 127;
        pixel |= (sum * 0x8081 >> 23) << shift;  // sum / 255
    }
    return pixel;
}

// The filters are macros, so that ISPC sees which of their indices are consecutive.
#define SOBEL(above, row, below, left, x, right)                                    \
    min(abs((int)above[right] + 2 * (int)row[right] + below[right] - above[left] -  \
            2 * (int)row[left] - below[left]) +                                     \
            abs((int)below[left] + 2 * (int)below[x] + below[right] - above[left] - \
                2 * (int)above[x] - above[right]),                                  \
        255)

#define DIFFUSE(above, row, below, left, x, right) \
    (row[x] + l.values[0] * (row[left] + row[right] + above[x] + below[x] - 4.0f * row[x]))

#define MEDIAN(above, row, below, left, x, right)                                           \
    median(above[left], above[x], above[right], row[left], row[x], row[right], below[left], \
           below[x], below[right])

FUNCTION float median(float a, float b, float c, float d, float e, float f, float g, float h,
                      float i) {
    float window[9] = {a, b, c, d, e, f, g, h, i};
#pragma unroll
    for (UNIFORM int pass = 0; pass < 5; pass++) {
#pragma unroll
        for (UNIFORM int j = 0; j < 8 - pass; j++) {
            float low = min(window[j], window[j + 1]);
            window[j + 1] = max(window[j], window[j + 1]);
            window[j] = low;
        }
    }
    return window[4];
}

struct ALIGNED(16) Particle {
    Vec3 position, velocity;
    float bounce, age;
};

FUNCTION Particle particles(Particle p, UNIFORM float dt) {
    p.velocity.y -= 9.8f * dt;
    p.position = p.position + scaled(p.velocity, dt);
    p.age += dt;
    if (p.position.y < 0.0f) {
        p.position.y = -p.position.y;
        p.velocity.y *= -p.bounce;
    }
    if (p.age > 4.0f) {
        p.age = 0.0f;
        p.velocity.y = 10.0f;
    }
    return p;
}

FUNCTION int search(uint32 key, const UNIFORM uint32 sorted[], UNIFORM int count) {
    int low = 0, high = count;
    while (low < high) {
        int middle = (low + high) >> 1;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

FUNCTION float sparse(int begin, int end, const UNIFORM int columns[],
                      const UNIFORM float weights[], const UNIFORM float x[]) {
    float sum = 0.0f;
    for (int i = begin; i < end; i++) sum += weights[i] * x[columns[i]];
    return sum;
}

#define SUM3(row, left, x, right) (row[left] + row[x] + row[right])
#define LIVES(around, own) \
    ((around) == (uint8)3 | (around) - (own) == (uint8)3 ? (uint8)1 : (uint8)0)
#define LIFE(left, x, right)                                                                     \
    LIVES(SUM3(above, left, x, right) + SUM3(row, left, x, right) + SUM3(below, left, x, right), \
          row[x])

FUNCTION float rotated(const UNIFORM float image[], int x, UNIFORM int y, UNIFORM int columns,
                       UNIFORM int rows, UNIFORM float c, UNIFORM float s) {
    UNIFORM float width = columns, height = rows;
    float dx = x - 0.5f * width, dy = y - 0.5f * height;
    float u = min(max(0.5f * width + c * dx - s * dy, 0.0f), width - 2.0f);
    float v = min(max(0.5f * height + s * dx + c * dy, 0.0f), height - 2.0f);
    int corner = (int)v * columns + (int)u;
    int below = corner + columns;
    float top = image[corner] + (image[corner + 1] - image[corner]) * (u - floor(u));
    float bottom = image[below] + (image[below + 1] - image[below]) * (u - floor(u));
    return top + (bottom - top) * (v - floor(v));
}

FUNCTION float filter(const UNIFORM float signal[], int i, const UNIFORM float taps[],
                      UNIFORM int count) {
    float sum = 0.0f;
    for (UNIFORM int k = 0; k < count; k++) sum += signal[i + k] * taps[k];
    return sum;
}

// The stages of the flows.

FUNCTION float rectify(float x) { return x < 0.0f ? 0.1f * x : x; }
FUNCTION float square(float x) { return x * x; }
FUNCTION float to_linear(uint32 byte) { return square((float)(int)(byte & 255) * (1.0f / 255.0f)); }
FUNCTION int to_byte(float value) {
    return min((int)(sqrt(max(value, 0.0f)) * 255.0f + 0.5f), 255);
}

FUNCTION Vec3 decode(uint32 pixel) {
    return vec3(to_linear(pixel), to_linear(pixel >> 8), to_linear(pixel >> 16));
}

FUNCTION Vec3 grade(Vec3 colour, UNIFORM float exposure, UNIFORM float saturation) {
    float luma = 0.2126f * colour.x + 0.7152f * colour.y + 0.0722f * colour.z;
    Vec3 grey = vec3(luma, luma, luma);
    return scaled(grey + scaled(colour - grey, saturation), exposure);
}

FUNCTION Vec3 tone_map(Vec3 colour) {
    return scaled(colour,
                  1.0f / (1.0f + 0.2126f * colour.x + 0.7152f * colour.y + 0.0722f * colour.z));
}

FUNCTION uint32 encode(Vec3 colour) {
    return to_byte(colour.x) | to_byte(colour.y) << 8 | to_byte(colour.z) << 16 | 0xff000000u;
}
