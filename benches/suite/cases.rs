//! The inputs on which each kernel is timed.

use crate::harness::Bench;
use crate::harness::array::{Array, Memory};
use crate::harness::case::Case;
use crate::harness::check::{Lane, Tolerance};
use crate::harness::macros::{case, launcher};
use crate::harness::shape::Shape;
use crate::kernels::*;
use crate::scene::{self, Camera};
use ambidex::DeviceKind;
use ambidex::glam::Vec3;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// How large a case is to be.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The size of all its buffers together.
    pub bytes: usize,
    /// Kernels with a loop turn it less often on a CPU's large inputs, so that a run stays short.
    pub long_loops: bool,
    pub on_gpu: bool,
}

impl Scale {
    /// Fits the cores' own caches.
    pub fn cached() -> Self {
        Self {
            bytes: rayon::current_num_threads() * (256 << 10),
            long_loops: true,
            on_gpu: false,
        }
    }

    /// Is several times the shared cache.
    pub fn large(bench: &Bench) -> Self {
        let mebibytes = (32 * rayon::current_num_threads()).clamp(128, 512)
            / if bench.options.quick { 2 } else { 1 };
        Self {
            bytes: mebibytes << 20,
            long_loops: false,
            on_gpu: false,
        }
    }

    pub fn gpu(bench: &Bench) -> Self {
        let software = bench
            .gpu
            .as_ref()
            .is_some_and(|gpu| gpu.kind() != DeviceKind::Gpu);
        let full = if bench.options.quick {
            256 << 20
        } else {
            512 << 20
        };
        Self {
            bytes: if software { 1 << 20 } else { full },
            long_loops: true,
            on_gpu: true,
        }
    }

    pub fn points(self, bytes_each: usize) -> usize {
        self.bytes / bytes_each
    }

    /// Arithmetic is all that a GPU's heavy kernels do, and checking them on the CPU takes long.
    pub fn heavy(self) -> Self {
        Self {
            bytes: if self.on_gpu {
                self.bytes / 8
            } else {
                self.bytes
            },
            ..self
        }
    }

    fn turns(self, short: u32, long: u32) -> u32 {
        if self.long_loops { long } else { short }
    }

