use super::{
    builds, check, check_shader, check_with, compile, load, patched, program, with_opcode,
};
use crate::common::each_gpu;
use ambidex::wgpu::Features;
use glam::{Mat2, Mat3, Vec2, Vec3};

const INTEGERS: [i32; 9] = [
    0,
    1,
    -1,
    10,
    -7,
    16_777_217,
    123_456_789,
    i32::MAX,
    -i32::MAX,
];
const FLOATS: [f32; 6] = [0.0, 1.0, -2.5, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];

fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| [a, b]))
        .collect()
}

/// A program that stores each expression for each element of `x`.
fn storing(x: &str, y: &str, setup: &str, expressions: &[&str]) -> String {
    let count = expressions.len();
    let stores = expressions
        .iter()
        .enumerate()
        .map(|(at, it)| format!("y[i * {count} + {at}] = {y}({it});\n"));
    program(
        x,
        y,
        &format!("void main() {{ {setup}\n {} }}", String::from_iter(stores)),
    )
}

fn modulus(a: i32, b: i32) -> i32 {
    (i64::from(a).rem_euclid(b.into()) + i64::from(b.min(0))) as i32 % b
}

#[test]
fn integer_operations_are_exact() {
    type Case = (&'static str, fn(i32, i32) -> i32);
    let cases: &[Case] = &[
        ("a % d", |a, b| modulus(a, b | 1)),
        ("(ivec2(b, a) % ivec2(d, 10)).y", |a, _| modulus(a, 10)),
        ("a / d", |a, b| a / (b | 1)),
        ("u / uint(d)", |a, b| (a as u32 / (b | 1) as u32) as i32),
        ("u % uint(d)", |a, b| (a as u32 % (b | 1) as u32) as i32),
        ("a * b - -a + ~b", |a, b| {
            a.wrapping_mul(b).wrapping_add(a).wrapping_add(!b)
        }),
        ("a >> s", |a, b| a >> (b & 31)),
        ("u >> s", |a, b| (a as u32 >> (b & 31)) as i32),
        ("a << uint(s)", |a, b| a << (b & 31)),
        ("int(a < b) + 2 * int(u < v)", |a, b| {
            i32::from(a < b) + 2 * i32::from((a as u32) < b as u32)
        }),
        (
            "any(lessThan(ivec2(a, b), ivec2(0))) != all(equal(ivec2(a), ivec2(b)))",
            |a, b| ((a < 0 || b < 0) != (a == b)).into(),
        ),
        ("min(a, b) ^ int(max(u, v))", |a, b| {
            a.min(b) ^ (a as u32).max(b as u32) as i32
        }),
        ("clamp(a, -5, 11) * 4 + sign(b)", |a, b| {
            a.clamp(-5, 11) * 4 + b.signum()
        }),
        ("abs(a)", |a, _| a.abs()),
        ("findMSB(a)", |a, _| {
            31 - (if a < 0 { !a } else { a }).leading_zeros() as i32
        }),
        ("findMSB(u)", |a, _| 31 - a.leading_zeros() as i32),
        ("findLSB(u)", |a, _| {
            if a == 0 {
                -1
            } else {
                a.trailing_zeros() as i32
            }
        }),
        ("bitCount(u)", |a, _| a.count_ones() as i32),
        ("bitfieldReverse(a)", |a, _| a.reverse_bits()),
        ("bitfieldExtract(a, s & 15, 5)", |a, b| {
            (a >> (b & 15)) << 27 >> 27
        }),
        ("bitfieldExtract(u, s & 15, 5)", |a, b| (a >> (b & 15)) & 31),
        ("bitfieldInsert(a, b, 4, 8)", |a, b| {
            (a & !0xff0) | (b & 0xff) << 4
        }),
        ("uaddCarry(u, v, w) * 2u + w", |a, b| {
            a.wrapping_add(b) << 1 | (a as u32).overflowing_add(b as u32).1 as i32
        }),
        ("usubBorrow(u, v, w) * 2u + w", |a, b| {
            a.wrapping_sub(b) << 1 | i32::from((a as u32) < b as u32)
        }),
        ("(umulExtended(u, v, w, z), w)", |a, b| {
            ((u64::from(a as u32) * u64::from(b as u32)) >> 32) as i32
        }),
        ("(imulExtended(a, b, high, low), high)", |a, b| {
            ((i64::from(a) * i64::from(b)) >> 32) as i32
        }),
        ("low", i32::wrapping_mul),
        ("int(float(a >> 8)) + int(uint(float(u >> 8)))", |a, _| {
            (a >> 8) + (a as u32 >> 8) as i32
        }),
        ("ivec4(a, b, 3, 4).wzyx[s & 3]", |a, b| {
            [4, 3, b, a][b as usize & 3]
        }),
    ];
    let setup =
        "int a = x[i].x, b = x[i].y, d = b | 1, s = b & 31, high, low; uint u = a, v = b, w, z;";
    let glsl = storing(
        "ivec2",
        "int",
        setup,
        &Vec::from_iter(cases.iter().map(|case| case.0)),
    );
    let x = pairs(&INTEGERS);
    let expected: Vec<_> = x
        .iter()
        .flat_map(|&[a, b]| cases.iter().map(move |case| case.1(a, b)))
        .collect();
    check(&glsl, x.len(), &x, &expected);
}

#[test]
fn the_opcode_decides_the_sign() {
    const S_DIV: u32 = 135;
    let Some(words) = compile(
        "vulkan1.0",
        &storing("ivec2", "int", "", &["x[i].x / x[i].y"]),
    ) else {
        return;
    };
    let x = [[-123_456_789, 10], [i32::MAX, 7], [-9, 2], [9, 2]];
    type Case = (u32, fn(i32, i32) -> i32);
    let cases: [Case; 4] = [
        (134, |a, b| (a as u32 / b as u32) as i32),
        (137, |a, b| (a as u32 % b as u32) as i32),
        (138, |a, b| a % b),
        (194, |a, b| (a as u32 >> b) as i32),
    ];
    for (opcode, plain) in cases {
        check_shader(
            &with_opcode(&words, S_DIV, opcode),
            Features::empty(),
            4,
            &x,
            &x.map(|[a, b]| plain(a, b)),
        );
    }
}

#[test]
fn comparisons_treat_nan_as_their_opcode_says() {
    const F_ORD_EQUAL: u32 = 180;
    let Some(words) = compile(
        "vulkan1.0",
        &storing("vec2", "uint", "", &["x[i].x == x[i].y"]),
    ) else {
        return;
    };
    let x = pairs(&FLOATS);
    // In the order of their opcodes, where each is followed by its unordered twin.
    for (index, compare) in (0..).zip([f32::eq, f32::ne, f32::lt, f32::gt, f32::le, f32::ge]) {
        for unordered in [false, true] {
            let plain = |[a, b]: &[f32; 2]| {
                u32::from(if a.is_nan() || b.is_nan() {
                    unordered
                } else {
                    compare(a, b)
                })
            };
            let shader = with_opcode(
                &words,
                F_ORD_EQUAL,
                F_ORD_EQUAL + 2 * index + u32::from(unordered),
            );
            check_shader(
                &shader,
                Features::empty(),
                x.len(),
                &x,
                &Vec::from_iter(x.iter().map(plain)),
            );
        }
    }
}

#[test]
fn infinities_and_nans_are_kept() {
    let tests = [
        "isnan(a)",
        "isinf(a)",
        "a != 1.0",
        "a < 1.0 / 0.0",
        "a == vec2(1.0, -1.0 / 0.0)[i & 1 ^ 1]",
    ];
    let plain = |(i, a): (usize, &f32)| {
        [
            a.is_nan(),
            a.is_infinite(),
            *a != 1.0,
            *a < f32::INFINITY,
            *a == [f32::NEG_INFINITY, 1.0][i & 1],
        ]
        .map(u32::from)
    };
    let expected: Vec<_> = FLOATS.iter().enumerate().flat_map(plain).collect();
    check(
        &storing("float", "uint", "float a = x[i];", &tests),
        6,
        &FLOATS,
        &expected,
    );
    let difference = storing(
        "float",
        "uint",
        "float a = x[i]; precise float d = a - a;",
        &["isnan(d)"],
    );
    check(
        &difference,
        6,
        &FLOATS,
        &FLOATS.map(|a| u32::from(!a.is_finite())),
    );
    let doubles = storing("double", "uint", "double a = x[i];", &tests);
    check_with(
        Features::SHADER_F64,
        &doubles,
        6,
        &FLOATS.map(f64::from),
        &expected,
    );

    const EXT_INST: u32 = 12;
    const N_MIN: u32 = 79;
    let Some(words) = compile(
        "vulkan1.0",
        &storing("vec2", "float", "", &["min(x[i].x, x[i].y)"]),
    ) else {
        return;
    };
    let shader = load(&patched(&words, EXT_INST, |call| call[4] = N_MIN)).unwrap();
    check_shader(
        &shader,
        Features::empty(),
        3,
        &[[f32::NAN, 1.0], [2.0, f32::NAN], [4.0, 3.0]],
        &[1.0f32, 2.0, 3.0],
    );
}

#[test]
fn precise_is_neither_rearranged_nor_fused() {
    let code = "void main() {
        precise T sum = x[0] + x[1], lost = x[1] - (sum - x[0]), unfused = x[2] * x[2] - x[3];
        precise V both = (V(x[0]) + V(x[1], x[0])) - V(x[0]);
        precise T dotted = dot(V(x[2], x[3]), V(x[2], -x[0]));
        precise V product = M(x[2], x[0], x[3], x[1]) * V(x[2], -x[0]);
        y[0] = lost; y[1] = unfused; y[2] = both.x; y[3] = both.y; y[4] = dotted; y[5] = product.x;
    }";
    let typed = |t, v, m| {
        program(
            t,
            t,
            &format!("#define T {t}\n#define V {v}\n#define M {m}\n{code}"),
        )
    };
    let near_one = 1.0 + 0.5f32.powi(13);
    let x = [1.0, 0.5f32.powi(30), near_one, near_one * near_one];
    check(
        &typed("float", "vec2", "mat2"),
        1,
        &x,
        &[x[1], 0.0, 0.0, 1.0, 0.0, 0.0],
    );
    let near_one = 1.0 + 0.5f64.powi(30);
    let x = [1.0, 0.5f64.powi(60), near_one, near_one * near_one];
    check_with(
        Features::SHADER_F64,
        &typed("double", "dvec2", "dmat2"),
        1,
        &x,
        &[x[1], 0.0, 0.0, 1.0, 0.0, 0.0],
    );
}

