//! Pipelines, and a cache of their bind groups.

use super::{Block, Gpu, Span, exit::DriverObject};
use crate::{reflect::causes, wgsl};
use ambidex_core::{Result, error};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    borrow::Cow,
    num::NonZeroU64,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

const MAX_BIND_GROUPS: usize = 512;

/// Where a shader takes a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub group: u32,
    pub binding: u32,
    pub ty: wgpu::BufferBindingType,
}

impl Slot {
    pub fn storage(binding: u32, writable: bool) -> Self {
        Self {
            group: 0,
            binding,
            ty: wgpu::BufferBindingType::Storage {
                read_only: !writable,
            },
        }
    }
}

pub(crate) struct ProgramSource<'a> {
    pub name: &'a str,
    pub module: naga::Module,
    pub entry_point: &'a str,
    pub slots: Vec<Slot>,
    pub params_bytes: u32,
    /// The binding in group 0 that takes the parameters, unless they are immediates.
    pub uniform: Option<u32>,
    /// `None` for a shader that Ambidex did not write, which gets all of wgpu's protection.
    pub checks: Option<wgpu::ShaderRuntimeChecks>,
}

pub(crate) struct Program {
    id: u64,
    pub(super) pipeline: DriverObject<wgpu::ComputePipeline>,
    layouts: DriverObject<Vec<wgpu::BindGroupLayout>>,
    slots: Vec<Slot>,
    params_bytes: u32,
    pub(super) uniform: Option<u32>,
}

/// The bytes of a block that fill one slot.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub block: &'a Block,
    pub offset: usize,
    pub bytes: usize,
}

impl<'a> Window<'a> {
    pub fn whole(block: &'a Block) -> Self {
        Self {
            block,
            offset: 0,
            bytes: block.capacity,
        }
    }
}

/// A program with a buffer in each slot.
pub(crate) struct Bound {
    pub(super) program: Arc<Program>,
    pub(super) groups: DriverObject<Vec<wgpu::BindGroup>>,
}

type Key = (u64, SmallVec<[(u64, usize, usize); 8]>);

#[derive(Default)]
pub(super) struct BindGroups(FxHashMap<Key, Arc<Bound>>);

impl BindGroups {
    /// A bind group keeps its buffers alive.
    pub fn forget(&mut self, block: u64) {
        self.0
            .retain(|(_, windows), _| windows.iter().all(|window| window.0 != block));
    }
}

