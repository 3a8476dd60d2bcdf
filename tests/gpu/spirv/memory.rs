use super::{builds, check, check_with, load};
use crate::common::each_gpu;
use ambidex::wgpu::Features;

fn counting(count: u16) -> Vec<f32> {
    (0..count).map(f32::from).collect()
}

/// The floats of the block count up from 0, so each expression gives the index of the float that it
/// reads.
#[track_caller]
fn check_reads(block: &str, floats: u16, reads: &[(&str, u8)]) {
    let stores = reads
        .iter()
        .enumerate()
        .map(|(at, (read, _))| format!("y[{at}] = {read};"));
    let glsl = format!(
        "#extension GL_EXT_scalar_block_layout : enable
         layout(local_size_x = 1) in;
         struct Point {{ vec3 at; float mass; vec2 spin; }};
         {block};
         layout(std430, binding = 1) buffer Y {{ float y[]; }};
         void main() {{ uint one = gl_NumWorkGroups.x; {} }}",
        String::from_iter(stores)
    );
    check(
        &glsl,
        1,
        &counting(floats),
        &Vec::from_iter(reads.iter().map(|read| f32::from(read.1))),
    );
}

#[test]
fn offsets_and_strides_are_obeyed() {
    check_reads(
        "layout(std140, binding = 0) uniform X { float a[2]; mat2 m; layout(row_major) mat2x3 r; \
         Point p[2]; }",
        44,
        &[
            ("a[one]", 4),
            ("m[one].y", 13),
            ("(m * vec2(0, 1)).x", 12),
            ("r[one][2]", 25),
            ("p[one].spin.y", 41),
        ],
    );
    check_reads(
        "layout(std430, binding = 0, row_major) readonly buffer X { mat3x2 m; mat2 all[]; }",
        16,
        &[
            ("m[2][one]", 6),
            ("(m * vec3(0, 1, 0)).y", 5),
            ("all[one][0].y", 14),
            ("dot(all[1][one], vec2(1, 0))", 13),
        ],
    );
    check_reads(
        "layout(scalar, binding = 0) readonly buffer X { float a; mat3 m; Point p[]; }",
        22,
        &[
            ("m[one][2]", 6),
            ("p[one].at[one]", 17),
            ("dot(p[1].spin, vec2(0, 1))", 21),
            ("p.length()", 2),
        ],
    );
    check_reads(
        "layout(std430, binding = 0) uniform X { float a[4]; }",
        4,
        &[("a[one]", 1)],
    );
    check_reads(
        "layout(binding = 0) readonly buffer X { layout(offset = 12) float a; layout(offset = 4) \
         float b; }",
        4,
        &[("a", 3), ("b", 1)],
    );
}

#[test]
fn whole_values_move_between_layouts() {
    let glsl = "layout(local_size_x = 1) in;
        struct S { mat2 m; float a[2]; };
        layout(std140, binding = 0) uniform X { S x; };
        layout(std430, binding = 1, row_major) buffer Y { S y; mat2 z; };
        void main() { S s = x; s.a[1] += 100.0; y = s; z[1] = s.m[0]; z[0][gl_NumWorkGroups.x] = \
                7.0; }";
    check(
        glsl,
        1,
        &counting(16),
        &[0.0f32, 4.0, 1.0, 5.0, 8.0, 112.0, 0.0, 0.0, 7.0, 1.0],
    );
}

#[test]
fn push_constants_may_hold_arrays() {
    let glsl = "layout(local_size_x = 1) in;
        layout(push_constant) uniform P { uint pick; uint sizes[3]; };
        layout(binding = 0) buffer Y { uint y; };
        void main() { y = sizes[pick]; }";
    for words in builds(glsl) {
        let kernel = load(&words).unwrap().kernel("main").unwrap();
        each_gpu(|device| {
            if device
                .wgpu()
                .unwrap()
                .0
                .features()
                .contains(Features::IMMEDIATES)
            {
                let mut y = [0u32];
                kernel.run(device, 1, (&mut y, &[2u32, 10, 20, 30]))?;
                assert_eq!(y, [30]);
            }
            Ok(())
        });
    }
}

#[test]
fn atomics_and_barriers_work_among_plain_accesses() {
    let glsl = "layout(local_size_x = 32) in;
        layout(binding = 0) readonly buffer X { int x[]; };
        layout(binding = 1) buffer Y { ivec2 range; int sum; int winners; int owner; int counts[]; \
                };
        shared int total;
        shared int mirrored[32];
        void main() {
            uint own = gl_LocalInvocationIndex;
            if (own == 0) total = 0;
            mirrored[31 - own] = x[gl_GlobalInvocationID.x];
            memoryBarrierShared();
            barrier();
            int value = mirrored[own];
            atomicAdd(total, value * int(own));
            atomicMin(range.x, value);
            atomicMax(range.y, value);
            atomicAdd(counts[value & 1], 1);
            if (atomicCompSwap(owner, 0, 9) == 0) winners += 1;
            barrier();
            if (own == 0) atomicAdd(sum, total);
        }";
    let x: Vec<i32> = (-20..44).collect();
    let sum = (0..)
        .zip(&x)
        .map(|(at, value)| value * (31 - at % 32))
        .sum();
    check(glsl, 64, &x, &[-20, 43, sum, 1, 9, 32, 32]);
}

#[test]
fn coherent_is_passed_on() {
    let glsl = "layout(local_size_x = 2) in;
        layout(binding = 0) readonly buffer X { uint x; };
        layout(binding = 1) coherent buffer Y { uint y[]; };
        void main() { uint own = gl_LocalInvocationIndex; y[own] = x + own; memoryBarrier(); \
                barrier(); y[2 + own] = y[1 - own]; }";
    check_with(
        Features::MEMORY_DECORATION_COHERENT,
        glsl,
        2,
        &[5u32],
        &[5u32, 6, 6, 5],
    );
}
