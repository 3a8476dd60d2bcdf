//! An existing WGSL shader and a Rust kernel take turns on one buffer, and the kernel is then
//! exported as WGSL.

use ambidex::{Shader, prelude::*, wgpu};

const SQUARE: &str = "
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@group(0) @binding(1) var<uniform> offset: f32;

@compute @workgroup_size(64)
fn square(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&values) {
        values[id.x] = values[id.x] * values[id.x] + offset;
    }
}";

#[kernel]
fn ramp(space: &Space, value: &mut f32, step: f32) {
    *value = space.x as f32 * step;
}

fn main() -> ambidex::Result<()> {
    let square = Shader::from_wgsl(SQUARE)?.kernel("square")?;
    for argument in square.arguments() {
        println!("{argument:?}");
    }

    let device = Device::gpu()?;
    let mut values = device.zeros::<f32>(5)?;
    ramp::run(&device, 5, &mut values, 2.0)?;
    square.run(&device, 5, (&mut values, &[0.5f32]))?;
    println!("{:?}\n", values.to_vec()?);

    let export = ramp::kernel().export(5, wgpu::Features::SHADER_INT64)?;
    println!("{:#?}\n{}", export.bindings(), export.wgsl());
    Ok(())
}
