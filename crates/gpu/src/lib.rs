//! Ambidex's GPU back end: WGSL, validated by naga and dispatched on wgpu. `DESIGN.md` explains it.
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

#![allow(missing_docs)]

mod adapter;
mod exact;
#[warn(missing_docs, reason = "`ambidex` exports these")]
mod export;
mod flavour;
mod forms;
mod kernel;
mod locals;
mod params;
mod pieces;
mod profile;
mod records;
mod reflect;
mod runtime;
mod sampler;
mod schedule;
mod shader;
mod spirv;
mod texture;
#[cfg(any(windows, target_os = "linux"))]
mod vulkan;
mod wgsl;

pub use adapter::{Adapter, adapters};
pub use export::{Export, ExportBinding, ExportDispatch, ExportResource, ExportTexture};
pub use flavour::Flavour;
pub use profile::Profile;
pub use reflect::{Access, Elements, EntryPoint, Module, Number, Opaque, Overrides, Variable};
pub use runtime::{Gpu, Texture};
pub use sampler::{SamplerEdge, SamplerMode};
pub use texture::{row_alignment, texel_home};
pub use wgsl::Wgsl;
