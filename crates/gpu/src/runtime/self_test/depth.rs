//! Shows whether a driver heeds deeply nested branches. llvmpipe ignores their conditions without a
//! word, and FXC refuses to compile them.

use super::{Context, Trial, run};
use bytemuck::Zeroable;
use std::fmt::Write;

/// Nearly the most that WGSL allows.
const LEVELS: u32 = 120;
/// The levels at which trials leave the branches.
const DEPTHS: [u32; 6] = [0, 50, 90, 100, LEVELS - 1, LEVELS];

pub(super) fn is_heeded(context: &Context) -> bool {
    let mut trials = DEPTHS.map(|depth| Trial {
        probe: depth,
        ..Trial::zeroed()
    });
    let has_run = run(context, &shader(), &mut trials).is_ok();
    has_run && trials.iter().all(|it| it.result == (it.probe + 1) as f32)
}

/// Each level stores its number. A compiler cannot tell that all the stores go to one place, so it
/// keeps every branch.
fn shader() -> String {
    let mut levels = String::new();
    for level in 0..=LEVELS {
        _ = writeln!(
            levels,
            "if depth + 1u != {level}u {{ \
             trials[at + params.zero * {level}u].w = bitcast<u32>({level}f + 1f);"
        );
    }
    let braces = "}".repeat(LEVELS as usize + 1);
    format!(
        "struct Params {{ zero: u32 }}
@group(0) @binding(0) var<storage, read_write> trials: array<vec4<u32>>;
@group(0) @binding(1) var<uniform> params: Params;

@compute @workgroup_size({})
fn main(@builtin(local_invocation_index) at: u32) {{
    let depth = trials[at].x;
    {levels}
    {braces}
}}",
        DEPTHS.len()
    )
}
