//! The hardware's samplers.

use ambidex_core::ir::Edge;
use wgpu::{AddressMode, FilterMode, MipmapFilterMode, SamplerBorderColor};

/// A sampler of the hardware's, with one rule for all axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerMode {
    pub is_linear: bool,
    pub edge: SamplerEdge,
}

/// What it finds beyond a texture's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SamplerEdge {
    Clamp,
    Wrap,
    Reflect,
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

impl SamplerMode {
    /// How much of a launch's `args` it takes.
    pub const BYTES: usize = 2;

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        [self.is_linear.into(), self.edge as u8]
    }

    pub(crate) fn from_bytes([is_linear, edge]: [u8; Self::BYTES]) -> Self {
        use SamplerEdge::*;
        let edges = [
            Clamp,
            Wrap,
            Reflect,
            TransparentBlack,
            OpaqueBlack,
            OpaqueWhite,
        ];
        Self {
            is_linear: is_linear != 0,
            edge: edges[usize::from(edge)],
        }
    }

    pub(crate) fn linear(edge: Edge) -> Self {
        Self {
            is_linear: true,
            edge: match edge {
                Edge::Clamp => SamplerEdge::Clamp,
                Edge::Wrap => SamplerEdge::Wrap,
                Edge::Reflect => SamplerEdge::Reflect,
            },
        }
    }

    pub(crate) fn border(self) -> Option<SamplerBorderColor> {
        match self.edge {
            SamplerEdge::Clamp | SamplerEdge::Wrap | SamplerEdge::Reflect => None,
            SamplerEdge::TransparentBlack => Some(SamplerBorderColor::TransparentBlack),
            SamplerEdge::OpaqueBlack => Some(SamplerBorderColor::OpaqueBlack),
            SamplerEdge::OpaqueWhite => Some(SamplerBorderColor::OpaqueWhite),
        }
    }

    pub(crate) fn create(self, device: &wgpu::Device) -> wgpu::Sampler {
        let address = match self.edge {
            SamplerEdge::Clamp => AddressMode::ClampToEdge,
            SamplerEdge::Wrap => AddressMode::Repeat,
            SamplerEdge::Reflect => AddressMode::MirrorRepeat,
            _ => AddressMode::ClampToBorder,
        };
        let (filter, mipmap_filter) = match self.is_linear {
            true => (FilterMode::Linear, MipmapFilterMode::Linear),
            false => (FilterMode::Nearest, MipmapFilterMode::Nearest),
        };
        device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: address,
            address_mode_v: address,
            address_mode_w: address,
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter,
            border_color: self.border(),
            ..Default::default()
        })
    }
}
