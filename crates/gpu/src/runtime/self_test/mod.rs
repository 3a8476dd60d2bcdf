//! One short shader, run when a device is opened, that shows which forms its driver gets right.

mod depth;
mod probes;

use super::context::Context;
use crate::{
    Profile,
    forms::{DeepBranches, Form, Forms},
    wgsl,
};
use ambidex_core::{Result, error, ir::Type};
use probes::Probe;
use std::{borrow::Cow, fmt::Write};
use wgpu::BufferUsages as Usage;

/// More than llvmpipe allows.
const LONG_LOOP_TURNS: u32 = 66_000;

/// One probe on one pair of operands. The shader fills in the result.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Trial {
    probe: u32,
    a: f32,
    b: f32,
    result: f32,
}

/// Takes from `profile` each form that the driver gets wrong. It is an `Err` if that is a safe
/// form.
pub(super) fn self_test(context: &Context, profile: &mut Profile) -> Result<()> {
    if profile.deep_branches.is_earned() {
        let context = context.clone();
        profile.deep_branches = DeepBranches::tested_by(move || depth::is_heeded(&context));
    }
    let tested = test(context, profile, &probes::for_profile(profile));
    if tested.is_ok() || profile.forms == Forms::default() {
        return tested;
    }
    // The driver may have refused to compile a faster form.
    profile.forms = Forms::default();
    test(context, profile, &probes::for_profile(profile))
}

fn test(context: &Context, profile: &mut Profile, probes: &[Probe]) -> Result<()> {
    let mut trials = Vec::new();
    for (number, probe) in (0..).zip(probes) {
        trials.extend(probe.operands.pairs().into_iter().map(|[a, b]| Trial {
            probe: number,
            a,
            b,
            result: 0.5,
        }));
    }
    let shader = shader(profile, probes, trials.len());
    // A long loop, which shows llvmpipe under another name, reports in one more.
    trials.push(bytemuck::Zeroable::zeroed());
    run(context, &shader, &mut trials)?;
    let turns = trials.pop().expect("it was pushed above").result;

    for Trial {
        probe,
        a,
        b,
        result,
    } in trials
    {
        let probe = &probes[probe as usize];
        if probe.accepts(a, b, result) {
            continue;
        }
        let Some(form) = probe.form else {
            let want = (probe.rust)(a, b);
            return Err(error!(
                Device,
                "its driver fails a self-test: `{}` gives {result:?}, not {want:?}, for a = {a:?} \
                 and b = {b:?}",
                probe.wgsl
            ));
        };
        profile.forms.remove(form);
    }
    profile.llvmpipe |= turns != LONG_LOOP_TURNS as f32;
    Ok(())
}

/// One workgroup runs all the trials. Each probe hides its operands in its own way, so that it
/// shares nothing with another, and a compiler is free to rearrange it.
fn shader(profile: &Profile, probes: &[Probe], trials: usize) -> String {
    let invocations = profile.invocations().clamp(1, 128);
    // llvmpipe compiles selects much sooner than a `switch`.
    let mut selects = String::new();
    for (number, probe) in probes.iter().enumerate() {
        let operands =
            format!("let a = operand(trial.y, {number}u); let b = operand(trial.z, {number}u);");
        _ = writeln!(
            selects,
            "{{ {operands} result = select(result, {}, trial.x == {number}u); }}",
            probe.wgsl
        );
    }
    let mut builtins = "";
    let mut subgroups = "";
    if profile.earned(Form::Subgroups) {
        builtins = "@builtin(subgroup_id) subgroup: u32, @builtin(subgroup_size) lanes: u32, \
                    @builtin(subgroup_invocation_id) lane: u32,";
        subgroups = "let before = subgroupShuffleUp(cell, 1u);
    let odd_lanes = subgroupBallot(lane % 2u == 1u).x;
    let in_order = (subgroup * lanes + lane == cell) & ((lane == 0u) | (before + 1u == cell))
        & (odd_lanes % 2u == 0u) & ((lane % 2u == 0u) | (odd_lanes % 4u == 2u));";
    }
    let doubles = if profile.has_f64() {
        "enable wgpu_f64;"
    } else {
        ""
    };
    let wide = if profile.has(wgpu::Features::SHADER_INT64) {
        probes::WIDE_FUNCTIONS
    } else {
        ""
    };
    let long_loop = format!(
        "if cell == 0u {{
        var turns = 0u;
        while turns < {LONG_LOOP_TURNS}u {{ turns += 1u + (turns & params.zero); }}
        trials[{trials}u].w = bitcast<u32>(f32(turns));
    }}"
    );
    let long_loop = if profile.llvmpipe { "" } else { &long_loop };
    let pins = wgsl::pin_functions(Type::F32);
    format!(
        "{doubles}
struct Params {{ zero: u32 }}
@group(0) @binding(0) var<storage, read_write> trials: array<vec4<u32>>;
@group(0) @binding(1) var<uniform> params: Params;
{pins}
{wide}
fn operand(bits: u32, probe: u32) -> f32 {{ return bitcast<f32>(bits ^ (params.zero * (2u * probe \
         + 3u))); }}
fn hidden(x: f32) -> f32 {{ return bitcast<f32>(bitcast<u32>(x) ^ params.zero); }}

@compute @workgroup_size({invocations})
fn main({builtins} @builtin(local_invocation_index) cell: u32) {{
    {subgroups}
    let zero = hidden(0f);
    let one = hidden(1f);
    let infinity = bitcast<f32>(0x7f800000u ^ params.zero);
    for (var at = cell; at < {trials}u; at += {invocations}u) {{
        let trial = trials[at];
        var result = 0f;
        {selects}
        trials[at].w = bitcast<u32>(result);
    }}
    {long_loop}
}}"
    )
}

