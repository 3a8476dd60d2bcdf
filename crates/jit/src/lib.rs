//! Ambidex's CPU back end: the vectoriser, its targets, and scheduling on rayon.
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

mod code;
mod cranelift;
mod frame;
mod kernel;
mod run;
mod schedule;
mod scratch;
mod tally;
mod target;
#[cfg(all(test, unix))]
mod tests;
mod vectorise;
mod vir;
mod x86;

pub use target::Target;

use ambidex_core::{
    Result,
    backend::{Backend, DeviceKind, DeviceMemory, Dialect, Executable, Feature},
    error,
    ir::Function,
};
use std::sync::Arc;

/// The CPU, with one of its code generators. It runs on host memory, in rayon's current pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    target: Target,
}

impl Default for Cpu {
    fn default() -> Self {
        Self {
            target: Target::best(),
        }
    }
}

impl Cpu {
    /// Fails if this machine cannot run the target's code.
    pub fn new(target: Target) -> Result<Self> {
        if target.is_available() {
            Ok(Self { target })
        } else {
            Err(error!(
                NoDevice,
                "`cpu:{}` needs {target}, which this processor lacks",
                target.name()
            ))
        }
    }

    /// The CPU with the target that [`Target::name`] calls `name`.
    pub fn named(name: &str) -> Result<Self> {
        let target = Target::ALL
            .into_iter()
            .find(|target| target.name().eq_ignore_ascii_case(name));
        target.map(Self::new).unwrap_or_else(|| {
            let names: Vec<_> = Target::available().into_iter().map(Target::name).collect();
            Err(error!(
                NoDevice,
                "there is no CPU target `{name}`; this machine has {}",
                names.join(", ")
            ))
        })
    }

    /// Its code generator.
    pub fn target(&self) -> Target {
        self.target
    }
}

impl Backend for Cpu {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Cpu
    }

    fn description(&self) -> String {
        self.target.to_string()
    }

    fn supports(&self, _: Feature) -> bool {
        true
    }

    fn dialect(&self) -> Dialect {
        Dialect {
            halves: self.target != Target::Cranelift,
            ..Dialect::default()
        }
    }

    fn memory(&self) -> Option<&dyn DeviceMemory> {
        None
    }

    fn load(&self, kernel: Function) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(kernel::Kernel::new(kernel, self.target)?))
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }
}
