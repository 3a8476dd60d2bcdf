//! A kernel as WGSL that any wgpu program can dispatch.

use crate::{
    Flavour, Profile, Wgsl,
    params::ParamValues,
    pieces::{BindingFit, Piece, Pieces},
    records::Records,
    schedule::Purpose,
    wgsl::{ENTRY_POINT, Resource, SLOT_WORDS, TextureResource},
};
use ambidex_core::{
    Domain, Grid, Result, Variants,
    backend::Dialect,
    error,
    ir::{BufferParam, Function},
    with_large_stack,
};
use std::{fmt, slice, sync::Arc};

/// The most points in a grid, and bytes in a buffer.
const MAX_SIZE: usize = i32::MAX as usize;

/// A kernel as WGSL, for grids of one rank and one tile. It keeps all its checks, so it suits any
/// values, any grid of under 2³¹ points, and any buffers of under 2³¹ bytes.
#[derive(Clone)]
pub struct Export {
    wgsl: Arc<Wgsl>,
    profile: Profile,
    buffers: Vec<BufferParam>,
    args_size: usize,
    rank: usize,
    tile: Option<[usize; 3]>,
}

/// One binding of an [`Export`]. All are in group 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportBinding {
    /// WGSL's `@binding`.
    pub binding: u32,
    /// Its type in a bind group layout.
    pub ty: wgpu::BufferBindingType,
    /// What to bind.
    pub resource: ExportResource,
}

/// What an [`ExportBinding`] takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExportResource {
    /// The buffer parameter of this name, padded to a multiple of 4 bytes.
    Argument(String),
    /// [`ExportDispatch::params`].
    Params,
    /// These bytes, which are the consts and statics that the kernel reads.
    Constants(Vec<u8>),
    /// This many zeroed bytes. Give them to [`Export::check`] after the dispatch.
    Status(usize),
}

/// A texture that an [`Export`] binds, in group 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportTexture {
    /// WGSL's `@binding`.
    pub binding: u32,
    /// Its type in a bind group layout.
    pub ty: wgpu::BindingType,
    /// The name of the parameter. Bind a view of its texture.
    pub name: String,
}

/// What one dispatch of an [`Export`] needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportDispatch {
    /// The arguments of `dispatch_workgroups`.
    pub workgroups: [u32; 3],
    /// The contents of the uniform buffer: the value parameters at their offsets, then sizes and
    /// lengths.
    pub params: Vec<u8>,
}

impl Export {
    /// Nothing is known of the GPU that will run an export, so it is not taken to be precise.
    #[doc(hidden)]
    pub const DIALECT: Dialect = Dialect {
        approximations: true,
        precise: false,
        halves: false,
    };

    /// Takes a kernel whose maths has been expanded for `DIALECT`.
    #[doc(hidden)]
    pub fn new(kernel: Function, grid: &Grid, features: wgpu::Features) -> Result<Self> {
        let Domain { rank, tile, .. } = grid.domain()?;
        let name = &kernel.name;
        if kernel.prints() {
            return Err(error!(
                Unsupported,
                "cannot export kernel `{name}`: it prints, which needs Ambidex's runtime"
            ));
        }
        if kernel.cooperative && tile.is_none() {
            return Err(error!(
                InvalidArgument,
                "cannot export kernel `{name}`: it is cooperative, so its grid needs a tile"
            ));
        }
        let profile = Profile::portable(features - wgpu::Features::IMMEDIATES);
        let buffers = kernel.buffers.clone();
        let args_size = kernel.args_size as usize;
        let target = profile.target(&kernel);
        let variant = Variants::<()>::new(kernel, target)?.general(rank, tile)?;
        // These assume nothing of a buffer's padding.
        let flavour = Flavour {
            offsets: true,
            ragged: true,
            ..Flavour::default()
        };
        let wgsl = with_large_stack(|| {
            let wgsl = Wgsl::generate_for(Purpose::Export, &variant, flavour, &profile)?;
            wgsl.validate().map(|()| Arc::new(wgsl))
        })??;
        Ok(Self {
            wgsl,
            profile,
            buffers,
            args_size,
            rank,
            tile,
        })
    }

    /// The shader's text.
    pub fn wgsl(&self) -> &str {
        &self.wgsl.text
    }

