//! A bilinear warp from one texture to another, against the same by hand on a slice, and against
//! CUDA's texture fetch.

use crate::cases::Scale;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::peers::{GpuPeer, Launch};
use crate::harness::report::{Table, speedup, time};
use crate::harness::timing::Contender;
use crate::harness::{Bench, Entry, Kind, Result};
use ambidex::format::{R32Float, Rgba8Unorm};
use ambidex::glam::{Vec2, Vec4, vec2};
use ambidex::prelude::*;
use ambidex::{Border, Filterable, Format, Sampler, Texture, TextureMut, TextureRef};
use rayon::prelude::*;

/// The cosine and sine of 30°.
const TURN: Vec2 = vec2(0.866_025_4, 0.5);

#[portable]
fn position(space: &Space, turn: Vec2) -> Vec2 {
    let centre = vec2(space.x as f32, space.y as f32) + 0.5;
    let outward = centre / vec2(space.size_x as f32, space.size_y as f32) - 0.5;
    turn.rotate(outward) + 0.5
}

#[portable]
fn turned<F: Format<Value: Filterable>>(
    space: &Space,
    from: TextureRef<'_, F, 2>,
    turn: Vec2,
) -> F::Value {
    from.sample(position(space, turn), Sampler::Linear(Border::Wrap))
}

/// A format's conversions and blend, as one would write them without textures.
#[portable]
trait ByHand: Format<Value: Filterable> {
    fn unpacked(texel: Self::Texel) -> Self::Value;
    fn packed(value: Self::Value) -> Self::Texel;
    fn blended(low: Self::Value, high: Self::Value, weight: f32) -> Self::Value;
}

#[portable]
impl ByHand for R32Float {
    fn unpacked(texel: f32) -> f32 {
        texel
    }
    fn packed(value: f32) -> f32 {
        value
    }
    fn blended(low: f32, high: f32, weight: f32) -> f32 {
        low + (high - low) * weight
    }
}

#[portable]
impl ByHand for Rgba8Unorm {
    fn unpacked(texel: [u8; 4]) -> Vec4 {
        Vec4::from_array(texel.map(|byte| byte as f32)) * (1.0 / 255.0)
    }
    fn packed(value: Vec4) -> [u8; 4] {
        (value * 255.0 + 0.5)
            .to_array()
            .map(|channel| channel as u8)
    }
    fn blended(low: Vec4, high: Vec4, weight: f32) -> Vec4 {
        low + (high - low) * weight
    }
}

/// The two texels around a position on a wrapped axis, and the share of the second.
#[portable]
fn neighbours(position: f32, len: usize) -> (usize, usize, f32) {
    let in_texels = (position - position.floor()) * len as f32 + 0.5;
    let high = in_texels as usize;
    let low = if high == 0 { len - 1 } else { high - 1 };
    (
        low,
        if high == len { 0 } else { high },
        in_texels - high as f32,
    )
}

#[kernel]
fn by_hand<F: ByHand>(space: &Space, from: &[F::Texel], to: &mut F::Texel, turn: Vec2) {
    let at = position(space, turn);
    let (left, right, across) = neighbours(at.x, space.size_x);
    let (top, bottom, down) = neighbours(at.y, space.size_y);
    let texel = |y: usize, x: usize| F::unpacked(from[y * space.size_x + x]);
    let row = |y: usize| F::blended(texel(y, left), texel(y, right), across);
    *to = F::packed(F::blended(row(top), row(bottom), down));
}

/// It writes linear memory, as the CUDA kernel does.
#[kernel(fast_math)]
fn fast_to_buffer<F: ByHand>(
    space: &Space,
    from: TextureRef<'_, F, 2>,
    to: &mut F::Texel,
    turn: Vec2,
) {
    *to = F::packed(turned(space, from, turn));
}

#[kernel]
fn exact<F: Format<Value: Filterable>>(
    space: &Space,
    from: TextureRef<'_, F, 2>,
    mut to: TextureMut<'_, F, 2>,
    turn: Vec2,
) {
    to.store([space.y, space.x], turned(space, from, turn));
}

#[kernel(fast_math)]
fn fast<F: Format<Value: Filterable>>(
    space: &Space,
    from: TextureRef<'_, F, 2>,
    mut to: TextureMut<'_, F, 2>,
    turn: Vec2,
) {
    to.store([space.y, space.x], turned(space, from, turn));
}

/// A square of noise, and what the plain function makes of it.
struct Warp<F: Format> {
    side: usize,
    texels: Vec<F::Texel>,
    expected: Vec<F::Texel>,
    /// It allows for the hardware's filter, whose weights have 8 bits.
    tolerance: Tolerance,
}

