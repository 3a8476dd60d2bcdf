//! Another compiler accepts exported kernels. naga is lax about where a barrier or a subgroup
//! operation may stand.

use crate::program::Program;
use ambidex::__private::expand_math;
use ambidex::{AtomicF32, Export, Kernel, glam::Mat4, glam::Vec4, prelude::*, wgpu::Features};
use ambidex_core::ir::Stmt;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};

const CELLS: usize = 64;

/// What a browser may offer, with a suffix for the shader's name.
const FEATURES: [(&str, Features); 2] =
    [("", Features::empty()), ("-subgroups", Features::SUBGROUP)];

/// Kernels that read `data` and write `out`, with their tile memory.
macro_rules! kernels {
    ($($name:ident: |$space:ident, $data:ident $(, $tile:ident: $ty:ty)?| $body:expr,)*) => {{
        $(#[kernel]
        fn $name($space: &Space, $data: &[u32], out: &mut u32 $(, #[tile] $tile: $ty)?) {
            let value: u32 = $body;
            if $space.in_bounds() {
                *out = value;
            }
        })*
        vec![$($name::kernel()),*]
    }};
}

fn cooperative() -> Vec<Kernel> {
    kernels! {
        sum: |space, data| space.tile_sum(data[space.x]),
        scan_and_most: |space,
        data| space.tile_exclusive_sum(data[space.x]) ^ space.tile_max(space.x as i32) as u32,
        least_float: |space, data| space.tile_min(data[space.x] as f32).to_bits(),
        wide_sum: |space, data| (space.tile_sum(data[space.x] as u64) >> 8) as u32,
        branch_on_collective: |space,
        data| if space.tile_max(data[space.x]) > 9 { space.tile_sum(1) } else { 0 },
        branch_on_buffer: |space, data| if data[0] > 9 { space.tile_sum(1) } else { 0 },
        loop_on_collective: |space, data| {
            let mut rest = data[space.x];
            while space.tile_sum(rest) > 100 {
                rest /= 2;
            }
            rest
        },
        assertion_first: |space, data| {
            assert!(data[space.x] != 7);
            space.tile_sum(data[1])
        },
        branch_on_tile_memory: |space, data, shared: &mut [u32; 1]| {
            if space.is_tile_leader() {
                shared[0] = data[space.x];
            }
            space.sync();
            space.tile_max(if shared[0] > 3 { space.x as u32 } else { 1 })
        },
        tree: |space, data, shared: &mut [u32; CELLS]| {
            let cell = space.x % CELLS;
            shared[cell] = data[space.x];
            let mut half = CELLS / 2;
            while half > 0 {
                space.sync();
                if cell < half {
                    shared[cell] += shared[cell + half];
                }
                half /= 2;
            }
            space.sync();
            shared[0]
        },
        faults_between_barriers: |space, data, shared: &mut [u8; CELLS]| {
            let mut total = 0;
            for start in (0..data.len()).step_by(CELLS) {
                shared[space.x % CELLS] = data[data[start + space.x % CELLS] as usize] as u8;
                space.sync();
                total += shared[data[start] as usize] as u32;
                space.sync();
            }
            total
        },
        tile_atomics: |space, data, bins: &[AtomicU32; 8]| {
            bins[data[space.x] as usize % 8].fetch_add(1, Relaxed);
            space.sync();
            bins[space.x % 8].load(Relaxed)
        },
    }
}

#[kernel]
fn atomics(_: &Space, x: &u32, counts: &[AtomicU32], least: &[AtomicI32], floats: &[AtomicF32]) {
    let _ = counts[*x as usize].fetch_update(Relaxed, Relaxed, |count| count.checked_add(3));
    least[0].fetch_min(*x as i32, Relaxed);
    floats[0].fetch_add(1.5, Relaxed);
    floats[1].fetch_max(*x as f32, Relaxed);
}

#[kernel]
fn histogram(_: &Space, x: &u8, bins: &[AtomicU32]) {
    bins[*x as usize].fetch_add(1, Relaxed);
}

#[kernel]
fn scatter_bytes(_: &Space, at: &u32, out: &mut [u8], values: [u8; 5]) {
    out[*at as usize] = values[*at as usize % 5];
}

#[kernel]
fn transform(_: &Space, point: &mut Vec4, matrix: Mat4) {
    *point = (matrix * *point).normalize();
}

fn independent() -> Vec<Kernel> {
    const PRIMES: [u16; 5] = [2, 3, 5, 7, 11];
    let mut all = kernels! {
        table: |space, data| PRIMES[data[space.x] as usize] as u32,
        bits: |space,
        data| data[space.x].rotate_left(data[0]).leading_zeros() + data[1].count_ones(),
        division: |space, data| (data[space.x] as i32 / data[0] as i32) as u32 % data[1],
        wide: |space, data| (((data[space.x] as i64) << 20) / (data[0] as i64 - 9)) as u32,
        maths: |space, data| {
            let x = f32::from_bits(data[space.x]);
            (x.sin().powf(x.ln()) + x.tanh() % x.atan2(0.3) + x.max(f32::NEG_INFINITY)) as u32
        },
        sorted: |space, data| {
            let mut some: [u32; 6] = std::array::from_fn(|at| data[space.x + at]);
            some.sort();
            some[space.x % 6]
        },
        large_local: |space, data| {
            let mut seen = [0; 2000];
            data.iter().for_each(|&at| seen[at as usize] += 1);
            seen[space.x]
        },
        labels: |space, data| 'search: {
            for row in data.chunks_exact(4) {
                for &value in row {
                    if value == space.x as u32 {
                        break 'search row[0];
                    }
                }
            }
            0
        },
        endless: |space, data| {
            let at = data[space.x] as usize;
            #[allow(clippy::while_immutable_condition)]
            while at >= data.len() {}
            data[at]
        },
    };
    all.extend([
        atomics::kernel(),
        histogram::kernel(),
        scatter_bytes::kernel(),
        transform::kernel(),
    ]);
    all
}

