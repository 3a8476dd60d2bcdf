//! Textures and samplers as the arguments of a loaded shader.

use crate::{
    application::Application,
    common::{assert_close, assert_mentions, each_gpu, fault},
};
use ambidex::{
    Border, ParameterKind, Result, Sampler, Shader, ShaderKernel, Texture, TextureMut, TextureRef,
    format::*,
    glam::{Vec2, Vec4, vec2},
    prelude::*,
    wgpu::Features,
};

const SHADER: &str = "
@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var how: sampler;
@group(1) @binding(0) var<storage, read> places: array<vec2<f32>>;
@group(1) @binding(1) var row: texture_storage_2d<r32float, write>;

@compute @workgroup_size(1) fn sample(@builtin(global_invocation_id) id: vec3<u32>) {
    textureStore(row, id.xy, textureSampleLevel(image, how, places[id.x], 0));
}

@group(0) @binding(0) var steps: texture_3d<u32>;
@group(0) @binding(1) var totals: texture_storage_3d<r32uint, read_write>;
@group(0) @binding(2) var unused: texture_2d<f32>;

@compute @workgroup_size(1) fn add(@builtin(global_invocation_id) id: vec3<u32>) {
    textureStore(totals, id, textureLoad(totals, id) + textureLoad(steps, id, 0));
}";

fn entry(name: &str) -> ShaderKernel {
    Shader::from_wgsl(SHADER).unwrap().kernel(name).unwrap()
}

fn has(device: &Device, feature: Features) -> bool {
    device.wgpu().unwrap().0.features().contains(feature)
}

const PLACES: [Vec2; 4] = [
    vec2(0.4, 0.6),
    vec2(-0.2, 0.3),
    vec2(1.45, 0.1),
    vec2(0.9, 1.3),
];

#[test]
fn a_shader_samples_as_the_plain_function_does() {
    let texels = [0, 50, 100, 150, 200, 250];
    let plain = TextureRef::<R8Unorm, 2>::new(&texels, [2, 3]);
    let borders = [
        (Border::Clamp, Border::Clamp),
        (Border::Wrap, Border::Wrap),
        (Border::Reflect, Border::Reflect),
        (Border::Constant(Vec4::ZERO), Border::Constant(0.0)),
        (Border::Constant(Vec4::W), Border::Constant(0.0)),
        (Border::Constant(Vec4::ONE), Border::Constant(1.0)),
    ];
    let sample = entry("sample");
    each_gpu(|device| {
        let mut image = Texture::<R8Unorm, 2>::zeros(device, [2, 3])?;
        image.write(&texels)?;
        let mut row = Texture::<R32Float, 2>::zeros(device, [1, 4])?;
        for (border, of_red) in borders {
            for (sampler, of_red) in [
                (Sampler::Nearest(border), Sampler::Nearest(of_red)),
                (Sampler::Linear(border), Sampler::Linear(of_red)),
            ] {
                let launched = sample.run(device, 4, (&image, sampler, &PLACES, &mut row));
                if matches!(border, Border::Constant(_))
                    && !has(device, Features::ADDRESS_MODE_CLAMP_TO_BORDER)
                {
                    assert_mentions(&launched.unwrap_err(), &["`how`", "CLAMP_TO_BORDER"]);
                    continue;
                }
                launched?;
                assert_close(
                    &row.to_vec()?,
                    &PLACES.map(|at| plain.sample(at, of_red)),
                    0.02,
                );
            }
        }
        Ok(())
    });
}

#[test]
fn floats_are_filtered_only_with_the_feature() {
    let sample = entry("sample");
    each_gpu(|device| {
        let mut image = Texture::<R32Float, 2>::zeros(device, [1, 2])?;
        image.write(&[2.0, 6.0])?;
        let mut row = Texture::<R32Float, 2>::zeros(device, [1, 1])?;
        let mut at = |x, sampler| -> Result<_> {
            sample.run(device, 1, (&image, sampler, &[vec2(x, 0.5)], &mut row))?;
            row.to_vec()
        };
        assert_eq!(at(0.6, Sampler::Nearest(Border::Clamp))?, [6.0]);
        let blended = at(0.5, Sampler::Linear(Border::Clamp));
        if has(device, Features::FLOAT32_FILTERABLE) {
            assert_eq!(blended?, [4.0]);
        } else {
            assert_mentions(
                &blended.unwrap_err(),
                &["`image`", "R32Float", "FLOAT32_FILTERABLE"],
            );
        }
        Ok(())
    });
}

