//! Puts buffers, textures and samplers at a program's bindings. Making a bind group costs more than
//! a small launch, so they are cached.

use super::{BlockRange, BufferBlock, ComputeProgram, Gpu, TextureView, exit::DriverObject};
use crate::SamplerMode;
use ambidex_core::{Result, error};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{iter::zip, num::NonZeroU64, sync::Arc};

/// The cache is emptied when it has this many. A time loop may keep a buffer for each step.
const MAX_BIND_GROUPS: usize = 4096;

/// The bytes of a block that fill one binding.
#[derive(Clone, Copy)]
pub(crate) struct BindingWindow<'a> {
    pub block: &'a BufferBlock,
    pub offset: usize,
    pub bytes: usize,
}

impl<'a> BindingWindow<'a> {
    pub fn whole(block: &'a BufferBlock) -> Self {
        Self {
            block,
            offset: 0,
            bytes: block.capacity,
        }
    }
}

/// What fills one binding.
#[derive(Clone, Copy)]
pub(crate) enum Bindable<'a> {
    Buffer(BindingWindow<'a>),
    View(&'a TextureView),
    Sampler(SamplerMode),
}

impl<'a> From<BindingWindow<'a>> for Bindable<'a> {
    fn from(window: BindingWindow<'a>) -> Self {
        Self::Buffer(window)
    }
}

impl<'a> Bindable<'a> {
    fn key(self) -> BindableKey {
        match self {
            Self::Buffer(window) => BindableKey::Buffer {
                id: window.block.id,
                offset: window.offset,
                bytes: window.bytes,
            },
            Self::View(view) => BindableKey::View { id: view.id },
            Self::Sampler(mode) => BindableKey::Sampler(mode),
        }
    }

    /// `sampler` is room for the one that it may make.
    fn resource(
        self,
        device: &wgpu::Device,
        sampler: &'a mut Option<wgpu::Sampler>,
    ) -> wgpu::BindingResource<'a> {
        match self {
            Self::Buffer(window) => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: &window.block.buffer,
                offset: window.offset as u64,
                size: NonZeroU64::new(window.bytes as u64),
            }),
            Self::View(view) => wgpu::BindingResource::TextureView(&view.raw),
            Self::Sampler(mode) => {
                wgpu::BindingResource::Sampler(sampler.insert(mode.create(device)))
            }
        }
    }
}

/// A program with each binding filled.
pub(crate) struct Bound {
    pub(super) program: Arc<ComputeProgram>,
    pub(super) groups: DriverObject<Vec<wgpu::BindGroup>>,
}

#[derive(PartialEq, Eq, Hash)]
struct BoundKey {
    program: u64,
    fillings: SmallVec<[BindableKey; 8]>,
}

#[derive(PartialEq, Eq, Hash)]
enum BindableKey {
    Buffer {
        id: u64,
        offset: usize,
        bytes: usize,
    },
    View {
        id: u64,
    },
    Sampler(SamplerMode),
}

#[derive(Default)]
pub(super) struct BindGroups(FxHashMap<BoundKey, Arc<Bound>>);

impl BindGroups {
    /// A bind group keeps its buffers and textures alive.
    pub fn forget(&mut self, block_or_view: u64) {
        let is_it = |key: &BindableKey| match *key {
            BindableKey::Buffer { id, .. } | BindableKey::View { id } => id == block_or_view,
            BindableKey::Sampler(_) => false,
        };
        self.0.retain(|key, _| !key.fillings.iter().any(is_it));
    }
}

impl Gpu {
    /// What to bind so that a shader reaches `range`. That is the whole block if it fits, so that
    /// all views of it share a bind group.
    pub(crate) fn window<'a>(&self, range: BlockRange<'a>) -> BindingWindow<'a> {
        let block = &range.memory.block;
        let limit = self.profile.binding_bytes();
        if block.capacity <= limit {
            return BindingWindow::whole(block);
        }
        // An empty view may lie at the very end, but no binding is empty.
        let alignment = self.profile.binding_alignment();
        let offset = range.offset.min(block.capacity - 4) / alignment * alignment;
        let bytes = limit.min(block.capacity - offset);
        BindingWindow {
            block,
            offset,
            bytes,
        }
    }

    /// `fillings` are in the order of the program's bindings.
    pub(crate) fn bind<'a>(
        &self,
        program: &Arc<ComputeProgram>,
        fillings: &[impl Into<Bindable<'a>> + Copy],
    ) -> Result<Arc<Bound>> {
        let fillings = || fillings.iter().map(|&filling| filling.into());
        let key = BoundKey {
            program: program.id,
            fillings: fillings().map(Bindable::key).collect(),
        };
        let mut cache = self.bind_groups.lock();
        if let Some(bound) = cache.0.get(&key) {
            return Ok(bound.clone());
        }

        let create = || {
            let fillings: Vec<_> = fillings().collect();
            let groups =
                (0..program.layouts.len()).map(|it| self.bind_group(program, it, &fillings));
            DriverObject::from(groups.collect::<Vec<_>>())
        };
        let groups = self.context.catching(create);
        let groups =
            groups.map_err(|cause| error!(Device, "cannot bind the arguments: {cause}"))?;
        let bound = Arc::new(Bound {
            program: program.clone(),
            groups,
        });
        if cache.0.len() >= MAX_BIND_GROUPS {
            cache.0.clear();
        }
        cache.0.insert(key, bound.clone());
        Ok(bound)
    }

    fn bind_group(
        &self,
        program: &ComputeProgram,
        group: usize,
        fillings: &[Bindable<'_>],
    ) -> wgpu::BindGroup {
        let mut own: Vec<_> = zip(&program.bindings, fillings)
            .filter(|(point, _)| point.group as usize == group)
            .map(|(point, &filling)| (point.binding, filling))
            .collect();
        // Each dispatch moves this window to its own parameters, by a dynamic offset.
        if let Some(binding) = program.uniform
            && group == 0
        {
            let params = BindingWindow {
                block: &self.data,
                offset: 0,
                bytes: program.params_bytes as usize,
            };
            own.push((binding, params.into()));
        }
        let device = &self.context.device;
        let mut samplers = vec![None; own.len()];
        let entries: Vec<_> = zip(own, &mut samplers)
            .map(|((binding, filling), sampler)| wgpu::BindGroupEntry {
                binding,
                resource: filling.resource(device, sampler),
            })
            .collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &program.layouts[group],
            entries: &entries,
        })
    }
}
