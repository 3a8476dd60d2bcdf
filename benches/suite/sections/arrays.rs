//! Arrays and their views, beside the same kernels with indices made by hand.

use crate::cases::Scale;
use crate::harness::report::{Table, speedup, time};
use crate::harness::timing::Contender;
use crate::harness::{Bench, Entry, Kind, Result};
use ambidex::{Array, ArrayRef, Border, prelude::*};

/// Indexed by a kernel's `BORDER`.
const BORDERS: [Border<f32>; 5] = [
    Border::Clamp,
    Border::Wrap,
    Border::Mirror,
    Border::Reflect,
    Border::Constant(0.0),
];

#[portable]
fn sum_of_box(space: &Space, at: impl Fn(isize, isize) -> f32) -> f32 {
    let mut sum = 0.0;
    for dy in -2..=2 {
        for dx in -2..=2 {
            sum += at(space.y as isize + dy, space.x as isize + dx);
        }
    }
    sum
}

/// The four pixels around a place that depends on the point's own value.
#[portable]
fn sum_of_warp(space: &Space, own: f32, at: impl Fn(isize, isize) -> f32) -> f32 {
    let y = space.y as isize + (own * 0.25) as isize - 2;
    let x = space.x as isize + (own * 0.5) as isize - 4;
    at(y, x) + at(y, x + 1) + at(y + 1, x) + at(y + 1, x + 1)
}

#[portable]
fn clamped(space: &Space, image: &[f32], y: isize, x: isize) -> f32 {
    let y = y.clamp(0, space.size_y as isize - 1);
    let x = x.clamp(0, space.size_x as isize - 1);
    image[y as usize * space.size_x + x as usize]
}

#[portable]
fn mirrored(space: &Space, image: &[f32], y: isize, x: isize) -> f32 {
    let inside = |i: isize, len: isize| {
        if i < 0 {
            -i
        } else if i >= len {
            2 * len - 2 - i
        } else {
            i
        }
    };
    let y = inside(y, space.size_y as isize);
    let x = inside(x, space.size_x as isize);
    image[y as usize * space.size_x + x as usize]
}

#[kernel]
fn box_sum<const BORDER: usize>(space: &Space, image: ArrayRef<'_, f32, 2>, out: &mut f32) {
    *out = sum_of_box(space, |y, x| image.at([y, x], BORDERS[BORDER]));
}

#[kernel]
fn flat_box_sum(space: &Space, image: &[f32], out: &mut f32) {
    *out = sum_of_box(space, |y, x| clamped(space, image, y, x));
}

#[kernel]
fn flat_mirrored_box_sum(space: &Space, image: &[f32], out: &mut f32) {
    *out = sum_of_box(space, |y, x| mirrored(space, image, y, x));
}

#[kernel]
fn warp<const BORDER: usize>(space: &Space, image: ArrayRef<'_, f32, 2>, out: &mut f32) {
    let own = image[[space.y, space.x]];
    *out = sum_of_warp(space, own, |y, x| image.at([y, x], BORDERS[BORDER]));
}

#[kernel]
fn flat_warp(space: &Space, image: &[f32], out: &mut f32) {
    let own = image[space.index()];
    *out = sum_of_warp(space, own, |y, x| clamped(space, image, y, x));
}

/// It runs over the interior.
#[kernel]
fn laplace(space: &Space, u: ArrayRef<'_, f32, 2>, out: &mut f32) {
    let y = space.y + 1;
    let x = space.x + 1;
    *out = u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]] - 4.0 * u[[y, x]];
}

#[kernel]
fn flat_laplace(space: &Space, u: &[f32], out: &mut f32) {
    let Space {
        x,
        y,
        size_x,
        size_y,
        ..
    } = *space;
    if x > 0 && y > 0 && x < size_x - 1 && y < size_y - 1 {
        let at = space.index();
        *out = u[at - size_x] + u[at + size_x] + u[at - 1] + u[at + 1] - 4.0 * u[at];
    }
}

#[kernel]
fn copy(_: &Space, from: &f32, to: &mut f32) {
    *to = *from;
}

#[kernel]
fn flat_transpose(space: &Space, from: &[f32], to: &mut f32) {
    *to = from[space.x * space.size_y + space.y];
}

#[kernel]
fn add(_: &Space, a: &f32, b: &f32, sum: &mut f32) {
    *sum = *a + *b;
}

#[kernel]
fn flat_add_row(space: &Space, a: &f32, row: &[f32], sum: &mut f32) {
    *sum = *a + row[space.x];
}

/// A square image of small whole numbers, whose sums are exact on every device.
struct Image<'a> {
    device: &'a Device,
    side: usize,
    pixels: Vec<f32>,
    array: Array<f32, 2>,
}

impl<'a> Image<'a> {
    fn new(device: &'a Device, side: usize) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(1);
        let pixels: Vec<f32> = (0..side * side).map(|_| rng.u8(..16).into()).collect();
        let array = Array::new(device.upload(&pixels)?, [side, side])?;
        Ok(Self {
            device,
            side,
            pixels,
            array,
        })
    }