#[test]
fn samplers_and_immediates_are_told_apart() {
    let shader = Shader::from_wgsl(
        "@group(0) @binding(0) var image: texture_2d<u32>;
         @group(0) @binding(1) var how: sampler;
         @group(0) @binding(2) var<storage, read_write> corners: vec4<u32>;
         var<immediate> place: vec2<f32>;
         @compute @workgroup_size(1) fn main() { corners = textureGather(0, image, how, place); }",
    );
    let gather = shader.unwrap().kernel("main").unwrap();
    each_gpu(|device| {
        if has(device, Features::IMMEDIATES) {
            let mut image = Texture::<R8Uint, 2>::zeros(device, [2, 2])?;
            image.write(&[1, 2, 3, 4])?;
            let mut corners = [0u32; 4];
            let sampler = Sampler::Nearest(Border::Wrap);
            gather.run(
                device,
                1,
                (&image, sampler, &mut corners, &[vec2(1.0, 0.5)]),
            )?;
            assert_eq!(corners, [4, 3, 1, 2]);
        }
        Ok(())
    });
}

#[kernel]
fn set(_: &Space, mut to: TextureMut<R8Uint, 3>, place: &[usize; 3]) {
    to.store(*place, 7);
}

#[test]
fn a_shader_takes_a_kernels_texture_and_its_poison() {
    let add = entry("add");
    let kinds = Vec::from_iter(add.arguments().iter().map(|it| it.kind));
    assert_eq!(kinds, [ParameterKind::Texture, ParameterKind::TextureMut]);
    each_gpu(|device| {
        let mut steps = Texture::zeros(device, [2, 1, 2])?;
        let mut totals = Texture::<R32Uint, 3>::zeros(device, steps.shape())?;
        set::run(device, 1, &mut steps, &[[1, 0, 0]])?;
        for _ in 0..2 {
            add.run(device, steps.grid(), (&steps, &mut totals))?;
        }
        assert_eq!(totals.to_vec()?, [0, 0, 14, 0]);

        let failed = set::run(device, 1, &mut steps, &device.upload(&[[2, 0, 0]])?);
        let after = add.run(device, steps.grid(), (&steps, &mut totals));
        let error = fault(device, failed.and(after));
        assert_eq!(totals.to_vec(), Err(error));
        Ok(())
    });
}

#[test]
fn a_wrong_texture_or_sampler_gives_both_sides() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let device = &application.ambidex()?;
    let refused =
        |launched: Result<()>, texts: &[&str]| assert_mentions(&launched.unwrap_err(), texts);
    let add = entry("add");
    let mut totals = Texture::<R32Uint, 3>::zeros(device, [1; 3])?;
    let mut floats = Texture::<R32Float, 3>::zeros(device, [1; 3])?;
    let mut bytes = Texture::<R8Uint, 3>::zeros(device, [1; 3])?;
    let flat = Texture::<R8Uint, 2>::zeros(device, [1; 2])?;
    let nearest = Sampler::Nearest(Border::Clamp);
    refused(
        add.run(device, 1, (&floats, &mut totals)),
        &["texture_3d<u32>", "R32Float, 3"],
    );
    refused(
        add.run(device, 1, (&flat, &mut totals)),
        &["texture_3d<u32>", "R8Uint, 2"],
    );
    refused(
        add.run(device, 1, (&bytes, &mut floats)),
        &["`totals`", "r32uint", "R32Float"],
    );
    refused(
        add.run(device, 1, (&bytes, &totals)),
        &["`totals`", "`&mut`"],
    );
    refused(
        add.run(device, 1, (&mut bytes, &mut totals)),
        &["`steps`", "read-only"],
    );
    refused(
        add.run(device, 1, (&[1u32], &mut totals)),
        &["`steps`", "got a buffer"],
    );
    refused(
        add.run(device, 1, (nearest, &mut totals)),
        &["`steps`", "not a sampler"],
    );
    let again = device.wrap_texture::<R32Uint, 3>(&totals.lend()?)?;
    refused(
        add.run(device, 1, (&again, &mut totals)),
        &["`steps`", "`totals`", "same"],
    );
    let on_cpu = bytes.to_device(&Device::check())?;
    refused(
        add.run(device, 1, (&on_cpu, &mut totals)),
        &["`steps`", "to_device"],
    );

    let sample = entry("sample");
    let image = Texture::<R8Unorm, 2>::zeros(device, [1; 2])?;
    let mut row = Texture::<R32Float, 2>::zeros(device, [1; 2])?;
    let mirror = Sampler::Linear(Border::Mirror);
    refused(
        sample.run(device, 1, (&image, mirror, &PLACES, &mut row)),
        &["`how`", "Mirror"],
    );
    refused(
        sample.run(device, 1, (&image, &image, &PLACES, &mut row)),
        &["`how`", "`sampler`"],
    );
    refused(
        sample.run(device, 1, (&image, nearest, &image, &mut row)),
        &["`places`", "is a buffer"],
    );

    // None of that has poisoned anything.
    assert_eq!((totals.to_vec()?, row.to_vec()?), (vec![0], vec![0.0]));
    Ok(())
}
