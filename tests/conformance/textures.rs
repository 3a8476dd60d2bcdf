//! Textures: each format, each sampler, and what all parameters do.

use crate::{common::*, points, random_words};
use ambidex::{
    Array, Border, ErrorKind, Filterable, Format, ParameterKind, Result, Sampler, Texture,
    TextureMut, TextureRef, Total, bytemuck,
    format::*,
    glam::{Vec2, Vec3, Vec4, vec2, vec3, vec4},
    half::f16,
    prelude::*,
};
use std::fmt::Debug;

fn texture<F: Format, const N: usize>(
    device: &Device,
    shape: [usize; N],
    texels: &[F::Texel],
) -> Result<Texture<F, N>> {
    let mut texture = Texture::zeros(device, shape)?;
    texture.write(texels)?;
    Ok(texture)
}

/// Seeded bytes, as any type.
fn noise<T: bytemuck::Pod>(count: usize, seed: u64) -> Vec<T> {
    let words = random_words((count * size_of::<T>()).div_ceil(4), seed);
    bytemuck::pod_collect_to_vec(&bytemuck::cast_slice::<_, u8>(&words)[..count * size_of::<T>()])
}

fn load<F: Format>(texel: F::Texel) -> F::Value {
    TextureRef::<F, 2>::new(&[texel], [1, 1]).load([0, 0])
}

pub fn store<F: Format>(value: F::Value) -> F::Texel {
    let mut texel = [bytemuck::Zeroable::zeroed()];
    TextureMut::<F, 2>::new(&mut texel, [1, 1]).store([0, 0], value);
    texel[0]
}

fn srgb_curve(encoded: f64) -> f64 {
    match encoded {
        ..=0.04045 => encoded / 12.92,
        _ => ((encoded + 0.055) / 1.055).powf(2.4),
    }
}

#[test]
fn the_plain_conversions_are_the_standard_ones() {
    for byte in 0..=255u8 {
        assert_eq!(load::<R8Unorm>(byte), f32::from(byte) / 255.0);
        let signed = byte as i8;
        assert_eq!(
            load::<R8Snorm>(signed),
            (f32::from(signed) / 127.0).max(-1.0)
        );
        let colour = load::<Rgba8UnormSrgb>([byte; 4]);
        assert_eq!(colour.x, srgb_curve(f64::from(byte) / 255.0) as f32);
        assert_eq!(colour.w, f32::from(byte) / 255.0);
        assert_eq!(store::<Rgba8UnormSrgb>(colour), [byte; 4]);
    }
    for byte in 0..255u8 {
        let halfway = srgb_curve((f64::from(byte) + 0.5) / 255.0) as f32;
        let stored = store::<Rgba8UnormSrgb>(vec4(halfway.next_down(), halfway, 0.0, 0.0));
        assert_eq!(stored[..2], [byte, byte + 1]);
    }
    let wild = vec4(f32::NAN, -3.0, f32::INFINITY, 0.5);
    assert_eq!(store::<Rgba8Unorm>(wild), [0, 0, 255, 128]);
    assert_eq!(store::<Bgra8UnormSrgb>(wild), [255, 0, 0, 128]);
    assert_eq!(store::<Rgba8Snorm>(wild), [0, -127, 127, 64]);
    assert_eq!(load::<Bgra8Unorm>([255, 0, 0, 0]), Vec4::Z);
    assert_eq!((store::<R8Uint>(256), store::<R8Sint>(-129)), (255, -128));
}

#[test]
fn the_plain_sampler_has_texel_centres_at_halves() {
    let row = TextureRef::<R32Float, 2>::new(&[1.0, 2.0, 4.0, 8.0], [1, 4]);
    let at = |x: f32, sampler| row.sample(vec2(x / 4.0, 0.5), sampler);
    assert_eq!(at(1.5, Sampler::Linear(Border::Clamp)), 2.0);
    assert_eq!(at(1.75, Sampler::Linear(Border::Clamp)), 2.5);
    assert_eq!(at(1.99, Sampler::Nearest(Border::Clamp)), 2.0);
    assert_eq!(at(2.0, Sampler::Nearest(Border::Clamp)), 4.0);
    for (border, at_the_edge, further) in [
        (Border::Clamp, 1.0, 1.0),
        (Border::Wrap, 4.5, 4.0),
        (Border::Reflect, 1.0, 2.0),
        (Border::Mirror, 1.5, 4.0),
        (Border::Constant(9.0), 5.0, 9.0),
    ] {
        assert_eq!(at(0.0, Sampler::Linear(border)), at_the_edge);
        assert_eq!(at(-1.5, Sampler::Nearest(border)), further);
    }
    let cube = TextureRef::<R32Float, 3>::new(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], [2; 3]);
    let value = cube.sample(vec3(0.75, 0.25, 0.5), Sampler::Linear(Border::Clamp));
    assert_eq!(value, 3.0);
}

