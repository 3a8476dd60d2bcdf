//! Random flows of stencils, made to run in bands or tiles, against the same launches one by one.

use crate::{chains::forcing, common::*, random_words};
use ambidex::{
    __private::ForcedChains, Array, ArrayRef, Border, DeviceKind, Fusion, Result, Total, prelude::*,
};
use fastrand::Rng;

const IMAGES: usize = 4;

type Image = Array<u32, 2>;

#[portable]
fn mixed(a: u32, b: u32) -> u32 {
    a.wrapping_mul(0x9e37_79b9).rotate_left(13) ^ b
}

#[kernel]
fn shifted(space: &Space, a: ArrayRef<u32, 2>, out: &mut u32, shift: [isize; 2], border: u32) {
    let border = match border {
        0 => Border::Wrap,
        1 => Border::Mirror,
        2 => Border::Reflect,
        3 => Border::Constant(5),
        _ => Border::Clamp,
    };
    let [y, x] = [space.y as isize, space.x as isize];
    *out = mixed(
        a.at([y + shift[0], x + shift[1]], border),
        a[[space.y, space.x]],
    );
}

#[kernel]
fn cross(space: &Space, a: &[u32], b: &u32, out: &mut u32, seed: u32) {
    let i = space.index();
    let above = if space.y > 0 {
        a[i - space.size_x]
    } else {
        seed
    };
    let right = if space.x + 1 < space.size_x {
        a[i + 1]
    } else {
        *b
    };
    *out = mixed(mixed(above, right), *b);
}

#[kernel]
fn add_below(space: &Space, a: &[u32], total: &mut u32) {
    let row = (space.y + 2).min(space.size_y - 1);
    *total = total.wrapping_add(a[row * space.size_x + space.x]);
}

#[kernel]
fn keep_odd(_: &Space, a: &u32, out: &mut u32) {
    if *a % 2 == 1 {
        *out = *a;
    }
}

#[kernel]
fn shrink(space: &Space, a: ArrayRef<u32, 2>, out: &mut u32) {
    let [y, x] = [2 * space.y as isize, 2 * space.x as isize];
    *out = mixed(
        a.at([y - 1, x], Border::Clamp),
        a.at([y + 1, x + 1], Border::Clamp),
    );
}

#[kernel]
fn grow(space: &Space, a: ArrayRef<u32, 2>, out: &mut u32) {
    let [y, x] = [space.y as isize, space.x as isize];
    *out = mixed(
        a[[space.y / 2, space.x / 2]],
        a.at([(y + 1) / 2, (x + 3) / 2], Border::Clamp),
    );
}

#[kernel]
fn upside_down(space: &Space, a: ArrayRef<u32, 2>, out: &mut u32) {
    *out = a[[space.size_y - 1 - space.y, space.x]];
}

/// It writes one colour of a chessboard from the other, in place.
#[kernel]
fn relax(space: &Space, a: &[u32], out: &mut [u32], colour: usize) {
    let i = space.index();
    if space.y > 0 && (space.x + space.y) % 2 == colour {
        out[i] = mixed(out[i - space.size_x], a[i]);
    }
}

#[kernel]
fn add_up(_: &Space, a: &u32, total: &[Total<u32>]) {
    total[0].add(*a);
}

#[kernel]
fn fail(space: &Space, a: &u32, out: &mut u32, one_in: u32) {
    assert!(
        space.index() != 77 || !a.is_multiple_of(one_in),
        "the planned fault"
    );
    *out = *a;
}

