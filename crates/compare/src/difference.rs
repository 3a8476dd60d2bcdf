//! Judging one row's results against the reference's, number by number.

use super::Outputs;
use ambidex::Element;
use std::fmt::Debug;

/// How one row's results stand against the reference's.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Agreement {
    /// Whether they are within the tolerance.
    pub agrees: bool,
    /// How many numbers were compared.
    pub compared: usize,
    /// How many of them are out of tolerance.
    pub outliers: usize,
    /// The largest difference, among the outliers if there are any. `None` if all numbers are
    /// equal.
    pub worst: Option<Difference>,
}

/// One number that differs from the reference's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The distance in units in the last place, which are ones for integers. `u64::MAX` if just one
    /// side is NaN.
    pub ulps: u64,
    /// Which of the outputs, counting from 0.
    pub output: usize,
    /// Which of its elements.
    pub element: usize,
    /// Which of the element's numbers.
    pub component: usize,
    /// The number.
    pub got: String,
    /// The reference's number.
    pub expected: String,
}

#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub ulps: u64,
    pub absolute: f64,
    pub outliers: f64,
}

impl Allowance {
    pub fn judge<O: Outputs>(self, got: &O, expected: &O) -> Agreement {
        let mut judge = Judge {
            tolerance: self,
            output: 0,
            worst: Severity::default(),
            agreement: Agreement::default(),
        };
        got.submit(expected, &mut judge);
        let Agreement {
            compared, outliers, ..
        } = judge.agreement;
        Agreement {
            agrees: outliers == 0 || outliers as f64 <= self.outliers * compared as f64,
            ..judge.agreement
        }
    }
}

/// Takes one output after another, and keeps the score.
pub struct Judge {
    tolerance: Allowance,
    output: usize,
    worst: Severity,
    agreement: Agreement,
}

/// Any outlier is worse than any other difference, whatever their ULPs.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Severity {
    is_outlier: bool,
    ulps: u64,
}

impl Judge {
    pub(super) fn add<T: Element, S: Compared>(&mut self, got: &[T], expected: &[T]) {
        const {
            assert!(
                size_of::<T>().is_multiple_of(size_of::<S>()),
                "the element is not made of this `Scalar`"
            )
        };
        let per_element = size_of::<T>() / size_of::<S>();
        let total = got.len().max(expected.len()) * per_element;
        self.agreement.compared += total;
        // A baseline can change the length of its outputs.
        self.agreement.outliers += got.len().abs_diff(expected.len()) * per_element;
        for (at, (got, expected)) in scalars::<T, S>(got)
            .zip(scalars::<T, S>(expected))
            .enumerate()
        {
            let ulps = match (got.rank(), expected.rank()) {
                (got, expected) if got == expected => continue,
                (Some(got), Some(expected)) => got.abs_diff(expected) as u64,
                _ => u64::MAX,
            };
            let distance = S::distance(got, expected);
            let tolerated = distance <= self.tolerance.absolute
                || (S::IS_FLOAT && distance.is_finite() && ulps <= self.tolerance.ulps);
            if !tolerated {
                self.agreement.outliers += 1;
            }
            let severity = Severity {
                is_outlier: !tolerated,
                ulps,
            };
            if severity > self.worst {
                self.worst = severity;
                self.agreement.worst = Some(Difference {
                    ulps,
                    output: self.output,
                    element: at / per_element,
                    component: at % per_element,
                    got: format!("{got:?}"),
                    expected: format!("{expected:?}"),
                });
            }
        }
        self.output += 1;
    }
}

fn scalars<T: Element, S: Compared>(elements: &[T]) -> impl Iterator<Item = S> {
    bytemuck::cast_slice::<T, u8>(elements)
        .chunks_exact(size_of::<S>())
        .map(bytemuck::pod_read_unaligned)
}

pub trait Compared: bytemuck::Pod + Debug {
    const IS_FLOAT: bool;
    /// Its place among the type's values in order, with both zeros at 0. NaN has none.
    fn rank(self) -> Option<i128>;
    fn distance(a: Self, b: Self) -> f64;
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        impl Compared for $int {
            const IS_FLOAT: bool = false;

            fn rank(self) -> Option<i128> {
                Some(self as i128)
            }

            fn distance(a: Self, b: Self) -> f64 {
                a.abs_diff(b) as f64
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Compared for $float {
            const IS_FLOAT: bool = true;

            fn rank(self) -> Option<i128> {
                let magnitude = i128::from(self.to_bits() << 1 >> 1);
                let rank = if self.is_sign_negative() { -magnitude } else { magnitude };
                (!self.is_nan()).then_some(rank)
            }

            fn distance(a: Self, b: Self) -> f64 {
                (f64::from(a) - f64::from(b)).abs()
            }
        }
    )*};
}
floats!(half::f16 half::bf16 f32 f64);