#[test]
fn float_functions_match_rust() {
    type Case = (&'static str, fn(f32, f32) -> f32);
    let cases: &[Case] = &[
        ("mod(a, b)", |a, b| a - b * (a / b).floor()),
        ("roundEven(a) + 8.0 * trunc(b)", |a, b| {
            a.round_ties_even() + 8.0 * b.trunc()
        }),
        ("floor(a) * ceil(b) + fract(a) * sign(b)", |a, b| {
            a.floor() * b.ceil() + (a - a.floor()) * b.signum()
        }),
        ("sin(a) + 2.0 * cos(b) + tanh(a)", |a, b| {
            a.sin() + 2.0 * b.cos() + a.tanh()
        }),
        ("atan(a, b) + radians(a)", |a, b| {
            a.atan2(b) + a.to_radians()
        }),
        ("pow(abs(a), b) + exp(b) + log2(abs(a))", |a, b| {
            a.abs().powf(b) + b.exp() + a.abs().log2()
        }),
        ("inversesqrt(abs(a)) + fma(a, b, 3.0)", |a, b| {
            a.abs().sqrt().recip() + a * b + 3.0
        }),
        (
            "mix(a, b, 0.25) + step(a, b) + clamp(a, 0.0, 1.0)",
            |a, b| 0.75 * a + 0.25 * b + f32::from(a <= b) + a.clamp(0.0, 1.0),
        ),
        ("modf(a, whole) + 8.0 * whole", |a, _| {
            a.fract() + 8.0 * a.trunc()
        }),
        ("ldexp(frexp(a, power), power + 1)", |a, _| 2.0 * a),
        ("normalize(a) + reflect(b, 1.0) + length(a)", |a, b| {
            a.signum() - b + a.abs()
        }),
        (
            "normalize(vec2(a, b)).x + distance(vec2(a, 0), vec2(0, b))",
            |a, b| a / a.hypot(b) + a.hypot(b),
        ),
        ("cross(vec3(a, b, 1), vec3(2, a, b)).y", |a, b| {
            Vec3::new(a, b, 1.0).cross(Vec3::new(2.0, a, b)).y
        }),
        ("inverse(m)[1][0] + determinant(m)", |a, b| {
            let m = Mat2::from_cols_array(&[a, 1.0, b, 7.0]);
            m.inverse().y_axis.x + m.determinant()
        }),
        ("(vec2(b, 2) * (m * transpose(m) * 0.5 + m)).y", |a, b| {
            let m = Mat2::from_cols_array(&[a, 1.0, b, 7.0]);
            Vec2::new(b, 2.0).dot((m * m.transpose() * 0.5 + m).y_axis)
        }),
        (
            "outerProduct(vec3(a, 1, 2), vec2(3, b))[1][0] + (mat3(a) * vec3(b)).z",
            |a, b| a * b + (Mat3::IDENTITY * a * Vec3::splat(b)).z,
        ),
        ("unpackHalf2x16(packHalf2x16(vec2(a, b))).y", |_, b| b),
        (
            "unpackUnorm4x8(packUnorm4x8(vec4(0, a, 0, 0))).y",
            |a, _| (a.clamp(0.0, 1.0) * 255.0).round() / 255.0,
        ),
    ];
    let setup = "float a = x[i].x, b = x[i].y, whole; int power; mat2 m = mat2(a, 1, b, 7);";
    let x = [[2.5f32, 0.75], [-1.5, 2.0], [0.25, -1.75]];
    for words in builds(&storing(
        "vec2",
        "float",
        setup,
        &Vec::from_iter(cases.iter().map(|case| case.0)),
    )) {
        let kernel = load(&words).unwrap().kernel("main").unwrap();
        each_gpu(|device| {
            let mut y = vec![0.0f32; x.len() * cases.len()];
            kernel.run(device, x.len(), (&x, &mut y))?;
            for (&[a, b], results) in x.iter().zip(y.chunks(cases.len())) {
                for ((text, plain), got) in cases.iter().zip(results) {
                    assert!(
                        (got - plain(a, b)).abs() < 5e-3,
                        "{text} of {a} and {b} is {got}, not {}",
                        plain(a, b)
                    );
                }
            }
            Ok(())
        });
    }
}

#[test]
fn wide_and_narrow_numbers_convert_by_their_sign() {
    let x = [-5i32, 123_456_789];
    let wide = [
        "a",
        "uint(a)",
        "(int64_t(a) << 20) % 1000003l",
        "uint64_t(int64_t(a)) >> 60",
        "packInt2x32(ivec2(7, a))",
    ];
    let plain = |a: i32| {
        let long = i64::from(a);
        [
            long,
            (a as u32).into(),
            (long << 20).rem_euclid(1_000_003),
            (long as u64 >> 60) as i64,
            long << 32 | 7,
        ]
    };
    check_with(
        Features::SHADER_INT64,
        &storing("int", "int64_t", "int a = x[i];", &wide),
        2,
        &x,
        &x.map(plain),
    );
    let narrow = storing(
        "int",
        "int",
        "int a = x[i];",
        &["int16_t(a) >> 1", "uint16_t(a) >> 1"],
    );
    check_with(
        Features::SHADER_I16,
        &narrow,
        2,
        &x,
        &x.map(|a| [i32::from(a as i16 >> 1), i32::from(a as u16 >> 1)]),
    );
    let halves = storing("float", "float", "", &["float16_t(x[i]) * 2.0hf"]);
    check_with(Features::SHADER_F16, &halves, 1, &[1.5f32], &[3.0f32]);
}

#[test]
fn subgroup_operations_agree_with_the_lanes() {
    let glsl = "#extension GL_KHR_shader_subgroup_arithmetic : enable
        #extension GL_KHR_shader_subgroup_ballot : enable
        #extension GL_KHR_shader_subgroup_shuffle : enable
        #extension GL_KHR_shader_subgroup_vote : enable
        layout(local_size_x = 128) in;
        layout(binding = 0) readonly buffer X { int one; };
        layout(binding = 1) buffer Y { uint y[]; };
        void main() {
            int lane = int(gl_SubgroupInvocationID), size = subgroupAdd(one);
            uvec4 odd = subgroupBallot((lane & 1) == 1);
            bool right[] = {
                subgroupExclusiveAdd(one) == lane, subgroupMin(-lane) == 1 - size, subgroupElect() \
                == (lane == 0),
                subgroupShuffleXor(lane, 1) == (lane ^ 1), subgroupBroadcast(lane, 2) == 2,
                subgroupAllEqual(one), !subgroupAllEqual(lane), subgroupOr(lane == 1), \
                subgroupAny(lane == 1),
                subgroupBallotBitCount(odd) == size / 2, subgroupBallotExclusiveBitCount(odd) == \
                lane / 2,
                subgroupBallotInclusiveBitCount(odd) == (lane + 1) / 2, subgroupBallotFindLSB(odd) \
                == 1,
            };
            for (int k = 0; k < right.length(); k++) y[gl_LocalInvocationIndex] |= uint(right[k]) \
                << k;
        }";
    check_with(
        Features::SUBGROUP,
        glsl,
        128,
        &[1i32],
        &[(1u32 << 13) - 1; 128],
    );
}
