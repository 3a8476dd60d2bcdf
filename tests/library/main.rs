//! The portable versions of std, half and glam, against the originals on every device.

#[path = "../common/mod.rs"]
mod common;
#[macro_use]
mod agreement;

mod accuracy;
mod floats;
mod glam;
mod halves;
mod integers;
mod path_tracer;
