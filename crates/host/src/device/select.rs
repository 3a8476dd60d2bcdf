//! Finding devices, by kind and by name.

use super::{Device, label};
use crate::{Error, Result};
use ambidex_core::{Interpreter, error};
use std::{
    env,
    str::FromStr,
    sync::{Arc, LazyLock},
};

impl Device {
    /// JIT code on rayon's current pool, so `RAYON_NUM_THREADS` and `ThreadPool::install` apply.
    #[cfg(feature = "cpu")]
    pub fn cpu() -> Self {
        static CPU: LazyLock<Device> =
            LazyLock::new(|| Device::from_backend("cpu", Arc::new(ambidex_jit::Cpu::default())));
        CPU.clone()
    }

    /// The best wgpu adapter. That is a software adapter only if there is no other.
    pub fn gpu() -> Result<Self> {
        gpus()
            .next()
            .unwrap_or_else(|| Err(error!(NoDevice, "{NO_GPU}; the devices are {}", choices())))
    }

    /// The interpreter. It is slow, acts as a debug build (overflow, `debug_assert!`), and finds
    /// races.
    pub fn check() -> Self {
        static CHECK: LazyLock<Device> =
            LazyLock::new(|| Device::from_backend("check", Arc::new(Interpreter)));
        CHECK.clone()
    }

    /// The device that `AMBIDEX_DEVICE` names, if it is set and not empty, else a hardware GPU,
    /// else the CPU.
    pub fn auto() -> Result<Self> {
        let name = env::var_os("AMBIDEX_DEVICE").unwrap_or_default();
        match name.to_string_lossy().trim() {
            "" => Self::best(),
            name => parse(name, Self::best)
                .map_err(|error| Error::new(error.kind(), format!("AMBIDEX_DEVICE: {error}"))),
        }
    }

    /// The CPU, then each GPU adapter once, software ones last.
    pub fn all() -> Vec<Self> {
        cpu(None).into_iter().chain(gpus().flatten()).collect()
    }

    fn best() -> Result<Self> {
        let hardware = adapters()
            .iter()
            .filter(|(kind, _)| *kind == crate::DeviceKind::Gpu)
            .count();
        // An adapter that does not open, or fails its self-test, is passed over.
        let opened = gpus()
            .take(hardware)
            .chain([cpu(None)])
            .chain((hardware..).map_while(gpu))
            .flatten()
            .next();
        opened.map_or_else(Self::gpu, Ok)
    }
}

/// Parses `cpu`, `gpu`, `gpu:1`, `check`, `auto`, `cpu:cranelift`, `cpu:avx2` or `cpu:avx512`, in
/// any letter case. Names joined by `+` give a [split](Device::split) device.
impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text, Self::auto)
    }
}

fn parse(text: &str, auto: fn() -> Result<Device>) -> Result<Device> {
    if text.contains('+') {
        return Device::split(
            text.split('+')
                .map(|member| parse(member, auto))
                .collect::<Result<Vec<_>>>()?,
        );
    }
    let name = text.trim().to_lowercase();
    let unknown = |why: &str| {
        error!(
            NoDevice,
            "there is no device {text:?}{why}; the devices are {}",
            choices()
        )
    };
    match name
        .split_once(':')
        .map_or((name.as_str(), None), |(kind, which)| {
            (kind.trim(), Some(which.trim()))
        }) {
        ("auto", None) => auto(),
        ("check", None) => Ok(Device::check()),
        ("cpu", target) => cpu(target).map_err(|error| unknown(&format!(": {error}"))),
        ("gpu", None) => Device::gpu(),
        ("gpu", Some(index)) => index
            .parse()
            .ok()
            .and_then(gpu)
            .unwrap_or_else(|| Err(unknown(""))),
        _ => Err(unknown("")),
    }
}

/// Every name that parses on this machine.
fn choices() -> String {
    let cpus = cpu_targets()
        .into_iter()
        .map(|target| format!("cpu:{target}"));
    let gpus = (0..)
        .zip(adapters())
        .map(|(index, (kind, hardware))| label(&format!("gpu:{index}"), kind, &hardware));
    let cpu = cfg!(feature = "cpu").then(|| "cpu".to_string());
    cpu.into_iter()
        .chain(cpus)
        .chain(gpus)
        .chain(["check".into(), "auto".into()])
        .collect::<Vec<_>>()
        .join(", ")
}

