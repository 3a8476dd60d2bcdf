//! `ambidex::ops` on every device, against plain Rust.

#[path = "../common/mod.rs"]
mod common;
mod dot;
mod matmul;
mod random;
mod reduce;
mod scan;
mod sort;
mod vectors;
mod wide;

use ambidex::{Device, DeviceKind, Element, ErrorKind, Feature, Result, bytemuck};

/// Elements of arbitrary bits.
fn arbitrary<T: Element>(len: usize, seed: u64) -> Vec<T> {
    let mut elements = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut elements));
    elements
}

/// Small whole numbers, whose float sums are exact in any order.
fn whole_numbers<T: From<i8>>(len: usize, seed: u64) -> Vec<T> {
    arbitrary::<i8>(len, seed)
        .into_iter()
        .map(|number| T::from(number >> 4))
        .collect()
}

/// Lengths on both sides of each size at which an algorithm changes, up to `limit`. The
/// interpreter, which is slow, stops sooner.
fn lengths(device: &Device, limit: usize) -> impl Iterator<Item = usize> {
    let limit = if device.kind() == DeviceKind::Check {
        limit.min(3400)
    } else {
        limit
    };
    let edges = [
        0, 1, 2, 32, 33, 1024, 1025, 1792, 1793, 3328, 3329, 14_336, 14_337, 21_504, 21_505,
        32_768, 32_769, 200_003,
    ];
    edges.into_iter().filter(move |&len| len <= limit)
}

/// Compiling for each number type takes most of these tests' time, so the rarer types run on one
/// CPU target and one GPU.
fn each_kind_of_device(test: impl FnMut(&Device) -> Result<()>) {
    let cpu = Device::cpu();
    let gpu = Device::gpu().ok();
    common::each_where(
        |device| *device == cpu || Some(device) == gpu.as_ref(),
        test,
    );
}

/// A software adapter runs the CPU's sort and product in the other tests. Here it runs those of a
/// GPU.
fn each_software_gpu_as_hardware(test: impl FnMut(&Device) -> Result<()> + Send) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            ambidex::ops::__use_gpu_algorithms();
            let gpu = Device::gpu()
                .ok()
                .filter(|gpu| gpu.kind() == DeviceKind::SoftwareGpu);
            common::each_where(|device| Some(device) == gpu.as_ref(), test);
        });
    });
}

fn has_f64(device: &Device) -> bool {
    device.supports(Feature::F64)
}

#[track_caller]
fn assert_invalid<T: std::fmt::Debug>(result: Result<T>, texts: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
    common::assert_mentions(&error, texts);
}

#[test]
fn views_at_odd_offsets_leave_their_neighbours_alone() {
    each_kind_of_device(|device| {
        let mut buffer = device.upload(&[9u8, 3, 1, 2, 9, 0, 0, 0, 9])?;
        ambidex::ops::sort(device, &mut buffer.slice_mut(1..4))?;
        let (front, mut back) = buffer.split_at_mut(5);
        ambidex::ops::inclusive_sum(device, &front.slice(1..4), &mut back.slice_mut(..3))?;
        assert_eq!(buffer.to_vec()?, [9, 1, 2, 3, 9, 1, 3, 6, 9]);
        Ok(())
    });
}

#[test]
fn operations_run_inside_a_flow() {
    common::each(|device| {
        let keys = arbitrary::<u32>(2000, 1);
        let mut sums = vec![0; keys.len()];
        device.flow(|flow| {
            let mut sorted = flow.upload(&keys)?;
            ambidex::ops::sort(flow, &mut sorted)?;
            ambidex::ops::inclusive_sum(flow, &sorted, &mut sums)
        })?;
        assert_eq!(sums[0], *keys.iter().min().unwrap());
        assert_eq!(
            sums[1999],
            keys.iter().fold(0u32, |sum, key| sum.wrapping_add(*key))
        );
        Ok(())
    });
}

#[test]
fn operations_run_on_a_split_device() -> Result<()> {
    let _shared = common::share_devices();
    let device = Device::split([Device::cpu(), Device::check()])?;
    let mut keys: Vec<u32> = (0..100).rev().collect();
    ambidex::ops::sort(&device, &mut keys)?;
    assert!(keys.iter().copied().eq(0..100));
    let mut sums = [0; 100];
    ambidex::ops::inclusive_sum(&device, &keys, &mut sums)?;
    assert_eq!(
        [sums[10], sums[99], ambidex::ops::sum(&device, &keys)?],
        [55, 4950, 4950]
    );
    Ok(())
}

#[test]
fn another_devices_buffer_is_refused() -> Result<()> {
    let device = Device::check();
    let mut foreign = Device::cpu().upload(&[2u32, 1])?;
    assert_invalid(ambidex::ops::sum(&device, &foreign), &["cpu", "check"]);
    assert_invalid(ambidex::ops::sort(&device, &mut foreign), &["cpu", "check"]);
    assert_eq!(foreign.to_vec()?, [2, 1]);
    Ok(())
}

#[ambidex::kernel]
fn fail(_: &ambidex::Space, y: &mut u32, divisor: u32) {
    *y /= divisor;
}

#[test]
fn a_poisoned_buffer_gives_its_error() {
    common::each_alone(|device| {
        let mut buffer = device.upload(&[3u32, 1, 2])?;
        let fault = common::fault(device, fail::run(device, 3, &mut buffer, 0));
        assert_eq!(ambidex::ops::sum(device, &buffer), Err(fault.clone()));
        assert_eq!(
            ambidex::ops::sort(device, &mut buffer).and_then(|()| buffer.to_vec()),
            Err(fault)
        );
        Ok(())
    });
}
