//! One ordinary Rust function, vectorised on the CPU and run on the GPU.
//!
//! ```
//! use ambidex::prelude::*;
//!
//! #[kernel]
//! fn saxpy(_: &Space, x: &f32, y: &mut f32, a: f32) {
//!     *y += a * *x;
//! }
//!
//! let device = Device::auto()?;
//! let x = device.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = device.zeros::<f32>(3)?;
//! saxpy::run(&device, 3, &x, &mut y, 2.0)?;
//! assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), ambidex::Error>(())
//! ```
//!
//! A [`kernel`] does the work of one point of a [`Grid`], and learns its place from a [`Space`]. It
//! runs on a [`Device`], over [`Buffer`]s or host memory, and means there what it means as plain
//! Rust. What would panic is an [`Error`]. [`Device::flow`] fuses launches, and [`Compare`] times
//! one on each device.
//!
//! | Cargo feature | Gives |
//! | --- | --- |
//! | `cpu` (default) | `Device::cpu`, on Cranelift and rayon |
//! | `gpu` (default) | `Device::gpu`, shaders and interop, on wgpu |
//! | `ndarray`, `image` | those crates' arrays as kernel arguments |

#[doc(inline)]
pub use {
    ambidex_compare as compare, ambidex_compare::Compare, ambidex_host::*, ambidex_ops as ops,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
mod guide {}

#[cfg(doctest)]
#[doc = include_str!("../docs/flows.md")]
mod flows {}

#[cfg(doctest)]
#[doc = include_str!("../docs/arrays.md")]
mod arrays {}

#[cfg(doctest)]
#[doc = include_str!("../docs/totals.md")]
mod totals {}

#[cfg(doctest)]
#[doc = include_str!("../docs/textures.md")]
mod textures {}

#[cfg(doctest)]
#[doc = include_str!("../docs/devices.md")]
mod devices {}

#[cfg(all(doctest, feature = "gpu"))]
#[doc = include_str!("../docs/interop.md")]
mod interop_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/language.md")]
mod language {}

#[cfg(doctest)]
#[doc = include_str!("../docs/coming-from.md")]
mod coming_from {}

#[cfg(doctest)]
#[doc = include_str!("../docs/ops.md")]
mod ops_page {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
