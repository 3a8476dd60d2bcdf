use crate::common::{assert_mentions, each_gpu};
use ambidex::{
    Device, Element, ErrorKind, Grid, ParameterBinding, ParameterKind, Result, Shader,
    ShaderKernel, portable, wgpu,
};
use glam::{IVec2, Mat2, Vec2, Vec3A};

const TWO_KERNELS: &str = "
override WIDTH = 16u;
struct Scale { a: f32, offset: vec3<f32> }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(2) @binding(0) var<uniform> scale: Scale;
@group(0) @binding(0) var<storage, read_write> points: array<vec3<f32>>;
@group(1) @binding(1) var<storage, read> unused: array<u32>;

@compute @workgroup_size(WIDTH)
fn saxpy(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&y) { y[id.x] += scale.a * x[id.x] + scale.offset.z; }
}

@compute @workgroup_size(2, 2)
fn place(@builtin(global_invocation_id) id: vec3<u32>) {
    points[id.y * 4u + id.x] = vec3<f32>(id);
}";
const SCALE: [f32; 7] = [2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5];

fn kernel(name: &str) -> ShaderKernel {
    Shader::from_wgsl(TWO_KERNELS)
        .unwrap()
        .kernel(name)
        .unwrap()
}

#[test]
fn an_entry_point_lists_its_own_arguments() {
    let saxpy = kernel("saxpy");
    let listed: Vec<_> = saxpy
        .arguments()
        .into_iter()
        .map(|it| (it.name, it.kind, it.element, it.size, it.binding))
        .collect();
    let expected = [
        ("x", ParameterKind::Slice, "f32", 4, (0, 0)),
        ("y", ParameterKind::SliceMut, "f32", 4, (0, 3)),
        ("unused", ParameterKind::Slice, "u32", 4, (1, 1)),
        ("scale", ParameterKind::Value, "Scale", 32, (2, 0)),
    ];
    let expected = expected.map(|(name, kind, element, size, (group, binding))| {
        (
            name.to_string(),
            kind,
            element.to_string(),
            size,
            ParameterBinding::Buffer { group, binding },
        )
    });
    assert_eq!(listed, expected);
    assert_eq!(
        (saxpy.workgroup_size(), kernel("place").workgroup_size()),
        ([16, 1, 1], [2, 2, 1])
    );
    assert_mentions(
        &Shader::from_wgsl(TWO_KERNELS)
            .unwrap()
            .kernel("main")
            .unwrap_err(),
        &["main", "saxpy", "place"],
    );
}

#[test]
fn a_shader_runs_on_buffers_views_and_host_memory() {
    let saxpy = kernel("saxpy");
    let place = kernel("place");
    each_gpu(|device| {
        let x = device.upload(&[1.0f32, 2.0, 3.0])?;
        let mut y = device.zeros::<f32>(3)?;
        for _ in 0..2 {
            saxpy.run(device, 3, (&x, &mut y, &[0u32], &SCALE))?;
        }
        assert_eq!(y.to_vec()?, [5.0, 9.0, 13.0]);

        let mut both = device.upload(&[1.0f32, 2.0, 10.0, 20.0, 30.0])?;
        let (low, mut high) = both.split_at_mut(2);
        saxpy.run(device, 2, (&low, &mut high.slice_mut(..2), &[0u32], &SCALE))?;
        assert_eq!(both.to_vec()?, [1.0, 2.0, 12.5, 24.5, 30.0]);

        let mut points = [[9.0f32; 4]; 8];
        place.run(
            device,
            Grid::new([4, 2]).tile([2, 2]),
            (&mut points, &[0u32]),
        )?;
        assert_eq!(points[7], [3.0, 1.0, 0.0, 9.0]);
        Ok(())
    });
}

