//! The points of a launch: a [`Grid`] as the user gives it, and a [`Domain`] once it is checked.

use crate::{Result, error};
use std::ops::Range;

/// The points that a kernel runs over: `n`, `[w, h]` or `[w, h, d]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    size: [usize; 3],
    rank: usize,
    tile: Option<[usize; 3]>,
    part: Option<Range<usize>>,
}

impl Grid {
    /// A grid of `n`, `[w, h]` or `[w, h, d]` points.
    pub fn new(size: impl Into<Grid>) -> Self {
        size.into()
    }

    /// Groups the points into tiles of `n`, `[w, h]` or `[w, h, d]` cells.
    #[must_use]
    pub fn tile(self, size: impl Into<Grid>) -> Self {
        Self {
            tile: Some(size.into().size),
            ..self
        }
    }

    /// Runs only this range of the slowest axis. `Space` still describes the whole grid, while
    /// per-point buffers hold just this part.
    #[must_use]
    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            part: Some(range),
            ..self
        }
    }

    /// Checks the grid on its own, before any kernel or device is considered.
    #[doc(hidden)]
    pub fn domain(&self) -> Result<Domain> {
        let size = &self.size[..self.rank];
        if volume(self.size).is_none() {
            return Err(error!(
                InvalidArgument,
                "the number of points in the grid {size:?} overflows"
            ));
        }
        if let Some(tile) = self.tile {
            match volume(tile) {
                Some(0) => return Err(error!(InvalidArgument, "the tile {tile:?} has zero cells")),
                None => {
                    return Err(error!(
                        InvalidArgument,
                        "the number of cells in the tile {tile:?} overflows"
                    ));
                }
                Some(_) => {}
            }
        }
        let slowest = size[self.rank - 1];
        let part = self.part.clone().unwrap_or(0..slowest);
        if part.start > part.end || part.end > slowest {
            return Err(error!(
                InvalidArgument,
                "the part {part:?} is not within 0..{slowest}, the slowest axis of the grid \
                 {size:?}"
            ));
        }
        Ok(Domain {
            size: self.size,
            rank: self.rank,
            tile: self.tile,
            part,
        })
    }
}

/// The product of the sides, unless it is over `isize::MAX`.
#[inline]
fn volume(size: [usize; 3]) -> Option<usize> {
    if size.contains(&0) {
        return Some(0);
    }
    size.into_iter()
        .try_fold(1, usize::checked_mul)
        .filter(|&points| isize::try_from(points).is_ok())
}

impl From<usize> for Grid {
    #[inline]
    fn from(n: usize) -> Self {
        Self {
            size: [n, 1, 1],
            rank: 1,
            tile: None,
            part: None,
        }
    }
}

impl From<[usize; 2]> for Grid {
    #[inline]
    fn from([w, h]: [usize; 2]) -> Self {
        Self {
            size: [w, h, 1],
            rank: 2,
            tile: None,
            part: None,
        }
    }
}

impl From<[usize; 3]> for Grid {
    #[inline]
    fn from(size: [usize; 3]) -> Self {
        Self {
            size,
            rank: 3,
            tile: None,
            part: None,
        }
    }
}

impl From<&Grid> for Grid {
    #[inline]
    fn from(grid: &Grid) -> Self {
        grid.clone()
    }
}

/// A checked [`Grid`]: it has at most `isize::MAX` points, and its tile has cells.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    /// Axes beyond `rank` have size 1.
    pub size: [usize; 3],
    pub rank: usize,
    pub tile: Option<[usize; 3]>,
    /// The range of axis `rank - 1` that runs.
    pub part: Range<usize>,
}

impl Domain {
    /// The values of `Space::index` that run.
    #[inline]
    pub fn indices(&self) -> Range<usize> {
        // It can wrap only if the slowest axis is empty, and then so is the part.
        let layer = self.size[..self.rank - 1]
            .iter()
            .fold(1usize, |points, &side| points.wrapping_mul(side));
        self.part.start * layer..self.part.end * layer
    }

    /// How many points run, which is the length of each per-point buffer.
    #[inline]
    pub fn points(&self) -> usize {
        self.indices().len()
    }

    #[inline]
    pub fn tile_size(&self) -> [usize; 3] {
        self.tile.unwrap_or([1; 3])
    }

    /// How many tiles cover each axis of the whole grid.
    pub fn tile_counts(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.size[axis].div_ceil(self.tile_size()[axis]))
    }
}
