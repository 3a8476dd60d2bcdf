//! The `check` device: it runs the IR as lowering made it, one point at a time, and finds races.
//! Only its maths has been expanded, so it is the oracle for the passes and for the back ends.

mod machine;
mod program;
mod races;

use crate::{Result, backend::*, error, ir::*, passes, with_large_stack};
use machine::Machine;
use program::Bytecode;
use std::sync::Arc;

const MAX_CELLS: usize = 1 << 16;
const MAX_TILE_BYTES: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, Default)]
pub struct Interpreter;

impl Interpreter {
    /// Takes the output of passes, where the barrier rule no longer applies.
    pub fn load_as_it_is(function: Function) -> Arc<dyn Executable> {
        Arc::new(Bytecode::new(function))
    }
}

impl Backend for Interpreter {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Check
    }

    fn description(&self) -> String {
        "IR interpreter".into()
    }

    fn supports(&self, _: Feature) -> bool {
        true
    }

    fn dialect(&self) -> Dialect {
        Dialect {
            halves: true,
            ..Dialect::default()
        }
    }

    fn memory(&self) -> Option<&dyn DeviceMemory> {
        None
    }

    fn load(&self, kernel: Function) -> Result<Arc<dyn Executable>> {
        with_large_stack(|| {
            verify(&kernel)?;
            if kernel.cooperative {
                // All devices judge barriers on the same optimised code.
                passes::prepare(kernel.clone())?;
            }
            Ok(Self::load_as_it_is(kernel))
        })?
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }
}

impl Executable for Bytecode {
    fn prepare(&self) -> Result<()> {
        let bytes: u64 = self
            .function
            .memories
            .values()
            .map(|memory| memory.kind.tile_bytes())
            .sum();
        if bytes > MAX_TILE_BYTES {
            let name = &self.function.name;
            return Err(error!(
                Unsupported,
                "kernel `{name}` has {bytes} bytes of tile memory, and the check device's limit \
                 is {MAX_TILE_BYTES}"
            ));
        }
        Ok(())
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        self.prepare()?;
        let cells: usize = launch.domain.tile_size().iter().product();
        if self.function.cooperative && cells > MAX_CELLS {
            let name = &self.function.name;
            return Err(error!(
                Unsupported,
                "kernel `{name}` has a tile of {cells} cells, and the check device's limit is \
                 {MAX_CELLS}"
            ));
        }
        // SAFETY: the caller vouches for the bindings until this returns, and the machine ends
        // here.
        unsafe { Machine::new(self, launch) }.run().map(|()| None)
    }

    fn listing(&self) -> Result<Listing> {
        let ir = with_large_stack(|| {
            passes::prepare(self.function.clone()).map(|function| function.to_string())
        })??;
        Ok(Listing::new(ir, String::new()))
    }
}