#[test]
fn wrong_arguments_name_their_binding() {
    let saxpy = kernel("saxpy");
    let place = kernel("place");
    each_gpu(|device| {
        let x = [1.0f32; 4];
        let mut y = [0.0f32; 4];
        let unused = [0u32];
        let refused =
            |result: Result<()>, texts: &[&str]| assert_mentions(&result.unwrap_err(), texts);
        refused(
            saxpy.run(device, 4, (&x, &mut y)),
            &["takes 4", "got 2", "`scale` at @group(2) @binding(0)"],
        );
        refused(
            saxpy.run(device, 4, (&x, &y, &unused, &SCALE)),
            &["`y` at @group(0) @binding(3)", "&mut"],
        );
        refused(
            saxpy.run(device, 4, (&mut [0.0f32], &mut y, &unused, &SCALE)),
            &["`x`", "read-only"],
        );
        refused(
            saxpy.run(device, 4, (&x, &mut y, &unused, &[2.0f32])),
            &["`scale`", "32 bytes", "4 bytes"],
        );
        refused(
            saxpy.run(device, 4, (&[1u32; 4], &mut y, &unused, &SCALE)),
            &["`x`", "f32", "u32"],
        );
        refused(
            saxpy.run(device, 4, (&[0.0f32; 0], &mut y, &unused, &SCALE)),
            &["`x`", "one or more"],
        );
        refused(
            place.run(device, [4, 1], (&mut [[0.0f32; 3]; 4], &unused)),
            &["`points`", "16 bytes", "12 bytes"],
        );
        refused(
            saxpy.run(device, Grid::new(4).tile(8), (&x, &mut y, &unused, &SCALE)),
            &["[16, 1, 1]", "[8, 1, 1]"],
        );
        refused(
            saxpy.run(device, 1usize << 40, (&x, &mut y, &unused, &SCALE)),
            &["workgroups", "limit"],
        );
        assert_eq!(y, [0.0; 4]);
        Ok(())
    });
    assert_eq!(
        saxpy.prepare(&Device::check()).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn a_shader_cannot_write_outside_its_view() {
    let shader = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) { \
                  y[id.x] = 1u; }";
    let kernel = Shader::from_wgsl(shader).unwrap().kernel("main").unwrap();
    each_gpu(|device| {
        let mut y = device.zeros::<u32>(1024)?;
        kernel.run(device, 1024, (&mut y.slice_mut(..64),))?;
        let y = y.to_vec()?;
        assert!(y[..64] == [1; 64] && y[64..] == [0; 960]);
        Ok(())
    });
}

#[test]
fn immediates_are_the_last_argument() {
    let shader = "var<immediate> value: vec2<u32>; @group(0) @binding(0) var<storage, read_write> \
                  y: u32;
        @compute @workgroup_size(1) fn main() { y = value.x * value.y; }";
    let kernel = Shader::from_wgsl(shader).unwrap().kernel("main").unwrap();
    each_gpu(|device| {
        let mut y = [0u32];
        let launched = kernel.run(device, 1, (&mut y, &[6u32, 7]));
        if device
            .wgpu()
            .unwrap()
            .0
            .features()
            .contains(wgpu::Features::IMMEDIATES)
        {
            assert_eq!((launched, y), (Ok(()), [42]));
        } else {
            assert_mentions(&launched.unwrap_err(), &["IMMEDIATES"]);
        }
        Ok(())
    });
}

#[test]
fn bad_wgsl_names_its_line_whatever_the_line_ends() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(
        Shader::from_wgsl(&windows(TWO_KERNELS))
            .unwrap()
            .entry_points(),
        ["saxpy", "place"]
    );
    let syntax = TWO_KERNELS.replace("scale.a *", "scale.a * *;");
    let types = TWO_KERNELS.replace("vec3<f32>(id)", "id");
    for (text, line) in [
        (&syntax[..], "line 12"),
        (&types, "line 17"),
        (&TWO_KERNELS[..TWO_KERNELS.len() - 9], "line 17"),
    ] {
        assert_mentions(&Shader::from_wgsl(text).unwrap_err(), &[line]);
        assert_mentions(&Shader::from_wgsl(&windows(text)).unwrap_err(), &[line]);
    }
    assert_mentions(
        &Shader::from_wgsl("").unwrap_err(),
        &["no compute entry point"],
    );
    let texture = "@group(1) @binding(2) var t: texture_cube<f32>; @compute @workgroup_size(1) fn \
                   main() { _ = textureDimensions(t); }";
    assert_mentions(
        &Shader::from_wgsl(texture)
            .unwrap()
            .kernel("main")
            .unwrap_err(),
        &["@group(1) @binding(2)", "texture_cube<f32>"],
    );
}

