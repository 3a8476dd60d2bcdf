//! Sums, dot products, scans, sorts, matrix products and random numbers, on any device.
//!
//! Each function takes buffers, views or host memory, and may return before its work is done, as a
//! launch does. Integer arithmetic wraps. Floats are added in an order that is repeatable on one
//! device, and `f16` and `bf16` are added as `f32`. Vectors and arrays are taken one component at a
//! time.
//!
//! ```
//! use ambidex::{ops, prelude::*};
//!
//! let device = Device::auto()?;
//! let mut keys = device.upload(&[3u32, 1, 2])?;
//! ops::sort(&device, &mut keys)?;
//! assert_eq!(keys.to_vec()?, [1, 2, 3]);
//! assert_eq!(ops::sum(&device, &keys)?, 6);
//! # Ok::<(), ambidex::Error>(())
//! ```

// All of Ambidex but what is built on it, under the name that a user knows it by.
extern crate ambidex_host as ambidex;

mod dot;
mod fold;
mod matmul;
mod numeric;
mod random;
mod reduce;
mod scalar;
mod scan;
mod sort;

pub use dot::{dot, dot_into, wide_dot, wide_dot_into};
pub use fold::Operation;
pub use matmul::{matmul, matmul_batched};
pub use numeric::{Numeric, Widens};
pub use random::{Random, random};
pub use reduce::{
    max, max_axis, mean_axis, min, min_axis, reduce, sum, sum_axis, sum_into, wide_sum,
    wide_sum_axis, wide_sum_into,
};
pub use scalar::Scalar;
pub use scan::{compact, exclusive_sum, inclusive_sum};
pub use sort::{sort, sort_pairs};

use ambidex::{
    Buffer, Device, DeviceKind, Element, Error, ErrorKind, Input, Output, Result, View, ViewMut,
};
use std::cell::Cell;

/// The size of a tile that every device runs.
const CELLS: usize = 256;

/// The CPU has algorithms of its own. The `check` device runs those of a GPU, whose races it can
/// find.
fn is_cpu(device: &Device) -> bool {
    device.kind() == DeviceKind::Cpu
}

/// A software adapter takes many seconds to compile the larger kernels of a GPU, so it runs the
/// CPU's.
fn runs_on_cpu(device: &Device) -> bool {
    is_cpu(device) || device.kind() == DeviceKind::SoftwareGpu && !AS_ON_HARDWARE.get()
}

thread_local! {
    static AS_ON_HARDWARE: Cell<bool> = const { Cell::new(false) };
}

/// From now on, this thread's operations take a GPU's algorithms on a software adapter too. It is
/// for tests.
#[doc(hidden)]
pub fn __use_gpu_algorithms() {
    AS_ON_HARDWARE.set(true);
}

/// Lends host memory to the device once, for all the launches of an operation.
fn with_views<I: Element, O: Element, R>(
    device: &Device,
    input: &(impl Input<I> + ?Sized),
    output: &mut (impl Output<O> + ?Sized),
    work: impl FnOnce(View<I>, ViewMut<O>) -> Result<R>,
) -> Result<R> {
    device.with_view(input, |input| {
        device.with_view_mut(output, |output| work(input, output))
    })
}

/// Gives the one element that `write` puts in a buffer.
fn wait_for<T: Element>(
    device: &Device,
    write: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<T> {
    // SAFETY: each caller's `write` fills the buffer, poisons it or fails.
    let mut result = unsafe { device.uninitialised(1)? };
    write(&mut result)?;
    Ok(result.to_vec()?[0])
}

/// Checks that an argument of `operation` has exactly the elements of `shape`.
fn expect_shape(operation: &str, argument: &str, len: usize, shape: &[usize]) -> Result<()> {
    let needed = if shape.contains(&0) {
        Some(0)
    } else {
        shape
            .iter()
            .try_fold(1usize, |n, &side| n.checked_mul(side))
    };
    let problem = match needed {
        Some(needed) if needed == len => return Ok(()),
        Some(needed) if shape.len() < 2 => {
            format!("`{argument}` has {len} elements, but needs {needed}")
        }
        Some(needed) => {
            format!("`{argument}` has {len} elements, but its shape {shape:?} needs {needed}")
        }
        None => format!("the size of `{argument}`'s shape {shape:?} overflows"),
    };
    Err(invalid(operation, problem))
}

fn invalid(operation: &str, problem: String) -> Error {
    Error::new(
        ErrorKind::InvalidArgument,
        format!("`{operation}`: {problem}"),
    )
}

/// Checks that the positions of `len` elements fit the 32 bits in which `operation` counts.
fn expect_countable(operation: &str, len: usize) -> Result<()> {
    let most = u32::MAX;
    if len <= most as usize {
        return Ok(());
    }
    let message = format!("`{operation}` takes at most {most} elements, not {len}");
    Err(Error::new(ErrorKind::Unsupported, message))
}
