//! Compiles shaders to pipelines.

use super::{Gpu, exit::DriverObject};
use crate::{reflect::causes, wgsl};
use ambidex_core::{Result, error};
use std::{
    borrow::Cow,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

/// Where a shader takes a buffer, a texture or a sampler.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BindingPoint {
    pub group: u32,
    pub binding: u32,
    pub ty: wgpu::BindingType,
}

impl BindingPoint {
    pub fn storage(binding: u32, writable: bool) -> Self {
        Self {
            group: 0,
            binding,
            ty: Self::buffer_type(wgpu::BufferBindingType::Storage {
                read_only: !writable,
            }),
        }
    }

    pub fn buffer_type(ty: wgpu::BufferBindingType) -> wgpu::BindingType {
        wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: false,
            min_binding_size: None,
        }
    }
}

pub(crate) struct ProgramSource<'a> {
    pub name: &'a str,
    pub module: naga::Module,
    pub entry_point: &'a str,
    pub bindings: Vec<BindingPoint>,
    pub params_bytes: u32,
    /// The binding in group 0 that takes the parameters, unless they are immediates.
    pub uniform: Option<u32>,
    /// `None` for a shader that Ambidex did not write, which gets all of wgpu's protection.
    pub checks: Option<wgpu::ShaderRuntimeChecks>,
}

pub(crate) struct ComputeProgram {
    /// No other program has it.
    pub(super) id: u64,
    pub(super) pipeline: DriverObject<wgpu::ComputePipeline>,
    /// One for each group.
    pub(super) layouts: DriverObject<Vec<wgpu::BindGroupLayout>>,
    pub(super) bindings: Vec<BindingPoint>,
    pub(super) params_bytes: u32,
    pub(super) uniform: Option<u32>,
}

impl Gpu {
    /// # Safety
    /// With only the `checks` of the source, the shader stays within its memory.
    pub(crate) unsafe fn program(&self, source: ProgramSource<'_>) -> Result<Arc<ComputeProgram>> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        self.alive()?;
        let ProgramSource {
            name,
            module,
            entry_point,
            bindings,
            params_bytes,
            uniform,
            checks,
        } = source;
        let device = &self.context.device;
        let label = Some(name);
        let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        };
        let params_type = wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: None,
        };
        let layout = |group| {
            let own = bindings
                .iter()
                .filter(|point| point.group == group)
                .map(|point| entry(point.binding, point.ty));
            let params = uniform
                .filter(|_| group == 0)
                .map(|binding| entry(binding, params_type));
            let entries: Vec<_> = own.chain(params).collect();
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            })
        };
        let build = || {
            let layouts: Vec<_> = (0..=bindings.iter().map(|point| point.group).max().unwrap_or(0))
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
                    // A kernel zeroes what it needs to itself.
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
        Ok(Arc::new(ComputeProgram {
            id: NEXT.fetch_add(1, Relaxed),
            pipeline,
            layouts,
            bindings,
            params_bytes,
            uniform,
        }))
    }

    /// One of the back end's own shaders, which takes some writable buffers and eight words of
    /// `Params`.
    pub(crate) fn utility(
        &self,
        name: &str,
        buffers: u32,
        text: &str,
    ) -> Result<Arc<ComputeProgram>> {
        let uniform = (self.profile.immediate_bytes() < 32).then_some(buffers);
        let source = ProgramSource {
            name,
            module: wgsl::parse(&format!("{text}\n{}", wgsl::declare_params(uniform)))?,
            entry_point: wgsl::ENTRY_POINT,
            bindings: (0..buffers)
                .map(|it| BindingPoint::storage(it, true))
                .collect(),
            params_bytes: 32,
            uniform,
            checks: None,
        };
        // SAFETY: wgpu's checks are all on.
        unsafe { self.program(source) }
    }
}
