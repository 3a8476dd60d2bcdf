//! The host's side of Ambidex: devices, buffers, launches and flows.
//!
//! The `ambidex` crate gives all of this under the same names, so programs depend on that.
//!
//! A launch goes down these rows. `device` holds each row's state, and `split` is a back end.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `buffer`, `array`, `shaped`, `argument` | the typed memory that a caller passes |
//! | `parameter`, `kernel`, `shader` | what a kernel takes, and its code on a device |
//! | `launcher` | collects the arguments of one launch |
//! | `launch` | checks them, and chooses between a flow's queue and the back end |
//! | `flow` | queues launches, and fuses neighbours |
//! | `dispatch` | hands a launch to the back end, and spreads poison |
//! | `memory` | untyped bytes, and their state |

// Generated code starts its paths with `::ambidex`.
extern crate self as ambidex;

mod argument;
mod array;
mod buffer;
mod device;
mod dispatch;
mod flow;
#[cfg(feature = "gpu")]
mod interop;
mod kernel;
mod launch;
mod launcher;
mod memory;
mod narrow_totals;
mod parameter;
#[doc(hidden)]
pub mod probe;
#[cfg(feature = "gpu")]
mod shader;
#[cfg(any(feature = "image", feature = "ndarray"))]
mod shaped;
mod split;
mod texture;

pub use ambidex_core::{
    Error, ErrorKind, Grid, Result,
    backend::{DeviceKind, Feature, Listing},
    compile_time,
};
#[cfg(feature = "gpu")]
pub use ambidex_gpu::{Export, ExportBinding, ExportDispatch, ExportResource, ExportTexture};
/// A field may be anything that a kernel's parameter may be. The caller passes a `NameArgs`, which
/// has the same fields, each with what a caller passes for it. Mark the struct `#[portable]` too.
///
pub use ambidex_macros::Parameter;
/// A kernel's first parameter is [`&Space`](Space), and it returns nothing. It stays an ordinary
/// function, and gains:
///
/// - `name::run(&device, grid, args..)`, which runs it at each point of a [`Grid`];
/// - `name::prepare(&device)`, which compiles it ahead of the first launch;
/// - `name::kernel()`, which gives it as a [`Kernel`].
///
/// | Parameter | In the kernel | The caller passes |
/// | --- | --- | --- |
/// | `&T`, `&mut T` | this point's element | an [`Input`] or [`Output`] as long as the grid |
/// | `&[T]`, `&mut [T]` | the whole buffer | an [`Input`] or [`Output`] |
/// | `&[AtomicU32]` and the like | the whole buffer | an [`Output`] of the plain type |
/// | `&[Total<T>]` | the whole buffer, to add to | an [`Output`] of `T` |
/// | [`ArrayRef`], [`ArrayMut`] | an array with axes | `&` or `&mut` an [`Array`] or a view |
/// | [`TextureRef`], [`TextureMut`] | a texture | `&` or `&mut` a [`Texture`] |
/// | `[&[T]; N]`, `Option<&[T]>` and the like | what they hold | `[&a, &b]`, `Some(&a)` or `None` |
/// | a struct that derives [`Parameter`](macro@Parameter) | its fields | a `NameArgs` |
/// | `T` | the same value at every point | the value |
/// | `#[tile] &mut [T; N]`, `#[tile] &[AtomicU32; N]` | a tile's zeroed memory | nothing |
///
/// `#[kernel(fast_math)]` allows fusing, reassociation and hardware approximations, in callees too.
///
pub use ambidex_macros::kernel;
/// The item itself does not change. Consts and statics need no mark.
///
pub use ambidex_macros::portable;
pub use ambidex_portable::{
    ArrayMut, ArrayRef, AtomicF32, AtomicF64, Border, Components, Element, Float, Number, Space,
    Storable, Total,
};
pub use ambidex_portable::{Filterable, Format, Sampler, TextureMut, TextureRef, format};
pub use argument::{Input, Output};
pub use array::{Array, ArrayView, ArrayViewMut, Ranges};
pub use buffer::{Buffer, View, ViewMut};
pub use device::Device;
pub use flow::{Flow, FlowPass, FlowReport, Fusion};
pub use kernel::{Kernel, Parameter, ParameterBinding, ParameterKind};
pub use parameter::KernelParameter;
#[cfg(feature = "gpu")]
pub use shader::{Shader, ShaderArguments, ShaderKernel};
#[cfg(any(feature = "image", feature = "ndarray"))]
pub use shaped::Shaped;
pub use texture::Texture;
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
    pub use crate::flow::{FORCED_CHAINS, ForcedChains};
    pub use crate::launcher::{IrKernel, Launcher};
    pub use crate::probe;
    pub use ambidex_core;
    pub use ambidex_portable::__private::expand_math;
}
