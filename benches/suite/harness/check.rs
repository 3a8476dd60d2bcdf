//! How a contender's result is compared with the plain function's.

use super::Result;
use bytemuck::Pod;
use rayon::prelude::*;

/// The kind of number that an output is made of.
#[derive(Clone, Copy)]
pub enum Lane {
    U8,
    U32,
    F32,
    F64,
}

/// What a contender may get wrong.
#[derive(Clone, Copy)]
pub struct Tolerance {
    lane: Lane,
    /// The largest difference; relative for floats above 1, and otherwise absolute.
    difference: f64,
    /// The share of numbers that may differ by more, in a kernel where rounding changes the path
    /// taken.
    outliers: f64,
    /// Whether the kernel uses only operations whose results Rust fixes.
    exact_on_cpu: bool,
}

impl Tolerance {
    pub const EXACT: Self = Self::rounding(Lane::U8, 0.0);

    /// For basic arithmetic: exact, unless a contender may fuse or approximate.
    pub const fn rounding(lane: Lane, difference: f64) -> Self {
        Self {
            lane,
            difference,
            outliers: 0.0,
            exact_on_cpu: true,
        }
    }

    /// For a kernel whose maths functions or order of addition differ between contenders.
    pub const fn approximate(lane: Lane, difference: f64) -> Self {
        Self {
            lane,
            difference,
            outliers: 0.0,
            exact_on_cpu: false,
        }
    }

    pub const fn with_outliers(self, outliers: f64) -> Self {
        Self { outliers, ..self }
    }

    /// The tolerance on a CPU under Rust's float rules.
    pub fn strict(self) -> Self {
        if self.exact_on_cpu { Self::EXACT } else { self }
    }

    pub fn check(self, actual: &[u8], expected: &[u8]) -> Result<()> {
        if actual.len() != expected.len() {
            return Err(format!(
                "wrong result: {} bytes instead of {}",
                actual.len(),
                expected.len()
            )
            .into());
        }
        if actual
            .par_chunks(1 << 20)
            .zip(expected.par_chunks(1 << 20))
            .all(|(a, b)| a == b)
        {
            return Ok(());
        }
        match self.lane {
            Lane::U8 => self.compare::<u8>(actual, expected, |_| 1.0),
            Lane::U32 => self.compare::<u32>(actual, expected, |_| 1.0),
            Lane::F32 => self.compare::<f32>(actual, expected, |x| x.abs().max(1.0)),
            Lane::F64 => self.compare::<f64>(actual, expected, |x| x.abs().max(1.0)),
        }
    }

    fn compare<T>(
        self,
        actual: &[u8],
        expected: &[u8],
        scale: impl Fn(f64) -> f64 + Sync,
    ) -> Result<()>
    where
        T: Pod + Into<f64> + Sync,
    {
        let actual: &[T] = bytemuck::cast_slice(actual);
        let expected: &[T] = bytemuck::cast_slice(expected);
        let pair = |i: usize| -> (f64, f64) { (actual[i].into(), expected[i].into()) };
        let agrees = |(a, e): (f64, f64)| (a - e).abs() <= self.difference * scale(e);
        let wrong = (0..actual.len())
            .into_par_iter()
            .filter(|&i| !agrees(pair(i)));
        let count = wrong.clone().count();
        let len = actual.len();
        match wrong
            .min()
            .filter(|_| count as f64 > self.outliers * len as f64)
        {
            None => Ok(()),
            Some(i) => {
                let (a, e) = pair(i);
                Err(format!(
                    "wrong result: {count} of {len} numbers differ; number {i} is {a} instead of \
                     {e}"
                )
                .into())
            }
        }
    }
}
