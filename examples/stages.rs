//! Prints one small kernel at each stage of the compiler. `docs/architecture.md` explains them.
//!
//! An argument names the CPU device, such as `cpu:avx2`.

use ambidex::{prelude::*, wgpu::Features};

#[kernel]
fn clip(space: &Space, x: &[f32], y: &mut f32, limit: f32) {
    *y = x[space.x + 1].min(limit);
}

fn main() -> ambidex::Result<()> {
    let cpu: Device = std::env::args()
        .nth(1)
        .as_deref()
        .unwrap_or("cpu")
        .parse()?;
    let for_any_launch = clip::kernel().listing(&Device::check())?;
    let on_cpu = clip::kernel().listing(&cpu)?;
    let export = clip::kernel().export(1 << 16, Features::empty())?;

    println!("== The IR, for any launch\n{}", for_any_launch.ir);
    println!("== The IR, for a typical launch on {cpu}\n{}", on_cpu.ir);
    println!("== The vector IR\n{}", on_cpu.vector_ir);
    println!("== The machine code\n{}", on_cpu.code);
    println!("== WGSL, for buffers of any length\n{}", export.wgsl());
    Ok(())
}