    fn plain(&self) -> ArrayRef<'_, f32, 2> {
        ArrayRef::new(&self.pixels, [self.side; 2])
    }

    /// `launch` fills an image of this size. It is checked along each edge and across the middle.
    fn entry(
        &'a self,
        plain: impl Fn(&Space, &mut f32),
        launch: impl Fn(&mut Array<f32, 2>) -> ambidex::Result<()> + 'a,
    ) -> Entry<'a> {
        let Self { device, side, .. } = *self;
        let checked = || {
            let mut out = Array::zeros(device, [side; 2])?;
            launch(&mut out)?;
            let got = out.to_vec()?;
            let lines = [0, 1, side / 2, side - 2, side - 1];
            let crossings = lines
                .into_iter()
                .flat_map(|a| (0..side).map(move |b| (a, b)));
            for (x, y) in crossings.flat_map(|(a, b)| [(a, b), (b, a)]) {
                let mut expected = 0.0;
                plain(&Space::cpu_xy(x, y, side, side), &mut expected);
                let got = got[y * side + x];
                if got != expected {
                    return Err(format!("({x}, {y}) is {got}, not {expected}").into());
                }
            }
            Ok(out)
        };
        Some(
            checked().map(|mut out| {
                Contender::queued(move || Ok(launch(&mut out)?), || Ok(device.sync()?))
            }),
        )
    }

    fn flat(
        &'a self,
        plain: fn(&Space, &[f32], &mut f32),
        run: impl Fn(Grid, &mut Array<f32, 2>) -> ambidex::Result<()> + 'a,
    ) -> Entry<'a> {
        self.entry(
            |space, out| plain(space, &self.pixels, out),
            move |out| run(out.grid(), out),
        )
    }

    fn box_sum<const BORDER: usize>(&'a self) -> Entry<'a> {
        self.entry(
            |space, out| box_sum::<BORDER>(space, self.plain(), out),
            |out| box_sum::run::<BORDER>(self.device, out.grid(), &self.array, out),
        )
    }

    fn warp<const BORDER: usize>(&'a self) -> Entry<'a> {
        self.entry(
            |space, out| warp::<BORDER>(space, self.plain(), out),
            |out| warp::run::<BORDER>(self.device, out.grid(), &self.array, out),
        )
    }

    /// The contenders of a row: with arrays, and then flat. The flat borders are all clamped.
    fn contenders(&'a self, work: &str) -> [Entry<'a>; 2] {
        let Self {
            device,
            side,
            ref array,
            ref pixels,
        } = *self;
        let flat_box = || {
            self.flat(flat_box_sum, move |grid, out| {
                flat_box_sum::run(device, grid, array, out)
            })
        };
        let flat_warp = || {
            self.flat(flat_warp, move |grid, out| {
                flat_warp::run(device, grid, array, out)
            })
        };
        let transposed = |space: &Space, out: &mut f32| flat_transpose(space, pixels, out);
        let added = |space: &Space, out: &mut f32| *out = pixels[space.index()] + pixels[space.x];
        match work {
            "box, clamp" => [self.box_sum::<0>(), flat_box()],
            "box, wrap" => [self.box_sum::<1>(), flat_box()],
            "box, mirror" => [self.box_sum::<2>(), flat_box()],
            "box, reflect" => [self.box_sum::<3>(), flat_box()],
            "box, constant" => [self.box_sum::<4>(), flat_box()],
            "box, mirrored by hand" => [
                self.flat(flat_mirrored_box_sum, move |grid, out| {
                    flat_mirrored_box_sum::run(device, grid, array, out)
                }),
                flat_box(),
            ],
            "warp, clamp" => [self.warp::<0>(), flat_warp()],
            "warp, mirror" => [self.warp::<2>(), flat_warp()],
            "interior" => [
                self.entry(
                    |space, out| flat_laplace(space, pixels, out),
                    move |out| {
                        let mut interior = out.slice_mut([1..side - 1, 1..side - 1]);
                        laplace::run(device, interior.grid(), array, &mut interior)
                    },
                ),
                self.flat(flat_laplace, move |grid, out| {
                    flat_laplace::run(device, grid, array, out)
                }),
            ],
            "transposed" => [
                self.entry(transposed, move |out| {
                    copy::run(device, out.grid(), &array.permute([1, 0]), out)
                }),
                self.entry(transposed, move |out| {
                    flat_transpose::run(device, out.grid(), array, out)
                }),
            ],
            _ => [
                self.entry(added, move |out| {
                    let rows = array.slice((..1, ..)).broadcast([side; 2]);
                    add::run(device, out.grid(), array, &rows, out)
                }),
                self.entry(added, move |out| {
                    flat_add_row::run(device, out.grid(), array, array, out)
                }),
            ],
        }
    }
}

const WORKS: [&str; 11] = [
    "box, clamp",
    "box, wrap",
    "box, mirror",
    "box, reflect",
    "box, constant",
    "box, mirrored by hand",
    "warp, clamp",
    "warp, mirror",
    "interior",
    "transposed",
    "broadcast",
];

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let title = format!("{} arrays", kind.title());
    let table = Table::new(bench, &title, &["Work", "Side", "Time", "Flat", "ratio"]);
    let scales = kind.pick(
        vec![Scale::cached(), Scale::large(bench)],
        vec![Scale::gpu(bench).heavy()],
    );
    for scale in scales {
        // It is not a power of two, whose rows would all share the same sets of a cache.
        let side = scale.points(8).isqrt() / 20 * 20;
        for work in WORKS {
            let name = work.replace(", ", "/").replace(' ', "_");
            bench.row(&format!("{}/arrays/{name}/{side}", kind.id()), |row| {
                let image = Image::new(device, side)?;
                let [shaped, flat] = row.race(image.contenders(work))?;
                let entries = [
                    side.to_string(),
                    time(shaped),
                    time(flat),
                    speedup(shaped, flat),
                ];
                table.row(work, &entries);
                Ok(())
            });
        }
    }
}