    /// The name of its entry point.
    pub fn entry_point(&self) -> &'static str {
        ENTRY_POINT
    }

    /// The buffers that the shader binds. A buffer parameter that it never touches has no binding.
    pub fn bindings(&self) -> Vec<ExportBinding> {
        let storage = self.wgsl.bindings.iter().map(|binding| ExportBinding {
            binding: binding.number,
            ty: wgpu::BufferBindingType::Storage {
                read_only: !binding.writable,
            },
            resource: match binding.resource {
                Resource::Buffer(buffer) => {
                    ExportResource::Argument(self.buffers[buffer as usize].name.to_string())
                }
                Resource::Tables => ExportResource::Constants(self.wgsl.tables.clone()),
                Resource::Status => ExportResource::Status(4 * SLOT_WORDS),
                Resource::Log | Resource::Locals | Resource::Accumulators => {
                    unreachable!("these need the runtime, so an export has none")
                }
            },
        });
        let ty = wgpu::BufferBindingType::Uniform;
        let resource = ExportResource::Params;
        storage
            .chain(self.wgsl.uniform.map(|binding| ExportBinding {
                binding,
                ty,
                resource,
            }))
            .collect()
    }

    /// The textures that the shader binds. One that it stores to is among the
    /// [`bindings`](Self::bindings) instead if WebGPU has no storage textures of its format: as a
    /// buffer whose rows are padded to 256 bytes, as a copy to a texture needs.
    pub fn textures(&self) -> Vec<ExportTexture> {
        let textures = self.wgsl.textures.iter().map(|texture| {
            let (TextureResource::Sampled(buffer) | TextureResource::Storage(buffer)) =
                texture.resource
            else {
                unreachable!("an export does its own filtering")
            };
            ExportTexture {
                binding: texture.number,
                ty: texture.ty,
                name: self.buffers[buffer as usize].name.to_string(),
            }
        });
        textures.collect()
    }

    /// Plans a dispatch. `lengths` are those of the buffers and textures, in elements. `values` are
    /// the bytes of the value parameters, each at the offset that the kernel's `arguments` give it.
    pub fn dispatch(
        &self,
        grid: impl Into<Grid>,
        lengths: &[usize],
        values: &[u8],
    ) -> Result<ExportDispatch> {
        let (domain, piece) = self.piece(&grid.into())?;
        let name = &self.wgsl.name;
        let expected = (self.buffers.len(), self.args_size);
        let given = (lengths.len(), values.len());
        if expected != given {
            return Err(error!(
                InvalidArgument,
                "kernel `{name}` takes (buffers, bytes of values) = {expected:?}, not {given:?}"
            ));
        }
        let points = domain.points();
        for (
            BufferParam {
                name: param,
                per_point,
                element_size,
                ..
            },
            &len,
        ) in self.buffers.iter().zip(lengths)
        {
            if *per_point && len != points {
                return Err(error!(
                    InvalidArgument,
                    "kernel `{name}`: `{param}` has a length of {len}, for {points} points"
                ));
            }
            if len.saturating_mul(*element_size as usize) > MAX_SIZE {
                return Err(error!(
                    Unsupported,
                    "kernel `{name}`: an export takes under 2³¹ bytes, and `{param}` is larger"
                ));
            }
        }
        let tile = self.wgsl.schedule.tile;
        let bases = &vec![0; lengths.len()];
        let source = ParamValues {
            domain: &domain,
            tile,
            piece: &piece,
            args: values,
            lens: lengths,
            bases,
            status: 0,
        };
        Ok(ExportDispatch {
            workgroups: piece.groups,
            params: bytemuck::cast_slice(&self.wgsl.params.encode(&source)).to_vec(),
        })
    }

    /// Gives the fault, if any, that a dispatch on `grid` left in its status buffer.
    pub fn check(&self, grid: impl Into<Grid>, status: &[u8]) -> Result<()> {
        let (domain, piece) = self.piece(&grid.into())?;
        if status.len() != 4 * SLOT_WORDS {
            return Err(error!(
                InvalidArgument,
                "the status has {} bytes, not {}",
                status.len(),
                4 * SLOT_WORDS
            ));
        }
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(status);
        if words[0] == 0 {
            Ok(())
        } else {
            Err(Records::new(&self.wgsl, &domain, slice::from_ref(&piece)).fault(&words[1..]))
        }
    }

    fn piece(&self, grid: &Grid) -> Result<(Domain, Piece)> {
        let domain = grid.domain()?;
        let name = &self.wgsl.name;
        if (domain.rank, domain.tile) != (self.rank, self.tile) || domain.points() == 0 {
            let rank = self.rank;
            let tile = self.tile;
            return Err(error!(
                InvalidArgument,
                "kernel `{name}` was exported for grids of rank {rank} and tile {tile:?}, with \
                 points"
            ));
        }
        if domain.size.iter().product::<usize>() > MAX_SIZE {
            return Err(error!(
                Unsupported,
                "kernel `{name}`: an export takes grids of under 2³¹ points, whatever the part"
            ));
        }
        let part = &domain.part;
        let axis = domain.rank - 1;
        let cuts = |edge: usize| {
            !edge.is_multiple_of(self.wgsl.schedule.tile[axis]) && edge != domain.size[axis]
        };
        if cuts(part.start) || cuts(part.end) {
            return Err(error!(
                InvalidArgument,
                "kernel `{name}`: the part {part:?} cuts a tile"
            ));
        }
        let schedule = &self.wgsl.schedule;
        let mut pieces = Pieces::new();
        schedule.cut(
            &domain,
            schedule.whole(&domain),
            |_| BindingFit::Well,
            &self.profile,
            &mut pieces,
        )?;
        match &pieces[..] {
            [piece] => Ok((domain, piece.clone())),
            _ => Err(error!(
                Unsupported,
                "kernel `{name}`: the grid is too large for one dispatch; run it in parts"
            )),
        }
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Export")
            .field("kernel", &self.wgsl.name)
            .field("bindings", &self.bindings())
            .finish()
    }
}
