use crate::common::{assert_mentions, each_gpu};
use ambidex::{Device, ErrorKind, Grid, ParameterBinding, ParameterKind, Result, Shader, ShaderKernel, wgpu};
use std::{io::Write, process::Command};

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
    Shader::from_wgsl(TWO_KERNELS).unwrap().kernel(name).unwrap()
}

#[test]
fn an_entry_point_lists_its_own_arguments() {
    let saxpy = kernel("saxpy");
    let listed: Vec<_> =
        saxpy.arguments().into_iter().map(|it| (it.name, it.kind, it.element, it.size, it.binding)).collect();
    let expected = [
        ("x", ParameterKind::Slice, "f32", 4, (0, 0)),
        ("y", ParameterKind::SliceMut, "f32", 4, (0, 3)),
        ("unused", ParameterKind::Slice, "u32", 4, (1, 1)),
        ("scale", ParameterKind::Value, "Scale", 32, (2, 0)),
    ];
    let expected = expected.map(|(name, kind, element, size, (group, binding))| {
        (name.to_string(), kind, element.to_string(), size, ParameterBinding::Buffer { group, binding })
    });
    assert_eq!(listed, expected);
    assert_eq!((saxpy.workgroup_size(), kernel("place").workgroup_size()), ([16, 1, 1], [2, 2, 1]));
    assert_mentions(&Shader::from_wgsl(TWO_KERNELS).unwrap().kernel("main").unwrap_err(), &["main", "saxpy", "place"]);
}

#[test]
fn a_shader_runs_on_buffers_views_and_host_memory() {
    let (saxpy, place) = (kernel("saxpy"), kernel("place"));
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
        place.run(device, Grid::new([4, 2]).tile([2, 2]), (&mut points, &[0u32]))?;
        assert_eq!(points[7], [3.0, 1.0, 0.0, 9.0]);
        Ok(())
    });
}

#[test]
fn wrong_arguments_name_their_binding() {
    let (saxpy, place) = (kernel("saxpy"), kernel("place"));
    each_gpu(|device| {
        let (x, mut y, unused) = ([1.0f32; 4], [0.0f32; 4], [0u32]);
        let refused = |result: Result<()>, texts: &[&str]| assert_mentions(&result.unwrap_err(), texts);
        refused(saxpy.run(device, 4, (&x, &mut y)), &["takes 4", "got 2", "`scale` at @group(2) @binding(0)"]);
        refused(saxpy.run(device, 4, (&x, &y, &unused, &SCALE)), &["`y` at @group(0) @binding(3)", "&mut"]);
        refused(saxpy.run(device, 4, (&mut [0.0f32], &mut y, &unused, &SCALE)), &["`x`", "read-only"]);
        refused(saxpy.run(device, 4, (&x, &mut y, &unused, &[2.0f32])), &["`scale`", "32 bytes", "4 bytes"]);
        refused(saxpy.run(device, 4, (&[1u32; 4], &mut y, &unused, &SCALE)), &["`x`", "f32", "u32"]);
        refused(saxpy.run(device, 4, (&[0.0f32; 0], &mut y, &unused, &SCALE)), &["`x`", "one or more"]);
        refused(place.run(device, [4, 1], (&mut [[0.0f32; 3]; 4], &unused)), &["`points`", "16 bytes", "12 bytes"]);
        refused(saxpy.run(device, Grid::new(4).tile(8), (&x, &mut y, &unused, &SCALE)), &["[16, 1, 1]", "[8, 1, 1]"]);
        refused(saxpy.run(device, 1usize << 40, (&x, &mut y, &unused, &SCALE)), &["workgroups", "limit"]);
        assert_eq!(y, [0.0; 4]);
        Ok(())
    });
    assert_eq!(saxpy.prepare(&Device::check()).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_shader_cannot_write_outside_its_view() {
    let shader = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) { y[id.x] = 1u; }";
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
    let shader = "var<immediate> value: vec2<u32>; @group(0) @binding(0) var<storage, read_write> y: u32;
        @compute @workgroup_size(1) fn main() { y = value.x * value.y; }";
    let kernel = Shader::from_wgsl(shader).unwrap().kernel("main").unwrap();
    each_gpu(|device| {
        let mut y = [0u32];
        let launched = kernel.run(device, 1, (&mut y, &[6u32, 7]));
        if device.wgpu().unwrap().0.features().contains(wgpu::Features::IMMEDIATES) {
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
    assert_eq!(Shader::from_wgsl(&windows(TWO_KERNELS)).unwrap().entry_points(), ["saxpy", "place"]);
    let syntax = TWO_KERNELS.replace("scale.a *", "scale.a * *;");
    let types = TWO_KERNELS.replace("vec3<f32>(id)", "id");
    for (text, line) in
        [(&syntax[..], "line 12"), (&types, "line 17"), (&TWO_KERNELS[..TWO_KERNELS.len() - 9], "line 17")]
    {
        assert_mentions(&Shader::from_wgsl(text).unwrap_err(), &[line]);
        assert_mentions(&Shader::from_wgsl(&windows(text)).unwrap_err(), &[line]);
    }
    assert_mentions(&Shader::from_wgsl("").unwrap_err(), &["no compute entry point"]);
    let texture = "@group(1) @binding(2) var t: texture_2d<f32>; @compute @workgroup_size(1) fn main() { _ = textureDimensions(t); }";
    assert_mentions(&Shader::from_wgsl(texture).unwrap().kernel("main").unwrap_err(), &["@group(1) @binding(2)"]);
}

/// `saxpy.comp`, compiled by glslang.
fn spirv() -> Option<Vec<u8>> {
    let path = std::env::temp_dir().join(format!("ambidex-saxpy-{}.spv", std::process::id()));
    let mut glslang = Command::new("glslangValidator");
    let Ok(output) = glslang.arg("-V").arg("tests/gpu/saxpy.comp").arg("-o").arg(&path).output() else {
        assert!(std::env::var_os("CI").is_none(), "glslangValidator is not installed");
        _ = writeln!(std::io::stderr(), "\nSKIPPED: SPIR-V, as glslangValidator is not installed");
        return None;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let bytes = std::fs::read(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    Some(bytes)
}

#[test]
fn spirv_runs_and_no_part_of_it_loads() -> Result<()> {
    let Some(bytes) = spirv() else { return Ok(()) };
    let saxpy = Shader::from_spirv(&bytes)?.kernel("main")?;
    assert_eq!(saxpy.arguments().iter().map(|it| &it.name[..]).collect::<Vec<_>>(), ["x", "y", "a"]);
    each_gpu(|device| {
        let mut y = device.upload(&[1.0f32; 40])?;
        saxpy.run(device, 40, (&[3.0f32; 40], &mut y, &[2.0f32]))?;
        assert_eq!(y.to_vec()?, [7.0; 40]);
        Ok(())
    });
    for len in (0..bytes.len()).step_by(2) {
        assert_mentions(&Shader::from_spirv(&bytes[..len]).expect_err("a truncated module loaded"), &["truncated"]);
    }
    Ok(())
}
