//! One ordinary Rust function, vectorised on the CPU and run on the GPU.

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
pub use argument::{Input, Output};
pub use atomic::AtomicF32;
pub use buffer::{Buffer, View, ViewMut};
pub use compare::Compare;
pub use device::Device;
pub use flow::Flow;
pub use kernel::{Kernel, Parameter, ParameterBinding, ParameterKind};
pub use element::Element;
pub use number::{Float, Number};
pub use ambidex_macros::{kernel, portable};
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
