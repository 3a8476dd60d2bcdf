//! Cooperative kernels: against the usual CPU algorithm under rayon, and the same algorithm in
//! CUDA.

use crate::cases::{MakeCase, Scale};
use crate::harness::array::{Array, Memory};
use crate::harness::case::Case;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::macros::{case, launcher};
use crate::harness::pipeline::Pipeline;
use crate::harness::report::{Table, size, speedup, time};
use crate::harness::shape::Shape;
use crate::harness::{Bench, Kind};
use ambidex::prelude::*;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const CELLS: usize = 256;
const SIDE: usize = 16;
const BYTES_PER_CELL: usize = 256;

#[kernel]
fn reduction(space: &Space, x: &[f32], sums: &mut [f32]) {
    let sum = space.tile_sum(if space.in_bounds() { x[space.x] } else { 0.0 });
    if space.is_tile_leader() {
        sums[space.tile_index()] = sum;
    }
}

/// The product of square matrices whose side is a multiple of the tile's.
#[kernel]
fn tiled_product(
    space: &Space,
    a: &[f32],
    b: &[f32],
    c: &mut f32,
    #[tile] left: &mut [f32; SIDE * SIDE],
    #[tile] right: &mut [f32; SIDE * SIDE],
) {
    let n = space.size_x;
    let mut sum = 0.0;
    for step in 0..n / SIDE {
        left[space.cell_index()] = a[space.y * n + step * SIDE + space.cell_x];
        right[space.cell_index()] = b[(step * SIDE + space.cell_y) * n + space.x];
        space.sync();
        for k in 0..SIDE {
            sum += left[space.cell_y * SIDE + k] * right[k * SIDE + space.cell_x];
        }
        space.sync();
    }
    *c = sum;
}

#[kernel]
fn histogram(
    space: &Space,
    bytes: &[u8],
    counts: &[AtomicU32],
    #[tile] local: &[AtomicU32; CELLS],
) {
    let start = space.tile_x * CELLS * BYTES_PER_CELL + space.cell_x;
    for turn in 0..BYTES_PER_CELL {
        let i = start + turn * CELLS;
        if i < bytes.len() {
            local[bytes[i] as usize].fetch_add(1, Relaxed);
        }
    }
    space.sync();
    counts[space.cell_x].fetch_add(local[space.cell_x].load(Relaxed), Relaxed);
}

/// A sum in independent lanes, which LLVM keeps in vector registers.
#[inline]
pub fn vectorised_sum(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<32>();
    let mut lanes = [0.0; 32];
    for chunk in chunks {
        lanes
            .iter_mut()
            .zip(chunk)
            .for_each(|(lane, value)| *lane += value);
    }
    let eight: [f32; 8] =
        std::array::from_fn(|i| (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24]));
    eight.iter().chain(rest).sum()
}

/// The plain i-k-j loop.
pub fn product_on_rayon(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    c.par_chunks_mut(n).zip(a.par_chunks(n)).for_each(|(c, a)| {
        c.fill(0.0);
        for (a, b) in a.iter().zip(b.chunks_exact(n)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    });
}

fn reduction_case(scale: Scale) -> Case {
    let n = scale.points(4);
    let x = Array::uniform(n, 1, 0.0, 1.0);
    let sums = Array::<f32>::zeros(n / CELLS);
    case!(
        reduction(whole x => sums),
        Shape::new([n]),
        Tolerance::approximate(Lane::F32, 1e-5),
        plain: move |tasks: usize, sums: &mut Memory| {
            let tiles = sums.get_mut::<f32>().par_iter_mut().zip(x.par_chunks(CELLS));
            let tiles = tiles.with_min_len(n / CELLS / tasks);
            tiles.for_each(|(sum, tile)| *sum = vectorised_sum(tile));
        },
        tile: CELLS
    )
}

fn product_case(scale: Scale) -> Case {
    let n = if scale.bytes < 16 << 20 { 128 } else { 1024 };
    let a = Array::uniform(n * n, 1, -1.0, 1.0);
    let b = Array::uniform(n * n, 2, -1.0, 1.0);
    let c = Array::<f32>::zeros(n * n);
    case!(
        tiled_product(whole a, whole b => c),
        Shape::new([n, n]),
        Tolerance::rounding(Lane::F32, 1e-4),
        plain: move |_, c: &mut Memory| product_on_rayon(n, &a, &b, c.get_mut()),
        tile: [SIDE, SIDE]
    )
}

fn histogram_case(scale: Scale) -> Case {
    let n = scale.points(2);
    let bytes = Array::random(n, 1, |rng| rng.u8(..));
    let counts = Array::<u32>::zeros(CELLS);
    case!(
        histogram(whole bytes => counts),
        Shape::new([n / BYTES_PER_CELL]),
        Tolerance::EXACT,
        plain: move |tasks: usize, counts: &mut Memory| {
            let private = bytes.par_chunks(n.div_ceil(tasks)).map(|bytes| {
                let mut private = [0u32; CELLS];
                bytes.iter().for_each(|&byte| private[byte as usize] += 1);
                private
            });
            for private in private.collect::<Vec<_>>() {
                for (count, more) in counts.get_mut::<u32>().iter_mut().zip(private) {
                    *count = count.wrapping_add(more);
                }
            }
        },
        tile: CELLS
    )
}

pub fn run(bench: &Bench, kind: Kind, device: &Device) {
    let columns = [
        "Kernel",
        "Data",
        "Ambidex",
        kind.pick("rayon", "CUDA"),
        "ratio",
    ];
    let table = Table::new(bench, &format!("{} tiles", kind.title()), &columns);
    let cases: [(_, MakeCase); 3] = [
        ("reduction", reduction_case),
        ("tiled_product", product_case),
        ("histogram", histogram_case),
    ];
    for (kernel, make) in cases {
        bench.row(&format!("{}/tiles/{kernel}", kind.id()), |row| {
            let case = make(kind.pick(Scale::large(bench), Scale::gpu(bench)));
            let peer = match kind {
                Kind::Cpu => case.rayon(bench.timer),
                Kind::Gpu => case.gpu_peer(
                    bench,
                    bench.peers.cuda,
                    &Pipeline::new(case.step(kernel), &[]),
                ),
            };
            let [ours, peer] = row.race([case.on(kind, device), peer])?;
            table.row(
                kernel,
                &[
                    size(case.bytes()),
                    time(ours),
                    time(peer),
                    speedup(ours, peer),
                ],
            );
            Ok(())
        });
    }
}
