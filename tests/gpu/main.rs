//! What only the GPU back end has: its limits, its queue, its WGSL, loaded shaders, and wgpu
//! interop.

#![cfg(feature = "gpu")]

mod application;
#[path = "../common/mod.rs"]
mod common;
mod drivers;
mod exit;
mod floats;
mod forms;
mod interop;
mod limits;
mod load;
mod locals;
mod portions;
mod shader_textures;
mod shaders;
mod spirv;
mod sweep;
mod textures;
mod transfers;
