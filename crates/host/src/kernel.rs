//! A kernel as a value: its parameters, its listing, and its code on each device.

use crate::{
    Device, DeviceKind, Listing, Result,
    dispatch::Loaded,
    parameter::{Choices, Form},
    texture::TextureUnits,
};
use ambidex_core::{contain, ir::Function};
use ambidex_lower::{Build, Callee, KernelParam};
use std::{any::TypeId, fmt, sync::Arc};

/// A kernel as a value, from `name::kernel()`. It can be compiled, listed and asked for its
/// parameters.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// It is a key for no other kernel.
    pub(crate) id: TypeId,
    pub(crate) callee: fn() -> Callee,
    pub(crate) fast_math: bool,
    /// Those after `&Space`.
    pub(crate) params: fn(&mut Choices<'_>) -> Vec<KernelParam>,
}

/// One thing that the caller of a kernel or shader passes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the source.
    pub name: String,
    /// How the kernel takes it.
    pub kind: ParameterKind,
    /// The type of a buffer's elements, or of a value.
    pub element: String,
    /// The size of that type, in bytes.
    pub size: usize,
    /// Where a shader finds it.
    pub binding: ParameterBinding,
}

/// How a kernel takes a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParameterKind {
    /// `&T`: this point's element.
    Point,
    /// `&mut T`: this point's element.
    PointMut,
    /// `&[T]`: a whole buffer.
    Slice,
    /// `&mut [T]`: a whole buffer.
    SliceMut,
    /// `&[AtomicU32]` and the like, or `&[Total<T>]`: a whole buffer.
    Atomic,
    /// `TextureRef`, or a shader's texture that it only reads.
    Texture,
    /// `TextureMut`, or a shader's storage texture that it writes.
    TextureMut,
    /// A shader's sampler. A kernel's is a value.
    Sampler,
    /// `T`: the same value at every point.
    Value,
}

/// Where a shader finds a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParameterBinding {
    /// In a buffer of its own.
    Buffer {
        /// WGSL's `@group`.
        group: u32,
        /// WGSL's `@binding`.
        binding: u32,
    },
    /// Among the bytes of all value parameters.
    Value {
        /// Where its bytes start.
        offset: usize,
    },
}

impl Kernel {
    /// Compiles the kernel for a typical launch, so that the first launch need not.
    pub fn prepare(&self, device: &Device) -> Result<()> {
        contain(|| self.load(device, Form::USUAL)?.executable.prepare())
    }

    /// The optimised IR, and the assembly or WGSL, that `device` runs for a typical launch.
    pub fn listing(&self, device: &Device) -> Result<Listing> {
        contain(|| self.load(device, Form::USUAL)?.executable.listing())
    }

    /// The name of the function.
    pub fn name(&self) -> Result<String> {
        Ok(self
            .lower(Build::Release, Form::USUAL, TextureUnits::None)?
            .name
            .to_string())
    }

    /// What a caller passes after the grid, in order.
    pub fn arguments(&self) -> Result<Vec<Parameter>> {
        Ok(parameters(&self.lower(
            Build::Release,
            Form::USUAL,
            TextureUnits::None,
        )?))
    }

    pub(crate) fn lower(&self, build: Build, form: &Form, units: TextureUnits) -> Result<Function> {
        let describe = || ambidex_lower::KernelDescription {
            callee: (self.callee)(),
            fast_math: self.fast_math,
            params: (self.params)(&mut form.choices(units)),
        };
        ambidex_lower::lower(describe, build)
    }

    #[inline]
    pub(crate) fn load<'a>(&self, device: &'a Device, form: &Form) -> Result<&'a Arc<Loaded>> {
        device
            .shared
            .kernels
            .get(self.id, form, || self.load_cold(device, form))
    }

    #[cold]
    fn load_cold(&self, device: &Device, form: &Form) -> Result<Arc<Loaded>> {
        let span = tracing::info_span!(
            "lower",
            kernel = tracing::field::Empty,
            device = device.name()
        )
        .entered();
        // A split device's members all run one meaning, so that a result does not depend on shares.
        let is_checked = device
            .members()
            .iter()
            .any(|member| member.kind() == DeviceKind::Check);
        let build = if is_checked {
            Build::Debug
        } else {
            Build::Release
        };
        let function = self.lower(build, form, TextureUnits::of(device))?;
        span.record("kernel", &*function.name);
        Loaded::new(device, function)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Kernel {}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel")
            .field(&self.name().as_deref().unwrap_or("?"))
            .finish()
    }
}

pub(crate) fn parameters(function: &Function) -> Vec<Parameter> {
    let buffers = (0..).zip(&function.buffers).map(|(binding, param)| {
        let kind = match (param.per_point, param.writable) {
            (true, false) => ParameterKind::Point,
            (true, true) => ParameterKind::PointMut,
            (false, false) if param.texture.is_some() => ParameterKind::Texture,
            (false, true) if param.texture.is_some() => ParameterKind::TextureMut,
            (false, false) => ParameterKind::Slice,
            (false, true) if param.atomic => ParameterKind::Atomic,
            (false, true) => ParameterKind::SliceMut,
        };
        let binding = ParameterBinding::Buffer { group: 0, binding };
        (
            param.position,
            &param.name,
            kind,
            &param.element,
            param.element_size,
            binding,
        )
    });
    let values = function.args.iter().map(|param| {
        let binding = ParameterBinding::Value {
            offset: param.offset as usize,
        };
        (
            param.position,
            &param.name,
            ParameterKind::Value,
            &param.ty,
            param.size,
            binding,
        )
    });
    let mut all: Vec<_> = buffers.chain(values).collect();
    all.sort_by_key(|&(position, ..)| position);
    all.into_iter()
        .map(|(_, name, kind, element, size, binding)| Parameter {
            name: name.to_string(),
            kind,
            element: element.to_string(),
            size: size as usize,
            binding,
        })
        .collect()
}
