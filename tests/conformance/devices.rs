//! Choosing a device.

use crate::common::*;
use ambidex::{DeviceKind, Error, ErrorKind, Feature, prelude::*};

#[test]
fn public_types_have_their_traits() {
    fn device<T: Clone + Eq + Send + Sync + std::fmt::Debug + std::fmt::Display + 'static>() {}
    fn error<T: Clone + Send + Sync + std::error::Error + 'static>() {}
    fn shared<T: Send + Sync + std::fmt::Debug>() {}
    device::<Device>();
    error::<Error>();
    shared::<Buffer<f32>>();
    shared::<ambidex::View<'_, f32>>();
    shared::<ambidex::ViewMut<'_, f32>>();
    shared::<ambidex::Flow>();
}

#[test]
fn names_parse_in_any_case() -> ambidex::Result<()> {
    assert_eq!(" Check\n".parse::<Device>()?, Device::check());
    assert_eq!("AUTO".parse::<Device>()?, Device::auto()?);
    #[cfg(feature = "cpu")]
    {
        assert_eq!("\tCPU ".parse::<Device>()?, Device::cpu());
        assert_eq!("CPU:Cranelift".parse::<Device>()?.kind(), DeviceKind::Cpu);
        assert_eq!("cpu:cranelift".parse::<Device>()?, "cpu:cranelift".parse()?);
        assert_ne!(Device::cpu(), Device::check());
    }
    if let Ok(gpu) = Device::gpu() {
        assert_eq!("Gpu".parse::<Device>()?, gpu);
        assert_eq!("gpu:0".parse::<Device>()?, gpu);
    }
    for device in Device::all() {
        assert_eq!(device.name().parse::<Device>()?, device);
    }
    Ok(())
}

#[test]
fn a_misspelt_name_lists_the_devices() {
    for name in [
        "cuda", "", "gpu:99", "gpu:-1", "gpu:", "gpu:one", "cpu:sse9", "check:1", "cpu gpu", "gpü",
    ] {
        let error = name.parse::<Device>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        assert_mentions(&error, &[name, "check", "auto"]);
        Device::all()
            .iter()
            .for_each(|device| assert_mentions(&error, &[device.name()]));
    }
}

#[test]
fn all_gives_the_cpu_and_then_each_adapter_once() {
    let all = Device::all();
    assert_eq!(all, Device::all());
    let order = [DeviceKind::Cpu, DeviceKind::Gpu, DeviceKind::SoftwareGpu];
    assert!(
        all.iter()
            .map(|device| order
                .iter()
                .position(|&kind| kind == device.kind())
                .unwrap())
            .is_sorted()
    );
    assert_eq!(
        all.iter()
            .filter(|device| device.kind() == DeviceKind::Cpu)
            .count(),
        usize::from(cfg!(feature = "cpu"))
    );
    assert!(
        all.iter()
            .enumerate()
            .all(|(i, device)| !all[..i].contains(device))
    );
    assert_eq!(
        all.iter().find(|device| is_gpu(device)),
        Device::gpu().ok().as_ref()
    );
    for device in &all {
        assert_eq!(
            device.to_string().contains("software"),
            device.kind() == DeviceKind::SoftwareGpu,
            "{device}"
        );
    }
}

#[test]
fn equal_devices_share_buffers() -> ambidex::Result<()> {
    #[kernel]
    fn double(_: &Space, x: &mut u32) {
        *x *= 2;
    }
    for (first, second) in Device::all().into_iter().zip(Device::all()) {
        let mut x = first.upload(&[1, 2, 3])?;
        double::run(&second, 3, &mut x)?;
        assert_eq!(x.to_vec()?, [2, 4, 6]);
        assert_eq!(x.device(), &second);
    }
    Ok(())
}

#[test]
fn auto_follows_the_environment() {
    in_own_process(&[("AMBIDEX_DEVICE", " Check ")], || {
        assert_eq!(Device::auto(), Ok(Device::check()))
    });
    in_own_process(&[("AMBIDEX_DEVICE", "tpu")], || {
        assert_mentions(
            &Device::auto().unwrap_err(),
            &["AMBIDEX_DEVICE", "tpu", "check"],
        );
    });
    #[cfg(feature = "cpu")]
    for unset in ["", "auto"] {
        in_own_process(&[("AMBIDEX_DEVICE", unset)], || {
            let hardware = Device::all()
                .into_iter()
                .find(|device| device.kind() == DeviceKind::Gpu);
            assert_eq!(Device::auto(), Ok(hardware.unwrap_or_else(Device::cpu)));
        });
    }
}

#[test]
#[cfg(all(target_os = "linux", feature = "cpu"))]
fn without_an_adapter_only_the_gpu_is_an_error() {
    // The Vulkan loader finds no driver with these set.
    let no_drivers = [
        ("VK_ICD_FILENAMES", "/nonexistent"),
        ("VK_DRIVER_FILES", "/nonexistent"),
        ("AMBIDEX_DEVICE", ""),
    ];
    in_own_process(&no_drivers, || {
        let error = Device::gpu().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        assert_mentions(&error, &["no GPU", "cpu"]);
        assert_eq!("gpu".parse::<Device>(), Err(error));
        assert_eq!(Device::all(), [Device::cpu()]);
        assert_eq!(Device::auto(), Ok(Device::cpu()));
    });
}

#[test]
fn a_missing_feature_is_refused_before_anything_runs() {
    #[kernel]
    fn third(_: &Space, x: &mut f64) {
        *x /= 3.0;
    }
    each(|device| {
        let mut x = device.upload(&[6.0f64])?;
        let launched = third::run(device, 1, &mut x);
        if device.supports(Feature::F64) {
            launched?;
            assert_eq!(x.to_vec()?, [2.0]);
        } else {
            let error = launched.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().to_lowercase().contains("f64"), "{error}");
            assert_eq!(x.to_vec()?, [6.0]);
        }
        Ok(())
    });
}
