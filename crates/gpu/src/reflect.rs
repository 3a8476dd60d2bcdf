//! Shaders that Ambidex did not write: parsing them, and finding what an entry point takes.

use ambidex_core::{Result, error, with_large_stack};
use naga::{
    AddressSpace, ArraySize, GlobalVariable, Handle, ShaderStage, StorageAccess, TypeInner,
    common::wgsl::TypeContext,
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};
use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

/// A shader module that naga has validated.
pub struct Module {
    module: naga::Module,
    info: ModuleInfo,
}

pub struct EntryPoint {
    pub name: String,
    pub workgroup_size: [u32; 3],
    /// By group and binding, and then the immediates.
    pub variables: Vec<Variable>,
    pub(crate) module: naga::Module,
}

/// One thing that the caller of a shader passes.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub access: Access,
    /// The group and binding, unless it is immediate.
    pub binding: Option<(u32, u32)>,
    /// The type of the elements of its run-time array, or else its own type.
    pub element: String,
    /// Its size without its run-time array.
    pub fixed_bytes: usize,
    /// The padding at the end of `fixed_bytes`, which a caller may leave out.
    pub padding: usize,
    /// The stride of its run-time array.
    pub stride: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Uniform,
    Immediate,
}

impl Module {
    pub fn from_wgsl(text: &str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self::new(text, || {
            naga::front::wgsl::parse_str(text).map_err(|cause| {
                error!(Compile, "invalid WGSL{}: {}", line(cause.location(text)), cause.emit_to_string(text))
            })
        })
    }

    pub fn from_spirv(bytes: &[u8]) -> Result<Self> {
        Self::new("", || {
            naga::front::spv::parse_u8_slice(bytes, &Default::default()).map_err(|cause| {
                error!(Compile, "the SPIR-V module of {} bytes is truncated or invalid: {cause}", bytes.len())
            })
        })
    }

