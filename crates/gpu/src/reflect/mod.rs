//! Shaders that Ambidex did not write: reading them, and finding what an entry point takes.

mod diagnosis;
pub(crate) mod limits;
mod numbers;
mod opaque;
mod overrides;
mod variable;

pub(crate) use diagnosis::{SHADER_FEATURES, causes};
pub use numbers::{Elements, Number};
pub(crate) use opaque::COMBINED_SAMPLER;
pub use opaque::Opaque;
pub(crate) use overrides::Override;
pub use overrides::Overrides;
pub use variable::{Access, Variable};

use crate::spirv;
use ambidex_core::{ErrorKind, Result, contain, error, with_large_stack};
use naga::{
    AddressSpace, GlobalVariable, Handle, ShaderStage,
    back::pipeline_constants::{PipelineConstantError, process_overrides},
    common::wgsl::TypeContext,
    compact::{KeepUnused, compact},
    valid::{Capabilities, ModuleInfo},
};
use std::sync::Arc;

/// A shader module that has been read and checked.
pub struct Module {
    code: ShaderCode,
    entry_points: Vec<String>,
    overrides: Vec<Override>,
}

enum ShaderCode {
    Wgsl {
        text: Arc<str>,
        module: Box<naga::Module>,
        info: ModuleInfo,
    },
    /// It is translated for each entry point, since overrides may decide its types.
    Spirv(Vec<u32>),
}

pub struct EntryPoint {
    pub name: String,
    pub workgroup_size: [u32; 3],
    /// By group and binding, and then the immediates.
    pub variables: Vec<Variable>,
    /// Each texture and sampler that are used together.
    pub(crate) samplings: Vec<Sampling>,
    /// The types of `variables`.
    types: naga::UniqueArena<naga::Type>,
    /// It has this entry point and what that uses, and nothing else.
    pub(crate) module: naga::Module,
    pub(crate) extent: limits::Extent,
    /// Empty for SPIR-V.
    wgsl: Arc<str>,
}

/// Places among an entry point's variables.
pub(crate) struct Sampling {
    pub texture: usize,
    pub sampler: usize,
}

/// Runs naga, which recurses, and which has assertions that a damaged module may reach.
fn guarded<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    with_large_stack(|| contain(work))?
}

impl Module {
    pub fn from_wgsl(text: &str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        limits::check_length(text.len())?;
        limits::check_wgsl(text)?;
        guarded(|| {
            let mut module = naga::front::wgsl::parse_str(text)
                .map_err(|cause| diagnosis::bad_syntax(&cause, text))?;
            limits::check_types(&module)?;
            diagnosis::fill_spans(&mut module);
            let info = diagnosis::validate(&module, Capabilities::all())
                .map_err(|cause| diagnosis::bad_wgsl(&cause, text))?;
            let computing = module
                .entry_points
                .iter()
                .filter(|entry| entry.stage == ShaderStage::Compute);
            let entry_points = computing.map(|entry| entry.name.clone()).collect();
            // naga adds nameless ones, for the expressions that size arrays.
            let named = module
                .overrides
                .iter()
                .map(|(_, it)| it)
                .filter(|it| it.name.is_some());
            let describe = |it: &naga::Override| {
                let scalar = module.types[it.ty].inner.scalar()?;
                Some(Override {
                    name: it.name.clone(),
                    id: it.id.map(u32::from),
                    scalar,
                })
            };
            let overrides = named.filter_map(describe).collect();
            Self::new(
                ShaderCode::Wgsl {
                    text: text.into(),
                    module: module.into(),
                    info,
                },
                entry_points,
                overrides,
            )
        })
    }

    pub fn from_spirv(bytes: &[u8]) -> Result<Self> {
        limits::check_length(bytes.len())?;
        let words = spirv::words(bytes)?;
        let source = spirv::ParsedSpirv::new(&words)?;
        let entry_points = source
            .entry_points
            .iter()
            .map(|entry| entry.name.clone())
            .collect();
        let overrides = source.overrides();
        let module = Self::new(ShaderCode::Spirv(words), entry_points, overrides)?;
        // An error waits for `entry_point` if another entry point, or other overrides, might avoid
        // it.
        let Err(error) = module.entry_point(&module.entry_points[0], &Overrides::default()) else {
            return Ok(module);
        };
        let is_only_choice = module.entry_points.len() == 1 && module.overrides.is_empty();
        if is_only_choice || matches!(error.kind(), ErrorKind::Compile | ErrorKind::Internal) {
            Err(error)
        } else {
            Ok(module)
        }
    }

    fn new(code: ShaderCode, entry_points: Vec<String>, overrides: Vec<Override>) -> Result<Self> {
        if entry_points.is_empty() {
            return Err(error!(
                Compile,
                "the shader has no compute entry point: it is truncated, or for another stage"
            ));
        }
        Ok(Self {
            code,
            entry_points,
            overrides,
        })
    }

    pub fn entry_points(&self) -> impl Iterator<Item = &str> {
        self.entry_points.iter().map(String::as_str)
    }

    /// `values` and one more.
    pub fn with_override(&self, values: &Overrides, name: &str, value: f64) -> Result<Overrides> {
        values.with(&self.overrides, name, value)
    }

