//! Finding and opening adapters.

use crate::{
    Gpu, Profile,
    forms::{DeepBranches, Forms},
    reflect::SHADER_FEATURES,
    runtime::in_driver,
};
use ambidex_core::{Result, backend::DeviceKind, error};
use parking_lot::Mutex;
use std::{
    fmt::Display,
    sync::{Arc, LazyLock},
};
use wgpu::{DeviceType, Features};

/// All that the back end uses if it is there. It runs without any of them.
const OPTIONAL: Features = Features::IMMEDIATES
    .union(Features::SHADER_F64)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::ADDRESS_MODE_CLAMP_TO_BORDER)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(Features::SUBGROUP)
    .union(Features::TIMESTAMP_QUERY);

/// A GPU that can be opened.
pub struct Adapter {
    adapter: wgpu::Adapter,
    info: wgpu::AdapterInfo,
    full: Mutex<Option<Arc<Gpu>>>,
    minimal: Mutex<Option<Arc<Gpu>>>,
}

/// Each adapter that can compute, once, best first and software last.
pub fn adapters() -> &'static [Adapter] {
    static ADAPTERS: LazyLock<Vec<Adapter>> = LazyLock::new(|| in_driver(enumerate));
    &ADAPTERS
}

fn enumerate() -> Vec<Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // The default would turn on the driver's validation layers in debug builds.
    descriptor.flags = wgpu::InstanceFlags::empty();
    let descriptor = descriptor.with_env();
    let backends = descriptor.backends;
    let instance = wgpu::Instance::new(descriptor);
    let mut found: Vec<_> = pollster::block_on(instance.enumerate_adapters(backends))
        .into_iter()
        .filter(|adapter| {
            adapter
                .get_downlevel_capabilities()
                .flags
                .contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
        })
        .map(|adapter| Adapter {
            info: adapter.get_info(),
            adapter,
            full: Mutex::default(),
            minimal: Mutex::default(),
        })
        .collect();
    found.sort_by_key(|adapter| {
        (
            rank(adapter.info.device_type),
            adapter.info.backend != wgpu::Backend::Vulkan,
        )
    });
    let mut unique: Vec<Adapter> = Vec::new();
    for adapter in found {
        if !unique
            .iter()
            .any(|kept| same_hardware(&kept.info, &adapter.info))
        {
            unique.push(adapter);
        }
    }
    unique
}

fn rank(device_type: DeviceType) -> u8 {
    match device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    }
}

/// One card may be listed under several APIs, or by two drivers of one API.
fn same_hardware(a: &wgpu::AdapterInfo, b: &wgpu::AdapterInfo) -> bool {
    let same_model = (a.vendor, a.device) == (b.vendor, b.device);
    if a.device_pci_bus_id.is_empty() || b.device_pci_bus_id.is_empty() {
        same_model && a.backend != b.backend
    } else {
        same_model && a.device_pci_bus_id == b.device_pci_bus_id
    }
}

pub(crate) fn kind(software: bool) -> DeviceKind {
    if software {
        DeviceKind::SoftwareGpu
    } else {
        DeviceKind::Gpu
    }
}

pub(crate) fn description(info: &wgpu::AdapterInfo) -> String {
    format!("{}, {:?}", info.name, info.backend)
}

impl Adapter {
    pub fn kind(&self) -> DeviceKind {
        kind(self.info.device_type == DeviceType::Cpu)
    }

    pub fn description(&self) -> String {
        description(&self.info)
    }

    /// The adapter with all that it offers. Each call gives the same device, until that is lost.
    pub fn open(&self) -> Result<Arc<Gpu>> {
        self.open_once(&self.full, false)
    }

    /// The adapter as weaker hardware would be: it has no optional feature, earns no faster form,
    /// gets the code that Direct3D and Metal get, and no launch is small for it. Each call gives
    /// the same device.
    pub fn open_minimal(&self) -> Result<Arc<Gpu>> {
        self.open_once(&self.minimal, true)
    }

    fn open_once(&self, opened: &Mutex<Option<Arc<Gpu>>>, minimal: bool) -> Result<Arc<Gpu>> {
        let mut opened = opened.lock();
        match &*opened {
            Some(gpu) if gpu.alive().is_ok() => Ok(gpu.clone()),
            _ => Ok(opened.insert(self.open_anew(minimal)?).clone()),
        }
    }

    fn open_anew(&self, minimal: bool) -> Result<Arc<Gpu>> {
        let wanted = SHADER_FEATURES
            .iter()
            .fold(OPTIONAL, |all, (feature, _)| all | *feature);
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("ambidex"),
            required_features: if minimal {
                Features::empty()
            } else {
                self.adapter.features() & wanted
            },
            required_limits: self.adapter.limits(),
            ..Default::default()
        };
        let failed =
            |cause: &dyn Display| error!(Device, "cannot open {}: {cause}", self.description());
        let (device, queue) =
            in_driver(|| self.request(&descriptor)).map_err(|cause| failed(&cause))?;
        let mut profile = Profile::of(&device);
        if minimal {
            profile = Profile {
                small_launch: 0,
                forms: Forms::default(),
                deep_branches: DeepBranches::known(false),
                spirv: false,
                ..profile
            };
        }
        Gpu::own(&device, &queue, profile).map_err(|cause| failed(&cause))
    }

    fn request(
        &self,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<(wgpu::Device, wgpu::Queue), String> {
        #[cfg(any(windows, target_os = "linux"))]
        if let Some(opened) = crate::vulkan::open(&self.adapter, descriptor) {
            return opened;
        }
        pollster::block_on(self.adapter.request_device(descriptor))
            .map_err(|cause| cause.to_string())
    }

    pub fn wgpu(&self) -> &wgpu::Adapter {
        &self.adapter
    }
}
