//! Any machine that Cranelift runs on, with 128-bit vectors.

mod routines;
mod translate;

use super::{
    Code, CodeGenerator,
    code::{failure, host},
    x86::Extension,
};
use crate::{Caps, Tuning, vir::Program};
use ambidex_core::{Result, error};
use cranelift_codegen::{Context, control::ControlPlane};
use cranelift_module::Module;
use translate::translate;

/// The most stack that the code may take for spills. Rayon's threads have 2 MiB.
const MAX_FRAME_BYTES: u32 = 256 << 10;

pub struct Cranelift;

impl CodeGenerator for Cranelift {
    fn is_available(&self) -> bool {
        true
    }

    fn caps(&self) -> Caps {
        let is_arm = cfg!(target_arch = "aarch64");
        Caps {
            registers: if is_arm { 32 } else { 16 },
            fma: is_arm || Extension::Avx2.is_detected(),
            all_comparisons: true,
            wide_products: true,
            wide_signed_shifts: true,
            unsigned_scalar_conversions: true,
            ..Caps::BASELINE
        }
    }

    fn tuning(&self) -> Tuning {
        Tuning::BASELINE
    }

    fn compile(&self, program: &Program) -> Result<Code> {
        let mut context = Context::for_function(translate(program, &*host()?));
        // Its spills are on the stack, and not in scratch memory.
        Code::new(0, routines::all(), |module, id| {
            module.define_function(id, &mut context).map_err(failure)?;
            let frame = context
                .compiled_code()
                .and_then(|code| code.buffer.frame_layout())
                .map_or(0, |layout| layout.frame_to_fp_offset);
            if frame > MAX_FRAME_BYTES {
                return Err(error!(
                    Unsupported,
                    "the kernel needs {frame} bytes of stack; the CPU's limit is {MAX_FRAME_BYTES}"
                ));
            }
            Ok(())
        })
    }

    fn listing(&self, program: &Program) -> Result<String> {
        let host = host()?;
        let mut context = Context::for_function(translate(program, &*host));
        context.set_disasm(true);
        let code = context
            .compile(&*host, &mut ControlPlane::default())
            .map_err(|error| failure(error.inner))?;
        Ok(code.vcode.clone().unwrap_or_default())
    }
}
