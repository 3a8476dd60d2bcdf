//! A back end that interprets what the passes make for a target.

use ambidex_core::{Interpreter, Result, Target, Variant, Variants, backend::*, ir::*};
use std::sync::Arc;

pub struct Optimised(pub Target);

struct Kernel(Variants<(String, Arc<dyn Executable>)>, Target);

impl Backend for Optimised {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Check
    }

    fn description(&self) -> String {
        format!("{:?}", self.0)
    }

    fn supports(&self, _: Feature) -> bool {
        self.0.int64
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
        Ok(Arc::new(Kernel(Variants::new(kernel, self.0)?, self.0)))
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }
}

impl Kernel {
    fn compile(&self, Variant { function, .. }: Variant) -> Result<(String, Arc<dyn Executable>)> {
        verify(&function)?;
        let is_wide = |value| function.ty(value) == Type::I64;
        let has_wide = |stmt: &Stmt| {
            stmt.operands(&function).any(is_wide) || matches!(*stmt, Stmt::Let(v) if is_wide(v))
        };
        assert!(
            self.1.int64 || !function.any(has_wide),
            "an I64 is left in\n{function}"
        );
        Ok((function.to_string(), Interpreter::load_as_it_is(function)))
    }
}

impl Executable for Kernel {
    fn prepare(&self) -> Result<()> {
        self.listing().map(drop)
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        let code = self.0.get(&launch, 0, |variant| self.compile(variant))?;
        // SAFETY: the caller's promises are passed on.
        unsafe { code.1.launch(launch) }
    }

    fn listing(&self) -> Result<Listing> {
        Ok(Listing::new(
            self.0
                .typical(0, |variant| self.compile(variant))?
                .0
                .clone(),
            String::new(),
        ))
    }
}
