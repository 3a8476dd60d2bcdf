//! A value that points can only add to.

use crate::{Components, Number};
use std::{
    fmt,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// A number, a glam vector or an array of these, that many points add to at once.
///
/// A kernel takes it as `&[Total<T>]`, and the caller passes a `&mut` buffer of `T`, whose contents
/// are added to. No point can read it, so a device may add in any order, and in private copies.
/// Integers wrap.
///
/// ```
/// use ambidex::{Total, prelude::*};
///
/// #[kernel]
/// fn sum_of_squares(_: &Space, x: &f32, total: &[Total<f32>]) {
///     total[0].add(x * x);
/// }
///
/// let mut total = [0.0];
/// sum_of_squares::run(&Device::auto()?, 2, &[3.0, 4.0], &mut total)?;
/// assert_eq!(total, [25.0]);
///
/// // As a plain function.
/// let total = [Total::new(1.0)];
/// sum_of_squares(&Space::cpu_x(0, 1), &2.0, &total);
/// assert_eq!(total.map(Total::into_inner), [5.0]);
/// # Ok::<(), ambidex::Error>(())
/// ```
#[derive(Default)]
pub struct Total<T>(Mutex<T>);

impl<T: Components> Total<T> {
    /// A total that starts at `value`.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Adds each number of `value` to the one at the same place.
    pub fn add(&self, value: T) {
        let mut total = self.lock();
        let old = *total;
        *total = T::from_components(|at| sum(T::component(old, at), T::component(value, at)));
    }

    /// Gives up the total for its value. A kernel cannot call this.
    pub fn into_inner(self) -> T {
        *self.lock()
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        // Nothing panics while it holds the lock.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn sum<N: Number>(a: N, b: N) -> N {
    N::__wrapping_sum(a, b)
}

impl<T: Components> From<T> for Total<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Components + fmt::Debug> fmt::Debug for Total<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lock().fmt(f)
    }
}
