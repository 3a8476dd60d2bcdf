use crate::{
    application::Application,
    common::{assert_mentions, each_alone, fault, is_gpu},
};
use ambidex::{
    Export, ExportResource, ParameterBinding, Result, Total, bytemuck, prelude::*, wgpu,
};
use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

#[path = "../../examples/particles.rs"]
#[allow(dead_code)]
mod particles;

const WEIGHTS: [u32; 8] = [1, 2, 3, 5, 8, 13, 21, 34];

#[kernel]
fn weigh(_: &Space, x: &u32, y: &mut u32, scale: u32, bias: u8) {
    *y = WEIGHTS[*x as usize] * scale + bias as u32;
}

#[test]
fn work_on_shared_buffers_runs_in_the_order_of_the_calls() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let theirs = application.buffer(bytemuck::bytes_of(&[1u32, 2, 3]));
    let mut wrapped = device.wrap::<u32>(&theirs)?;
    let mut ours = device.zeros::<u32>(3)?;
    weigh::run(&device, 3, &wrapped, &mut ours, 1, 0)?;
    application
        .queue
        .write_buffer(&theirs, 0, bytemuck::bytes_of(&[7u32; 3]));
    let lent = ours.lend()?;
    assert_eq!(application.read::<u32>(&lent, 3), [2, 3, 5]);
    assert_eq!(wrapped.to_vec()?, [7; 3]);

    application
        .queue
        .write_buffer(&lent, 4, bytemuck::bytes_of(&6u32));
    weigh::run(&device, 3, &ours, &mut wrapped, 10, 1)?;
    assert_eq!(application.read::<u32>(&theirs, 3), [31, 211, 131]);

    drop(ours);
    device.upload(&[9u32; 3])?.to_vec()?;
    assert_eq!(
        application.read::<u32>(&lent, 3),
        [2, 6, 5],
        "a lent buffer was reused"
    );
    Ok(())
}

#[test]
fn unsuitable_buffers_are_refused() -> Result<()> {
    let (Some(application), Some(other)) = (Application::plain(), Application::plain()) else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let descriptor = wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage: wgpu::BufferUsages::VERTEX,
        mapped_at_creation: false,
    };
    let destroyed = application.buffer(&[0; 8]);
    destroyed.destroy();
    assert_mentions(
        &device
            .wrap::<u32>(&application.device.create_buffer(&descriptor))
            .unwrap_err(),
        &["STORAGE"],
    );
    assert_mentions(
        &device
            .wrap::<[u8; 3]>(&application.buffer(&[0; 8]))
            .unwrap_err(),
        &["8 bytes", "3 bytes"],
    );
    assert_mentions(
        &device.wrap::<u32>(&other.buffer(&[0; 8])).unwrap_err(),
        &["cannot use"],
    );
    assert_mentions(&device.wrap::<u32>(&destroyed).unwrap_err(), &["destroyed"]);
    assert_mentions(
        &Device::check().zeros::<u32>(1)?.lend().unwrap_err(),
        &["not a GPU"],
    );
    assert_eq!(device.upload(&[4u32])?.to_vec()?, [4]);
    Ok(())
}

#[test]
fn the_applications_handlers_stay_its_own() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let calls = Arc::new([AtomicU32::new(0), AtomicU32::new(0)]);
    let errors = calls.clone();
    let losses = calls.clone();
    application
        .device
        .on_uncaptured_error(Arc::new(move |_| _ = errors[0].fetch_add(1, Relaxed)));
    application
        .device
        .set_device_lost_callback(move |_, _| _ = losses[1].fetch_add(1, Relaxed));
    let device = application.ambidex()?;
    fault(&device, weigh::run(&device, 1, &[8], &mut [0], 1, 0));
    assert!(device.zeros::<u8>(1 << 40).is_err());
    drop(device);

    application
        .queue
        .write_buffer(&application.buffer(&[0; 4]), 0, &[0; 8]);
    application.device.destroy();
    application
        .device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    assert_eq!(calls.each_ref().map(|count| count.load(Relaxed)), [1, 1]);
    Ok(())
}

#[test]
fn a_simulation_feeds_a_render_pass() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let (pixels, particles) = particles::simulate(&application.device, &application.queue, 500, 5)?;
    let lit = |x: f32, y: f32| {
        let [column, row] =
            [x + 1.0, 1.0 - y].map(|at| (at * 0.5 * particles::SIDE as f32) as usize);
        (0..9).any(|near| {
            pixels[(row + near / 3 - 1) * particles::SIDE as usize + column + near % 3 - 1][0] > 0
        })
    };
    assert!(
        particles
            .iter()
            .all(|particle| lit(particle.position.x, particle.position.y))
    );
    assert!(pixels.iter().filter(|pixel| pixel[0] > 0).count() <= 500);
    Ok(())
}

