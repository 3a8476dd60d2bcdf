//! Ambidex's CPU back end. It makes each point a lane of a vector, compiles that, and spreads the
//! grid over rayon's threads. `DESIGN.md` gives the outline.
//!
//! This crate is an implementation detail of `ambidex`, and has no stable API.

mod frame;
mod isa;
mod kernel;
mod profile;
mod runtime;
#[cfg(all(test, unix))]
mod tests;
mod vectorise;
mod vir;

pub use isa::Isa;

use ambidex_core::{
    Result,
    backend::{Backend, DeviceKind, DeviceMemory, Dialect, Executable, Feature},
    error,
    ir::Function,
};
use profile::{Caps, Tuning};
use std::sync::Arc;

/// The CPU, with one of its instruction sets. It runs on host memory, in rayon's current pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    isa: Isa,
    /// No more than `isa` has.
    caps: Caps,
    tuning: Tuning,
}

impl Default for Cpu {
    fn default() -> Self {
        Self::unchecked(Isa::best())
    }
}

impl Cpu {
    /// Fails if this machine lacks the instruction set.
    pub fn new(isa: Isa) -> Result<Self> {
        if !isa.is_available() {
            return Err(error!(
                NoDevice,
                "`cpu:{}` needs {isa}, which this processor lacks",
                isa.name()
            ));
        }
        Ok(Self::unchecked(isa))
    }

    /// If this machine lacks the instruction set, its kernels may only be listed.
    fn unchecked(isa: Isa) -> Self {
        Self {
            isa,
            caps: isa.generator().caps(),
            tuning: isa.generator().tuning(),
        }
    }

    /// The CPU with the instruction set that [`Isa::name`] calls `name`.
    pub fn named(name: &str) -> Result<Self> {
        let isa = Isa::ALL
            .into_iter()
            .find(|isa| isa.name().eq_ignore_ascii_case(name));
        isa.map(Self::new).unwrap_or_else(|| {
            let names: Vec<_> = Isa::available().into_iter().map(Isa::name).collect();
            Err(error!(
                NoDevice,
                "there is no CPU target `{name}`; this machine has {}",
                names.join(", ")
            ))
        })
    }

    /// Its instruction set.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// For tests: the same CPU with only some of its capabilities, and with random tuning. It must
    /// give the same results. `below(n)` gives a random number in `0..n`.
    #[must_use]
    pub fn drawn(self, below: &mut dyn FnMut(usize) -> usize) -> Self {
        Self {
            isa: self.isa,
            caps: self.caps.drawn(below),
            tuning: Tuning::drawn(below),
        }
    }
}

impl Backend for Cpu {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Cpu
    }

    fn description(&self) -> String {
        self.isa.to_string()
    }

    fn supports(&self, _: Feature) -> bool {
        true
    }

    fn dialect(&self) -> Dialect {
        Dialect {
            halves: self.caps.halves,
            ..Dialect::default()
        }
    }

    fn memory(&self) -> Option<&dyn DeviceMemory> {
        None
    }

    fn load(&self, kernel: Function) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(kernel::Kernel::new(kernel, *self)?))
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn share(&self, count: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        runtime::tasks::share(count, task)
    }
}
