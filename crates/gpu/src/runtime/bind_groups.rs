//! Puts buffers at a program's bindings. Making a bind group costs more than a small launch, so they
//! are cached.

use super::{BlockRange, BufferBlock, ComputeProgram, Gpu, exit::DriverObject};
use ambidex_core::{Result, error};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{num::NonZeroU64, sync::Arc};

/// The cache is emptied when it has this many.
const MAX_BIND_GROUPS: usize = 512;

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

    fn entry(&self, binding: u32) -> wgpu::BindGroupEntry<'a> {
        let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.block.buffer,
            offset: self.offset as u64,
            size: NonZeroU64::new(self.bytes as u64),
        });
        wgpu::BindGroupEntry { binding, resource }
    }
}

/// A program with a buffer at each binding.
pub(crate) struct Bound {
    pub(super) program: Arc<ComputeProgram>,
    pub(super) groups: DriverObject<Vec<wgpu::BindGroup>>,
}

#[derive(PartialEq, Eq, Hash)]
struct BoundKey {
    program: u64,
    windows: SmallVec<[WindowKey; 8]>,
}

#[derive(PartialEq, Eq, Hash)]
struct WindowKey {
    block: u64,
    offset: usize,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct BindGroups(FxHashMap<BoundKey, Arc<Bound>>);

impl BindGroups {
    /// A bind group keeps its buffers alive.
    pub fn forget(&mut self, block: u64) {
        self.0
            .retain(|key, _| key.windows.iter().all(|window| window.block != block));
    }
}

impl Gpu {
    /// What to bind so that a shader reaches `range`. That is the whole block if it fits, so that all
    /// views of it share a bind group.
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

    /// `windows` are in the order of the program's bindings.
    pub(crate) fn bind(
        &self,
        program: &Arc<ComputeProgram>,
        windows: &[BindingWindow<'_>],
    ) -> Result<Arc<Bound>> {
        let key_of = |window: &BindingWindow<'_>| WindowKey {
            block: window.block.id,
            offset: window.offset,
            bytes: window.bytes,
        };
        let key = BoundKey {
            program: program.id,
            windows: windows.iter().map(key_of).collect(),
        };
        let mut cache = self.bind_groups.lock();
        if let Some(bound) = cache.0.get(&key) {
            return Ok(bound.clone());
        }

        let create = || {
            let groups = (0..program.layouts.len()).map(|it| self.bind_group(program, it, windows));
            DriverObject::from(groups.collect::<Vec<_>>())
        };
        let groups = self.context.catching(create);
        let groups = groups.map_err(|cause| error!(Device, "cannot bind the buffers: {cause}"))?;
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
        windows: &[BindingWindow<'_>],
    ) -> wgpu::BindGroup {
        let mut entries: Vec<_> = std::iter::zip(&program.bindings, windows)
            .filter(|(point, _)| point.group as usize == group)
            .map(|(point, window)| window.entry(point.binding))
            .collect();
        // Each dispatch moves this window to its own parameters, by a dynamic offset.
        if let Some(binding) = program.uniform
            && group == 0
        {
            let bytes = program.params_bytes as usize;
            entries.push(
                BindingWindow {
                    block: &self.data,
                    offset: 0,
                    bytes,
                }
                .entry(binding),
            );
        }
        self.context
            .device
            .create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &program.layouts[group],
                entries: &entries,
            })
    }
}