/// Runs an export's shader on these bindings.
pub fn run_export(
    application: &Application,
    export: &Export,
    entries: &[wgpu::BindGroupEntry<'_>],
    [x, y, z]: [u32; 3],
) {
    let device = &application.device;
    let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(
        wgpu::naga::front::wgsl::parse_str(export.wgsl()).unwrap(),
    ));
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source,
        }),
        entry_point: Some(export.entry_point()),
        compilation_options: Default::default(),
        cache: None,
    });
    let layout = pipeline.get_bind_group_layout(0);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries,
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(x, y, z);
    drop(pass);
    application.queue.submit([encoder.finish()]);
}

/// Dispatches an export of `weigh` with nothing but wgpu.
fn dispatch(
    application: &Application,
    export: &Export,
    x: &[u32],
    values: &[u8],
) -> Result<Vec<u32>> {
    let plan = export.dispatch(x.len(), &[x.len(); 2], values)?;
    let bindings = export.bindings();
    let contents = |resource: &ExportResource| match resource {
        ExportResource::Argument(_) => bytemuck::cast_slice(x).to_vec(),
        ExportResource::Params => plan.params.clone(),
        ExportResource::Constants(bytes) => bytes.clone(),
        ExportResource::Status(bytes) => vec![0; *bytes],
    };
    let buffers: Vec<_> = bindings
        .iter()
        .map(|binding| application.buffer(&contents(&binding.resource)))
        .collect();
    let all = || bindings.iter().zip(&buffers);
    let entries: Vec<_> = all()
        .map(|(it, buffer)| wgpu::BindGroupEntry {
            binding: it.binding,
            resource: buffer.as_entire_binding(),
        })
        .collect();
    run_export(application, export, &entries, plan.workgroups);

    let (_, status) = all()
        .find(|(it, _)| matches!(it.resource, ExportResource::Status(_)))
        .unwrap();
    export.check(
        x.len(),
        &application.read::<u8>(status, status.size() as usize),
    )?;
    let (_, y) = all()
        .find(|(it, _)| it.resource == ExportResource::Argument("y".into()))
        .unwrap();
    Ok(application.read(y, x.len()))
}

#[test]
fn an_export_runs_on_plain_wgpu() -> Result<()> {
    let export = weigh::kernel().export(1, wgpu::Features::empty())?;
    let mut values = Vec::new();
    for (argument, bytes) in weigh::kernel().arguments()?[2..]
        .iter()
        .zip([&10u32.to_le_bytes()[..], &[3]])
    {
        let ParameterBinding::Value { offset } = argument.binding else {
            panic!("{argument:?} is not a value")
        };
        values.resize(offset, 0);
        values.extend(bytes);
    }
    assert_mentions(
        &export.dispatch([2, 2], &[4, 4], &values).unwrap_err(),
        &["rank 1"],
    );
    assert_mentions(
        &export.dispatch(4, &[4, 5], &values).unwrap_err(),
        &["`y`", "5", "4 points"],
    );

    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let mut x: Vec<u32> = (0..3001).map(|i| i % 8).collect();
    let want: Vec<u32> = x.iter().map(|&x| WEIGHTS[x as usize] * 10 + 3).collect();
    assert_eq!(dispatch(&application, &export, &x, &values)?, want);
    x[2999] = 8;
    assert_mentions(
        &dispatch(&application, &export, &x, &values).unwrap_err(),
        &["weigh", "point 2999"],
    );
    Ok(())
}

#[test]
fn an_export_adds_to_totals() -> Result<()> {
    #[kernel]
    fn count(space: &Space, x: &u32, y: &[Total<f32>]) {
        y[1].add(1.0);
        y[2 + space.x / 3].add(*x as f32 + 1.0);
    }
    #[kernel]
    fn count_bytes(_: &Space, y: &[Total<u8>]) {
        y[0].add(1);
    }
    let refusal = count_bytes::kernel().export(1, wgpu::Features::empty());
    assert_mentions(&refusal.unwrap_err(), &["`y`", "32-bit"]);

    let export = count::kernel().export(1, wgpu::Features::empty())?;
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let mut want = vec![0.0f32; 3000];
    want[1] = 3000.0;
    want[2..1002].fill(3.0);
    let got = dispatch(&application, &export, &[0; 3000], &[])?;
    assert_eq!(bytemuck::cast_slice::<u32, f32>(&got), want);
    Ok(())
}