    fn new(text: &str, parse: impl FnOnce() -> Result<naga::Module> + Send) -> Result<Self> {
        let load = || {
            let module = parse()?;
            let info =
                Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|cause| {
                    if text.is_empty() {
                        error!(Compile, "the SPIR-V module is truncated or invalid: {}", cause.as_inner())
                    } else {
                        error!(Compile, "invalid WGSL{}: {}", line(cause.location(text)), cause.emit_to_string(text))
                    }
                })?;
            let module = Self { module, info };
            match module.entry_points().count() {
                0 => {
                    Err(error!(Compile, "the shader has no compute entry point: it is truncated, or for another stage"))
                }
                _ => Ok(module),
            }
        };
        // naga's SPIR-V reader panics on some damaged modules.
        with_large_stack(|| catch_unwind(AssertUnwindSafe(load)))?
            .unwrap_or_else(|_| Err(error!(Compile, "the shader is truncated or invalid: naga could not read it")))
    }

    pub fn entry_points(&self) -> impl Iterator<Item = &str> {
        self.module.entry_points.iter().filter(|entry| entry.stage == ShaderStage::Compute).map(|entry| &*entry.name)
    }

    pub fn entry_point(&self, name: &str) -> Result<EntryPoint> {
        let entries = &self.module.entry_points;
        let Some(index) = entries.iter().position(|entry| entry.stage == ShaderStage::Compute && entry.name == name)
        else {
            let known: Vec<_> = self.entry_points().collect();
            return Err(error!(InvalidArgument, "the shader has no compute entry point `{name}`; it has {known:?}"));
        };
        // Only this resolves a workgroup size that is given by overrides.
        let stage = Some((ShaderStage::Compute, name));
        let (resolved, _) = with_large_stack(|| {
            naga::back::pipeline_constants::process_overrides(&self.module, &self.info, stage, &Default::default())
        })?
        .map_err(|cause| error!(Compile, "entry point `{name}`: {cause}"))?;
        let entry =
            resolved.entry_points.iter().find(|entry| entry.stage == ShaderStage::Compute && entry.name == name);

        let uses = |entry: usize, global: Handle<GlobalVariable>| !self.info.get_entry_point(entry)[global].is_empty();
        let mut globals: Vec<_> = self.module.global_variables.iter().collect();
        globals.sort_by_key(|&(handle, global)| (global.binding.is_none(), global.binding, !uses(index, handle)));
        let mut variables: Vec<Variable> = Vec::new();
        for (handle, global) in globals {
            let used = uses(index, handle);
            let unclaimed = global.binding.is_some() && (0..entries.len()).all(|entry| !uses(entry, handle));
            match self.variable(global) {
                Some(variable) if used || (unclaimed && variables.iter().all(|it| it.binding != variable.binding)) => {
                    variables.push(variable);
                }
                None if let Some(at) = global.binding.filter(|_| used) => {
                    let (group, binding) = (at.group, at.binding);
                    return Err(error!(
                        Unsupported,
                        "entry point `{name}`: @group({group}) @binding({binding}) is not a buffer"
                    ));
                }
                _ => {}
            }
        }
        let workgroup_size = entry.unwrap_or(&entries[index]).workgroup_size;
        Ok(EntryPoint { name: name.into(), workgroup_size, variables, module: resolved.into_owned() })
    }

    fn variable(&self, global: &GlobalVariable) -> Option<Variable> {
        let access = match global.space {
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => Access::Write,
            AddressSpace::Storage { .. } => Access::Read,
            AddressSpace::Uniform => Access::Uniform,
            AddressSpace::Immediate => Access::Immediate,
            _ => return None,
        };
        let (types, context) = (&self.module.types, self.module.to_ctx());
        let size = |ty: Handle<naga::Type>| types[ty].inner.size(context) as usize;
        let (last, start, member_name) = match &types[global.ty].inner {
            TypeInner::Struct { members, .. } => {
                members.last().map(|last| (last.ty, last.offset as usize, last.name.clone()))?
            }
            TypeInner::BindingArray { .. } => return None,
            _ => (global.ty, 0, None),
        };
        // A GLSL block need not have a name of its own.
        let names = [global.name.clone(), member_name, types[global.ty].name.clone()];
        let name = names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_else(|| "unnamed".into());
        let (element, fixed_bytes, padding, stride) = match types[last].inner {
            TypeInner::Array { base, size: ArraySize::Dynamic, stride } => (base, start, 0, Some(stride as usize)),
            _ => (global.ty, size(global.ty), size(global.ty).saturating_sub(start + size(last)), None),
        };
        let binding = global.binding.map(|at| (at.group, at.binding));
        Some(Variable { name, access, binding, element: context.type_to_string(element), fixed_bytes, padding, stride })
    }
}

fn line(location: Option<naga::SourceLocation>) -> String {
    location.map_or_else(String::new, |location| format!(" at line {}", location.line_number))
}

impl Variable {
    /// Why `bytes` of elements of `element_size` do not suit it, if they do not.
    pub fn misfit(&self, bytes: usize, element_size: usize) -> Option<String> {
        let (element, fixed) = (&self.element, self.fixed_bytes);
        let Some(stride) = self.stride else {
            let fits = (fixed - self.padding..=fixed).contains(&bytes);
            return (!fits).then(|| format!("takes one `{element}` of {fixed} bytes, but got {bytes} bytes"));
        };
        if fixed == 0 && !stride.is_multiple_of(element_size) && !element_size.is_multiple_of(stride) {
            return Some(format!("has a `{element}` every {stride} bytes, but got elements of {element_size} bytes"));
        }
        let header = if fixed == 0 { String::new() } else { format!("{fixed} bytes and then ") };
        (bytes < fixed + stride || !(bytes - fixed).is_multiple_of(stride))
            .then(|| format!("takes {header}one or more `{element}` of {stride} bytes, but got {bytes} bytes"))
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.binding {
            Some((group, binding)) => write!(f, "`{}` at @group({group}) @binding({binding})", self.name),
            None => write!(f, "the immediate `{}`", self.name),
        }
    }
}