    pub fn entry_point(&self, name: &str, values: &Overrides) -> Result<EntryPoint> {
        if !self.entry_points().any(|known| known == name) {
            let known = &self.entry_points;
            return Err(error!(
                InvalidArgument,
                "the shader has no compute entry point `{name}`; it has {known:?}"
            ));
        }
        guarded(|| match &self.code {
            ShaderCode::Wgsl { text, module, info } => {
                let constants = values
                    .0
                    .iter()
                    .map(|(key, value)| (key.clone(), *value))
                    .collect();
                let (resolved, _) =
                    process_overrides(module, info, Some((ShaderStage::Compute, name)), &constants)
                        .map_err(|cause| self.bad_overrides(name, &cause, text))?;
                EntryPoint::new(name, module, info, resolved.into_owned(), text.clone())
            }
            ShaderCode::Spirv(words) => {
                let constants = values
                    .0
                    .iter()
                    .filter_map(|(id, value)| Some((id.parse().ok()?, *value)))
                    .collect();
                let module = spirv::translate(&spirv::ParsedSpirv::new(words)?, name, &constants)?;
                limits::check_types(&module)?;
                let info = diagnosis::validate(&module, Capabilities::all())
                    .map_err(|cause| diagnosis::bad_spirv(&cause))?;
                EntryPoint::new(name, &module, &info, module.clone(), "".into())
            }
        })
    }

    fn bad_overrides(
        &self,
        entry_point: &str,
        cause: &PipelineConstantError,
        text: &str,
    ) -> ambidex_core::Error {
        let cause = match cause {
            PipelineConstantError::MissingValue(key)
                if let Some(missing) = self.overrides.iter().find(|it| it.key() == *key) =>
            {
                return error!(
                    InvalidArgument,
                    "entry point `{entry_point}` needs the override {missing}, which has no \
                     default: set it with `Shader::with_override`"
                );
            }
            PipelineConstantError::ValidationError(rejection) => {
                diagnosis::bad_wgsl(rejection, text).to_string()
            }
            _ => causes(cause),
        };
        error!(
            Compile,
            "entry point `{entry_point}` cannot take these values of its overrides: {cause}"
        )
    }
}

impl EntryPoint {
    /// `resolved` is `declared` with its overrides set, and with no other entry point.
    fn new(
        name: &str,
        declared: &naga::Module,
        info: &ModuleInfo,
        mut resolved: naga::Module,
        wgsl: Arc<str>,
    ) -> Result<Self> {
        compact(&mut resolved, KeepUnused::No);
        let own = declared
            .entry_points
            .iter()
            .position(|entry| entry.stage == ShaderStage::Compute && entry.name == name);
        let own = own.expect("the caller found it");
        let variables = variables(own, declared, info)?;
        let place = |global: Handle<GlobalVariable>| {
            let binding = declared.global_variables[global].binding;
            let binding = binding.map(|at| (at.group, at.binding));
            let place = variables.iter().position(|it| it.binding == binding);
            place.expect("the entry point uses it")
        };
        let samplings = info
            .get_entry_point(own)
            .sampling_set
            .iter()
            .map(|pair| Sampling {
                texture: place(pair.image),
                sampler: place(pair.sampler),
            });
        Ok(Self {
            name: name.into(),
            workgroup_size: resolved.entry_points[0].workgroup_size,
            samplings: samplings.collect(),
            variables,
            types: declared.types.clone(),
            extent: limits::check_entry_point(&resolved)?,
            module: resolved,
            wgsl,
        })
    }
}

/// What the entry point numbered `own` uses, and the buffers that no entry point uses.
fn variables(own: usize, module: &naga::Module, info: &ModuleInfo) -> Result<Vec<Variable>> {
    let entries = &module.entry_points;
    let uses = |entry: usize, global: Handle<GlobalVariable>| {
        !info.get_entry_point(entry)[global].is_empty()
    };
    let mut globals = Vec::new();
    let mut place = None;
    for (handle, global) in module.global_variables.iter() {
        if module.types[global.ty].name.as_deref() != Some(COMBINED_SAMPLER) {
            place = global.binding;
        }
        globals.push((place, handle, global));
    }
    globals.sort_by_key(|&(place, handle, global)| {
        (place.is_none(), place, global.binding, !uses(own, handle))
    });
    let mut variables: Vec<Variable> = Vec::new();
    for (_, handle, global) in globals {
        let used = uses(own, handle);
        let is_buffer = global.binding.is_some() && global.space != AddressSpace::Handle;
        let unclaimed = || is_buffer && (0..entries.len()).all(|entry| !uses(entry, handle));
        let is_taken = |binding| variables.last().is_some_and(|last| last.binding == binding);
        match Variable::new(module, global, info.get_entry_point(own)[handle]) {
            Some(variable) if used || (unclaimed() && !is_taken(variable.binding)) => {
                variables.push(variable)
            }
            None if let Some(naga::ResourceBinding { group, binding }) =
                global.binding.filter(|_| used) =>
            {
                let name = &entries[own].name;
                let ty = module.to_ctx().type_to_string(global.ty);
                return Err(error!(
                    Unsupported,
                    "entry point `{name}`: @group({group}) @binding({binding}) is a `{ty}`, which \
                     no buffer, `Texture` or `Sampler` suits"
                ));
            }
            _ => {}
        }
    }
    Ok(variables)
}
