//! Matrix products. Every algorithm adds an element's products in order, with fused multiply-adds.

use super::scalar::{Accumulator, Scalar};
use super::{CELLS, expect_shape, runs_on_cpu, with_views};
use ambidex::{Device, Grid, Input, Output, Result, Space, View, ViewMut, kernel};

/// Sets the `m`×`n` matrix `c` to the product of the `m`×`k` matrix `a` and the `k`×`n` matrix `b`.
/// All are row-major.
pub fn matmul<T: Scalar>(
    device: &Device,
    a: &(impl Input<T> + ?Sized),
    b: &(impl Input<T> + ?Sized),
    c: &mut (impl Output<T> + ?Sized),
    [m, k, n]: [usize; 3],
) -> Result<()> {
    expect_shape("matmul", "a", a.element_count(), &[m, k])?;
    expect_shape("matmul", "b", b.element_count(), &[k, n])?;
    expect_shape("matmul", "c", c.element_count(), &[m, n])?;
    matmul_batched(device, a, b, c, [1, m, k, n])
}

/// Like [`matmul`], for arguments that each hold `batch` matrices, one after another.
pub fn matmul_batched<T: Scalar>(
    device: &Device,
    a: &(impl Input<T> + ?Sized),
    b: &(impl Input<T> + ?Sized),
    c: &mut (impl Output<T> + ?Sized),
    sizes @ [batch, m, k, n]: [usize; 4],
) -> Result<()> {
    expect_shape("matmul_batched", "a", a.element_count(), &[batch, m, k])?;
    expect_shape("matmul_batched", "b", b.element_count(), &[batch, k, n])?;
    expect_shape("matmul_batched", "c", c.element_count(), &[batch, m, n])?;
    device.with_view(a, |a| {
        with_views(device, b, c, |b, mut c| {
            if c.is_empty() || k == 0 {
                c.fill(T::ZERO)
            } else if m.min(n) < 32 {
                multiply_directly::run::<T, T::Wide>(device, [n, m, batch], &a, &b, &mut c, k)
            } else if runs_on_cpu(device) {
                multiply_packed::<T, T::Wide>(a, b, c, sizes)
            } else {
                let grid = Grid::new([n.div_ceil(SIDE) * CELLS, m.div_ceil(SIDE), batch])
                    .tile([CELLS, 1, 1]);
                // Two slabs of 64-bit numbers would not fit the tile memory that every GPU has.
                let run = match size_of::<T::Wide>() {
                    4 => multiply_tiles::run::<T, T::Wide, { 2 * SLAB }>,
                    _ => multiply_tiles::run::<T, T::Wide, SLAB>,
                };
                run(device, grid, &a, &b, &mut c, m, k, n)
            }
        })
    })
}

/// For matrices too narrow to fill a tile or a panel.
#[kernel]
fn multiply_directly<T: Scalar, A: Accumulator>(
    space: &Space,
    a: &[T],
    b: &[T],
    c: &mut T,
    k: usize,
) {
    let row = space.z * space.size_y + space.y;
    let mut sum = A::ZERO;
    for i in 0..k {
        let left = a[row * k + i];
        let right = b[(space.z * k + i) * space.size_x + space.x];
        sum = sum.plus_product(A::cast(left), A::cast(right));
    }
    *c = T::cast(sum);
}

/// The rows in a strip of `a`. With two columns for each point, their sums fill most of the vector
/// registers.
const ROWS: usize = 5;

/// The columns in a panel of `b`, which is two for each point in one step of the CPU's vector loop.
fn panel_width() -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return 64;
    }
    16
}

/// Copies `a` into strips and `b` into panels, so that the inner loop reads both from start to end.
/// A panel stays in a core's cache, and a group of strips in the shared one.
fn multiply_packed<T: Scalar, A: Accumulator>(
    a: View<T>,
    b: View<T>,
    mut c: ViewMut<T>,
    [batch, m, k, n]: [usize; 4],
) -> Result<()> {
    let device = a.device();
    let width = panel_width();
    let strip_count = m.div_ceil(ROWS);
    let panel_count = n.div_ceil(width);
    // SAFETY: each point of `pack_strips` writes its element.
    let mut strips = unsafe { device.uninitialised::<[A; ROWS]>(batch * strip_count * k)? };
    // SAFETY: each point of `pack_panels` writes its element.
    let mut panels = unsafe { device.uninitialised::<A>(batch * panel_count * k * width)? };
    pack_strips::run::<T, A>(device, [k, strip_count, batch], &a, &mut strips, m)?;
    pack_panels::run::<T, A>(
        device,
        [width, k, batch * panel_count],
        &b,
        &mut panels,
        n,
        panel_count,
    )?;
    // A group of strips takes about 1 MiB for each thread.
    let group_bytes = rayon::current_num_threads() << 20;
    let group_len = (group_bytes / (k * size_of::<[A; ROWS]>())).max(16);
    (0..strip_count).step_by(group_len).try_for_each(|first| {
        let grid = [
            width / 2,
            group_len.min(strip_count - first),
            batch * panel_count,
        ];
        multiply_panels::run::<T, A>(
            device,
            grid,
            &strips,
            &panels,
            &mut c,
            [m, k, n],
            panel_count,
            first,
        )
    })
}

#[kernel]
fn pack_strips<T: Scalar, A: Accumulator>(
    space: &Space,
    a: &[T],
    column: &mut [A; ROWS],
    m: usize,
) {
    for (i, element) in column.iter_mut().enumerate() {
        let row = (space.y * ROWS + i).min(m - 1);
        *element = A::cast(a[(space.z * m + row) * space.size_x + space.x]);
    }
}

