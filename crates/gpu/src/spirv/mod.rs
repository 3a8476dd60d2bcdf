//! Translates one compute entry point of a SPIR-V module into naga's IR, which wgpu validates and
//! bounds-checks.
//!
//! naga's own reader changes the meaning of many instructions, and drops decorations. This one
//! keeps the meaning of each instruction, decoration and execution mode that it lists, and refuses
//! any other by name.

/// The module breaks SPIR-V's rules.
macro_rules! invalid {
    ($($cause:tt)*) => {
        ambidex_core::error!(
            Compile,
            "the SPIR-V module is truncated or invalid: {}",
            format_args!($($cause)*)
        )
    };
}

macro_rules! unsupported {
    ($($what:tt)*) => {
        ambidex_core::error!(
            Unsupported,
            "the SPIR-V module uses {}, which is not supported",
            format_args!($($what)*)
        )
    };
}

mod atomics;
mod builder;
mod composites;
mod constants;
mod entry;
mod extended;
mod floats;
mod flow;
mod function;
mod globals;
mod images;
mod integers;
mod layout;
mod memory;
mod source;
mod subgroups;
mod survey;
mod types;

pub(crate) use source::{ParsedSpirv, words};

use crate::reflect::limits::{MAX_NESTING, MAX_OPERATIONS};
use ambidex_core::Result;
use naga::Handle;
use rustc_hash::{FxHashMap, FxHashSet};
use source::Id;

type Expr = Handle<naga::Expression>;
type Ty = Handle<naga::Type>;

/// Definitions are translated when they are first used, so those of other entry points do no harm.
struct ModuleTranslator<'a> {
    source: &'a ParsedSpirv<'a>,
    /// The values of specialisation constants, by their `SpecId`.
    overrides: &'a FxHashMap<u32, f64>,
    survey: survey::Survey,
    module: naga::Module,
    layouter: naga::proc::Layouter,
    types: FxHashMap<Id, Ty>,
    /// The bits of scalar constants.
    scalars: FxHashMap<Id, u64>,
    globals: FxHashMap<Id, globals::Global>,
    opaque_globals: FxHashMap<Id, images::Parts<Handle<naga::GlobalVariable>>>,
    /// The group and number of each variable in those two.
    bindings: FxHashSet<(u32, u32)>,
    functions: FxHashMap<Id, Handle<naga::Function>>,
    setup: entry::Setup,
    depth: usize,
    operations: usize,
}

/// A module with that one entry point, and the buffers that no other entry point claims.
pub(crate) fn translate(
    source: &ParsedSpirv<'_>,
    name: &str,
    overrides: &FxHashMap<u32, f64>,
) -> Result<naga::Module> {
    let main = source
        .entry_points
        .iter()
        .find(|entry| entry.name == name)
        .expect("the caller found it")
        .function;
    let mut translator = ModuleTranslator {
        source,
        overrides,
        survey: Default::default(),
        module: Default::default(),
        layouter: Default::default(),
        types: Default::default(),
        scalars: Default::default(),
        globals: Default::default(),
        opaque_globals: Default::default(),
        bindings: Default::default(),
        functions: Default::default(),
        setup: Default::default(),
        depth: 0,
        operations: 0,
    };
    for function in translator.survey(main)? {
        translator.function(function)?;
    }
    translator.entry_point(name, main)?;
    translator.declare_unused_buffers();
    Ok(translator.module)
}

impl ModuleTranslator<'_> {
    /// Goes one level further into definitions or control flow. This also stops definitions that
    /// form a circle.
    fn descend(&mut self) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(unsupported!(
                "nesting deeper than the limit of {MAX_NESTING}"
            ));
        }
        self.depth += 1;
        Ok(())
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// A few words can ask for much work, such as a copy of a long array from one layout to
    /// another.
    fn spend(&mut self, operations: usize) -> Result<()> {
        self.operations = self.operations.saturating_add(operations);
        if self.operations > MAX_OPERATIONS {
            return Err(unsupported!(
                "more than the limit of {MAX_OPERATIONS} operations"
            ));
        }
        Ok(())
    }
}
