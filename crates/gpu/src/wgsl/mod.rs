//! Writes a final IR function as WGSL, in one walk. `DESIGN.md` explains the choices.
//!
//! | Step | Files |
//! | --- | --- |
//! | reshape control flow | `nest` |
//! | give each memory a type | `layout` |
//! | write the kernel as `point` | `statements`, `jumps`, `checks`, `report`, `linger` |
//! | its values | `expression`, `builtins`; for floats, `floats`, `pins`, `order` and `routines` |
//! | its accesses | `access`, `address`, `vectors`, `races`, `atomic`, `tallies` |
//! | its barriers | `tile`, `collective` |
//! | write the entry point | `entry`, `runs` |
//! | declare what those used | `limits`, `module` |

/// Appends one formatted line.
macro_rules! emit {
    ($writer:expr, $($line:tt)*) => {{
        let line = format!($($line)*);
        $writer.line(&line)
    }};
}

mod access;
mod address;
mod atomic;
mod builtins;
mod checks;
mod collective;
mod entry;
mod expression;
mod floats;
mod jumps;
mod layout;
mod limits;
mod linger;
mod module;
mod nest;
mod order;
mod pins;
mod races;
mod report;
mod routines;
mod runs;
mod statements;
mod tallies;
mod texture;
mod tile;
mod vectors;

pub(crate) use pins::pin_functions;
pub(crate) use report::{LOOP_CUT, RECORD_HEADER, SLOT_WORDS, SiteReport};
pub(crate) use texture::{TextureBinding, TextureResource};

use crate::{
    Flavour, Profile,
    exact::Accumulators,
    params::{ParamField, Params, Quantity},
    schedule::{Purpose, Schedule},
};
use ambidex_core::{
    Error, MAX_PRINTS, Result, Variant,
    analysis::{Sharing, Tallies, Uniformity},
    error,
    ir::{Builtin, Cmp, Function, Memory, Stmt, Type, Value},
};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{cell::OnceCell, collections::BTreeMap, sync::Arc};

pub(crate) const ENTRY_POINT: &str = "main";
/// The largest `Params`, where the adapter allows it.
pub(crate) const MAX_PARAMS_BYTES: u32 = 64 << 10;

const AXES: [&str; 3] = ["x", "y", "z"];
const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// A kernel as WGSL, with all that the host needs to dispatch it.
pub struct Wgsl {
    pub text: String,
    pub(crate) name: Arc<str>,
    pub(crate) schedule: Schedule,
    /// The storage bindings, all in group 0. Buffer parameter `n` has binding `n`, if it is used.
    pub(crate) bindings: Vec<StorageBinding>,
    pub(crate) textures: Vec<TextureBinding>,
    pub(crate) params: Params,
    /// The binding of `Params`, unless it is passed as immediates.
    pub(crate) uniform: Option<u32>,
    /// The contents of `Resource::Tables`.
    pub(crate) tables: Vec<u8>,
    /// The contents of `Resource::Accumulators`.
    pub(crate) accumulators: Accumulators,
    /// Its checks and prints, by the numbers that records give them.
    pub(crate) reports: Vec<SiteReport>,
    /// The words in one record of `Resource::Log`.
    pub(crate) print_words: u32,
    /// Whether an index may be out of range despite the kernel's checks.
    pub(crate) needs_clamping: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StorageBinding {
    pub number: u32,
    pub resource: Resource,
    pub writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resource {
    /// A buffer parameter. One that is read both as scalars and as vectors is bound twice.
    Buffer(u32),
    Tables,
    /// See `Locals::Buffer`.
    Locals,
    /// See `exact`.
    Accumulators,
    Status,
    Log,
}

impl Wgsl {
    pub fn generate(variant: &Variant, flavour: Flavour, profile: &Profile) -> Result<Self> {
        Self::generate_for(Purpose::Launch, variant, flavour, profile)
    }

    pub(crate) fn generate_for(
        purpose: Purpose,
        variant: &Variant,
        flavour: Flavour,
        profile: &Profile,
    ) -> Result<Self> {
        let nested = nest::nest(&variant.function);
        Writer::new(&nested, variant, flavour, profile, purpose)?.write()
    }

    pub(crate) fn binds(&self, resource: Resource) -> bool {
        self.bindings
            .iter()
            .any(|binding| binding.resource == resource)
    }

    /// The log is a 64-bit count of prints, and the records of the first ones.
    pub(crate) fn log_words(&self) -> usize {
        2 + MAX_PRINTS * self.print_words as usize
    }

    /// Has naga validate the text, as wgpu does when it makes a pipeline.
    pub fn validate(&self) -> Result<()> {
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        validator
            .validate(&parse(&self.text)?)
            .map(drop)
            .map_err(|cause| rejected(cause.emit_to_string(&self.text)))
    }
}

pub(crate) fn parse(text: &str) -> Result<naga::Module> {
    naga::front::wgsl::parse_str(text).map_err(|cause| rejected(cause.emit_to_string(text)))
}

fn rejected(cause: String) -> Error {
    error!(
        Compile,
        "naga rejected the WGSL that Ambidex wrote: {cause}"
    )
}

/// Declares `params` as a uniform at a binding of group 0, or else as immediates.
pub(crate) fn declare_params(uniform: Option<u32>) -> String {
    match uniform {
        Some(binding) => format!("@group(0) @binding({binding}) var<uniform> params: Params;"),
        None => "var<immediate> params: Params;".into(),
    }
}

struct Writer<'a> {
    /// The variant's function, as `nest` has reshaped it.
    function: &'a Function,
    variant: &'a Variant,
    profile: &'a Profile,
    flavour: Flavour,
    schedule: Schedule,
    /// The functions so far.
    text: String,
    /// How many braces are open, and the most that ever were.
    depth: usize,
    deepest: usize,
    /// It gains a field when the text first names it.
    params: Params,
    layouts: BTreeMap<Memory, layout::MemoryLayout>,
    tables: Vec<u8>,
    tallies: Tallies,
    accumulators: Accumulators,
    /// Functions and variables at module scope, by name.
    helpers: BTreeMap<String, String>,
    vectors: vectors::Vectors,
    jumps: jumps::Jumps,
    lingering: linger::Lingering,
    tile: tile::Cooperation,
    textures: texture::Textures,
    reports: report::Reports,
    deferred_checks: Vec<checks::DeferredCheck>,
    /// See `floats::choices`.
    choices: FxHashSet<Value>,
    /// The values that an index or a branch depends on.
    steering: OnceCell<FxHashSet<Value>>,
    /// The first comparison of each 64-bit pair, and its left operand.
    compared: FxHashMap<[Value; 2], (Cmp, Value)>,
    /// See `routines.rs`.
    needs_routine: bool,
    uniformity: OnceCell<Uniformity>,
    /// Whether the text has a loop that turns more than once.
    loops: bool,
}

impl<'a> Writer<'a> {
    fn new(
        function: &'a Function,
        variant: &'a Variant,
        flavour: Flavour,
        profile: &'a Profile,
        purpose: Purpose,
    ) -> Result<Self> {
        let mut writer = Self {
            function,
            variant,
            profile,
            flavour,
            schedule: Schedule::choose(variant, flavour, purpose, profile)?,
            text: String::new(),
            depth: 0,
            deepest: 0,
            params: Params::default(),
            layouts: BTreeMap::new(),
            tables: Vec::new(),
            tallies: Tallies::of(function),
            accumulators: Accumulators::default(),
            helpers: BTreeMap::new(),
            vectors: Default::default(),
            jumps: Default::default(),
            lingering: linger::Lingering::new(function, profile),
            tile: tile::Cooperation::new(function),
            textures: Default::default(),
            reports: Default::default(),
            deferred_checks: Vec::new(),
            choices: floats::choices(function),
            steering: OnceCell::new(),
            uniformity: OnceCell::new(),
            compared: FxHashMap::default(),
            needs_routine: routines::needs_routine(function),
            loops: false,
        };
        writer.lay_out(purpose == Purpose::Export);
        Ok(writer)
    }