fn main_of(wgsl: &str) -> Result<ShaderKernel> {
    Shader::from_wgsl(wgsl)?.kernel("main")
}

/// A shader with `body` as its entry point, and an array `y`.
fn on_words(declarations: &str, body: &str) -> String {
    format!(
        "{declarations} @group(0) @binding(0) var<storage, read_write> y: array<u32>;
         @compute @workgroup_size(1) fn main() {{ {body} }}"
    )
}

#[portable]
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Body {
    at: Vec2,
    mass: f32,
    kind: u32,
}

#[test]
fn each_number_of_an_argument_has_the_shaders_type() {
    fn pass<T: Element>(device: &Device, ty: &str, values: &[T]) -> Result<()> {
        let wgsl = format!(
            "struct Body {{ at: vec2f, mass: f32, kind: u32 }}
            struct Swapped {{ at: vec2f, kind: u32, mass: f32 }}
             struct Counted {{ count: u32, all: array<f32> }}
             @group(0) @binding(0) var<storage> x: {ty}; @compute @workgroup_size(1) fn main() {{}}"
        );
        main_of(&wgsl)?.run(device, 1, (values,))
    }
    let bodies = [Body {
        at: Vec2::ONE,
        mass: 1.0,
        kind: 2,
    }; 2];
    each_gpu(|device| {
        pass(device, "array<vec2f>", &[0.0f32; 4])?;
        pass(device, "array<vec2f>", &[Mat2::IDENTITY])?;
        pass(device, "array<vec3f>", &[Vec3A::ONE])?;
        pass(device, "array<vec3f>", &bodies)?;
        pass(device, "array<Body>", &bodies)?;
        pass(device, "array<Body>", &[0u32; 8])?;
        pass(device, "array<Body>", &[0u8; 32])?;
        pass(device, "Counted", &[0u32; 3])?;
        pass(device, "array<u32>", &[half::f16::ONE; 2])?;
        pass(device, "array<vec2<u32>>", &[0u64])?;

        let refused =
            |result: Result<()>, texts: &[&str]| assert_mentions(&result.unwrap_err(), texts);
        refused(pass(device, "vec2f", &[2, 3]), &["`x`", "`f32`", "`i32`"]);
        refused(
            pass(device, "array<vec2f>", &[[1.0f64, 2.0]]),
            &["`f32`", "`f64`"],
        );
        refused(
            pass(device, "array<vec2u>", &[IVec2::ONE]),
            &["`u32`", "`i32`"],
        );
        refused(pass(device, "mat2x2f", &[0u32; 4]), &["`f32`", "`u32`"]);
        refused(
            pass(device, "array<array<i32, 4>, 2>", &[0.0f32; 8]),
            &["`i32`", "`f32`"],
        );
        refused(
            pass(device, "array<f32>", &[half::f16::ONE; 2]),
            &["`f32`", "`f16`"],
        );
        refused(
            pass(device, "array<f32>", &bodies),
            &["`f32` at byte 12", "`u32`"],
        );
        refused(
            pass(device, "array<Swapped>", &bodies),
            &["`u32` at byte 8", "`f32`"],
        );
        refused(
            pass(device, "array<Body>", &[0.0f32; 8]),
            &["`u32` at byte 12", "`f32`"],
        );
        Ok(())
    });
}

#[test]
fn a_feature_is_used_where_the_device_has_it_and_named_where_not() -> Result<()> {
    let kernel = main_of(&on_words("enable f16;", "y[0] = u32(f16(y[0]) * 2.5h);"))?;
    each_gpu(|device| {
        let mut y = [2u32];
        let launched = kernel.run(device, 1, (&mut y,));
        if device
            .wgpu()
            .unwrap()
            .0
            .features()
            .contains(wgpu::Features::SHADER_F16)
        {
            assert_eq!((launched, y), (Ok(()), [5]));
        } else {
            let error = launched.unwrap_err();
            assert_mentions(&error, &["SHADER_F16"]);
            assert_eq!(error.kind(), ErrorKind::Unsupported);
        }
        Ok(())
    });
    let adapters =
        pollster::block_on(wgpu::Instance::default().enumerate_adapters(wgpu::Backends::all()));
    if let Ok(device) = Device::gpu()
        && adapters
            .iter()
            .all(|adapter| adapter.features().contains(wgpu::Features::SHADER_F16))
    {
        kernel.prepare(&device)?;
    }
    Ok(())
}

