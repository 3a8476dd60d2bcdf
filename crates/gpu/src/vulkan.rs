//! Spares Ambidex's own pipelines the driver's test of each buffer access.
//!
//! wgpu opens a Vulkan device with robust buffer access, which costs up to three instructions for
//! each load and store. Vulkan can turn that off for one pipeline, but wgpu has no option for it.
//! So the device is given its own `vkCreateComputePipelines`, which adds the option when
//! [`in_bounds`] asks. All other pipelines stay robust.

use ash::{ext::pipeline_robustness, vk};
use std::{cell::Cell, ffi::CStr, sync::OnceLock};
use wgpu::hal::api::Vulkan;

thread_local! {
    static IS_IN_BOUNDS: Cell<bool> = const { Cell::new(false) };
}

/// The loader's function, which serves every device of the one instance.
static CREATE_PIPELINES: OnceLock<vk::PFN_vkCreateComputePipelines> = OnceLock::new();
const CREATE_PIPELINES_NAME: &CStr = c"vkCreateComputePipelines";

/// Runs `create`. If `promised`, the compute pipelines that it makes test no access to a storage
/// buffer.
///
/// # Safety
/// If `promised`, those pipelines stay within their bindings.
pub(crate) unsafe fn in_bounds<T>(promised: bool, create: impl FnOnce() -> T) -> T {
    struct Reset;
    impl Drop for Reset {
        fn drop(&mut self) {
            IS_IN_BOUNDS.set(false);
        }
    }
    let _reset = Reset;
    IS_IN_BOUNDS.set(promised);
    create()
}

unsafe extern "system" fn create_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    let Some(create) = CREATE_PIPELINES.get() else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let mut robustness = vk::PipelineRobustnessCreateInfoEXT::default()
        .storage_buffers(vk::PipelineRobustnessBufferBehaviorEXT::DISABLED);
    // SAFETY: the arguments are the caller's, for the function that it means to call. `open` has
    // enabled the extension.
    unsafe {
        let changed =
            (count == 1 && IS_IN_BOUNDS.get()).then(|| (*infos).push_next(&mut robustness));
        create(
            device,
            cache,
            count,
            changed.as_ref().map_or(infos, std::ptr::from_ref),
            allocator,
            pipelines,
        )
    }
}

/// Opens a device as wgpu would, but for that function. Gives `None` if this is no Vulkan adapter
/// with the option.
pub(crate) fn open(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor<'_>,
) -> Option<Result<(wgpu::Device, wgpu::Queue), String>> {
    // SAFETY: nothing is destroyed through it.
    let hal = unsafe { adapter.as_hal::<Vulkan>() }?;
    if !hal
        .physical_device_capabilities()
        .supports_extension(pipeline_robustness::NAME)
    {
        return None;
    }
    let features = descriptor.required_features;
    let limits = &descriptor.required_limits;
    let entry = hal.shared_instance().entry();
    let instance = hal.shared_instance().raw_instance();
    let mut extensions = hal.required_device_extensions(features);
    extensions.push(pipeline_robustness::NAME);
    let mut enabled = hal.physical_device_features(&extensions, features);
    let mut robustness =
        vk::PhysicalDevicePipelineRobustnessFeaturesEXT::default().pipeline_robustness(true);
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(0)
        .queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names);
    let info = enabled
        .add_to_device_create(info)
        .push_next(&mut robustness);

    // SAFETY: the device is made from this adapter with the extensions, features and queue that
    // wgpu asks for, and one extension more, whose feature comes with it. The function that is
    // replaced keeps its signature.
    let open = || unsafe {
        CREATE_PIPELINES.get_or_init(|| {
            let load = |name: &CStr| entry.get_instance_proc_addr(instance.handle(), name.as_ptr());
            ash::DeviceFnV1_0::load(|name| {
                load(name).map_or(std::ptr::null(), |function| function as _)
            })
            .create_compute_pipelines
        });
        let handle = instance
            .create_device(hal.raw_physical_device(), &info, None)?
            .handle();
        let load = |name: &CStr| match instance.get_device_proc_addr(handle, name.as_ptr()) {
            _ if name == CREATE_PIPELINES_NAME => {
                create_pipelines as vk::PFN_vkCreateComputePipelines as _
            }
            function => function.map_or(std::ptr::null(), |function| function as _),
        };
        let raw = ash::Device::load_with(load, handle);
        let device = hal.device_from_raw(
            raw,
            None,
            &extensions,
            features,
            limits,
            &descriptor.memory_hints,
            0,
            0,
        )?;
        Ok(adapter.create_device_from_hal(device, descriptor)?)
    };
    Some(open().map_err(|cause: Box<dyn std::error::Error>| cause.to_string()))
}
