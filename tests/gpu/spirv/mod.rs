//! SPIR-V from glslang, with results that are computed in Rust. Without glslang, these tests are
//! skipped.

mod arithmetic;
mod assembled;
mod flow;
mod images;
mod loading;
mod memory;

use crate::common::{assert_mentions, each_gpu};
use ambidex::{Element, ErrorKind, Shader, wgpu::Features};
use std::{
    fmt::Debug,
    io::Write,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// What a tool writes for this input, unless it is not installed.
fn tool(program: &str, arguments: &[&str], input: &[u8]) -> Option<Vec<u32>> {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let name = format!(
        "ambidex-{}-{}.comp",
        std::process::id(),
        NEXT.fetch_add(1, Relaxed)
    );
    let path = std::env::temp_dir().join(name);
    std::fs::write(&path, input).unwrap();
    let output = Command::new(program)
        .args(arguments)
        .arg(&path)
        .arg("-o")
        .arg(&path)
        .output();
    let bytes = std::fs::read(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let Ok(output) = output else {
        assert!(
            std::env::var_os("CI").is_none(),
            "{program} is not installed"
        );
        _ = writeln!(
            std::io::stderr(),
            "\nSKIPPED: some SPIR-V, as {program} is not installed"
        );
        return None;
    };
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    Some(bytemuck::pod_collect_to_vec(&bytes))
}

fn compile(target: &str, glsl: &str) -> Option<Vec<u32>> {
    tool(
        "glslangValidator",
        &["-V", "--target-env", target],
        format!("#version 450\n{glsl}").as_bytes(),
    )
}

/// For an old Vulkan, for a new one, and optimised.
fn builds(glsl: &str) -> Vec<Vec<u32>> {
    let old = compile(
        if glsl.contains("subgroup") {
            "vulkan1.1"
        } else {
            "vulkan1.0"
        },
        glsl,
    );
    let new = compile("vulkan1.3", glsl);
    let optimised = new
        .as_ref()
        .and_then(|words| tool("spirv-opt", &["-O"], bytemuck::cast_slice(words)));
    [old, new, optimised].into_iter().flatten().collect()
}

fn load(words: &[u32]) -> ambidex::Result<Shader> {
    Shader::from_spirv(bytemuck::cast_slice(words))
}

/// A program that reads `x` and writes `y`, in which `i` is the invocation.
fn program(x: &str, y: &str, code: &str) -> String {
    format!(
        "#extension GL_EXT_shader_explicit_arithmetic_types : enable
         #define i gl_GlobalInvocationID.x
         layout(local_size_x = 1) in;
         layout(std430, binding = 0) readonly buffer X {{ {x} x[]; }};
         layout(std430, binding = 1) writeonly buffer Y {{ {y} y[]; }};
         {code}"
    )
}

/// Runs a shader with an input and an output. A device without `needs` must refuse it.
#[track_caller]
fn check_shader<X: Element, Y: Element + PartialEq + Debug>(
    shader: &Shader,
    needs: Features,
    points: usize,
    x: &[X],
    expected: &[Y],
) {
    let kernel = shader.kernel("main").unwrap();
    each_gpu(|device| {
        let mut y = vec![Y::zeroed(); expected.len()];
        let launched = kernel.run(device, points, (x, &mut y));
        if device.wgpu().unwrap().0.features().contains(needs) {
            launched?;
            assert_eq!(y, expected);
        } else {
            let error = launched.unwrap_err();
            assert_mentions(&error, &["needs the wgpu feature"]);
            assert_eq!(error.kind(), ErrorKind::Unsupported);
        }
        Ok(())
    });
}

#[track_caller]
fn check_with<X: Element, Y: Element + PartialEq + Debug>(
    needs: Features,
    glsl: &str,
    points: usize,
    x: &[X],
    y: &[Y],
) {
    for words in builds(glsl) {
        check_shader(&load(&words).unwrap(), needs, points, x, y);
    }
}

#[track_caller]
fn check<X: Element, Y: Element + PartialEq + Debug>(
    glsl: &str,
    points: usize,
    x: &[X],
    expected: &[Y],
) {
    check_with(Features::empty(), glsl, points, x, expected);
}

/// Edits each instruction with this opcode, to get ones that glslang does not write.
fn patched(words: &[u32], opcode: u32, mut edit: impl FnMut(&mut [u32])) -> Vec<u32> {
    let mut words = words.to_vec();
    let mut at = 5;
    while let Some(&first) = words.get(at) {
        let end = at + (first >> 16) as usize;
        if first & 0xffff == opcode {
            edit(&mut words[at..end]);
        }
        at = end;
    }
    words
}

fn with_opcode(words: &[u32], old: u32, new: u32) -> Shader {
    load(&patched(words, old, |instruction| {
        instruction[0] = instruction[0] - old + new
    }))
    .unwrap()
}