#[kernel]
fn load_and_store<F: Format>(
    space: &Space,
    from: TextureRef<'_, F, 2>,
    loaded: &mut F::Value,
    value: &F::Value,
    mut to: TextureMut<'_, F, 2>,
) {
    let index = [space.y, space.x];
    *loaded = from.load(index);
    if space.x != 3 {
        to.store(index, *value);
    }
}

/// The width is odd, so that rows need padding.
const SHAPE: [usize; 2] = [7, 37];
const TEXELS: usize = SHAPE[0] * SHAPE[1];

/// `channels` and `numbers` are repeated to fill the texture, and the values that are stored.
fn check_format<F: Format<Texel: Debug, Value: Debug>, C: bytemuck::Pod, V: bytemuck::Pod>(
    channels: &[C],
    numbers: &[V],
) {
    fn repeated<T: bytemuck::Pod, Part: bytemuck::Pod>(parts: &[Part]) -> Vec<T> {
        let count = TEXELS * size_of::<T>() / size_of::<Part>();
        let parts: Vec<_> = parts.iter().copied().cycle().take(count).collect();
        bytemuck::pod_collect_to_vec(&parts)
    }
    let texels: Vec<F::Texel> = repeated(channels);
    let values: Vec<F::Value> = repeated(numbers);
    let (mut want_loaded, mut want_stored) = (values.clone(), texels.clone());
    for (at, space) in points([SHAPE[1], SHAPE[0], 1]).enumerate() {
        let from = TextureRef::<F, 2>::new(&texels, SHAPE);
        let to = TextureMut::new(&mut want_stored, SHAPE);
        load_and_store(&space, from, &mut want_loaded[at], &values[at], to);
    }
    each(|device| {
        let from = texture::<F, 2>(device, SHAPE, &texels)?;
        let mut to = from.to_device(device)?;
        assert_same(&to.to_vec()?, &texels);
        let mut loaded = values.clone();
        load_and_store::run(device, from.grid(), &from, &mut loaded, &values, &mut to)?;
        assert_same(&loaded, &want_loaded);
        assert_same(&to.to_vec()?, &want_stored);
        Ok(())
    });
}

macro_rules! check_formats {
    ($channels:expr, $numbers:expr; $($format:ident)*) => {
        $(check_format::<$format, _, _>($channels, $numbers);)*
    };
}

/// Each byte, in each channel.
fn bytes() -> Vec<u8> {
    (0..=255).chain([77]).collect()
}

#[test]
fn normalised_formats_load_and_store_as_the_plain_function() {
    let mut numbers = vec![
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        -1.5,
        -1.0,
        1.0,
        7.0,
    ];
    numbers.extend((0..=510).step_by(3).map(|halves| halves as f32 / 510.0));
    numbers.extend((-254..=254).step_by(7).map(|halves| halves as f32 / 254.0));
    check_formats!(&bytes(), &numbers; R8Unorm Rg8Unorm Rgba8Unorm Bgra8Unorm);
    check_formats!(&bytes(), &numbers; R8Snorm Rg8Snorm Rgba8Snorm);

    let halfway = |byte: u8| srgb_curve((f64::from(byte) + 0.5) / 255.0) as f32;
    numbers.extend((0..255).map(halfway).flat_map(|at| [at.next_down(), at]));
    check_formats!(&bytes(), &numbers; Rgba8UnormSrgb Bgra8UnormSrgb);
}