#[test]
#[ignore = "run by .ci/platforms"]
fn the_compiler_accepts_written_kernels() {
    let tiled = [
        Grid::new(1000).tile(CELLS),
        Grid::new([50, 20]).tile([10, 5]),
    ];
    let plain = [Grid::new(1000), Grid::new([50, 20])];
    let mut shaders = Vec::new();
    for (kernels, grids) in [(cooperative(), tiled), (independent(), plain)] {
        for kernel in kernels {
            for (rank, grid) in (1..).zip(&grids) {
                for (suffix, features) in FEATURES {
                    let name = format!("{}-{rank}d{suffix}", kernel.name().unwrap());
                    shaders.push((name, kernel.export(grid.clone(), features).unwrap()));
                }
            }
        }
    }
    crate::compile(
        "written",
        shaders.iter().map(|(name, export)| (name.as_str(), export)),
    );
}

#[test]
#[ignore = "run by .ci/platforms"]
fn the_compiler_accepts_random_cooperative_kernels() {
    let first = crate::settings::first_seed();
    let suits = |&seed: &u64| {
        let style = Program::style(seed);
        style.cooperative && !style.halves && style.suits(false, |_| false)
    };
    let mut shaders = Vec::new();
    for seed in (first..).filter(suits).take(30) {
        let mut program = Program::generate(seed);
        // An export cannot print.
        program.function.body.edit(&mut |body| {
            body.stmts
                .retain(|stmt| !matches!(stmt, Stmt::Print { .. }))
        });
        let [x, y, z] = program.style.tile.expect("it is cooperative");
        let grid = match program.style.rank {
            1 => Grid::new(100).tile(x),
            2 => Grid::new([100; 2]).tile([x, y]),
            _ => Grid::new([100; 3]).tile([x, y, z]),
        };
        let function = expand_math(program.function, Export::DIALECT).unwrap();
        for (suffix, features) in FEATURES {
            shaders.push((
                format!("{seed}{suffix}"),
                Export::new(function.clone(), &grid, features).unwrap(),
            ));
        }
    }
    crate::compile(
        "random",
        shaders.iter().map(|(name, export)| (name.as_str(), export)),
    );
}
