//! AVX2 and AVX-512. Instructions are selected here, given registers by
//! regalloc2, and encoded by iced-x86.
//!
//! - A scalar float fills a vector register, so it needs no broadcast and no instructions of its
//!   own.
//! - A scalar `I32` or `Bool` is the low 32 or 8 bits of a general register. The rest may be
//!   anything.
//! - A mask is a mask register for each part on AVX-512, and a vector of all-ones lanes on AVX2.
//! - `rbp` points to the scratch memory, which starts with the spills. The stack is not used.

mod allocate;
mod codes;
mod emit;
mod extension;
mod inst;
mod masks;
mod memory;
mod order;
mod scalar;
mod select;
mod shuffle;
mod vector;

pub use extension::Extension;

use super::{Code, CodeGenerator, code::failure};
use crate::{Caps, Tuning, vir::Program};
use ambidex_core::Result;
use cranelift_module::Module;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use std::fmt::Write;

/// Of the code, and of the constants after it.
const ALIGN: usize = 64;

impl CodeGenerator for Extension {
    fn is_available(&self) -> bool {
        self.is_detected()
    }

    fn caps(&self) -> Caps {
        *self.all_caps()
    }

    fn tuning(&self) -> Tuning {
        self.tuning_for(extension::gathers_slowly())
    }

    fn compile(&self, program: &Program) -> Result<Code> {
        let assembled = assemble(program, *self)?;
        Code::new(assembled.spill_bytes, [], |module, id| {
            module
                .define_function_bytes(id, ALIGN as u64, &assembled.bytes, &[])
                .map_err(failure)
        })
    }

    fn listing(&self, program: &Program) -> Result<String> {
        Ok(assemble(program, *self)?.listing())
    }

    #[cfg(target_arch = "x86_64")]
    fn fence_streams(&self) {
        // SAFETY: every x86-64 processor has SSE.
        unsafe { std::arch::x86_64::_mm_sfence() };
    }
}

pub struct Assembled {
    /// Instructions, and then constants.
    pub bytes: Vec<u8>,
    pub code_len: usize,
    pub spill_bytes: usize,
}

fn assemble(program: &Program, extension: Extension) -> Result<Assembled> {
    let mut machine = select::select(program, extension);
    machine.remove_unused();
    order::reorder(&mut machine);
    let allocated = allocate::allocate(&machine)?;
    emit::emit(&machine, &allocated)
}

impl Assembled {
    /// Decodes the bytes again, so that it shows what runs.
    pub fn listing(&self) -> String {
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_space_after_operand_separator(true);
        let mut text = String::new();
        for instruction in Decoder::new(64, &self.bytes[..self.code_len], DecoderOptions::NONE) {
            let _ = write!(text, "{:5x}:  ", instruction.ip());
            formatter.format(&instruction, &mut text);
            text.push('\n');
        }
        text
    }
}
