//! Plays an application that opens its own wgpu device.

use ambidex::{Device, Result, bytemuck, wgpu};
use std::sync::Arc;
use wgpu::{BufferUsages as Usage, util::DeviceExt};

pub struct Application {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Application {
    /// `None` if there is no adapter.
    pub fn new(features: wgpu::Features, limits: wgpu::Limits) -> Option<Self> {
        crate::common::devices()
            .iter()
            .find(|device| crate::common::is_gpu(device))?;
        let adapter = ambidex_gpu::adapters().first()?.wgpu();
        let required_features = features & adapter.features();
        let descriptor = wgpu::DeviceDescriptor {
            required_features,
            required_limits: limits,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        device.on_uncaptured_error(Arc::new(|error| {
            panic!("an error reached the application's handler: {error}")
        }));
        Some(Self { device, queue })
    }

    /// With WebGPU's defaults.
    pub fn plain() -> Option<Self> {
        Self::new(wgpu::Features::empty(), wgpu::Limits::default())
    }

    /// With so few workgroups that small launches have to be folded and cut.
    pub fn few_workgroups() -> Option<Self> {
        let limits = wgpu::Limits {
            max_compute_workgroups_per_dimension: 3,
            max_compute_invocations_per_workgroup: 96,
            ..Default::default()
        };
        Self::new(wgpu::Features::SHADER_INT64, limits)
    }

    /// With bindings of at most 600,000 bytes, and buffers that are cut into segments of 1 MiB.
    pub fn small_bindings() -> Option<Self> {
        let limits = wgpu::Limits {
            max_storage_buffer_binding_size: 600_000,
            max_buffer_size: 1_100_000,
            ..Default::default()
        };
        Self::new(wgpu::Features::empty(), limits)
    }

    pub fn ambidex(&self) -> Result<Device> {
        Device::from_wgpu(&self.device, &self.queue)
    }

    pub fn buffer(&self, contents: &[u8]) -> wgpu::Buffer {
        let usage = Usage::STORAGE | Usage::UNIFORM | Usage::COPY_SRC | Usage::COPY_DST;
        self.device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
    }

    pub fn read<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer, len: usize) -> Vec<T> {
        let size = (len * size_of::<T>()) as u64;
        let usage = Usage::MAP_READ | Usage::COPY_DST;
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, size);
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = std::sync::mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| {
            sender.send(result).unwrap()
        });
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        mapped.recv().unwrap().unwrap();
        bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).unwrap())
    }
}