#[test]
fn overrides_set_values_and_sizes() -> Result<()> {
    let shader = Shader::from_wgsl(
        "override WIDTH: u32; @id(7) override STEP = 1; override FLIPS = false;
         var<workgroup> cells: array<i32, WIDTH * 2>;
         @group(0) @binding(0) var<storage, read_write> y: array<i32>;
         @compute @workgroup_size(WIDTH) fn main(@builtin(local_invocation_index) own: u32) {
             for (var k = 0u; k < 2; k++) { cells[own + k * WIDTH] = i32(own) * STEP; }
             workgroupBarrier();
             y[own] = cells[select(own, 2 * WIDTH - 1 - own, FLIPS)];
         }",
    )?;
    let narrow = shader.with_override("WIDTH", 3)?;
    let flipped = narrow
        .with_override("STEP", -2)?
        .with_override("FLIPS", true)?;
    for (shader, expected) in [
        (&narrow, [0, 1, 2]),
        (&flipped, [-4, -2, 0]),
        (&narrow.with_override("7", 5)?, [0, 5, 10]),
    ] {
        let kernel = shader.kernel("main")?;
        each_gpu(|device| {
            let mut y = [0; 3];
            kernel.run(device, 3, (&mut y,))?;
            assert_eq!(y, expected);
            Ok(())
        });
    }
    assert_mentions(
        &shader.kernel("main").unwrap_err(),
        &["`WIDTH`", "no default", "with_override"],
    );
    assert_mentions(
        &shader.with_override("width", 1).unwrap_err(),
        &["`width`", "`WIDTH`", "`STEP` (id 7)"],
    );
    for (name, value, ty) in [
        ("WIDTH", -1.0, "u32"),
        ("STEP", 1.5, "i32"),
        ("STEP", 3e9, "i32"),
        ("FLIPS", 2.0, "bool"),
    ] {
        assert_mentions(&shader.with_override(name, value).unwrap_err(), &[name, ty]);
    }
    assert_mentions(
        &shader
            .with_override("WIDTH", 0)?
            .kernel("main")
            .unwrap_err(),
        &["overrides", "positive"],
    );
    let huge = shader.with_override("WIDTH", 16000)?.kernel("main")?;
    each_gpu(|device| {
        assert_mentions(
            &huge.prepare(device).unwrap_err(),
            &["workgroup memory", "limit"],
        );
        Ok(())
    });
    Ok(())
}

#[test]
fn an_error_gives_its_innermost_cause_and_line() {
    let wgsl = "@compute @workgroup_size(1) fn main() {\n var a = 1u;\n if a { a = 2u; }\n}";
    let error = main_of(wgsl).unwrap_err().to_string();
    let first_line = error.lines().next().unwrap();
    assert!(
        first_line.contains("line 3") && first_line.contains("bool"),
        "{error}"
    );
    assert_mentions(
        &main_of("\n@compute @workgroup_size(0x5000)\nfn main() {}").unwrap_err(),
        &["line 3", "size"],
    );
    let too_wide = main_of("@compute @workgroup_size(4096, 4) fn main() {}").unwrap();
    each_gpu(|device| {
        assert_mentions(&too_wide.prepare(device).unwrap_err(), &["4096", "limit"]);
        Ok(())
    });
}

fn chain(length: usize, link: impl Fn(usize) -> String) -> String {
    (1..=length).map(link).collect()
}