#[test]
fn integer_formats_load_and_store_as_the_plain_function() {
    let numbers: Vec<i32> = (-300..300).step_by(3).chain([i32::MIN, i32::MAX]).collect();
    check_formats!(&bytes(), &numbers; R8Uint Rg8Uint Rgba8Uint R8Sint Rg8Sint Rgba8Sint);
    let words = random_words(501, 1);
    check_formats!(&words, &numbers; R32Uint Rg32Uint Rgba32Uint R32Sint Rg32Sint Rgba32Sint);
}

#[test]
fn float_formats_load_and_store_as_the_plain_function() {
    // A GPU may flush subnormal numbers, and change a NaN's bits.
    let mut numbers = vec![
        0.0,
        -0.0,
        f32::INFINITY,
        65504.0,
        65520.0,
        -1e30,
        2049.0,
        2051.0,
    ];
    numbers.extend(noise::<i16>(301, 2).iter().map(|&n| f32::from(n) / 77.0));
    let halves: Vec<_> = numbers.iter().map(|&x| f16::from_f32(x)).collect();
    check_formats!(&halves, &numbers; R16Float Rg16Float Rgba16Float);
    check_formats!(&numbers, &numbers; R32Float Rg32Float Rgba32Float);
}

fn samplers<T: Copy>(outside: T) -> impl Iterator<Item = Sampler<T>> {
    use ambidex::Border::*;
    let borders = [Clamp, Wrap, Mirror, Reflect, Constant(outside)].into_iter();
    borders.flat_map(|border| [Sampler::Nearest(border), Sampler::Linear(border)])
}

/// Mostly in and around a texture, and then some that are far from it.
fn positions() -> Vec<Vec3> {
    let near = noise::<[i16; 3]>(300, 3).into_iter();
    let mut all: Vec<_> = near
        .map(|axes| Vec3::from(axes.map(|n| f32::from(n) / 14000.0 + 0.5)))
        .collect();
    all.extend([0.0, 1.0, 0.5, -1.0, 2.0].map(Vec3::splat));
    all.extend([77.3, -1e5, 1e30, f32::NEG_INFINITY, f32::NAN].map(|x| vec3(x, 0.3, x)));
    all
}
const NEAR_POSITIONS: usize = 305;

macro_rules! sampling_kernels {
    ($name:ident $(, $option:ident)?) => {
        #[kernel($($option)?)]
        fn $name<F: Format<Value: Filterable>>(
            _: &Space,
            image: TextureRef<'_, F, 2>,
            volume: TextureRef<'_, F, 3>,
            sampler: Sampler<F::Value>,
            at: &Vec3,
            out: &mut [F::Value; 2],
        ) {
            *out = [image.sample(at.truncate(), sampler), volume.sample(*at, sampler)];
        }
    };
}
sampling_kernels!(sample_exactly);
sampling_kernels!(sample_fast, fast_math);

/// `texels` are 60, and their values are within 1 of each other.
fn check_samplers<F: Format<Value: Filterable + Debug>>(texels: &[F::Texel], outside: F::Value) {
    let positions = positions();
    each(|device| {
        let image = texture::<F, 2>(device, [6, 10], texels)?;
        let volume = texture::<F, 3>(device, [3, 4, 5], texels)?;
        for sampler in samplers(outside) {
            let mut want = vec![[outside; 2]; positions.len()];
            for (at, out) in positions.iter().zip(&mut want) {
                let image = TextureRef::<F, 2>::new(texels, [6, 10]);
                let volume = TextureRef::new(texels, [3, 4, 5]);
                sample_exactly(&Space::cpu_x(0, 1), image, volume, sampler, at, out);
            }
            let mut got = vec![[outside; 2]; positions.len()];
            let grid = positions.len();
            sample_exactly::run(device, grid, &image, &volume, sampler, &positions, &mut got)?;
            assert_same(&got, &want);

            sample_fast::run(device, grid, &image, &volume, sampler, &positions, &mut got)?;
            let [got, want] = [&got, &want].map(|all| bytemuck::cast_slice(&all[..NEAR_POSITIONS]));
            assert_close(got, want, 0.02);
        }
        Ok(())
    });
}

