use super::{builds, check_shader, compile, load, program};
use crate::common::{assert_mentions, each_gpu};
use ambidex::{ErrorKind, ParameterKind, Result, Shader, wgpu::Features};

const SAXPY: &str = "layout(local_size_x = 32) in;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) buffer Y { float y[]; };
    layout(binding = 2) uniform Scale { float a; };
    layout(binding = 3) readonly buffer Unused { float unused[]; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (i < y.length()) y[i] += a * x[i];
    }";

const SPECIALISED: &str = "layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const int COUNT = 2;
    layout(constant_id = 2) const float SCALE = 1.0;
    layout(constant_id = 3) const bool DOUBLES = false;
    const int LENGTH = DOUBLES ? COUNT * 2 : COUNT;
    layout(binding = 0) readonly buffer X { float x; };
    layout(binding = 1) buffer Y { float y[]; };
    shared float room[LENGTH];
    shared float cells[gl_WorkGroupSize.x + 1];
    void main() {
        if (gl_LocalInvocationIndex != 0) return;
        room[LENGTH - 1] = x * SCALE;
        if (COUNT > 9) y[COUNT - 10] = 0.0;
        cells[gl_WorkGroupSize.x] = COUNT > 2 ? 12 / (COUNT - 2) : 0;
        y[0] = room[LENGTH - 1]; y[1] = room.length(); y[2] = gl_WorkGroupSize.x; y[3] = \
                           cells[gl_WorkGroupSize.x];
    }";

#[test]
fn a_module_lists_its_arguments_and_no_part_of_it_loads() -> Result<()> {
    for target in ["vulkan1.0", "vulkan1.1", "vulkan1.3"] {
        let Some(words) = compile(target, SAXPY) else {
            continue;
        };
        let saxpy =
            load(&Vec::from_iter(words.iter().map(|word| word.swap_bytes())))?.kernel("main")?;
        let arguments = saxpy.arguments();
        let listed: Vec<_> = arguments.iter().map(|it| (&it.name[..], it.kind)).collect();
        use ParameterKind::*;
        assert_eq!(
            listed,
            [
                ("x", Slice),
                ("y", SliceMut),
                ("a", Value),
                ("unused", Slice)
            ]
        );
        each_gpu(|device| {
            let mut y = device.upload(&[1.0f32; 40])?;
            saxpy.run(device, 40, (&[3.0f32; 40], &mut y, &[2.0f32], &[0.0f32]))?;
            assert_eq!(y.to_vec()?, [7.0; 40]);
            Ok(())
        });
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        for len in (0..bytes.len()).step_by(2) {
            assert_mentions(
                &Shader::from_spirv(&bytes[..len]).expect_err("a truncated module loaded"),
                &["truncated"],
            );
        }
    }
    Ok(())
}

#[test]
fn specialisation_constants_set_values_and_sizes() -> Result<()> {
    for words in builds(SPECIALISED) {
        let shader = load(&words)?;
        check_shader(
            &shader,
            Features::empty(),
            1,
            &[3.0f32],
            &[3.0f32, 2.0, 1.0, 0.0],
        );
        let set = shader.with_override("0", 8)?.with_override("COUNT", 5)?;
        let set = set.with_override("SCALE", 0.5)?.with_override("3", true)?;
        assert_eq!(set.kernel("main")?.workgroup_size(), [8, 1, 1]);
        check_shader(
            &set,
            Features::empty(),
            1,
            &[3.0f32],
            &[1.5f32, 10.0, 8.0, 4.0],
        );

        assert_mentions(
            &shader.with_override("SIZE", 1).unwrap_err(),
            &["`SIZE`", "`COUNT` (id 1)"],
        );
        assert_mentions(
            &shader.with_override("COUNT", 0.5).unwrap_err(),
            &["`COUNT`", "i32", "0.5"],
        );
        assert_mentions(
            &shader
                .with_override("COUNT", -1)?
                .kernel("main")
                .unwrap_err(),
            &["-1", "length of an array"],
        );
        assert_mentions(
            &shader.with_override("0", 0)?.kernel("main").unwrap_err(),
            &["is 0", "workgroup"],
        );
    }
    Ok(())
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let extension = |name, code: &str| {
        format!(
            "#extension {name} : enable\n{}",
            program("uint", "uint", code)
        )
    };
    let cases = [
        (
            program(
                "uint",
                "uint",
                "layout(binding = 0) buffer Z { float z; }; void main() { z = x[0]; }",
            ),
            "Binding 0",
        ),
        (
            program(
                "uint",
                "uint",
                "void main() { y[0] = uint8_t(x[0]) + uint8_t(x[1]); }",
            ),
            "OpTypeInt of 8 bits",
        ),
        (
            program(
                "uint",
                "uint",
                "layout(binding = 2, r32ui) uniform uimage1D m; void main() { y[0] = \
                 imageSize(m); }",
            ),
            "OpTypeImage",
        ),
        (
            extension(
                "GL_KHR_shader_subgroup_clustered",
                "void main() { y[0] = subgroupClusteredAdd(x[0], 2); }",
            ),
            "OpGroupNonUniformIAdd with ClusteredReduce",
        ),
        (
            extension(
                "GL_KHR_shader_subgroup_ballot",
                "void main() { y[0] = gl_SubgroupLtMask.x; }",
            ),
            "SubgroupLtMask",
        ),
        (
            extension(
                "GL_EXT_shader_realtime_clock",
                "void main() { y[0] = clockRealtime2x32EXT().x; }",
            ),
            "OpReadClockKHR",
        ),
        (
            program(
                "uint",
                "uint",
                "void main() { uint a[1 << 20]; a[x[0]] = 1; y[0] = a[x[1]]; }",
            ),
            "limit",
        ),
    ];
    for (glsl, name) in cases {
        let Some(words) = compile("vulkan1.1", &glsl) else {
            return;
        };
        let error = load(&words).unwrap_err();
        assert_mentions(&error, &[name]);
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}

/// None of these is launched, since a damaged loop may never end.
#[test]
fn a_damaged_module_is_read_without_a_panic() {
    let busy = "struct S { mat2 m; uint a[3]; }; shared S s; uint f(inout uint n) { return \
                atomicAdd(s.a[n++], 1); }
        void main() {
            precise vec2 v = s.m * vec2(x[0]) + 1.0;
            for (uint k = 0; k < x[1]; k++) switch (f(k)) { case 1: v = sin(v.yx); case 2: \
                continue; default: return; }
            y[i] = findMSB(uint(v.x)) % 3;
        }";
    let mut random = fastrand::Rng::with_seed(1);
    for words in [SPECIALISED.into(), program("uint", "uint", busy)]
        .iter()
        .flat_map(|glsl| builds(glsl))
    {
        for _ in 0..1000 {
            let mut damaged = words.clone();
            for _ in 0..random.usize(1..3) {
                let at = random.usize(..words.len());
                damaged[at] = match random.u8(..4) {
                    0 => words[at] ^ 1 << random.u32(..32),
                    1 => words[at].wrapping_add_signed(random.i32(-3..4)),
                    2 => random.u32(..words[3]),
                    _ => words[random.usize(..words.len())],
                };
            }
            if let Err(error) =
                load(&damaged).and_then(|shader| shader.kernel(shader.entry_points()[0]))
            {
                assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
            }
        }
    }
}
