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

extern crate self as ambidex;

mod argument;
mod atomic;
mod buffer;
pub mod compare;
mod device;
mod element;
mod flow;
#[cfg(feature = "gpu")]
mod interop;
mod kernel;
mod launch;
mod launcher;
mod library;
mod number;
pub mod ops;
#[doc(hidden)]
pub mod probe;
#[cfg(feature = "gpu")]
mod shader;
#[cfg(any(feature = "image", feature = "ndarray"))]
mod shaped;
mod space;
mod split;

pub use ambidex_core::{
    Error, ErrorKind, Grid, Result,
    backend::{DeviceKind, Feature, Listing},
};
#[cfg(feature = "gpu")]
pub use ambidex_gpu::{Export, ExportBinding, ExportDispatch, ExportResource};
/// A kernel's first parameter is [`&Space`](Space), and it returns nothing. It stays an ordinary
/// function, and gains:
///
/// - `name::run(&device, grid, args..)`, which runs it at each point of a [`Grid`];
/// - `name::prepare(&device)`, which compiles it ahead of the first launch;
/// - `name::kernel()`, which gives it as a [`Kernel`].
///
/// | Parameter | In the kernel | The caller passes |
/// | --- | --- | --- |
/// | `&T`, `&mut T` | this point's element | an [`Input`] or [`Output`] with one element for each point |
/// | `&[T]`, `&mut [T]` | the whole buffer | an [`Input`] or [`Output`] |
/// | `&[AtomicU32]` and the like | the whole buffer | an [`Output`] of the plain type |
/// | `T` | the same value at every point | the value |
/// | `#[tile] &mut [T; N]`, `#[tile] &[AtomicU32; N]` | zeroed memory that a tile shares | nothing |
///
/// `#[kernel(fast_math)]` allows fusing, reassociation and hardware approximations, in callees too.
///
pub use ambidex_macros::kernel;
/// The item itself does not change. Consts and statics need no mark.
///
pub use ambidex_macros::portable;
pub use argument::{Input, Output};
pub use atomic::AtomicF32;
pub use buffer::{Buffer, View, ViewMut};
pub use compare::Compare;
pub use device::Device;
pub use element::Element;
pub use flow::Flow;
pub use kernel::{Kernel, Parameter, ParameterBinding, ParameterKind};
pub use number::{Float, Number};
#[cfg(feature = "gpu")]
pub use shader::{Shader, ShaderArguments, ShaderKernel};
#[cfg(any(feature = "image", feature = "ndarray"))]
pub use shaped::Shaped;
pub use space::Space;
#[cfg(feature = "gpu")]
pub use wgpu;
pub use {bytemuck, glam, half};

/// What most programs need: `use ambidex::prelude::*`.
pub mod prelude {
    pub use crate::{Buffer, Device, Grid, Space, kernel, portable};
}

/// For generated code and for Ambidex's own tests. It has no stable API.
#[doc(hidden)]
pub mod __private {
    pub use crate::device::test_devices;
    pub use crate::launcher::{IrKernel, Launcher};
    pub use crate::probe;
    pub use ambidex_core;
}

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
mod guide {}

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
