//! A grid, as the peers see it.

use ambidex::{Grid, Space};
use rayon::prelude::*;

/// The sizes of a grid's axes.
#[derive(Clone, Copy)]
pub struct Shape {
    pub size: [usize; 3],
    pub rank: usize,
}

impl Shape {
    pub fn new<const RANK: usize>(size: [usize; RANK]) -> Self {
        Self {
            size: std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1)),
            rank: RANK,
        }
    }

    pub fn points(self) -> usize {
        self.size.iter().product()
    }

    pub fn grid(self) -> Grid {
        match (self.rank, self.size) {
            (1, [n, ..]) => n.into(),
            (2, [w, h, _]) => [w, h].into(),
            (_, size) => size.into(),
        }
    }

    /// The length of the slowest axis, along which the CPU peers split their work.
    pub fn layers(self) -> usize {
        self.size[self.rank - 1]
    }

    /// Splits `output` into `tasks` parts on rayon, and calls `line` on each stretch of points
    /// along x.
    #[inline]
    pub fn for_each_line<T: Send>(
        self,
        tasks: usize,
        output: &mut [T],
        line: impl Fn(Line, &mut [T]) + Sync,
    ) {
        let [width, height, _] = self.size;
        let part_len = self.layers().div_ceil(tasks) * (self.points() / self.layers());
        output
            .par_chunks_mut(part_len)
            .enumerate()
            .for_each(|(task, part)| {
                let mut start = task * part_len;
                let mut origin = [
                    start % width,
                    start / width % height,
                    start / width / height,
                ];
                for output in part.chunks_mut(width) {
                    line(
                        Line {
                            start,
                            origin,
                            size: self.size,
                        },
                        output,
                    );
                    let [_, y, z] = origin;
                    start += width;
                    origin = if y + 1 < height {
                        [0, y + 1, z]
                    } else {
                        [0, 0, z + 1]
                    };
                }
            });
    }
}

/// Consecutive points along x.
#[derive(Clone, Copy)]
pub struct Line {
    /// The index of the first.
    pub start: usize,
    origin: [usize; 3],
    size: [usize; 3],
}

impl Line {
    #[inline]
    pub fn point(self, i: usize) -> Space {
        let [x, y, z] = self.origin;
        let [width, height, depth] = self.size;
        Space::cpu_xyz(x + i, y, z, width, height, depth)
    }
}
