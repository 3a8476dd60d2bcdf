//! Random work on textures of random shapes, against the plain functions: launch by launch, in a
//! flow, and on a split device.

use crate::{common::*, points};
use ambidex::{
    Border, Filterable, Format, Result, Sampler, Texture, TextureMut, TextureRef,
    format::*,
    glam::{Vec2, Vec4, vec2},
    prelude::*,
};
use fastrand::Rng;
use std::{fmt::Debug, ops::Range};

const TEXTURES: usize = 3;

#[portable]
#[derive(Clone, Copy)]
struct Warp<T> {
    sampler: Sampler<T>,
    border: Border<T>,
    /// In 64ths, so that no device rounds a position.
    step: [i32; 2],
    /// Points on these diagonals store nothing.
    gaps: u32,
}

/// Its reads are in a branch, in a loop whose turns differ, and after an early return.
#[kernel]
fn warp<F: Format<Value: Filterable>>(
    space: &Space,
    from: TextureRef<'_, F, 2>,
    mut to: TextureMut<'_, F, 2>,
    how: Warp<F::Value>,
) {
    let [x, y] = [space.x as i32, space.y as i32];
    if how.gaps >> ((x + y) % 32) & 1 == 1 {
        return;
    }
    let [height, width] = from.shape();
    let mut value = from.load([space.y % height, space.x % width]);
    for turn in 0..(x + 2 * y) % 4 {
        let along = [x * how.step[0] + y * turn, y * how.step[1] - x];
        if (x + turn) % 3 == 0 {
            value = from.at([along[1] as isize, along[0] as isize], how.border);
        } else {
            let position = vec2(along[0] as f32, along[1] as f32) * (1.0 / 64.0);
            value = from.sample(position, how.sampler);
        }
    }
    to.store([space.y, space.size_x - 1 - space.x], value);
}

enum Step<F: Format> {
    Warp {
        from: usize,
        rows: Range<usize>,
        how: Warp<F::Value>,
    },
    Fill(F::Texel),
    Write(Vec<F::Texel>),
    /// Goes to another device and back.
    Travel,
}

struct Program<F: Format> {
    shapes: [[usize; 2]; TEXTURES],
    /// Each with the texture that it changes.
    steps: Vec<(usize, Step<F>)>,
}

impl<F: Format<Value: Filterable, Texel: Debug>> Program<F> {
    fn new(seed: u64, value: fn(&mut Rng) -> F::Value) -> Self {
        let random = &mut Rng::with_seed(seed);
        let texel = |random: &mut Rng| crate::textures::store::<F>(value(random));
        let border = |random: &mut Rng| {
            let constant = Border::Constant(value(random));
            [
                Border::Clamp,
                Border::Wrap,
                Border::Mirror,
                Border::Reflect,
                constant,
            ][random.usize(..5)]
        };
        let shapes = [(); TEXTURES].map(|()| [random.usize(1..6), random.usize(1..=70)]);
        let mut steps = Vec::new();
        for number in 0..TEXTURES + 8 {
            let to = if number < TEXTURES {
                number
            } else {
                random.usize(..TEXTURES)
            };
            let [height, width] = shapes[to];
            let step = match random.u8(..10) {
                kind if kind == 0 || number < TEXTURES => {
                    Step::Write((0..height * width).map(|_| texel(random)).collect())
                }
                1 => Step::Fill(texel(random)),
                2 => Step::Travel,
                _ => Step::Warp {
                    from: (to + random.usize(1..TEXTURES)) % TEXTURES,
                    rows: if random.bool() {
                        0..height
                    } else {
                        random.usize(..height)..height
                    },
                    how: Warp {
                        sampler: [Sampler::Nearest, Sampler::Linear][random.usize(..2)](border(
                            random,
                        )),
                        border: border(random),
                        step: [random.i32(-9..9), random.i32(-40..40)],
                        gaps: random.u32(..) & random.u32(..),
                    },
                },
            };
            steps.push((to, step));
        }
        Self { shapes, steps }
    }

    fn plain(&self) -> [Vec<F::Texel>; TEXTURES] {
        let mut all = [const { Vec::new() }; TEXTURES];
        for (to, step) in &self.steps {
            let shape = self.shapes[*to];
            match step {
                Step::Fill(texel) => all[*to].fill(*texel),
                Step::Write(texels) => all[*to].clone_from(texels),
                Step::Travel => {}
                Step::Warp { from, rows, how } => {
                    let [source, target] = all.get_disjoint_mut([*from, *to]).unwrap();
                    let source = TextureRef::<F, 2>::new(source, self.shapes[*from]);
                    for space in points([shape[1], shape[0], 1]).filter(|it| rows.contains(&it.y)) {
                        warp(&space, source, TextureMut::new(target, shape), *how);
                    }
                }
            }
        }
        all
    }

    fn run(&self, device: &Device, all: &mut [Texture<F, 2>], launcher: &Device) -> Result<()> {
        for (to, step) in &self.steps {
            match step {
                Step::Fill(texel) => all[*to].fill(*texel)?,
                Step::Write(texels) => all[*to].write(texels)?,
                Step::Travel => {
                    all[*to] = all[*to].to_device(&Device::check())?.to_device(device)?
                }
                Step::Warp { from, rows, how } => {
                    let [from, to] = all.get_disjoint_mut([*from, *to]).unwrap();
                    warp::run(launcher, to.grid().part(rows.clone()), from, to, *how)?;
                }
            }
        }
        Ok(())
    }

    fn check(&self, seed: u64, device: &Device) -> Result<()> {
        let textures = self
            .shapes
            .iter()
            .map(|&shape| Texture::zeros(device, shape));
        let mut all = textures.collect::<Result<Vec<_>>>()?;
        if seed.is_multiple_of(2) {
            self.run(device, &mut all, device)?;
        } else {
            device.flow(|flow| self.run(device, &mut all, flow))?;
        }
        // A failing test shows this.
        println!("seed {seed}, on {device}");
        for (texture, want) in all.iter().zip(self.plain()) {
            assert_same(&texture.to_vec()?, &want);
        }
        Ok(())
    }
}

fn check<F: Format<Value: Filterable, Texel: Debug>>(value: fn(&mut Rng) -> F::Value) {
    each(|device| {
        let split = Device::split([device.clone(), Device::check()])?;
        for seed in seeds(6) {
            let device = if seed % 3 == 2 { &split } else { device };
            Program::<F>::new(seed, value).check(seed, device)?;
        }
        Ok(())
    });
}

/// Far enough from 0 that no blend is subnormal.
fn number(random: &mut Rng) -> f32 {
    0.01 + random.f32()
}

#[test]
fn one_channel() {
    check::<R32Float>(number);
}

#[test]
fn two_channels() {
    check::<Rg16Float>(|random| Vec2::from([(); 2].map(|()| number(random))));
}

#[test]
fn four_channels() {
    check::<Rgba8Unorm>(|random| Vec4::from([(); 4].map(|()| number(random))));
}