impl<F: ByHand> Warp<F> {
    fn new(side: usize, tolerance: Tolerance, texel: fn(&mut fastrand::Rng) -> F::Texel) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let texels: Vec<_> = (0..side * side).map(|_| texel(&mut rng)).collect();
        let mut expected = texels.clone();
        let from = TextureRef::<F, 2>::new(&texels, [side; 2]);
        expected
            .par_chunks_mut(side)
            .enumerate()
            .for_each(|(y, row)| {
                let mut row = TextureMut::<F, 2>::new(row, [1, side]);
                for x in 0..side {
                    row.store(
                        [0, x],
                        turned(&Space::cpu_xyz(x, y, 0, side, side, 1), from, TURN),
                    );
                }
            });
        Self {
            side,
            texels,
            expected,
            tolerance,
        }
    }

    fn check(&self, result: &[F::Texel]) -> Result<()> {
        let expected = bytemuck::cast_slice(&self.expected);
        self.tolerance.check(bytemuck::cast_slice(result), expected)
    }

    fn texture(&self, device: &Device) -> Result<Texture<F, 2>> {
        let mut texture = Texture::zeros(device, [self.side; 2])?;
        texture.write(&self.texels)?;
        Ok(texture)
    }

    fn to_buffer<'a>(
        &self,
        device: &'a Device,
        run: impl Fn(Grid, &mut Buffer<F::Texel>) -> ambidex::Result<()> + 'a,
    ) -> Result<Contender<'a>> {
        let size = [self.side; 2];
        let mut to = device.zeros(self.texels.len())?;
        run(size.into(), &mut to)?;
        self.check(&to.to_vec()?)?;
        Ok(Contender::queued(
            move || Ok(run(size.into(), &mut to)?),
            || Ok(device.sync()?),
        ))
    }

    fn ambidex<'a>(&self, device: &'a Device, is_fast: bool) -> Result<Contender<'a>> {
        let from = self.texture(device)?;
        let mut to = Texture::zeros(device, from.shape())?;
        let launch = if is_fast { fast::run } else { exact::run };
        let run = move |to: &mut Texture<F, 2>| launch(device, from.grid(), &from, to, TURN);
        run(&mut to)?;
        self.check(&to.to_vec()?)?;
        Ok(Contender::queued(
            move || Ok(run(&mut to)?),
            || Ok(device.sync()?),
        ))
    }

    fn cuda(&self, bench: &Bench, peer: GpuPeer, name: &str) -> Result<Contender<'static>> {
        let kernel = peer.kernel(name)?;
        let bytes = bytemuck::cast_slice(&self.texels);
        let memory = [peer.upload(bytes)?, peer.allocate(bytes.len())?];
        let handles = memory.each_ref().map(|buffer| buffer.handle);
        let launch = Launch {
            size: [self.side as i32, self.side as i32, 1],
            values: [TURN.x, TURN.y, 0.0, 0.0],
            ..Launch::default()
        };
        let run = move |block| {
            // SAFETY: these are the kernel's two buffers, which `memory` keeps alive.
            unsafe { kernel(&Launch { block, ..launch }, handles.as_ptr()) };
            Ok(())
        };
        let contender = |block| Contender::queued(move || run(block), move || peer.sync());
        let block = bench.timer.tune(&[64, 128, 256, 512, 1024], contender)?;
        let mut result = self.texels.clone();
        memory[1].read(bytemuck::cast_slice_mut(&mut result))?;
        self.check(&result)
            .map_err(|error| format!("peer: {error}"))?;
        let wait = move || {
            let _keep_alive = &memory;
            peer.sync()
        };
        Ok(Contender::queued(move || run(block), wait))
    }
}

fn row<F: ByHand>(
    (bench, kind, device): (&Bench, Kind, &Device),
    table: &Table,
    format: &str,
    warp: impl FnOnce(usize) -> Warp<F>,
) {
    let id = format.to_lowercase();
    bench.row(&format!("{}/textures/{id}", kind.id()), |row| {
        let is_small = kind == Kind::Gpu && Scale::gpu(bench).bytes < 16 << 20;
        let side = if is_small { 256 } else { kind.pick(4000, 8000) };
        let warp = warp(side);
        let peer = bench.peers.cuda_fast.filter(|_| kind == Kind::Gpu);
        let cuda: Entry = peer.map(|peer| warp.cuda(bench, peer, &format!("turn_{id}")));
        let [exact, fast] = [false, true].map(|is_fast| Some(warp.ambidex(device, is_fast)));
        let slice = device.upload(&warp.texels)?;
        let hand = warp.to_buffer(device, |grid, to| {
            by_hand::run::<F>(device, grid, &slice, to, TURN)
        });
        let texture = warp.texture(device)?;
        let linear = warp.to_buffer(device, |grid, to| {
            fast_to_buffer::run(device, grid, &texture, to, TURN)
        });
        let [exact, hand, fast, linear, cuda] =
            row.race([exact, Some(hand), fast, Some(linear), cuda])?;
        let cells = [
            time(exact),
            time(hand),
            speedup(exact, hand),
            time(fast),
            time(linear),
            time(cuda),
            speedup(fast, cuda),
        ];
        table.row(&format!("{side}² `{format}`"), &cells);
        Ok(())
    });
}

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let table = Table::new(
        bench,
        &format!("{} textures", kind.title()),
        &[
            "Bilinear warp",
            "Exact",
            "By hand",
            "ratio",
            "`fast_math`",
            "to a buffer",
            "CUDA",
            "ratio",
        ],
    );
    row::<R32Float>((bench, kind, device), &table, "R32Float", |side| {
        // The hardware's weights have 8 bits, and a place in the thousands is rounded too.
        Warp::new(side, Tolerance::approximate(Lane::F32, 0.02), |rng| {
            rng.f32()
        })
    });
    row::<Rgba8Unorm>((bench, kind, device), &table, "Rgba8Unorm", |side| {
        let texel = |rng: &mut fastrand::Rng| rng.u32(..).to_le_bytes();
        Warp::new(side, Tolerance::approximate(Lane::U8, 3.0), texel)
    });
}