    /// A square, whose side is not a power of two.
    fn image(self, bytes_each: usize) -> Shape {
        Shape::new([self.points(bytes_each).isqrt() / 20 * 20; 2])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Compute,
    Memory,
}

pub type MakeCase = fn(Scale) -> Case;

/// A kernel is compute-bound if it does tens of operations for each byte that it moves.
pub const CASES: &[(&str, Bound, MakeCase)] = &[
    ("saxpy", Bound::Memory, saxpy_case),
    ("mandelbrot", Bound::Compute, mandelbrot_case),
    ("nbody", Bound::Compute, nbody_case),
    ("black_scholes", Bound::Compute, black_scholes_case),
    ("ripples", Bound::Compute, ripples_case),
    ("lorenz", Bound::Compute, lorenz_case),
    ("hash", Bound::Compute, hash_case),
    ("darts", Bound::Compute, darts_case),
    ("blend", Bound::Memory, blend_case),
    ("sobel", Bound::Memory, sobel_case),
    ("particles", Bound::Memory, particles_case),
    ("stencil_2d", Bound::Memory, stencil_2d_case),
    ("stencil_3d", Bound::Memory, stencil_3d_case),
    ("gather", Bound::Memory, gather_case),
    ("search", Bound::Memory, search_case),
    ("sparse", Bound::Memory, sparse_case),
    ("median", Bound::Memory, median_case),
    ("digits", Bound::Memory, digits_case),
    ("scatter", Bound::Memory, scatter_case),
    ("short_rows", Bound::Memory, short_rows_case),
    ("life", Bound::Memory, life_case),
    ("rotate", Bound::Memory, rotate_case),
    ("filter", Bound::Memory, filter_case),
    ("collatz", Bound::Compute, collatz_case),
    ("grey", Bound::Memory, grey_case),
    ("path_tracer", Bound::Compute, path_tracer_case),
];

pub const ROUNDING: Tolerance = Tolerance::rounding(Lane::F32, 1e-5);

fn words(len: usize, seed: u64) -> Array<u32> {
    Array::random(len, seed, |rng| rng.u32(..))
}

pub fn pixels(len: usize, seed: u64) -> Array<[u8; 4]> {
    Array::random(len, seed, |rng| rng.u32(..).to_le_bytes())
}

pub fn saxpy_case(scale: Scale) -> Case {
    // A GPU's saxpy has 2²⁷ elements.
    let n = scale.points(if scale.on_gpu { 4 } else { 8 });
    let x = Array::uniform(n, 1, -1.0, 1.0);
    let y = Array::uniform(n, 2, -1.0, 1.0);
    let a = 0.5f32;
    case!(saxpy(each x => y, a), Shape::new([n]), ROUNDING)
}

fn mandelbrot_case(scale: Scale) -> Case {
    let shape = scale.heavy().image(4);
    let steps = Array::<u32>::zeros(shape.points());
    let limit = scale.turns(24, 256);
    let tolerance = Tolerance::rounding(Lane::U32, 0.0).with_outliers(0.01);
    case!(mandelbrot or mandelbrot_fast(=> steps, limit), shape, tolerance)
}

fn nbody_case(scale: Scale) -> Case {
    let (n, count) = if scale.on_gpu {
        (scale.points(2048), 4096)
    } else {
        (scale.points(24), scale.turns(16, 256))
    };
    let positions = Array::random(n, 1, |rng| [rng.f32(), rng.f32(), rng.f32()]);
    let bodies = Array::random(count as usize, 2, |rng| {
        [rng.f32(), rng.f32(), rng.f32(), rng.f32() / count as f32]
    });
    let accelerations = Array::<[f32; 3]>::zeros(n);
    let tolerance = Tolerance::rounding(Lane::F32, 1e-3);
    let shape = Shape::new([n]);
    case!(nbody or nbody_fast(each positions, whole bodies => accelerations), shape, tolerance)
}

fn black_scholes_case(scale: Scale) -> Case {
    let n = scale.points(16);
    let spots = Array::uniform(n, 1, 10.0, 30.0);
    let strikes = Array::uniform(n, 2, 10.0, 30.0);
    let years = Array::uniform(n, 3, 0.25, 10.0);
    let calls = Array::<f32>::zeros(n);
    let rate = 0.02f32;
    let volatility = 0.3f32;
    case!(
        black_scholes or
            black_scholes_fast(each spots, each strikes, each years => calls, rate, volatility),
        Shape::new([n]),
        Tolerance::approximate(Lane::F32, 1e-3)
    )
}

fn ripples_case(scale: Scale) -> Case {
    let shape = scale.heavy().image(4);
    let heights = Array::<f32>::zeros(shape.points());
    let time = 1.5f32;
    // At the very centre, one rounding of a coordinate turns the angle.
    let tolerance = Tolerance::approximate(Lane::F32, 1e-3).with_outliers(1e-6);
    case!(ripples or ripples_fast(=> heights, time), shape, tolerance)
}

fn lorenz_case(scale: Scale) -> Case {
    let n = scale.heavy().points(16);
    let starts = Array::random(n, 1, |rng| 20.0 * rng.f64() - 10.0);
    let ends = Array::<f64>::zeros(n);
    let steps = scale.turns(16, 128);
    let tolerance = Tolerance::rounding(Lane::F64, 1e-9);
    case!(lorenz or lorenz_fast(each starts => ends, steps), Shape::new([n]), tolerance)
}

fn hash_case(scale: Scale) -> Case {
    let n = scale.heavy().points(8);
    let keys = words(n, 1);
    let digests = Array::<u32>::zeros(n);
    let rounds = scale.turns(8, 64);
    case!(hash(each keys => digests, rounds), Shape::new([n]), Tolerance::EXACT)
}

fn darts_case(scale: Scale) -> Case {
    let n = scale.heavy().points(4);
    let hits = Array::<u32>::zeros(n);
    let throws = scale.turns(4, 32);
    case!(darts(=> hits, throws), Shape::new([n]), Tolerance::EXACT)
}

fn blend_case(scale: Scale) -> Case {
    let n = scale.points(12);
    let top = pixels(n, 1);
    let bottom = pixels(n, 2);
    let result = Array::<[u8; 4]>::zeros(n);
    case!(blend(each top, each bottom => result), Shape::new([n]), Tolerance::EXACT)
}

fn sobel_case(scale: Scale) -> Case {
    let shape = scale.image(2);
    let image = Array::random(shape.points(), 1, |rng| rng.u8(..64));
    let edges = Array::<u8>::zeros(shape.points());
    case!(sobel(whole image => edges), shape, Tolerance::EXACT)
}

fn particles_case(scale: Scale) -> Case {
    let n = scale.points(size_of::<Particle>());
    let swarm = Array::random(n, 1, |rng| {
        let mut vector = || Vec3::new(rng.f32(), rng.f32(), rng.f32());
        let position = vector();
        let velocity = vector() * 8.0 - 4.0;
        Particle {
            position,
            velocity,
            bounce: 0.5 + 0.4 * rng.f32(),
            age: 4.0 * rng.f32(),
        }
    });
    let dt = 0.015625f32;
    case!(particles(=> swarm, dt), Shape::new([n]), ROUNDING.with_outliers(1e-5))
}

fn stencil_2d_case(scale: Scale) -> Case {
    let shape = scale.image(8);
    let heat = Array::uniform(shape.points(), 1, 0.0, 1.0);
    let next = Array::<f32>::zeros(shape.points());
    let rate = 0.2f32;
    case!(stencil_2d(whole heat => next, rate), shape, ROUNDING)
}

fn stencil_3d_case(scale: Scale) -> Case {
    let shape = Shape::new([(scale.points(8) as f64).cbrt() as usize / 10 * 10; 3]);
    let heat = Array::uniform(shape.points(), 1, 0.0, 1.0);
    let next = Array::<f32>::zeros(shape.points());
    let rate = 0.1f32;
    case!(stencil_3d(whole heat => next, rate), shape, ROUNDING)
}

/// Every thread reads all of a table, so one that is to stay in cache must fit a single core's.
fn table_len(scale: Scale, points: usize) -> usize {
    if scale.bytes <= Scale::cached().bytes {
        16 << 10
    } else {
        points
    }
}

fn gather_case(scale: Scale) -> Case {
    let n = scale.points(12);
    let table = Array::uniform(table_len(scale, n), 1, 0.0, 1.0);
    let len = table.len() as u32;
    let indices = Array::random(n, 2, |rng| rng.u32(..len));
    let values = Array::<f32>::zeros(n);
    case!(gather(each indices, whole table => values), Shape::new([n]), Tolerance::EXACT)
}

fn search_case(scale: Scale) -> Case {
    let len = table_len(scale, scale.points(4));
    let n = scale.points(if len == scale.points(4) { 128 } else { 8 });
    let gap = u32::MAX / len as u32;
    let sorted = Array::from_fn(len, |i| {
        i as u32 * gap + (i as u32).wrapping_mul(0x9e37_79b9) % gap
    });
    let keys = words(n, 1);
    let ranks = Array::<u32>::zeros(n);
    case!(search(each keys, whole sorted => ranks), Shape::new([n]), Tolerance::EXACT)
}

/// Rows of 2 to 14 entries, near the diagonal.
fn sparse_case(scale: Scale) -> Case {
    let n = scale.points(76);
    let jitter = Array::random(n + 1, 1, |rng| rng.u32(..7));
    let starts = Array::from_fn(n + 1, |row| 8 * row as u32 + jitter[row]);
    let entries = starts[n] as usize;
    let offsets = Array::random(entries, 2, |rng| rng.u8(..));
    let columns = Array::from_fn(entries, |i| ((i / 8 + offsets[i] as usize) % n) as u32);
    let weights = Array::uniform(entries, 3, -1.0, 1.0);
    let x = Array::uniform(n, 4, -1.0, 1.0);
    let y = Array::<f32>::zeros(n);
    let shape = Shape::new([n]);
    case!(sparse(whole starts, whole columns, whole weights, whole x => y), shape, ROUNDING)
}

fn median_case(scale: Scale) -> Case {
    let shape = scale.image(8);
    let image = Array::uniform(shape.points(), 1, 0.0, 1.0);
    let filtered = Array::<f32>::zeros(shape.points());
    case!(median(whole image => filtered), shape, Tolerance::EXACT)
}

fn digits_case(scale: Scale) -> Case {
    let n = scale.points(8);
    let numbers = words(n, 1);
    let counts = Array::<u32>::zeros(n);
    case!(digits(each numbers => counts), Shape::new([n]), Tolerance::EXACT)
}

/// A permutation, which in cache stays within blocks, so that threads do not share cache lines.
fn scatter_case(scale: Scale) -> Case {
    let n = 1 << scale.points(8).ilog2();
    let block = table_len(scale, n).min(n);
    let indices = Array::from_fn(n, |i| {
        (i / block * block + (i * 0x9e37_79b9) % block) as u32
    });
    let values = words(n, 1);
    let table = Array::<u32>::zeros(n);
    case!(
        scatter(each indices, each values => table),
        Shape::new([n]),
        Tolerance::EXACT,
        plain: move |tasks, table: &mut Memory| {
            scatter_on_rayon(tasks, &indices, &values, table.get_mut())
        }
    )
}

/// Threads cannot share the kernel's `&mut [u32]`, so the peer makes the same stores through
/// atomics.
fn scatter_on_rayon(tasks: usize, indices: &[u32], values: &[u32], table: &mut [u32]) {
    // SAFETY: the borrow is exclusive, and `AtomicU32` has the size and alignment of `u32`.
    let table = unsafe { &*(std::ptr::from_mut(table) as *const [AtomicU32]) };
    let task_len = indices.len().div_ceil(tasks);
    indices
        .par_chunks(task_len)
        .zip(values.par_chunks(task_len))
        .for_each(|(indices, values)| {
            indices
                .iter()
                .zip(values)
                .for_each(|(&index, &value)| table[index as usize].store(value, Relaxed));
        });
}

fn short_rows_case(scale: Scale) -> Case {
    let width = 7;
    let rows = scale.points(60);
    let values = Array::uniform(width * rows, 1, -1.0, 1.0);
    let results = Array::<f32>::zeros(width * rows);
    let scales = Array::uniform(rows, 2, 0.5, 2.0);
    let biases = Array::uniform(width, 3, -1.0, 1.0);
    let shape = Shape::new([width, rows]);
    case!(short_rows(each values, whole scales, whole biases => results), shape, ROUNDING)
}

fn life_case(scale: Scale) -> Case {
    let shape = scale.image(2);
    let cells = Array::random(shape.points(), 1, |rng| rng.u8(..2));
    let next = Array::<u8>::zeros(shape.points());
    case!(life(whole cells => next), shape, Tolerance::EXACT)
}

fn rotate_case(scale: Scale) -> Case {
    let shape = scale.image(8);
    let image = Array::uniform(shape.points(), 1, 0.0, 1.0);
    let pixels = Array::<f32>::zeros(shape.points());
    let cos = 0.96f32;
    let sin = 0.28f32;
    case!(rotate(whole image => pixels, cos, sin), shape, Tolerance::rounding(Lane::F32, 1e-2))
}

fn filter_case(scale: Scale) -> Case {
    let n = scale.points(8);
    let count = scale.turns(8, 32) as usize;
    let signal = Array::uniform(n + count, 1, 0.0, 1.0);
    let taps = Array::uniform(count, 2, 0.0, 1.0);
    let outputs = Array::<f32>::zeros(n);
    case!(filter(whole signal, whole taps => outputs), Shape::new([n]), ROUNDING)
}

fn collatz_case(scale: Scale) -> Case {
    let n = scale.heavy().points(4);
    let lengths = Array::<u32>::zeros(n);
    let limit = scale.turns(8, 128);
    case!(collatz(=> lengths, limit), Shape::new([n]), Tolerance::EXACT)
}

fn grey_case(scale: Scale) -> Case {
    let n = scale.points(4);
    let pixels = Array::random(n, 1, |rng| [rng.u8(..), rng.u8(..), rng.u8(..)]);
    let lumas = Array::<u8>::zeros(n);
    case!(grey(each pixels => lumas), Shape::new([n]), Tolerance::EXACT)
}

/// It takes so long for each pixel that even its large picture is small.
fn path_tracer_case(scale: Scale) -> Case {
    let shape = scale.image(if scale.bytes <= Scale::cached().bytes {
        96
    } else if scale.on_gpu {
        384
    } else {
        1536
    });
    let list = scene::spheres();
    let camera = Camera::default();
    let spheres = Array::from_fn(list.len(), |i| list[i]);
    let view = Array::from_fn(4, |i| {
        [camera.eye, camera.forward, camera.right, camera.up][i]
    });
    let picture = Array::<Vec3>::zeros(shape.points());
    let samples = 4u32;
    let tolerance = Tolerance::approximate(Lane::F32, 1e-2).with_outliers(0.03);
    case!(path_tracer(whole spheres, whole view => picture, samples), shape, tolerance)
}
