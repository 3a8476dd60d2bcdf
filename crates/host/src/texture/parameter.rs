//! [`TextureRef`] and [`TextureMut`] as a kernel's parameters.

use super::Texture;
use crate::{
    Device, Format, KernelParameter, TextureMut, TextureRef,
    launcher::Launcher,
    parameter::{Choices, data, elements},
};
use ambidex_core::ir::{TexelFormat, TexelHome, TextureParam};
use ambidex_lower::{Data, KernelParam, Use};
use ambidex_portable::probe::__Nominal;

/// What the device that a kernel is lowered for keeps its textures in.
#[derive(Clone, Copy)]
pub(crate) enum TextureUnits {
    /// Buffers.
    None,
    #[cfg(feature = "gpu")]
    Gpu(wgpu::Features),
    /// An unknown GPU's textures, with no samplers for the application to bind.
    #[cfg(feature = "gpu")]
    Exported,
}

impl TextureUnits {
    pub fn of(device: &Device) -> Self {
        #[cfg(feature = "gpu")]
        if let Some((device, _)) = device.wgpu() {
            return Self::Gpu(device.features());
        }
        _ = device;
        Self::None
    }

    #[cfg_attr(not(feature = "gpu"), allow(unused_variables))]
    fn home(self, format: TexelFormat, usage: Use) -> TexelHome {
        match self {
            Self::None => TexelHome::Buffer,
            #[cfg(feature = "gpu")]
            Self::Exported if usage == Use::Read => TexelHome::Hardware,
            #[cfg(feature = "gpu")]
            Self::Exported => ambidex_gpu::texel_home(format, true, wgpu::Features::empty()),
            #[cfg(feature = "gpu")]
            Self::Gpu(features) => ambidex_gpu::texel_home(format, usage == Use::Write, features),
        }
    }

    #[cfg_attr(not(feature = "gpu"), allow(unused_variables))]
    fn row_alignment(self, format: TexelFormat) -> usize {
        match self {
            Self::None => 1,
            #[cfg(feature = "gpu")]
            _ => ambidex_gpu::row_alignment(format),
        }
    }
}

/// The texels and the shape.
fn fields<F: Format, const N: usize>(name: &str, usage: Use, home: TexelHome) -> Vec<KernelParam> {
    const { assert!(N == 2 || N == 3, "a texture has 2 or 3 axes") };
    let format = F::__DESCRIPTION;
    let texel = if format.is_packed() {
        elements::<u32>(name)
    } else {
        elements::<F::Texel>(name)
    };
    let ty = std::any::type_name::<F>().rsplit("::").next();
    let texel = Data {
        ty: ty.expect("a name has a last part"),
        ..texel
    };
    let texture = TextureParam {
        format,
        rank: N,
        home,
    };
    vec![
        KernelParam::Texture(texel, usage, texture),
        KernelParam::Value(data::<[usize; N]>(&format!("{name}.shape"))),
    ]
}

// SAFETY: both halves are of the texels and the shape. Packed texels have the size of a `u32`, and
// Ambidex's own memory is aligned for one.
unsafe impl<F: Format, const N: usize> KernelParameter for TextureRef<'_, F, N> {
    type Argument<'a> = &'a Texture<F, N>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        let home = choices.texture_units.home(F::__DESCRIPTION, Use::Read);
        KernelParam::Variant(Self::__info(), 0, fields::<F, N>(name, Use::Read, home))
    }

    fn __pass<'a: 'launch, 'launch>(texture: &'a Texture<F, N>, launcher: &mut Launcher<'launch>) {
        launcher.input(&texture.rows);
        launcher.value(&texture.shape);
    }
}

// SAFETY: as for `TextureRef`, with one choice, and the texture is borrowed exclusively.
unsafe impl<F: Format, const N: usize> KernelParameter for TextureMut<'_, F, N> {
    type Argument<'a> = &'a mut Texture<F, N>;

    fn __describe(name: &str, choices: &mut Choices<'_>) -> KernelParam {
        let units = choices.texture_units;
        let home = match choices.next_is_unusual() {
            true => TexelHome::Buffer,
            false => units.home(F::__DESCRIPTION, Use::Write),
        };
        let mut fields = fields::<F, N>(name, Use::Write, home);
        let most_padding = units.row_alignment(F::__DESCRIPTION) - 1;
        fields.push(KernelParam::Known(most_padding));
        KernelParam::Variant(Self::__info(), 0, fields)
    }

    fn __pass<'a: 'launch, 'launch>(texture: Self::Argument<'a>, launcher: &mut Launcher<'launch>) {
        launcher.choose(texture.lacks_usual_storage().into());
        launcher.value(&texture.shape);
        launcher.output(&mut texture.rows);
    }
}

impl<F: Format, const N: usize> Texture<F, N> {
    /// Whether an application made it without the storage usage that its format allows.
    fn lacks_usual_storage(&self) -> bool {
        #[cfg(feature = "gpu")]
        if let Some(texture) = self.hardware() {
            return !texture.has_usage(wgpu::TextureUsages::STORAGE_BINDING)
                && TextureUnits::Exported.home(F::__DESCRIPTION, Use::Write) != TexelHome::Buffer;
        }
        false
    }
}
