//! Instruction sets. Each has a folder, and the rest of the crate sees it only as a
//! [`CodeGenerator`].

mod code;
mod cranelift;
mod x86;

pub use code::Code;
#[cfg(test)]
pub use x86::Extension;

use crate::{Caps, Tuning, vir::Program};
use ambidex_core::Result;
use std::fmt;

/// Turns the vector IR into code for one instruction set.
pub trait CodeGenerator {
    /// Whether this machine has every instruction that it may use.
    fn is_available(&self) -> bool;
    /// The operations that it takes. It must also take a program that was made for fewer.
    fn caps(&self) -> Caps;
    /// What is quickest on this machine.
    fn tuning(&self) -> Tuning;
    /// Makes a function of the type [`crate::frame::Entry`].
    fn compile(&self, program: &Program) -> Result<Code>;
    /// The same code, for people to read.
    fn listing(&self, program: &Program) -> Result<String>;
    /// Orders the stores that bypassed the caches before those that follow on this thread.
    fn fence_streams(&self) {}
}

/// An instruction set that kernels can be compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// Whatever Cranelift makes, with 128-bit vectors. It runs on every machine.
    Cranelift,
    /// 256-bit vectors on x86-64.
    Avx2,
    /// 512-bit vectors and mask registers on x86-64.
    Avx512,
}

impl Isa {
    /// Every one, narrowest first.
    pub const ALL: [Isa; 3] = [Isa::Cranelift, Isa::Avx2, Isa::Avx512];

    pub(crate) fn generator(self) -> &'static dyn CodeGenerator {
        match self {
            Isa::Cranelift => &cranelift::Cranelift,
            Isa::Avx2 => &x86::Extension::Avx2,
            Isa::Avx512 => &x86::Extension::Avx512,
        }
    }

    /// Whether this machine can run it.
    pub fn is_available(self) -> bool {
        self.generator().is_available()
    }

    /// Those that this machine can run, narrowest first.
    pub fn available() -> Vec<Isa> {
        Self::ALL
            .into_iter()
            .filter(|isa| isa.is_available())
            .collect()
    }

    /// The widest that this machine can run.
    pub fn best() -> Isa {
        Self::ALL
            .into_iter()
            .rfind(|isa| isa.is_available())
            .unwrap_or(Isa::Cranelift)
    }

    /// What follows `cpu:` in a device's name.
    pub fn name(self) -> &'static str {
        match self {
            Isa::Cranelift => "cranelift",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Isa::Cranelift => "Cranelift",
            Isa::Avx2 => "AVX2",
            Isa::Avx512 => "AVX-512",
        })
    }
}
