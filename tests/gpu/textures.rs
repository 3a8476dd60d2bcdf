//! A GPU's own textures: sharing them, their limits, exports, and the hardware's filter.

use crate::{
    application::Application,
    common::{assert_mentions, each_gpu, fault},
};
use ambidex::{
    Border, ErrorKind, ExportResource, Format, Result, Sampler, Texture, TextureMut, TextureRef,
    bytemuck, format::*, glam::Vec2, prelude::*, wgpu,
};
use wgpu::{TextureFormat, TextureUsages as Usage};

#[path = "../../examples/ripples.rs"]
#[allow(dead_code)]
mod ripples;

/// One row of three texels.
fn descriptor(format: TextureFormat, usage: Usage) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: 3,
            height: 1,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

impl Application {
    fn row(&self, usage: Usage) -> wgpu::Texture {
        self.device
            .create_texture(&descriptor(TextureFormat::R32Uint, usage))
    }

    fn write_row(&self, texture: &wgpu::Texture, texels: [u32; 3]) {
        let bytes = bytemuck::bytes_of(&texels);
        self.queue.write_texture(
            texture.as_image_copy(),
            bytes,
            Default::default(),
            texture.size(),
        );
    }

    fn read_row(&self, texture: &wgpu::Texture) -> Vec<u32> {
        let buffer = &self.buffer(&[0; 12]);
        let layout = Default::default();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let to = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
        self.queue.submit([encoder.finish()]);
        self.read(buffer, 3)
    }
}

const COPIES: Usage = Usage::COPY_SRC.union(Usage::COPY_DST);

#[kernel]
fn add<F: Format<Value = u32>, const N: usize>(
    _: &Space,
    from: TextureRef<'_, F, N>,
    mut to: TextureMut<'_, F, N>,
    place: &[usize; N],
    amount: u32,
) {
    to.store(*place, from.load(*place) + amount);
}

/// The middle texel is left out.
const ENDS: &[[usize; 2]; 2] = &[[0, 0], [0, 2]];

#[test]
fn work_on_shared_textures_runs_in_the_order_of_the_calls() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    for storage in [Usage::STORAGE_BINDING, Usage::empty()] {
        let theirs = application.row(COPIES | Usage::TEXTURE_BINDING | storage);
        application.write_row(&theirs, [1, 2, 3]);
        let mut wrapped = device.wrap_texture::<R32Uint, 2>(&theirs)?;
        let mut ours = Texture::zeros(&device, wrapped.shape())?;
        add::run(&device, 2, &wrapped, &mut ours, ENDS, 10)?;
        application.write_row(&theirs, [7; 3]);
        let lent = ours.lend()?;
        assert_eq!(application.read_row(&lent), [11, 0, 13]);
        assert_eq!(
            (wrapped.to_vec()?, wrapped.lend()?),
            (vec![7; 3], theirs.clone())
        );

        application.write_row(&lent, [4, 5, 6]);
        add::run(&device, 2, &ours, &mut wrapped, ENDS, 100)?;
        assert_eq!(application.read_row(&theirs), [104, 7, 106]);
        wrapped.write(&[8, 9, 10])?;
        assert_eq!(application.read_row(&theirs), [8, 9, 10]);

        // The application sees nothing of a launch on what a failed one left.
        let mut spoilt = Texture::zeros(&device, [1, 3])?;
        let failed = add::run(
            &device,
            1,
            &ours,
            &mut spoilt,
            &device.upload(&[[1, 0]])?,
            0,
        );
        let ends = device.upload(ENDS)?;
        let after = add::run(&device, 2, &spoilt, &mut wrapped, &ends, 1);
        assert_eq!(application.read_row(&theirs), [8, 9, 10]);
        let error = fault(&device, failed.and(after));
        assert_eq!(wrapped.lend().unwrap_err(), error);
    }
    Ok(())
}