#[test]
fn deep_and_long_wgsl_is_refused_or_runs_on_a_small_stack() {
    let refused = [
        on_words("", &format!("y[0] = {}y[0];", "~".repeat(1_000_000))),
        on_words(
            "",
            &format!("y[0] = y[0]{};", " + /* ; */ y[0]".repeat(100_000)),
        ),
        on_words(
            "",
            &format!("y[0] = vec2(y[0]){}.x;", ".xy".repeat(100_000)),
        ),
        on_words(
            "",
            &format!("y[0] = {}1{};", "(".repeat(100_000), ")".repeat(100_000)),
        ),
        on_words(
            "",
            &format!(
                "if y[0] == 0 {{}} {}",
                "else if y[0] == 1 {}".repeat(100_000)
            ),
        ),
        on_words(&chain(100_000, |n| format!("const c{n} = c{};", n + 1)), ""),
        on_words(
            &chain(2000, |n| format!("alias A{n} = array<A{}, 1>;", n - 1)),
            "",
        )
        .replace("A0", "u32"),
        on_words(
            &chain(2000, |n| format!("fn f{n}() {{ f{}(); }}", n - 1)),
            "f2000();",
        )
        .replace("f0();", ""),
        on_words(
            &chain(40, |n| format!("fn f{n}() {{ f{0}(); f{0}(); }}", n - 1)),
            "f40();",
        )
        .replace("f0();", ""),
        on_words(
            "var<private> big: array<u32, 100000000>;",
            "y[0] = big[y[0]];",
        ),
        " ".repeat(17 << 20),
    ];
    let runs = on_words(
        &format!(
            "const TABLE = array({});",
            chain(2000, |n| format!("~~{n}u + 0, "))
        ),
        &format!("y[0] = TABLE[1999] + {}y[0];", "~".repeat(4000)),
    );
    let branches = on_words(
        "",
        &format!("if y[0] == 0 {{}} {}", "else if y[0] == 1 {}".repeat(500)),
    );
    let work = || {
        for wgsl in &refused {
            let error = main_of(wgsl).unwrap_err();
            assert_mentions(&error, &["limit"]);
            assert_eq!(error.kind(), ErrorKind::Unsupported);
        }
        drop(main_of(&branches).unwrap());
        main_of(&runs).unwrap()
    };
    let small = std::thread::Builder::new().stack_size(256 << 10);
    let kernel =
        std::thread::scope(|scope| small.spawn_scoped(scope, work).unwrap().join().unwrap());
    each_gpu(|device| {
        let mut y = [7u32];
        kernel.run(device, 1, (&mut y,))?;
        assert_eq!(y, [2007]);
        Ok(())
    });
}

#[test]
fn deep_branches_are_right_or_refused() -> Result<()> {
    for depth in [74, 120] {
        let elses = chain(depth, |n| format!("if y[0] == {n} {{ y[{n}] = 1; }} else "));
        let returns = chain(depth, |n| {
            format!("if y[0] == {n} {{ y[{n}] = 1; return; }}")
        });
        let continues = format!(
            "for (var k = 0u; k < y[0]; k += 999) {{ {} }}",
            returns.replace("return", "continue")
        );
        let cases = chain(depth, |n| format!("case {n}u {{ y[{n}] = 1; }}"));
        let switch = format!("switch y[0] {{ {cases} default {{ y[1] = 1; }} }}");
        for body in [elses + "{}", returns, continues, switch] {
            let kernel = main_of(&on_words("", &body))?;
            each_gpu(|device| {
                let mut y = vec![0u32; depth + 1];
                y[0] = depth as u32 - 2;
                match kernel.run(device, 1, (&mut y,)) {
                    Ok(()) => assert_eq!(
                        Vec::from_iter((1..=depth).filter(|&n| y[n] == 1)),
                        [depth - 2]
                    ),
                    Err(error) => {
                        let message = error.to_string();
                        let is_too_deep = depth > 80 && message.contains("limit is 76");
                        // FXC's own limit is 64 levels.
                        assert!(is_too_deep || message.contains("FXC"), "{error}");
                    }
                }
                Ok(())
            });
        }
    }
    Ok(())
}

#[test]
fn a_long_loop_is_right_or_an_error() -> Result<()> {
    let kernel = main_of(&on_words(
        "",
        "for (var i = 0u; i < y[0]; i++) { y[1] += 1u; } if y[0] > 0 { return; } y[1] = 9;",
    ))?;
    each_gpu(|device| {
        for turns in [100_000u32, 60_000] {
            let mut y = [turns, 0];
            match kernel.run(device, 1, (&mut y,)) {
                Ok(()) => assert_eq!(y[1], turns),
                Err(error) => assert!(
                    turns > 65_535 && error.to_string().contains("cut short"),
                    "{error}"
                ),
            }
        }
        Ok(())
    });
    Ok(())
}
