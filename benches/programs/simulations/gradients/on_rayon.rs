//! The same solver under rayon: line by line, or with each step fused into three loops.

use super::{CONVERGED, MOST_STEPS, STEPS_PER_TEST};
use crate::contest::Runner;
use crate::harness::Result;
use crate::harness::array::Memory;
use rayon::prelude::*;

pub struct OnRayon<'a> {
    b: &'a [f64],
    side: usize,
    /// The elements of one task, which are whole rows.
    chunk: usize,
    fused: bool,
    /// `x`, `r`, `p` and `ap`.
    vectors: [Memory; 4],
}

impl<'a> OnRayon<'a> {
    pub fn new(b: &'a [f64], side: usize, tasks: usize, fused: bool) -> Self {
        Self {
            b,
            side,
            chunk: (side * side).div_ceil(tasks) * side,
            fused,
            vectors: std::array::from_fn(|_| Memory::new(size_of_val(b))),
        }
    }
}

/// It keeps several sums, so that it is vectorised.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|i| sums[i] + a[i] * b[i]);
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += scale * x);
}

/// The rows of the product from element `first` on.
fn multiply(p: &[f64], n: usize, first: usize, ap: &mut [f64]) {
    let wall = vec![0.0; n];
    for (row, out) in (first / n..).zip(ap.chunks_exact_mut(n)) {
        let [y, z] = [row % n, row / n];
        let beside = |inside: bool, row: usize| {
            if inside {
                &p[row * n..][..n]
            } else {
                &wall[..n]
            }
        };
        let own = beside(true, row);
        let up = beside(y > 0, row.wrapping_sub(1));
        let down = beside(y < n - 1, row + 1);
        let back = beside(z > 0, row.wrapping_sub(n));
        let front = beside(z < n - 1, row + n);
        for x in 0..n {
            out[x] = 6.0 * own[x] - (up[x] + down[x]) - (back[x] + front[x]);
        }
        out[0] -= own[1];
        for (out, near) in out[1..].iter_mut().zip(own.windows(3)) {
            *out -= near[0] + near[2];
        }
        out[n - 1] -= own[n - 2];
    }
}

impl Runner for OnRayon<'_> {
    fn run(&mut self) -> Result<()> {
        // Short enough to be in cache for the second of two fused loops.
        let piece = self.side * (2048 / self.side);
        let Self { b, side, chunk, .. } = *self;
        let [x, r, p, ap] = self.vectors.each_mut().map(Memory::get_mut::<f64>);
        let parallel_dot = |a: &[f64], b: &[f64]| -> f64 {
            let pairs = a.par_chunks(chunk).zip(b.par_chunks(chunk));
            pairs.map(|(a, b)| dot(a, b)).sum()
        };
        let update = |y: &mut [f64], x: &[f64], line: &(dyn Fn(&mut [f64], &[f64]) + Sync)| {
            let pairs = y.par_chunks_mut(chunk).zip(x.par_chunks(chunk));
            pairs.for_each(|(y, x)| line(y, x));
        };

        update(x, b, &|x, _| x.fill(0.0));
        update(r, b, &|r, b| r.copy_from_slice(b));
        update(p, b, &|p, b| p.copy_from_slice(b));
        let mut rr = parallel_dot(r, r);
        for step in 1..=MOST_STEPS {
            let next_rr = if self.fused {
                let pieces = ap.par_chunks_mut(piece).enumerate();
                let products = pieces.with_min_len(chunk / piece).map(|(i, ap)| {
                    multiply(p, side, i * piece, ap);
                    dot(&p[i * piece..][..ap.len()], ap)
                });
                let alpha = rr / products.sum::<f64>();
                let pieces = x.par_chunks_mut(piece).zip(r.par_chunks_mut(piece));
                let pieces = pieces.enumerate().with_min_len(chunk / piece);
                let squares = pieces.map(|(i, (x, r))| {
                    add_scaled(x, alpha, &p[i * piece..]);
                    add_scaled(r, -alpha, &ap[i * piece..]);
                    dot(r, r)
                });
                squares.sum()
            } else {
                let chunks = ap.par_chunks_mut(chunk).enumerate();
                chunks.for_each(|(i, ap)| multiply(p, side, i * chunk, ap));
                let alpha = rr / parallel_dot(p, ap);
                update(x, p, &|x, p| add_scaled(x, alpha, p));
                update(r, ap, &|r, ap| add_scaled(r, -alpha, ap));
                parallel_dot(r, r)
            };
            if step % STEPS_PER_TEST == 0 && next_rr < CONVERGED {
                break;
            }
            let beta = next_rr / rr;
            update(p, r, &|p, r| {
                p.iter_mut().zip(r).for_each(|(p, r)| *p = r + beta * *p);
            });
            rr = next_rr;
        }
        Ok(())
    }

    fn result(&self) -> Result<Vec<u8>> {
        Ok(self.vectors[0].get().to_vec())
    }
}
