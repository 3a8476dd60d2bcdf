// examples/path_tracer/scene.rs, for both ISPC and CUDA.

#define NEAREST 1e-3f

struct Sphere {
    Vec3 center;
    float radius;
    Vec3 albedo;
    float parameter;
    int tag;
};

FUNCTION uint32 random_word(uint32 &state) {
    state = state * 747796405u + 2891336453u;
    uint32 word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (word >> 22) ^ word;
}

FUNCTION float random_fraction(uint32 &state) {
    return (float)(int)(random_word(state) >> 8) * (1.0f / 16777216.0f);
}

FUNCTION Vec3 random_direction(uint32 &state) {
    float z = 2.0f * random_fraction(state) - 1.0f, sine, cosine;
    sincos(6.2831855f * random_fraction(state), &sine, &cosine);
    float radius = sqrt(1.0f - z * z);
    return vec3(radius * cosine, radius * sine, z);
}

FUNCTION Vec3 through_glass(Vec3 incoming, Vec3 normal, float ratio, uint32 &state) {
    if (dot(incoming, normal) < 0.0f) ratio = 1.0f / ratio;
    else normal = scaled(normal, -1.0f);
    float cosine = dot(incoming, normal), head_on = square((1.0f - ratio) / (1.0f + ratio));
    float reflectance =
        head_on + (1.0f - head_on) * square(square(1.0f + cosine)) * (1.0f + cosine);
    float k = 1.0f - ratio * ratio * (1.0f - cosine * cosine);
    if (random_fraction(state) < reflectance || k < 0.0f) return reflect(incoming, normal);
    return scaled(incoming, ratio) - scaled(normal, ratio * cosine + sqrt(k));
}

FUNCTION Vec3 radiance(const UNIFORM Sphere spheres[], UNIFORM int count, Vec3 origin,
                       Vec3 direction, uint32 &state) {
    Vec3 throughput = vec3(1.0f, 1.0f, 1.0f);
    for (int bounce = 0; bounce < 8; bounce++) {
        int nearest = -1;
        float reach = 1e30f;
        for (UNIFORM int i = 0; i < count; i++) {
            Vec3 offset =
                vec3(spheres[i].center.x, spheres[i].center.y, spheres[i].center.z) - origin;
            float along = dot(offset, direction);
            float discriminant =
                along * along - dot(offset, offset) + spheres[i].radius * spheres[i].radius;
            COHERENT_IF (discriminant >= 0.0f) {
                float half_chord = sqrt(discriminant);
                float distance =
                    along - half_chord > NEAREST ? along - half_chord : along + half_chord;
                if (distance > NEAREST && distance < reach) {
                    nearest = i;
                    reach = distance;
                }
            }
        }
        if (nearest < 0) {
            float height = 0.5f * (direction.y + 1.0f);
            return throughput * vec3(1.0f - 0.5f * height, 1.0f - 0.3f * height, 1.0f);
        }
        Sphere sphere = spheres[nearest];
        origin = origin + scaled(direction, reach);
        Vec3 outward = origin - sphere.center;
        Vec3 normal =
            vec3(outward.x / sphere.radius, outward.y / sphere.radius, outward.z / sphere.radius);
        Vec3 jitter = random_direction(state);
        if (sphere.tag == 0) {
            direction = normal + jitter;
        } else if (sphere.tag == 1) {
            direction = reflect(direction, normal) + scaled(jitter, sphere.parameter);
            if (dot(direction, normal) <= 0.0f) break;
        } else {
            direction = through_glass(direction, normal, sphere.parameter, state);
        }
        direction = normalize(direction);
        throughput = throughput * sphere.albedo;
    }
    return vec3(0.0f, 0.0f, 0.0f);
}

FUNCTION Vec3 path_tracer(int x, int y, const UNIFORM Launch &l, const UNIFORM Sphere spheres[],
                          const UNIFORM Vec3 view[]) {
    Vec3 eye = view[0], forward = view[1], right = view[2], up = view[3],
         pixel = vec3(0.0f, 0.0f, 0.0f);
    uint32 seed = y * l.width + x;
    uint32 state = random_word(seed);
    UNIFORM float width = l.width, height = l.height;
    UNIFORM int samples = l.values[0], count = l.bytes[0] / sizeof(UNIFORM Sphere);
    for (UNIFORM int i = 0; i < samples; i++) {
        float across = ((float)x + random_fraction(state) - 0.5f * width) / height;
        float down = ((float)y + random_fraction(state)) / height - 0.5f;
        Vec3 direction = normalize(forward + scaled(right, across) - scaled(up, down));
        pixel = pixel + radiance(spheres, count, eye, direction, state);
    }
    return pixel;
}
