//! Textures and samplers as a shader's arguments.

use super::arguments::{Argument, Call};
use crate::{Border, Format, Result, Sampler, Texture};
use ambidex_gpu::{Access, Opaque, SamplerEdge, SamplerMode};
use glam::Vec4;

/// Takes the place of a buffer's type of element.
pub enum NoElement {}

impl Call<'_, '_> {
    /// Goes past the next variable, if it takes such a texture with that access.
    fn expect_texture<F: Format, const N: usize>(&mut self, access: Access) -> Result<()> {
        let variable = self.next_variable();
        let format = F::__DESCRIPTION;
        let element = &variable.element;
        let reason = match variable.opaque {
            None => "is a buffer, but got a texture".into(),
            Some(opaque) if !opaque.takes(format, N) => {
                format!("is a `{element}`, but got a `Texture<{format}, {N}>`")
            }
            _ if variable.access == access => return Ok(()),
            _ if access == Access::Write => "is read-only, so pass it as `&`".into(),
            _ => "may be stored to, so pass it as `&mut`".into(),
        };
        Err(self.kernel.refusal(format_args!("{variable} {reason}")))
    }
}

impl<'a, F: Format, const N: usize> Argument<'a, NoElement> for &'a Texture<F, N> {
    fn pass(self, call: &mut Call<'_, 'a>) -> Result<()> {
        call.expect_texture::<F, N>(Access::Read)?;
        call.launcher.input(&self.rows);
        Ok(())
    }
}

impl<'a, F: Format, const N: usize> Argument<'a, NoElement> for &'a mut Texture<F, N> {
    fn pass(self, call: &mut Call<'_, 'a>) -> Result<()> {
        call.expect_texture::<F, N>(Access::Write)?;
        call.launcher.output(&mut self.rows);
        Ok(())
    }
}

fn hardware_edge(border: Border<Vec4>) -> Option<SamplerEdge> {
    match border {
        Border::Clamp => Some(SamplerEdge::Clamp),
        Border::Wrap => Some(SamplerEdge::Wrap),
        Border::Reflect => Some(SamplerEdge::Reflect),
        Border::Constant(colour) if colour == Vec4::ZERO => Some(SamplerEdge::TransparentBlack),
        Border::Constant(colour) if colour == Vec4::W => Some(SamplerEdge::OpaqueBlack),
        Border::Constant(colour) if colour == Vec4::ONE => Some(SamplerEdge::OpaqueWhite),
        Border::Constant(_) | Border::Mirror => None,
    }
}

/// A shader sees four channels, whatever the format.
impl<'a> Argument<'a, NoElement> for Sampler<Vec4> {
    fn pass(self, call: &mut Call<'_, 'a>) -> Result<()> {
        let variable = call.next_variable();
        if variable.opaque != Some(Opaque::Sampler) {
            let reason = format_args!("{variable} is not a sampler, but got one");
            return Err(call.kernel.refusal(reason));
        }
        let (Sampler::Nearest(border) | Sampler::Linear(border)) = self;
        let edge = hardware_edge(border).ok_or_else(|| {
            call.kernel.refusal(format_args!(
                "{variable} got the border {border:?}, but a GPU's samplers have only `Clamp`, \
                 `Wrap`, `Reflect`, and a `Constant` of `Vec4::ZERO`, `Vec4::W` or `Vec4::ONE`"
            ))
        })?;
        let is_linear = matches!(self, Sampler::Linear(_));
        call.launcher
            .args()
            .extend(SamplerMode { is_linear, edge }.to_bytes());
        Ok(())
    }
}
