//! Machine code in memory. It is writable only until it is finished, and is freed when dropped.

use crate::{Target, cranelift, frame::Entry, vir::Program, x86};
use ambidex_core::{Error, Result, error};
use cranelift_codegen::{
    Context,
    control::ControlPlane,
    ir::LibCall,
    isa::OwnedTargetIsa,
    settings::{self, Configurable},
};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use parking_lot::Mutex;
use std::{fmt::Debug, sync::LazyLock};

/// The most stack that Cranelift's code may take for spills. Rayon's threads have 2 MiB.
const MAX_FRAME_BYTES: u32 = 256 << 10;

static ISA: LazyLock<Result<OwnedTargetIsa>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verify = if cfg!(test) { "true" } else { "false" };
    // Cranelift's optimiser would undo the interleaving of pumped registers.
    let choices = [
        ("opt_level", "none"),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
    ];
    let probes = [
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    for (name, value) in choices.into_iter().chain(probes) {
        flags.set(name, value).map_err(failure)?;
    }
    let builder = cranelift_native::builder()
        .map_err(|cause| error!(Unsupported, "Cranelift cannot run here: {cause}"))?;
    builder.finish(settings::Flags::new(flags)).map_err(failure)
});

pub fn failure(cause: impl Debug) -> Error {
    error!(Compile, "the CPU's code generator failed: {cause:?}")
}

pub struct Code {
    pub entry: Entry,
    /// Scratch memory that the code needs before what the program asked for.
    pub spill_bytes: usize,
    _memory: Mutex<CodeMemory>,
}

struct CodeMemory(Option<JITModule>);

impl Drop for CodeMemory {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: the only pointer into the module is `Code::entry`, and a call borrows its
            // `Code`.
            unsafe { module.free_memory() }
        }
    }
}

impl Code {
    pub fn new(program: &Program, target: Target) -> Result<Self> {
        let isa = ISA.clone()?;
        let mut builder = JITBuilder::with_isa(isa.clone(), Box::new(|call| call.to_string()));
        builder.symbols(maths_routines().map(|(call, address)| (call.to_string(), address)));
        #[cfg(target_arch = "x86_64")]
        builder.symbol(LibCall::X86Pshufb.to_string(), shuffle_bytes as *const u8);
        let mut memory = CodeMemory(None);
        let module = memory.0.insert(JITModule::new(builder));
        let id = module
            .declare_anonymous_function(&cranelift::signature(&*isa))
            .map_err(failure)?;
        let mut spill_bytes = 0;
        if target == Target::Cranelift {
            let mut context = Context::for_function(cranelift::translate(program, &*isa));
            module.define_function(id, &mut context).map_err(failure)?;
            let frame = context
                .compiled_code()
                .and_then(|code| code.buffer.frame_layout())
                .map_or(0, |f| f.frame_to_fp_offset);
            if frame > MAX_FRAME_BYTES {
                return Err(error!(
                    Unsupported,
                    "the kernel needs {frame} bytes of stack; the CPU's limit is {MAX_FRAME_BYTES}"
                ));
            }
        } else {
            let assembled = x86::assemble(program, target)?;
            module
                .define_function_bytes(id, x86::ALIGN as u64, &assembled.bytes, &[])
                .map_err(failure)?;
            spill_bytes = assembled.spill_bytes;
        }
        module.finalize_definitions().map_err(failure)?;
        // SAFETY: both targets make a function with the signature and calling convention of
        // `Entry`.
        let entry =
            unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        Ok(Self {
            entry,
            spill_bytes,
            _memory: Mutex::new(memory),
        })
    }
}

/// The program's machine code, for people to read.
pub fn listing(program: &Program, target: Target) -> Result<String> {
    if target != Target::Cranelift {
        return Ok(x86::assemble(program, target)?.listing());
    }
    let isa = ISA.clone()?;
    let mut context = Context::for_function(cranelift::translate(program, &*isa));
    context.set_disasm(true);
    let code = context
        .compile(&*isa, &mut ControlPlane::default())
        .map_err(|error| failure(error.inner))?;
    Ok(code.vcode.clone().unwrap_or_default())
}

/// What Cranelift calls on processors without FMA or SSE4.1.
fn maths_routines() -> [(LibCall, *const u8); 10] {
    macro_rules! routines {
        ($($call:ident: $ty:ident::$method:ident($($arg:ident),*),)*) => {[$({
            extern "C" fn routine($($arg: $ty),*) -> $ty {
                $ty::$method($($arg),*)
            }
            (LibCall::$call, routine as *const u8)
        }),*]};
    }
    routines! {
        FmaF32: f32::mul_add(a, b, c),
        FmaF64: f64::mul_add(a, b, c),
        FloorF32: f32::floor(a),
        FloorF64: f64::floor(a),
        CeilF32: f32::ceil(a),
        CeilF64: f64::ceil(a),
        TruncF32: f32::trunc(a),
        TruncF64: f64::trunc(a),
        NearestF32: f32::round_ties_even(a),
        NearestF64: f64::round_ties_even(a),
    }
}

/// What Cranelift calls on processors without SSSE3.
#[cfg(target_arch = "x86_64")]
#[expect(
    improper_ctypes_definitions,
    reason = "Cranelift passes vectors as the platform's C does"
)]
extern "C" fn shuffle_bytes(
    bytes: std::arch::x86_64::__m128i,
    picks: std::arch::x86_64::__m128i,
) -> std::arch::x86_64::__m128i {
    let [bytes, picks]: [[u8; 16]; 2] = bytemuck::cast([bytes, picks]);
    bytemuck::cast(picks.map(|pick| {
        if pick < 0x80 {
            bytes[usize::from(pick % 16)]
        } else {
            0
        }
    }))
}
