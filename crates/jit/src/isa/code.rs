//! Machine code in memory. It is writable only until it is finished, and is freed when dropped.

use crate::frame::Entry;
use ambidex_core::{Error, Result, error};
use cranelift_codegen::{
    ir::{AbiParam, LibCall, Signature, types},
    isa::{CallConv, OwnedTargetIsa, TargetIsa},
    settings::{self, Configurable},
};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};
use parking_lot::Mutex;
use std::{fmt::Debug, sync::LazyLock};

static HOST: LazyLock<Result<OwnedTargetIsa>> = LazyLock::new(|| {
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

/// This machine, as Cranelift describes it.
pub fn host() -> Result<OwnedTargetIsa> {
    HOST.clone()
}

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
    /// Lets `define` give the function its body, which may call `routines`.
    pub(super) fn new(
        spill_bytes: usize,
        routines: impl IntoIterator<Item = (LibCall, *const u8)>,
        define: impl FnOnce(&mut JITModule, FuncId) -> Result<()>,
    ) -> Result<Self> {
        let host = host()?;
        let mut builder = JITBuilder::with_isa(host.clone(), Box::new(|call| call.to_string()));
        for (call, address) in routines {
            builder.symbol(call.to_string(), address);
        }
        // It is wrapped at once, so that an error frees it too.
        let mut memory = CodeMemory(None);
        let module = memory.0.insert(JITModule::new(builder));
        let id = module
            .declare_anonymous_function(&signature(&*host))
            .map_err(failure)?;
        define(module, id)?;
        module.finalize_definitions().map_err(failure)?;
        // SAFETY: each code generator makes a function with the signature and calling convention of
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

/// That of [`Entry`].
pub fn signature(host: &dyn TargetIsa) -> Signature {
    let convention = if cfg!(target_arch = "x86_64") {
        CallConv::SystemV
    } else {
        host.default_call_conv()
    };
    let mut signature = Signature::new(convention);
    signature.params = vec![AbiParam::new(types::I64); 4];
    signature.returns = vec![AbiParam::new(types::I32)];
    signature
}
