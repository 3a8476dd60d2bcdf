//! One ordinary Rust function, vectorised on the CPU and run on the GPU.

extern crate self as ambidex;

mod probe;

pub use probe::Element;