#[test]
fn a_sample_is_the_plain_functions_and_fast_math_comes_close() {
    let outside = vec4(0.25, 0.5, 0.75, 1.0);
    check_samplers::<Rgba8UnormSrgb>(&noise(60, 4), outside);
    check_samplers::<Rg8Unorm>(&noise(60, 5), vec2(0.1, 0.9));
    check_samplers::<R32Float>(&crate::random_floats(60, 6), 0.3);
}

#[kernel]
fn shift(space: &Space, from: TextureRef<R8Uint, 3>, mut to: TextureMut<R32Uint, 3>, by: isize) {
    let [z, y, x] = [space.z, space.y, space.x].map(|axis| axis as isize - by);
    let sum = from.at([z, y, x], Border::Wrap) + from.at([z, y, x], Border::Constant(1000));
    to.store([space.z, space.y, space.x], sum);
}

#[test]
fn volumes_have_borders_and_run_in_parts() {
    let shape = [4, 3, 5];
    let texels = noise(60, 7);
    let mut want = vec![0; 60];
    for space in points([5, 3, 4]).filter(|space| space.z >= 1) {
        let from = TextureRef::new(&texels, shape);
        shift(&space, from, TextureMut::new(&mut want, shape), 2);
    }
    let check = |device: &Device| {
        let from = texture(device, shape, &texels)?;
        let mut to = Texture::zeros(device, shape)?;
        for part in [1..3, 3..4] {
            shift::run(device, from.grid().part(part), &from, &mut to, 2)?;
        }
        assert_eq!(to.to_array()?.to_vec()?, want);
        Ok(())
    };
    each(|device| {
        check(device)?;
        check(&Device::split([device.clone(), Device::check()])?)
    });
}

#[kernel]
fn paint<F: Format>(_: &Space, mut to: TextureMut<'_, F, 2>, place: &[usize; 2], value: F::Value) {
    to.store(*place, value);
}

#[kernel]
fn peek(_: &Space, from: TextureRef<R32Float, 2>, place: &[usize; 2], out: &mut f32) {
    *out = from.load(*place);
}

#[test]
fn a_fault_poisons_a_texture_until_it_is_overwritten() {
    each(|device| {
        let mut floats = Texture::<R32Float, 2>::zeros(device, [2, 3])?;
        let mut out = device.zeros(1)?;
        let error = fault(device, peek::run(device, 1, &floats, &[[0, 3]], &mut out));
        assert_mentions(&error, &["axis 1: the len is 3 but the index is 3"]);
        assert_eq!(error.file(), Some(file!()));

        // It comes from an array, and goes on to a launch.
        let poisoned = Array::new(out, [1, 1])?;
        let copied = floats.copy_from(&poisoned.broadcast([2, 3]));
        assert_eq!(copied.and_then(|()| floats.to_vec()), Err(error.clone()));
        let peeked = peek::run(device, 1, &floats, &[[0, 0]], &mut [0.0]);
        assert_eq!(peeked, Err(error));
        floats.fill(1.0)?;
        assert_eq!(floats.to_vec()?, [1.0; 6]);

        let mut bytes = Texture::<R8Uint, 2>::zeros(device, [2, 3])?;
        let error = fault(device, paint::run(device, 1, &mut bytes, &[[2, 0]], 7));
        assert_mentions(&error, &["axis 0: the len is 2 but the index is 2"]);
        assert_eq!(bytes.to_vec(), Err(error));
        bytes.write(&[1, 2, 3, 4, 5, 6])?;
        assert_eq!(bytes.to_vec()?, [1, 2, 3, 4, 5, 6]);
        Ok(())
    });
}

#[test]
fn two_stores_to_one_texel_are_a_race() {
    let check = Device::check();
    let mut to = Texture::<Rgba8Unorm, 2>::zeros(&check, [2, 3]).unwrap();
    let error = paint::run(&check, 2, &mut to, &[[1, 2], [1, 2]], Vec4::ONE).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Race);
    assert_mentions(&error, &["`paint`", "to", file!()]);
}

#[kernel]
fn brighten<F: Format<Value = f32>>(
    space: &Space,
    from: TextureRef<'_, F, 2>,
    mut to: TextureMut<'_, F, 2>,
) {
    let [y, x] = [space.y as isize, space.x as isize];
    to.store([space.y, space.x], from.at([y, x - 1], Border::Wrap) + 1.0);
}