/// Every configuration that tests cover: `check`, each CPU width, and each GPU with and without
/// optional features.
pub fn test_devices() -> Vec<Device> {
    ambidex_core::passes::verify_each_pass();
    let cpus = cpu_targets().into_iter().map(|target| cpu(Some(target)));
    let devices = [Ok(Device::check())]
        .into_iter()
        .chain(cpus)
        .chain(gpus())
        .chain(minimal_gpus());
    devices
        .map(|device| device.expect("a listed device opens"))
        .collect()
}

/// The device that has this name, made on first use and again if its back end was replaced.
#[cfg(any(feature = "cpu", feature = "gpu"))]
fn named(
    name: String,
    is_current: impl Fn(&Device) -> bool,
    backend: Arc<dyn ambidex_core::backend::Backend>,
) -> Device {
    static KNOWN: parking_lot::Mutex<Vec<Device>> = parking_lot::Mutex::new(Vec::new());
    let mut known = KNOWN.lock();
    known.retain(|device| device.name() != name || is_current(device));
    if let Some(device) = known.iter().find(|device| device.name() == name) {
        return device.clone();
    }
    let device = Device::from_backend(name, backend);
    known.push(device.clone());
    device
}

fn gpus() -> impl Iterator<Item = Result<Device>> {
    (0..).map_while(gpu)
}

use cpu_feature::*;
use gpu_feature::*;

#[cfg(feature = "cpu")]
mod cpu_feature {
    use super::*;
    use ambidex_jit::{Cpu, Isa};

    pub fn cpu(target: Option<&str>) -> Result<Device> {
        match target
            .map(Cpu::named)
            .transpose()?
            .filter(|cpu| *cpu != Cpu::default())
        {
            Some(cpu) => Ok(named(
                format!("cpu:{}", cpu.isa().name()),
                |_| true,
                Arc::new(cpu),
            )),
            None => Ok(Device::cpu()),
        }
    }

    pub fn cpu_targets() -> Vec<&'static str> {
        Isa::available().into_iter().map(Isa::name).collect()
    }
}

#[cfg(not(feature = "cpu"))]
mod cpu_feature {
    use super::*;

    pub fn cpu(_: Option<&str>) -> Result<Device> {
        Err(error!(
            NoDevice,
            "Ambidex was built without its `cpu` feature"
        ))
    }

    pub fn cpu_targets() -> Vec<&'static str> {
        Vec::new()
    }
}

#[cfg(feature = "gpu")]
mod gpu_feature {
    use super::*;
    use ambidex_gpu::Gpu;

    pub const NO_GPU: &str = "no GPU adapter was found";

    pub fn adapters() -> Vec<(crate::DeviceKind, String)> {
        ambidex_gpu::adapters()
            .iter()
            .map(|adapter| (adapter.kind(), adapter.description()))
            .collect()
    }

    pub fn gpu(index: usize) -> Option<Result<Device>> {
        Some(
            ambidex_gpu::adapters()
                .get(index)?
                .open()
                .map(|gpu| device(format!("gpu:{index}"), gpu)),
        )
    }

    pub fn minimal_gpus() -> impl Iterator<Item = Result<Device>> {
        let adapters = ambidex_gpu::adapters().iter().enumerate();
        adapters.map(|(index, adapter)| {
            Ok(device(
                format!("gpu:{index}:minimal"),
                adapter.open_minimal()?,
            ))
        })
    }

    fn device(name: String, gpu: Arc<Gpu>) -> Device {
        named(
            name,
            |known| {
                known
                    .as_gpu()
                    .is_some_and(|known| std::ptr::eq(known, &*gpu))
            },
            gpu.clone(),
        )
    }
}

#[cfg(not(feature = "gpu"))]
mod gpu_feature {
    use super::*;

    pub const NO_GPU: &str = "no GPU can be used, as Ambidex was built without its `gpu` feature";

    pub fn adapters() -> Vec<(crate::DeviceKind, String)> {
        Vec::new()
    }

    pub fn gpu(_: usize) -> Option<Result<Device>> {
        None
    }

    pub fn minimal_gpus() -> impl Iterator<Item = Result<Device>> {
        std::iter::empty()
    }
}