impl Gpu {
    /// # Safety
    /// With only the `checks` of the source, the shader stays within its memory.
    pub(crate) unsafe fn program(&self, source: ProgramSource<'_>) -> Result<Arc<Program>> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        self.alive()?;
        let ProgramSource {
            name,
            module,
            entry_point,
            slots,
            params_bytes,
            uniform,
            checks,
        } = source;
        let (device, label) = (&self.context.device, Some(name));
        let entry = |binding, ty, has_dynamic_offset| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset,
                min_binding_size: None,
            },
            count: None,
        };
        let layout = |group| {
            let own = slots
                .iter()
                .filter(|slot| slot.group == group)
                .map(|slot| entry(slot.binding, slot.ty, false));
            let params = uniform
                .filter(|_| group == 0)
                .map(|binding| entry(binding, wgpu::BufferBindingType::Uniform, true));
            let entries: Vec<_> = own.chain(params).collect();
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            })
        };
        let build = || {
            let layouts: Vec<_> = (0..=slots.iter().map(|slot| slot.group).max().unwrap_or(0))
                .map(layout)
                .collect();
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &layouts.iter().map(Some).collect::<Vec<_>>(),
                immediate_size: if uniform.is_none() { params_bytes } else { 0 },
            });
            let descriptor = wgpu::ShaderModuleDescriptor {
                label,
                source: wgpu::ShaderSource::Naga(Cow::Owned(module)),
            };
            let checked = checks.unwrap_or(wgpu::ShaderRuntimeChecks::checked());
            // SAFETY: the caller promises that these checks are enough.
            let module = unsafe { device.create_shader_module_trusted(descriptor, checked) };
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &module,
                entry_point: Some(entry_point),
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: checks.is_none(),
                    ..Default::default()
                },
                cache: None,
            });
            (layouts.into(), pipeline.into())
        };
        #[cfg(any(windows, target_os = "linux"))]
        // SAFETY: the caller promises that the shader needs no bounds checks.
        let build = || unsafe {
            crate::vulkan::in_bounds(checks.is_some_and(|checks| !checks.bounds_checks), build)
        };
        let (layouts, pipeline) = self.context.catching(build).map_err(|cause| {
            error!(
                Compile,
                "the GPU cannot compile `{name}`: {}",
                causes(&cause)
            )
        })?;
        // Compiling may have made the driver register exit handlers of its own.
        ambidex_core::exit::register();
        Ok(Arc::new(Program {
            id: NEXT.fetch_add(1, Relaxed),
            pipeline,
            layouts,
            slots,
            params_bytes,
            uniform,
        }))
    }

    /// One of the back end's own shaders, which takes two writable buffers and eight words of
    /// `Params`.
    pub(crate) fn utility(&self, name: &str, text: &str) -> Result<Arc<Program>> {
        let uniform = (self.profile.immediate_bytes() < 32).then_some(2);
        let source = ProgramSource {
            name,
            module: wgsl::parse(&format!("{text}\n{}", wgsl::declare_params(uniform)))?,
            entry_point: wgsl::ENTRY_POINT,
            slots: vec![Slot::storage(0, true), Slot::storage(1, true)],
            params_bytes: 32,
            uniform,
            checks: None,
        };
        // SAFETY: wgpu's checks are all on.
        unsafe { self.program(source) }
    }

    /// What to bind so that a shader reaches `span`: the whole block if it fits, since bind groups
    /// are cached.
    pub(crate) fn window<'a>(&self, span: Span<'a>) -> Window<'a> {
        let (block, limit) = (&span.memory.block, self.profile.binding_bytes());
        if block.capacity <= limit {
            return Window::whole(block);
        }
        let offset = span.offset.min(block.capacity - 4) / self.profile.binding_alignment()
            * self.profile.binding_alignment();
        Window {
            block,
            offset,
            bytes: limit.min(block.capacity - offset),
        }
    }

    /// `windows` are in the order of the program's slots.
    pub(crate) fn bind(
        &self,
        program: &Arc<Program>,
        windows: &[Window<'_>],
    ) -> Result<Arc<Bound>> {
        let key: Key = (
            program.id,
            windows
                .iter()
                .map(|window| (window.block.id, window.offset, window.bytes))
                .collect(),
        );
        let mut cache = self.bind_groups.lock();
        if let Some(bound) = cache.0.get(&key) {
            return Ok(bound.clone());
        }
        let params = Window {
            block: &self.data,
            offset: 0,
            bytes: program.params_bytes as usize,
        };
        let group = |(group, layout)| {
            let own = program
                .slots
                .iter()
                .zip(windows)
                .filter(|(slot, _)| slot.group == group);
            let params = program
                .uniform
                .filter(|_| group == 0)
                .map(|binding| (binding, params));
            let entries = own
                .map(|(slot, window)| (slot.binding, *window))
                .chain(params)
                .map(|(binding, window)| {
                    let (buffer, offset, size) = (
                        &window.block.buffer,
                        window.offset as u64,
                        NonZeroU64::new(window.bytes as u64),
                    );
                    wgpu::BindGroupEntry {
                        binding,
                        resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                            buffer,
                            offset,
                            size,
                        }),
                    }
                });
            let entries: Vec<_> = entries.collect();
            self.context
                .device
                .create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries: &entries,
                })
        };
        let groups = self.context.catching(|| {
            (0..)
                .zip(&*program.layouts)
                .map(group)
                .collect::<Vec<_>>()
                .into()
        });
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
}