#[test]
fn unsuitable_textures_are_refused() -> Result<()> {
    let (Some(application), Some(other)) = (Application::plain(), Application::plain()) else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let wrap = |texture: &wgpu::Texture| device.wrap_texture::<R32Uint, 2>(texture);
    let readable = application.row(Usage::TEXTURE_BINDING);
    let error = device.wrap_texture::<R32Float, 2>(&readable).unwrap_err();
    assert_mentions(&error, &["R32Uint", "R32Float"]);
    let error = device.wrap_texture::<R32Uint, 3>(&readable).unwrap_err();
    assert_mentions(&error, &["rank 2", "rank 3"]);
    let mut layered = descriptor(TextureFormat::R32Uint, COPIES);
    layered.size.depth_or_array_layers = 4;
    let layered = application.device.create_texture(&layered);
    assert_mentions(&wrap(&layered).unwrap_err(), &["4 layers"]);
    assert_mentions(&wrap(&other.row(COPIES)).unwrap_err(), &["cannot use"]);
    for usage in [COPIES, Usage::TEXTURE_BINDING] {
        let destroyed = application.row(usage);
        destroyed.destroy();
        assert_mentions(&wrap(&destroyed).unwrap_err(), &["destroyed"]);
    }
    let error = wrap(&application.row(Usage::RENDER_ATTACHMENT)).unwrap_err();
    assert_mentions(&error, &["RENDER_ATTACHMENT", "neither bound nor copied"]);
    let on_cpu = Texture::<R32Uint, 2>::zeros(&Device::check(), [1, 1])?;
    assert_mentions(&on_cpu.lend().unwrap_err(), &["not a GPU"]);

    let mut readable = wrap(&readable)?;
    let mut ours = Texture::zeros(&device, [1, 3])?;
    assert_mentions(
        &readable.to_vec().unwrap_err(),
        &["COPY_SRC", "TEXTURE_BINDING"],
    );
    assert_mentions(&readable.fill(1).unwrap_err(), &["COPY_DST"]);
    let error = add::run(&device, 2, &ours, &mut readable, ENDS, 0).unwrap_err();
    assert_mentions(&error, &["`add`", "`to`", "COPY_DST"]);
    let error = add::run(
        &device,
        2,
        &wrap(&application.row(COPIES))?,
        &mut ours,
        ENDS,
        0,
    );
    assert_mentions(&error.unwrap_err(), &["`from`", "TEXTURE_BINDING"]);
    let error = add::run(&device, 2, &wrap(&ours.lend()?)?, &mut ours, ENDS, 0);
    assert_mentions(&error.unwrap_err(), &["`from` and `to`", "same"]);

    // None of that has poisoned anything.
    add::run(&device, 2, &readable, &mut ours, ENDS, 5)?;
    assert_eq!(ours.to_vec()?, [5, 0, 5]);
    Ok(())
}

#[test]
fn a_render_pass_draws_what_a_kernel_stored() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let pixels = ripples::animate(&application.device, &application.queue, 2)?;
    let (side, floor) = (ripples::SIDE as usize, ripples::chequerboard());
    let mut frame = vec![[ambidex::half::f16::ZERO; 4]; side * side];
    for at in (0..side * side).step_by(97) {
        let (y, x) = (at / side, at % side);
        let space = Space::cpu_xyz(x, y, 0, side, side, 1);
        let to = TextureMut::new(&mut frame, [side; 2]);
        ripples::ripple(&space, TextureRef::new(&floor, [16; 2]), to, 1.0 / 60.0);
        let want = TextureRef::<Rgba16Float, 2>::new(&frame, [side; 2]).load([y, x]);
        let got = TextureRef::<Rgba8UnormSrgb, 2>::new(&pixels, [side; 2]).load([y, x]);
        assert!(got.abs_diff_eq(want, 0.03), "{got} is not {want} at {at}");
    }
    Ok(())
}

#[test]
fn a_texture_may_be_larger_than_the_largest_buffer() -> Result<()> {
    let Some(application) = Application::small_bindings() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    // Its rows take 768 bytes with their padding, so segments of 1 MiB end within a row.
    let shape = [70, 41, 190];
    let texels = Vec::from_iter(0..shape.iter().product::<usize>() as u32);
    let mut from = Texture::<R32Uint, 3>::zeros(&device, shape)?;
    from.write(&texels)?;
    assert!(from.to_vec()? == texels);
    let mut to = Texture::zeros(&device, shape)?;
    add::run(&device, 1, &from, &mut to, &[[69, 40, 189]], 1)?;
    assert_eq!(to.to_vec()?.last(), Some(&(texels.len() as u32)));
    Ok(())
}