#[kernel]
fn pack_panels<T: Scalar, A: Accumulator>(
    space: &Space,
    b: &[T],
    element: &mut A,
    n: usize,
    panel_count: usize,
) {
    let matrix = space.z / panel_count;
    let column = space.z % panel_count * space.size_x + space.x;
    *element = A::cast(b[(matrix * space.size_y + space.y) * n + column.min(n - 1)]);
}

/// Each point makes two columns of one strip of `c`, half a panel apart.
#[kernel]
fn multiply_panels<T: Scalar, A: Accumulator>(
    space: &Space,
    strips: &[[A; ROWS]],
    panels: &[A],
    c: &mut [T],
    sizes: [usize; 3],
    panel_count: usize,
    first_strip: usize,
) {
    let [m, k, n] = sizes;
    let half = space.size_x;
    let matrix = space.z / panel_count;
    let strip = first_strip + space.y;
    let strip_start = (matrix * m.div_ceil(ROWS) + strip) * k;
    let mut sums = [[A::ZERO; 2]; ROWS];
    for i in 0..k {
        let lefts = &strips[strip_start + i];
        let panel_row = (space.z * k + i) * 2 * half;
        let rights = [
            panels[panel_row + space.x],
            panels[panel_row + half + space.x],
        ];
        for (sums, left) in sums.iter_mut().zip(lefts) {
            *sums = [
                sums[0].plus_product(*left, rights[0]),
                sums[1].plus_product(*left, rights[1]),
            ];
        }
    }
    for (i, sums) in sums.iter().enumerate() {
        for (j, sum) in sums.iter().enumerate() {
            let row = strip * ROWS + i;
            let column = (space.z % panel_count * 2 + j) * half + space.x;
            if row < m && column < n {
                c[(matrix * m + row) * n + column] = T::cast(*sum);
            }
        }
    }
}

/// The side of the square of `c` that a GPU's tile makes.
const SIDE: usize = 128;
/// The columns in a slab of `a`, and the rows in a slab of `b`.
const DEPTH: usize = 8;
const SLAB: usize = DEPTH * SIDE;
/// How many elements of each slab a cell loads.
const LOADS: usize = SLAB / CELLS;

/// Each cell keeps 8×8 sums in registers: a 4×4 block in each quarter of the tile's square. While
/// it multiplies one slab from tile memory, its part of the next slab is already being loaded.
/// Where `STAGED` has room for two slabs, they alternate, which saves a barrier.
#[kernel]
#[allow(clippy::too_many_arguments, clippy::needless_range_loop)]
fn multiply_tiles<T: Scalar, A: Accumulator, const STAGED: usize>(
    space: &Space,
    a: &[T],
    b: &[T],
    c: &mut [T],
    m: usize,
    k: usize,
    n: usize,
    #[tile] left: &mut [A; STAGED],
    #[tile] right: &mut [A; STAGED],
) {
    let cell = space.cell_x;
    let matrix = space.tile_z;
    let top = space.tile_y * SIDE;
    let edge = space.tile_x * SIDE;
    // Rows and columns beyond the matrix repeat its last, and are never stored.
    let a_row = (matrix * m + (top + cell / 2).min(m - 1)) * k;
    let b_column = matrix * k * n + (edge + cell % SIDE).min(n - 1);
    let a_depth = cell % 2 * LOADS;
    let b_depth = cell / SIDE * LOADS;
    let load = |depth: usize| -> [[A; 2]; LOADS] {
        std::array::from_fn(|i| {
            let across = depth + a_depth + i;
            let down = depth + b_depth + i;
            let from_a = if across < k {
                A::cast(a[a_row + across])
            } else {
                A::ZERO
            };
            let from_b = if down < k {
                A::cast(b[b_column + down * n])
            } else {
                A::ZERO
            };
            [from_a, from_b]
        })
    };
    let row_of = |i: usize| i / 4 * (SIDE / 2) + cell / 16 * 4 + i % 4;
    let column_of = |j: usize| j / 4 * (SIDE / 2) + cell % 16 * 4 + j % 4;

    let mut sums = [[A::ZERO; 8]; 8];
    let mut next = load(0);
    for slab in 0..k.div_ceil(DEPTH) {
        let base = slab % (STAGED / SLAB) * SLAB;
        for i in 0..LOADS {
            left[base + (a_depth + i) * SIDE + cell / 2] = next[i][0];
            right[base + (b_depth + i) * SIDE + cell % SIDE] = next[i][1];
        }
        space.sync();
        next = load((slab + 1) * DEPTH);
        for depth in 0..DEPTH {
            let column: [A; 8] = std::array::from_fn(|i| left[base + depth * SIDE + row_of(i)]);
            let row: [A; 8] = std::array::from_fn(|j| right[base + depth * SIDE + column_of(j)]);
            for i in 0..8 {
                for j in 0..8 {
                    sums[i][j] = sums[i][j].plus_product(column[i], row[j]);
                }
            }
        }
        if STAGED == SLAB {
            space.sync();
        }
    }
    for i in 0..8 {
        for j in 0..8 {
            let row = top + row_of(i);
            let column = edge + column_of(j);
            if row < m && column < n {
                c[(matrix * m + row) * n + column] = T::cast(sums[i][j]);
            }
        }
    }
}