fn step(device: &Device, images: &mut Vec<Image>, rng: &mut Rng, may_fault: bool) -> Result<()> {
    let target = rng.usize(..IMAGES);
    let mut out = images.remove(target);
    let shape @ [height, width] = out.shape();
    if rng.bool() {
        out = Array::zeros(device, shape)?;
    }
    // Mostly the latest, so that chains grow long.
    let a = &images[rng.usize(..IMAGES + 1).min(IMAGES - 2)];
    let b = &images[rng.usize(..IMAGES - 1)];
    let grid = [width, height];
    let launched = match rng.u32(..22) {
        0..3 => cross::run(device, grid, a, b, &mut out, rng.u32(..)),
        3 | 4 => add_below::run(device, grid, a, &mut out),
        5 => {
            let mut flat = out.into_buffer();
            let launched = keep_odd::run(device, width * height, a.buffer(), &mut flat);
            out = Array::new(flat, shape)?;
            launched
        }
        6 | 7 => {
            let mut small = Array::zeros(device, shape.map(|side| side.div_ceil(2)))?;
            let shrunk = shrink::run(device, small.grid(), a, &mut small);
            shrunk.and(grow::run(device, grid, &small, &mut out))
        }
        8 => upside_down::run(device, grid, a, &mut out),
        9 => {
            let mut inside = out.slice_mut([1..height - 1, 1..width - 1]);
            shifted::run(device, inside.grid(), a, &mut inside, [2, 1], 4)
        }
        12 | 13 => relax::run(device, grid, a, &mut out, rng.usize(..2)),
        14 => out.fill(rng.u32(..)),
        15 => out.copy_from(a),
        16 => add_up::run(device, grid, a, &mut out),
        17 => {
            let mut rows = out.slice_mut([3..height - 2, 0..width]);
            shifted::run(device, rows.grid(), a, &mut rows, [2, 1], 4)
        }
        10 | 11 if may_fault => fail::run(device, grid, a, &mut out, 2),
        _ => {
            // Few sets of numbers, as a kernel is staged for only a few.
            let (shift, border) = [
                ([1, -2], 0),
                ([-2, 1], 1),
                ([3, 0], 2),
                ([-1, 1], 3),
                ([1, 3], 4),
            ][rng.usize(..5)];
            shifted::run(device, grid, a, &mut out, shift, border)
        }
    };
    images.push(out);
    launched
}

/// Gives the images that it keeps.
fn program(device: &Device, seed: u64, errors: &mut Vec<ambidex::Error>) -> Result<Vec<Image>> {
    let mut rng = Rng::with_seed(seed);
    let shape = [43, 58];
    let upload = |number| Array::new(device.upload(&random_words(43 * 58, seed + number))?, shape);
    let mut images = (0..IMAGES as u64).map(upload).collect::<Result<Vec<_>>>()?;
    for _ in 0..8 {
        errors.extend(step(device, &mut images, &mut rng, seed.is_multiple_of(3)).err());
    }
    Ok(images.split_off(rng.usize(..IMAGES)))
}

/// With `None` for poison.
fn contents(images: &[Image]) -> Vec<Option<Vec<u32>>> {
    images.iter().map(|image| image.to_vec().ok()).collect()
}

#[test]
fn chains_match_their_launches_one_by_one() {
    each_compiled(|device| {
        let mut chained = 0;
        for seed in seeds(if is_gpu(device) { 4 } else { 15 }) {
            let mut rng = Rng::with_seed(seed);
            let way = if device.kind() == DeviceKind::Cpu && seed % 5 != 1 {
                ForcedChains::Bands {
                    strips: rng.usize(1..7),
                    band_points: rng.usize(1..400),
                }
            } else {
                ForcedChains::Tiles([8 << rng.u32(..2), 4 << rng.u32(..2), 1])
            };
            let mut errors = Vec::new();
            let expected = contents(&program(device, seed, &mut errors)?);
            errors.extend(device.sync().err());

            let mut images = Vec::new();
            let in_flow =
                |flow: &ambidex::Flow| program(flow, seed, &mut errors).map(|it| images = it);
            // A report waits for each pass, so only a plain flow meets poison that is on its way.
            if seed.is_multiple_of(3) {
                let ended = forcing(way, || device.flow(in_flow));
                errors.extend(ended.err());
            } else {
                let ((), report) = forcing(way, || device.explain(in_flow))?;
                let is_chain = |fusion| matches!(fusion, Fusion::Bands | Fusion::Tiles);
                chained += report
                    .passes
                    .iter()
                    .filter(|it| is_chain(it.fusion))
                    .count();
            }
            errors.extend(device.sync().err());
            assert!(contents(&images) == expected, "seed {seed}, with {way:?}");
            errors
                .iter()
                .for_each(|error| assert_mentions(error, &["the planned fault"]));
        }
        assert!(chained > 0, "no launches were chained");
        Ok(())
    });
}