#[test]
fn the_limits_on_textures_are_named() -> Result<()> {
    #[kernel]
    fn five(_: &Space, mut all: [TextureMut<'_, R32Uint, 2>; 5], which: usize) {
        all[which].store([0, 0], 1);
    }
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let error = Texture::<R8Unorm, 2>::zeros(&device, [1, 8193]).unwrap_err();
    assert_mentions(&error, &["[1, 8193]", "8192"]);
    let error = Texture::<R8Unorm, 3>::zeros(&device, [2049, 1, 1]).unwrap_err();
    assert_mentions(&error, &["2048"]);
    let error = five::prepare(&device).unwrap_err();
    assert_mentions(&error, &["5 textures to store to", "limit is 4"]);
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    Ok(())
}

#[test]
fn only_fast_math_uses_the_hardwares_filter() {
    const SAMPLER: Sampler<f32> = Sampler::Linear(Border::Wrap);
    #[kernel]
    fn exact(_: &Space, from: TextureRef<R16Float, 2>, at: &Vec2, out: &mut f32) {
        *out = from.sample(*at, SAMPLER);
    }
    #[kernel(fast_math)]
    fn fast(_: &Space, from: TextureRef<R16Float, 2>, at: &Vec2, out: &mut f32) {
        *out = from.sample(*at, SAMPLER);
    }
    each_gpu(|device| {
        let reads = |kernel: ambidex::Kernel| -> Result<_> {
            let code = kernel.listing(device)?.code;
            Ok(["textureLoad", "textureSampleLevel"].map(|call| code.matches(call).count()))
        };
        assert_eq!(
            (reads(exact::kernel())?, reads(fast::kernel())?),
            ([4, 0], [0, 1])
        );
        Ok(())
    });
}

#[test]
fn an_export_binds_textures() -> Result<()> {
    let features = wgpu::Features::empty();
    let bytes = add::kernel::<R8Uint, 2>().export(1, features)?;
    assert_eq!(bytes.textures().len(), 1);
    assert_eq!(
        bytes.bindings()[0].resource,
        ExportResource::Argument("to".into())
    );

    let export = add::kernel::<R32Uint, 2>().export(1, features)?;
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    // Both shapes, and then the amount.
    let values = [bytemuck::bytes_of(&[1usize, 3, 1, 3]), &5u32.to_le_bytes()].concat();
    let plan = export.dispatch(2, &[3, 3, 2], &values)?;
    let from = application.row(COPIES | Usage::TEXTURE_BINDING);
    application.write_row(&from, [1, 2, 3]);
    let to = application.row(COPIES | Usage::STORAGE_BINDING);

    let contents = |resource| match resource {
        ExportResource::Argument(_) => bytemuck::bytes_of(ENDS).to_vec(),
        ExportResource::Params => plan.params.clone(),
        ExportResource::Constants(bytes) => bytes,
        ExportResource::Status(bytes) => vec![0; bytes],
    };
    let buffers: Vec<_> = (export.bindings().into_iter())
        .map(|it| (it.binding, application.buffer(&contents(it.resource))))
        .collect();
    let views: Vec<_> = (export.textures().into_iter())
        .map(|it| (it.binding, if it.name == "from" { &from } else { &to }))
        .map(|(binding, texture)| (binding, texture.create_view(&Default::default())))
        .collect();
    let entry = |binding, resource| wgpu::BindGroupEntry { binding, resource };
    let entries: Vec<_> = (buffers
        .iter()
        .map(|(at, it)| entry(*at, it.as_entire_binding())))
    .chain((views.iter()).map(|(at, it)| entry(*at, wgpu::BindingResource::TextureView(it))))
    .collect();
    crate::interop::run_export(&application, &export, &entries, plan.workgroups);
    assert_eq!(application.read_row(&to), [6, 0, 8]);
    Ok(())
}