fn compile(context: &Context, shader: &str) -> Result<wgpu::ComputePipeline> {
    let label = Some("ambidex self-test");
    let descriptor = wgpu::ShaderModuleDescriptor {
        label,
        source: wgpu::ShaderSource::Naga(Cow::Owned(wgsl::parse(shader)?)),
    };
    let create = || {
        // SAFETY: each index is below the number of trials, and each loop counts up to a constant.
        let module = unsafe {
            context
                .device
                .create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked())
        };
        context
            .device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: None,
                module: &module,
                entry_point: Some(wgsl::ENTRY_POINT),
                compilation_options: Default::default(),
                cache: None,
            })
    };
    context
        .catching(create)
        .map_err(|cause| error!(Device, "its driver cannot compile a self-test: {cause}"))
}

/// The trials, `Params`, and where the results are read.
fn buffers(context: &Context, trials: &[Trial]) -> Result<[wgpu::Buffer; 3]> {
    let bytes = size_of_val(trials);
    let storage = context.buffer(bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)?;
    let write = || {
        context
            .queue
            .write_buffer(&storage, 0, bytemuck::cast_slice(trials))
    };
    context
        .catching(write)
        .map_err(|cause| error!(Device, "it takes no data: {cause}"))?;
    Ok([
        storage,
        context.buffer(16, Usage::UNIFORM)?,
        context.buffer(bytes, Usage::MAP_READ | Usage::COPY_DST)?,
    ])
}

/// Runs the shader with nothing of the runtime, which needs the profile first.
fn run(context: &Context, shader: &str, trials: &mut [Trial]) -> Result<()> {
    // A device's first memory that the host can see takes long to get, so that goes on while the
    // shader compiles.
    let (pipeline, buffers) = std::thread::scope(|scope| {
        let allocating =
            std::thread::Builder::new().spawn_scoped(scope, || buffers(context, trials));
        let pipeline = compile(context, shader);
        match allocating {
            Ok(thread) => (
                pipeline,
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            ),
            Err(_) => (pipeline, buffers(context, trials)),
        }
    });
    let pipeline = pipeline?;
    let [storage, params, readback] = buffers?;
    let bytes = size_of_val(trials);
    let submit = || {
        let entries = [(0, &storage), (1, &params)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let layout = &pipeline.get_bind_group_layout(0);
        let group = context
            .device
            .create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            });
        let mut encoder = context.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&storage, 0, &readback, 0, bytes as u64);
        context.queue.submit([encoder.finish()])
    };
    let submission = context
        .catching(submit)
        .map_err(|cause| error!(Device, "it cannot run a self-test: {cause}"))?;
    let submission = submission.ok_or_else(|| context.lose("it takes no work"))?;
    let mapping = context.map(&readback, wgpu::MapMode::Read, bytes);
    context.wait(&submission, None)?;
    context.read(&readback, &mapping, bytes, |read| {
        // Only what the shader writes is taken, so work that never ran cannot pass for right.
        let read: Vec<Trial> = bytemuck::pod_collect_to_vec(read);
        trials
            .iter_mut()
            .zip(&read)
            .for_each(|(trial, read)| trial.result = read.result);
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_costs_its_form_or_else_the_device() {
        let Some(adapter) = crate::adapters().first() else {
            return;
        };
        let gpu = adapter.open_minimal().unwrap();
        let (device, queue) = gpu.wgpu();
        let context = Context::new(device, queue);
        let mut profile = Profile {
            forms: [Form::MinMax, Form::Precise].into_iter().collect(),
            ..gpu.profile.clone()
        };
        let mut wrong = probes::for_profile(&gpu.profile)[0];
        wrong.wgsl = "a";

        let error = test(&context, &mut profile, &[wrong]).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("fails a self-test: `a` gives 2.75, not 3.0"),
            "{error}"
        );
        wrong.form = Some(Form::MinMax);
        test(&context, &mut profile, &[wrong]).unwrap();
        assert_eq!(format!("{:?}", profile.forms), "[Precise]");
    }
}
