//! A CPU that draws its capabilities and its tuning afresh for each kernel. Small inputs then take
//! the paths of large ones, and one machine takes those of every maker.

use ambidex_core::{Result, backend::*, ir::Function};
use ambidex_jit::Cpu;
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

pub struct Drawn(pub Cpu);

impl Backend for Drawn {
    fn kind(&self) -> DeviceKind {
        self.0.kind()
    }

    fn description(&self) -> String {
        self.0.description()
    }

    fn supports(&self, feature: Feature) -> bool {
        self.0.supports(feature)
    }

    fn dialect(&self) -> Dialect {
        self.0.dialect()
    }

    fn memory(&self) -> Option<&dyn DeviceMemory> {
        None
    }

    fn load(&self, kernel: Function) -> Result<Arc<dyn Executable>> {
        // A program's name holds its seed, so a failure comes again with that seed.
        let mut hasher = DefaultHasher::new();
        (&kernel.name, self.0.isa()).hash(&mut hasher);
        let mut random = fastrand::Rng::with_seed(hasher.finish());
        self.0.drawn(&mut |len| random.usize(..len)).load(kernel)
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }
}
