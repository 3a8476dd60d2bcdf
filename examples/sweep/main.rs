//! Tests your GPU's driver on every operation fed by every other. If it finds something, paste all
//! of its output into a bug report.
//!
//! It tries `i32` and `f32`, or the types that you name, or `all`. `AMBIDEX_DEVICE=gpu:1` chooses
//! another adapter.

mod expressions;

use ambidex::prelude::*;
use expressions::{EXPRESSIONS, OPERATIONS};
use std::process::ExitCode;

const MAX_LINES: usize = 20;

#[kernel]
fn nothing(_: &Space) {}

fn main() -> ambidex::Result<ExitCode> {
    let device = if std::env::var_os("AMBIDEX_DEVICE").is_some() {
        Device::auto()?
    } else {
        Device::gpu()?
    };
    println!(
        "Ambidex {} on {} {}",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::OS,
        std::env::consts::ARCH
    );
    println!("Device: {device}");
    if let Some((wgpu_device, _)) = device.wgpu() {
        let info = wgpu_device.adapter_info();
        println!(
            "Driver: {} {} ({:04x}:{:04x})",
            info.driver, info.driver_info, info.vendor, info.device
        );
        // The second line of each shader lists the forms.
        let code = nothing::kernel().listing(&device)?.code;
        println!(
            "{}",
            code.lines()
                .nth(1)
                .unwrap_or_default()
                .trim_start_matches("// ")
        );
    }

    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    if wanted.is_empty() {
        wanted = vec!["i32".into(), "f32".into()];
    }
    let mut types = expressions::types(&device);
    let names: Vec<_> = types.iter().map(|&(name, _)| name).chain(["all"]).collect();
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!(
            "`{unknown}` is no type of this device; the choices are {}",
            names.join(", ")
        );
        return Ok(ExitCode::FAILURE);
    }
    types.retain(|(name, _)| wanted.iter().any(|word| word == name || word == "all"));

    let mut is_right = true;
    for (name, check) in types {
        let lines = |outer| {
            check(&device, outer)
                .unwrap_or_else(|error| vec![format!("{name}, kernel {outer}: {error}")])
        };
        let wrong: Vec<String> = (0..OPERATIONS).flat_map(lines).collect();
        println!(
            "{name}: {} of {} expressions are wrong",
            wrong.len(),
            OPERATIONS * EXPRESSIONS
        );
        wrong
            .iter()
            .step_by(wrong.len().div_ceil(MAX_LINES).max(1))
            .for_each(|line| println!("  {line}"));
        is_right &= wrong.is_empty();
    }
    Ok(if is_right {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
