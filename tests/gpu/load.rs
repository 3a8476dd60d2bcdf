//! The queue under load, and when the device fails.

use crate::{application::Application, common::*};
use ambidex::{DeviceKind, ErrorKind, Result, prelude::*, wgpu};
use std::time::{Duration, Instant};

#[kernel]
fn add(_: &Space, y: &mut u32, step: u32) {
    *y += step;
}

#[kernel]
fn follow(_: &Space, table: &[u32], at: &mut u32) {
    *at = table[*at as usize];
}

/// Bytes in use on the host and, where wgpu can tell, on the GPU.
#[cfg(target_os = "linux")]
fn memory(device: &Device) -> [usize; 2] {
    [resident_bytes(), allocated_bytes(device.wgpu().unwrap().0)]
}

fn allocated_bytes(device: &wgpu::Device) -> usize {
    device
        .generate_allocator_report()
        .map_or(0, |report| report.total_allocated_bytes as usize)
}

/// It measures the whole process, so it runs in one of its own. `AMBIDEX_TEST_LARGE` gives it ten
/// times the work.
#[test]
#[cfg(target_os = "linux")]
fn memory_stays_flat() {
    in_own_process(&[], || launch_and_allocate_without_waiting().unwrap());
}

#[cfg(target_os = "linux")]
fn launch_and_allocate_without_waiting() -> Result<()> {
    let Some(device) = devices().iter().find(|device| is_gpu(device)) else {
        return Ok(());
    };
    let buffers = if std::env::var_os("AMBIDEX_TEST_LARGE").is_some() {
        100_000
    } else {
        10_000
    };
    let mut total = device.zeros::<u32>(1)?;
    // It never waits, so only the queue's own limits hold it back.
    let mut produce = |buffers: usize| {
        (0..buffers).try_for_each(|n| {
            let len = 1 + n % 1000;
            let mut at = device.zeros::<u32>(len)?;
            follow::run(
                device,
                1,
                &device.zeros::<u32>(8 * len)?,
                &mut at.slice_mut(..1),
            )?;
            (0..9).try_for_each(|_| add::run(device, 1, &mut total, 1))
        })
    };
    produce(2000)?;
    let before = memory(device);
    produce(buffers)?;
    let after = memory(device);
    assert!(
        (0..2).all(|at| after[at] < before[at] + (48 << 20)),
        "memory grew from {before:?} to {after:?}"
    );
    assert_eq!(total.to_vec()?, [9 * (buffers as u32 + 2000)]);
    Ok(())
}

