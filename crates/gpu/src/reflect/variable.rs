//! What the caller of a shader passes, and the sizes that suit it.

use super::Opaque;
use naga::{
    AddressSpace, ArraySize, GlobalVariable, Handle, StorageAccess, TypeInner,
    common::wgsl::TypeContext, valid::GlobalUse,
};
use std::fmt;

/// One thing that the caller of a shader passes.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub access: Access,
    /// Given for a texture or a sampler, which has no bytes.
    pub opaque: Option<Opaque>,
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
    pub(super) ty: Handle<naga::Type>,
    /// Whether the entry point asks for the length of its run-time array.
    is_measured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Uniform,
    Immediate,
}

impl Variable {
    /// `None` for what no caller can pass.
    pub(super) fn new(
        module: &naga::Module,
        global: &GlobalVariable,
        usage: GlobalUse,
    ) -> Option<Self> {
        let opaque = Opaque::of(&module.types[global.ty].inner);
        let access = match global.space {
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
                Access::Write
            }
            AddressSpace::Storage { .. } => Access::Read,
            AddressSpace::Uniform => Access::Uniform,
            AddressSpace::Immediate => Access::Immediate,
            AddressSpace::Handle if opaque?.is_written() => Access::Write,
            AddressSpace::Handle => Access::Read,
            _ => return None,
        };
        let types = &module.types;
        let context = module.to_ctx();
        let size = |ty: Handle<naga::Type>| types[ty].inner.size(context) as usize;
        let (last, start, member_name) = match &types[global.ty].inner {
            TypeInner::Struct { members, .. } => members
                .last()
                .map(|last| (last.ty, last.offset as usize, last.name.clone()))?,
            TypeInner::BindingArray { .. } => return None,
            _ => (global.ty, 0, None),
        };
        // A GLSL block need not have a name of its own.
        let names = [
            global.name.clone(),
            member_name,
            types[global.ty].name.clone(),
        ];
        let name = names
            .into_iter()
            .flatten()
            .find(|name| !name.is_empty())
            .unwrap_or_else(|| "unnamed".into());
        let (element, fixed_bytes, padding, stride) = match types[last].inner {
            TypeInner::Array {
                base,
                size: ArraySize::Dynamic,
                stride,
            } => (base, start, 0, Some(stride as usize)),
            _ => (
                global.ty,
                size(global.ty),
                size(global.ty).saturating_sub(start + size(last)),
                None,
            ),
        };
        let binding = global.binding.map(|at| (at.group, at.binding));
        let element = context.type_to_string(element);
        let is_measured = usage.contains(GlobalUse::QUERY);
        Some(Self {
            name,
            access,
            opaque,
            binding,
            element,
            fixed_bytes,
            padding,
            stride,
            ty: global.ty,
            is_measured,
        })
    }

    /// Whether it takes one of a launch's buffers. The others take its `args`, in order.
    pub fn takes_memory(&self) -> bool {
        self.binding.is_some() && self.opaque != Some(Opaque::Sampler)
    }

    /// Why `bytes` of elements of `element_size` do not suit it, if they do not.
    pub fn misfit(&self, bytes: usize, element_size: usize) -> Option<String> {
        let element = &self.element;
        if self.opaque.is_some() {
            return Some(format!("is a `{element}`, but got a buffer"));
        }
        let fixed = self.fixed_bytes;
        let Some(stride) = self.stride else {
            let fits = (fixed - self.padding..=fixed).contains(&bytes);
            return (!fits)
                .then(|| format!("takes one `{element}` of {fixed} bytes, but got {bytes} bytes"));
        };
        if fixed == 0
            && !stride.is_multiple_of(element_size)
            && !element_size.is_multiple_of(stride)
        {
            return Some(format!(
                "has a `{element}` every {stride} bytes, but got elements of {element_size} bytes"
            ));
        }
        if self.is_measured && stride < 4 && !bytes.is_multiple_of(4) {
            return Some(format!(
                "has its length taken, which needs a multiple of 4 bytes, but got {bytes} bytes"
            ));
        }
        let header = if fixed == 0 {
            String::new()
        } else {
            format!("{fixed} bytes and then ")
        };
        (bytes < fixed + stride || !(bytes - fixed).is_multiple_of(stride)).then(|| {
            format!(
                "takes {header}one or more `{element}` of {stride} bytes, but got {bytes} bytes"
            )
        })
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.binding {
            Some((group, binding)) => {
                write!(f, "`{}` at @group({group}) @binding({binding})", self.name)
            }
            None => write!(f, "the immediate `{}`", self.name),
        }
    }
}