fn check_flow<F: Format<Value = f32, Texel: Debug>>() {
    let row = |values: [f32; 3]| values.map(store::<F>);
    each(|device| {
        let mut a = texture::<F, 2>(device, [1, 3], &row([0.0, 10.0, 20.0]))?;
        device.flow(|flow| {
            let mut b = Texture::zeros(flow, [1, 3])?;
            for _ in 0..2 {
                brighten::run(flow, a.grid(), &a, &mut b)?;
                brighten::run(flow, a.grid(), &b, &mut a)?;
            }
            assert_same(&b.to_vec()?, &row([3.0, 13.0, 23.0]));
            brighten::run(flow, a.grid(), &a, &mut b)?;
            a.fill(store::<F>(0.0))?;
            brighten::run(flow, a.grid(), &b, &mut a)
        })?;
        assert_same(&a.to_vec()?, &row([6.0, 16.0, 26.0]));
        Ok(())
    });
}

#[test]
fn a_flow_keeps_the_order_of_launches_and_copies() {
    check_flow::<R32Float>();
    check_flow::<R16Float>();
}

#[kernel]
fn number(space: &Space, out: &mut u32) {
    *out = space.index() as u32;
}

#[kernel]
fn keep(space: &Space, value: &u32, mut to: TextureMut<R8Uint, 2>) {
    to.store([space.y, space.x], *value);
}

#[kernel]
fn read_flipped(space: &Space, from: TextureRef<R8Uint, 2>, out: &mut u32) {
    *out += from.load([space.size_y - 1 - space.y, space.x]);
}

/// A GPU stores this format through a buffer, so there too the first two launches are one.
#[test]
fn textures_mix_with_per_point_buffers_in_a_flow_and_on_a_split_device() {
    let [h, w] = [9, 7];
    let check = |device: &Device| {
        let mut bytes = Texture::zeros(device, [h, w])?;
        let mut out = Array::zeros(device, [h, w])?;
        device.flow(|flow| {
            let mut numbers = flow.zeros(h * w)?;
            number::run(flow, [w, h], &mut numbers)?;
            keep::run(flow, [w, h], &numbers, &mut bytes)?;
            number::run(flow, [w, h], &mut out)?;
            read_flipped::run(flow, [w, h], &bytes, &mut out)
        })?;
        assert_eq!(bytes.to_vec()?, Vec::from_iter(0..(h * w) as u8));
        let want = (0..h * w).map(|at| ((h - 1) * w + 2 * (at % w)) as u32);
        assert_eq!(out.to_vec()?, Vec::from_iter(want));
        Ok(())
    };
    each(|device| {
        check(device)?;
        check(&Device::split([device.clone(), Device::check()])?)
    });
}

#[test]
fn texels_are_added_to_totals() {
    #[kernel]
    fn measure(
        space: &Space,
        from: TextureRef<R8Uint, 2>,
        sum: &[Total<f32>],
        counts: &[Total<u8>],
    ) {
        let texel = from.load([space.y, space.x]);
        sum[0].add(texel as f32);
        counts[texel as usize % 2].add(1);
    }
    each(|device| {
        let from = texture(device, [3, 5], &Vec::from_iter(0..15))?;
        let mut sum = [0.0];
        let mut counts = [0; 2];
        measure::run(device, from.grid(), &from, &mut sum, &mut counts)?;
        assert_eq!((sum, counts), ([105.0], [8, 7]));
        Ok(())
    });
}

#[portable]
#[derive(ambidex::Parameter)]
struct Material<'a> {
    layers: [TextureRef<'a, Rgba8Unorm, 2>; 2],
    mask: Option<TextureRef<'a, R8Unorm, 2>>,
    sampler: Sampler<Vec4>,
}

#[kernel]
fn shade(space: &Space, material: Material<'_>, out: &mut Vec4) {
    let at = Vec2::splat(0.5);
    *out = material.layers[space.x % 2].sample(at, material.sampler);
    if let Some(mask) = material.mask {
        *out *= mask.load([0, 0]);
    }
}