/// Waits for the memory that is allocated on `device` to fall below `bytes`.
#[track_caller]
fn assert_memory_falls_below(device: &wgpu::Device, bytes: usize) {
    let start = Instant::now();
    while allocated_bytes(device) >= bytes {
        assert!(
            start.elapsed() < Duration::from_secs(20),
            "{} bytes are still held",
            allocated_bytes(device)
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn an_idle_device_frees_what_is_dropped_before_or_after_it_falls_asleep() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let mut buffers = [1 << 20, 25 << 20].map(|len| device.zeros::<u32>(len).unwrap());
    buffers
        .iter_mut()
        .try_for_each(|buffer| add::run(&device, 1, &mut buffer.slice_mut(..1), 1))?;
    device.sync()?;
    for buffer in buffers {
        let expected = allocated_bytes(&application.device).saturating_sub(buffer.byte_size());
        drop(buffer);
        assert_memory_falls_below(&application.device, expected + 1024);
    }
    Ok(())
}

#[test]
fn a_shader_does_not_keep_every_device_that_it_has_run_on() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let shader =
        ambidex::Shader::from_wgsl("@compute @workgroup_size(1) fn main() {}")?.kernel("main")?;
    shader.prepare(&application.ambidex()?)?;
    let one_device = allocated_bytes(&application.device);
    (0..8).try_for_each(|_| shader.prepare(&application.ambidex()?))?;
    application.queue.submit([application
        .device
        .create_command_encoder(&Default::default())
        .finish()]);
    application
        .device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    assert_memory_falls_below(&application.device, one_device + (1 << 20));
    Ok(())
}

#[test]
fn eight_threads_share_a_device() {
    each_gpu(|device| {
        let table = device.upload(&(1..=1000).collect::<Vec<u32>>())?;
        let work = |thread: u32| {
            let mut at = device.upload(&vec![thread; 100_000 * (thread as usize % 2) + 9])?;
            for round in 1..=10 {
                (0..5).try_for_each(|_| follow::run(device, at.len(), &table, &mut at))?;
                assert_same(&at.to_vec()?, &vec![thread + 5 * round; at.len()]);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..8)
                .map(|thread| scope.spawn(move || work(thread)))
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn a_fault_stops_its_dependants_and_no_later_launch() {
    #[kernel]
    fn count_down(_: &Space, at: &u32, turns: &mut u32) {
        // After the fault, `at` is odd, and this would never end.
        let mut left = *at;
        while left != 0 {
            left = if left == 1 { 1 } else { left - 2 };
            *turns += 1;
        }
    }
    each_alone(|device| {
        if !is_gpu(device) {
            return Ok(());
        }
        let table = device.upload(&[0u32])?;
        let mut bad = device.upload(&[7u32])?;
        let mut turns = device.zeros::<u32>(1)?;
        follow::run(device, 1, &table, &mut bad)?;
        let dependants =
            add::run(device, 1, &mut bad, 2).and(count_down::run(device, 1, &bad, &mut turns));
        // These go round all the status slots, the faulted one included.
        let mut good = device.zeros::<u32>(1)?;
        (0..2500).try_for_each(|_| follow::run(device, 1, &table, &mut good))?;
        assert_mentions(&fault(device, dependants), &["follow", "7"]);
        assert_mentions(&turns.to_vec().unwrap_err(), &["follow", "7"]);
        assert_eq!((good.to_vec()?, device.sync()), (vec![0], Ok(())));
        Ok(())
    });
}

#[test]
fn queued_work_starts_without_being_asked() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let table = device.upload(&[0u32])?;
    let mut at = device.upload(&[7u32])?;
    std::thread::sleep(Duration::from_millis(200));
    follow::run(&device, 1, &table, &mut at)?;
    // An empty read waits for nothing, and gives the fault once the device has seen it.
    let start = Instant::now();
    while at.slice(..0).to_vec().is_ok() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "the launch never ran"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

#[test]
fn running_out_of_memory_is_an_error_that_passes() {
    each_alone(|device| {
        if !is_gpu(device) {
            return Ok(());
        }
        assert_eq!(
            device.zeros::<u8>(1 << 50).unwrap_err().kind(),
            ErrorKind::OutOfMemory
        );
        // A software adapter would take the host's memory.
        if device.kind() == DeviceKind::Gpu && std::env::var_os("AMBIDEX_TEST_LARGE").is_some() {
            let mut held = Vec::new();
            let error = (0..1024).find_map(|_| {
                device
                    .zeros::<u8>(1 << 30)
                    .map(|buffer| held.push(buffer))
                    .err()
            });
            assert_eq!(
                error.map(|error| error.kind()),
                Some(ErrorKind::OutOfMemory)
            );
            held.truncate(held.len() / 2);
            device.zeros::<u8>(1 << 29)?.fill(1)?;
        }
        let mut y = [1, 2];
        add::run(device, 2, &mut y, 5)?;
        assert_eq!(y, [6, 7]);
        Ok(())
    });
}

#[test]
fn a_lost_device_is_an_error() -> Result<()> {
    let Some(application) = Application::plain() else {
        return Ok(());
    };
    let device = application.ambidex()?;
    let table = device.upload(&[0u32])?;
    let mut at = device.zeros::<u32>(1)?;
    follow::run(&device, 1, &table, &mut at)?;
    application.device.destroy();
    _ = follow::run(&device, 1, &table, &mut at);
    let later = [
        at.to_vec().map(drop),
        device.sync(),
        add::run(&device, 1, &mut [0], 1),
        at.fill(1),
    ];
    for error in later.map(Result::unwrap_err) {
        assert_eq!(error.kind(), ErrorKind::Device);
        assert_mentions(&error, &["lost"]);
    }
    Ok(())
}