    fn write(mut self) -> Result<Wgsl> {
        self.check_features()?;
        // The kernel comes first, as it shows what the rest needs: whether it can fault, say.
        self.point_function();
        // Sums are gathered in loops.
        self.loops |= !self.tallies.sums.is_empty();
        self.support_reports();
        self.entry_point();
        self.finish()
    }

    /// Appends a line, indented by the braces that are open.
    fn line(&mut self, line: &str) {
        if line.starts_with('}') {
            self.depth -= 1;
        }
        if !line.is_empty() {
            self.text.extend(std::iter::repeat_n("    ", self.depth));
        }
        self.text.push_str(line);
        self.text.push('\n');
        if line.ends_with('{') && !line.starts_with("//") {
            self.depth += 1;
        }
        self.deepest = self.deepest.max(self.depth);
    }

    /// What differs between the invocations of a workgroup.
    fn uniformity(&self) -> &Uniformity {
        self.uniformity.get_or_init(|| {
            Uniformity::new(self.function, Sharing::Lockstep, Builtin::varies_in_tile)
        })
    }

    /// Declares something at module scope, unless that name has been.
    fn helper(&mut self, name: &str, text: impl FnOnce() -> String) {
        if !self.helpers.contains_key(name) {
            self.helpers.insert(name.into(), text());
        }
    }

    fn field(&mut self, field: ParamField) -> String {
        if !self.params.fields.contains(&field) {
            self.params.fields.push(field);
        }
        format!("params.{}", field.name(self.function))
    }

    /// The low half of a quantity.
    fn param(&mut self, quantity: Quantity) -> String {
        self.field(ParamField {
            quantity,
            high: false,
        })
    }

    fn typed_param(&mut self, quantity: Quantity, ty: Type) -> String {
        let low = self.param(quantity);
        if ty == Type::I32 {
            return low;
        }
        let high = self.field(ParamField {
            quantity,
            high: true,
        });
        join(&low, &high)
    }
}

/// Whether `stmt`, or a statement anywhere inside it, passes the test.
fn holds(stmt: &Stmt, test: &impl Fn(&Stmt) -> bool) -> bool {
    let mut inner = stmt.bodies().flat_map(|body| &body.stmts);
    test(stmt) || inner.any(|stmt| holds(stmt, test))
}

/// Integers are held unsigned.
fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::I32 => "u32",
        Type::I64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

/// A `u64`, from its words.
fn join(low: &str, high: &str) -> String {
    format!("(u64({low}) | (u64({high}) << 32u))")
}

/// The bits of `value`, whose type is `from`, as a `to`.
fn reinterpret(value: &str, from: &str, to: &str) -> String {
    if from == to {
        value.into()
    } else {
        format!("bitcast<{to}>({value})")
    }
}

/// The 32-bit words of a value, low first.
fn words(value: &str, ty: Type) -> Vec<String> {
    match ty {
        Type::Bool => vec![format!("u32({value})")],
        Type::I32 | Type::F32 => vec![reinterpret(value, type_name(ty), "u32")],
        Type::I64 | Type::F64 => {
            let bits = reinterpret(value, type_name(ty), "u64");
            vec![format!("u32({bits})"), format!("u32({bits} >> 32u)")]
        }
    }
}

/// The user's text, safe to put in a line comment.
fn comment(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_ascii_graphic() { c } else { ' ' })
        .collect()
}