#[test]
fn an_export_takes_records_and_arrays() -> Result<()> {
    #[portable]
    #[derive(ambidex::Parameter)]
    struct Source<'a> {
        image: ambidex::ArrayRef<'a, u32, 2>,
    }

    #[kernel]
    fn transpose(space: &Space, from: Source<'_>, y: &mut u32) {
        *y = from.image[[space.x % 2, space.x / 2]];
    }
    let export = transpose::kernel().export(1, wgpu::Features::empty())?;
    let shape = &transpose::kernel().arguments()?[1];
    assert_eq!(shape.name, "from.image.shape");
    assert_eq!(shape.binding, ParameterBinding::Value { offset: 0 });

    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let run = |shape: [usize; 2]| {
        dispatch(
            &application,
            &export,
            &[1, 2, 3, 4, 5, 6],
            bytemuck::bytes_of(&shape),
        )
    };
    assert_eq!(run([2, 3])?, [1, 4, 2, 5, 3, 6]);
    assert_mentions(&run([1, 6]).unwrap_err(), &["axis 0"]);
    assert_mentions(
        &run([2, 4]).unwrap_err(),
        &["the len is 6 but the index is 6"],
    );
    Ok(())
}

#[test]
fn an_export_refuses_what_its_shader_would_get_wrong() -> Result<()> {
    #[kernel]
    fn total(space: &Space, table: &[u32], y: &mut u32) {
        *y = space.tile_sum(table[space.x % table.len()]);
    }
    let tiled = |len: usize| Grid::new(len).tile(8);
    let export = total::kernel().export(tiled(1), wgpu::Features::empty())?;
    let refusal =
        |grid: Grid, lengths: [usize; 2]| export.dispatch(grid, &lengths, &[]).unwrap_err();
    assert_eq!(
        export
            .dispatch(tiled(20).part(8..20), &[1, 12], &[])?
            .workgroups,
        [2, 1, 1]
    );
    assert_mentions(
        &refusal(tiled(20).part(4..16), [1, 12]),
        &["4..16", "cuts a tile"],
    );
    assert_mentions(
        &refusal(tiled(20).part(8..12), [1, 4]),
        &["8..12", "cuts a tile"],
    );
    assert_mentions(
        &refusal(tiled(1 << 40).part(1 << 33..(1 << 33) + 8), [1, 8]),
        &["2³¹ points"],
    );
    assert_mentions(&refusal(tiled(8), [1 << 29, 8]), &["`table`", "2³¹ bytes"]);
    assert_mentions(
        &refusal(tiled(1 << 29), [1, 1 << 29]),
        &["`y`", "2³¹ bytes"],
    );
    Ok(())
}

#[test]
fn the_application_never_sees_what_follows_from_a_fault() {
    #[kernel]
    fn divide(_: &Space, x: &u32, out: &mut u32) {
        *out = 100 / (*x + 1) / *x;
    }
    #[kernel]
    fn mark(_: &Space, x: &u32, out: &mut u32) {
        *out = x | 0x100;
    }
    each_alone(|device| {
        if !is_gpu(device) {
            return Ok(());
        }
        let x = device.upload(&[1, 0])?;
        let mut shown = device.upload(&[7, 7])?;
        let [mut a, mut b, mut private] = [device.zeros(2)?, device.zeros(2)?, device.zeros(2)?];
        let lent = shown.lend()?;
        // With the code compiled, the launches below are all queued before the fault is known.
        divide::run(device, 2, &shown, &mut a)?;
        mark::run(device, 2, &a, &mut b)?;
        device.sync()?;

        let launched = divide::run(device, 2, &x, &mut a);
        for _ in 0..6 {
            _ = (
                mark::run(device, 2, &a, &mut b),
                divide::run(device, 2, &b, &mut a),
            );
        }
        _ = (
            mark::run(device, 2, &a, &mut private),
            mark::run(device, 2, &a, &mut shown),
        );
        let refusal = private.lend().unwrap_err();
        assert_eq!(refusal.kernel(), Some("divide"));
        assert_eq!((launched, device.sync()), (Ok(()), Ok(())));
        assert_eq!(device.wrap::<u32>(&lent)?.slice(..2).to_vec()?, [7, 7]);
        Ok(())
    });
}