#[test]
fn a_kernel_may_choose_among_the_textures_of_a_record() {
    each(|device| {
        let red = texture(device, [1, 1], &[[255, 0, 0, 0]])?;
        let green = texture(device, [2, 1], &[[0, 255, 0, 0], [0; 4]])?;
        let mask = texture(device, [1, 1], &[51])?;
        for (mask, factor) in [(None, 1.0), (Some(&mask), 0.2)] {
            let material = MaterialArgs {
                layers: [&red, &green],
                mask,
                sampler: Sampler::Linear(Border::Clamp),
            };
            let mut out = [Vec4::ZERO; 2];
            shade::run(device, 2, material, &mut out)?;
            assert_eq!(out, [Vec4::X * factor, Vec4::Y * 0.5 * factor]);
        }
        Ok(())
    });
}

#[test]
fn cells_take_turns_on_a_texel_across_a_barrier() {
    #[kernel]
    fn overwrite(space: &Space, mut to: TextureMut<R32Uint, 2>) {
        to.store([0, space.x], 1);
        space.sync();
        to.store([0, 63 - space.x], space.x as u32);
    }
    each(|device| {
        let mut to = Texture::zeros(device, [1, 64])?;
        overwrite::run(device, Grid::new(64).tile(64), &mut to)?;
        assert_eq!(to.to_vec()?, Vec::from_iter((0..64).rev()));
        Ok(())
    });
}

#[test]
fn a_wrong_shape_rank_or_device_gives_both_sides() {
    each(|device| {
        let array = Array::<f32, 2>::zeros(device, [2, 3])?;
        let error = Texture::<R32Float, 3>::upload(device, &array).unwrap_err();
        assert_mentions(&error, &["[2, 3]", "rank 2", "rank 3"]);
        let error = Texture::<R32Float, 2>::zeros(device, [0, 3]).unwrap_err();
        assert_mentions(&error, &["[0, 3]", "empty"]);
        let error = Texture::<R32Float, 1>::zeros(device, [3]).unwrap_err();
        assert_mentions(&error, &["[3]", "2 or 3 axes"]);
        assert!(Texture::<R32Float, 2>::zeros(device, [usize::MAX, 2]).is_err());

        let mut texture = Texture::<R32Float, 2>::upload(device, &array.permute([1, 0]))?;
        texture.fill(5.0)?;
        assert_mentions(
            &texture.copy_from(&array).unwrap_err(),
            &["[2, 3]", "[3, 2]"],
        );
        assert_mentions(&texture.write(&[0.0; 5]).unwrap_err(), &["5", "6"]);
        assert_eq!(texture.to_vec()?, [5.0; 6]);

        let check = Device::check();
        if *device != check {
            let error = peek::run(&check, 1, &texture, &[[0, 0]], &mut [0.0]).unwrap_err();
            assert_mentions(&error, &["`from`", device.name(), "to_device"]);
        }
        let mut out = [0.0];
        peek::run(&check, 1, &texture.to_device(&check)?, &[[2, 1]], &mut out)?;
        assert_eq!(out, [5.0]);
        Ok(())
    });
}

#[test]
fn reflection_names_the_format() {
    let arguments = brighten::kernel::<R16Float>().arguments().unwrap();
    let textures = [&arguments[0], &arguments[2]].map(|it| (it.kind, &*it.element, it.size));
    let kinds = [ParameterKind::Texture, ParameterKind::TextureMut];
    assert_eq!(textures, kinds.map(|kind| (kind, "R16Float", 2)));
}

#[cfg(feature = "image")]
#[test]
fn images_of_any_width_go_there_and_back() {
    each(|device| {
        for width in [1, 3, 64, 65] {
            let photo =
                image::RgbaImage::from_vec(width, 3, noise(12 * width as usize, 8)).unwrap();
            let texture = Texture::<Rgba8UnormSrgb, 2>::upload(device, &photo)?;
            assert_eq!(texture.shape(), [3, width as usize]);
            assert_eq!(texture.to_image()?, photo);
            let grey = image::GrayImage::from_vec(width, 3, noise(3 * width as usize, 9)).unwrap();
            assert_eq!(
                Texture::<R8Unorm, 2>::upload(device, &grey)?.to_image()?,
                grey
            );
        }
        Ok(())
    });
}
