//! Panics and failed allocations leave no launch half done unseen, and leave the device usable.

use crate::{
    common::*,
    trouble::{LARGE_ALLOCATIONS_LEFT, panicking_at, starved},
};
use ambidex::{DeviceKind, ErrorKind, Result, ops, prelude::*};
use std::sync::atomic::Ordering::Relaxed;

#[kernel]
fn add(_: &Space, x: &mut u32, step: u32) {
    *x += step;
}

/// Its local array makes each thread allocate several megabytes.
#[kernel]
pub fn count_hungrily(space: &Space, x: &mut u32) {
    let mut marks = [0u32; 1 << 20];
    marks[*x as usize % 64] = 1;
    *x += 1 + marks[space.x + 100];
}

#[test]
fn a_launch_that_is_short_of_memory_runs_each_point_once_or_none() {
    in_own_process(&[("RAYON_NUM_THREADS", "4")], || {
        each_cpu(|cpu| {
            for device in [cpu.clone(), Device::split([cpu.clone(), cpu.clone()])?] {
                let mut x = device.zeros::<u32>(96)?;
                for allowed in [0, 1, 2, 1] {
                    LARGE_ALLOCATIONS_LEFT.store(allowed, Relaxed);
                    let result = count_hungrily::run(&device, 96, &mut x);
                    LARGE_ALLOCATIONS_LEFT.store(usize::MAX, Relaxed);
                    match result.map_err(|error| error.kind()) {
                        Ok(()) => assert_eq!(x.to_vec()?, [1; 96]),
                        Err(ErrorKind::OutOfMemory) => assert_eq!(x.to_vec()?, [0; 96]),
                        Err(kind) => {
                            assert_eq!(
                                (device.kind(), kind),
                                (DeviceKind::Split, ErrorKind::Device)
                            );
                            assert_mentions(
                                &x.to_vec().unwrap_err(),
                                &["halfway", "cannot be allocated"],
                            );
                        }
                    }
                    x.fill(0)?;
                }
            }
            Ok(())
        });
    });
}

#[test]
fn a_launch_that_gets_no_memory_changes_nothing() {
    each_cpu(|device| {
        let mut x = device.upload(&[5; 40])?;
        count_hungrily::prepare(device)?;
        let error = starved(|| count_hungrily::run(device, 40, &mut x)).unwrap_err();
        assert_eq!(
            (error.kind(), x.to_vec()?),
            (ErrorKind::OutOfMemory, vec![5; 40])
        );
        Ok(())
    });
}

#[test]
fn a_panic_inside_ambidex_is_an_error_that_passes() {
    #[kernel]
    fn first(_: &Space, x: &mut u32) {
        *x += 1;
    }
    each_compiled(|device| {
        let mut x = device.upload(&[1])?;
        // The first attempt is stopped while the kernel is loaded, and the second while its code is
        // made.
        for is_loaded in [false, true] {
            if is_loaded {
                first::run(device, 0, &mut x.slice_mut(..0))?;
            }
            let launched = panicking_at("compile", "a bug", || first::run(device, 1, &mut x));
            let error = launched.expect("the panic is contained").unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Internal);
            assert_mentions(&error, &["a bug"]);
        }
        x.write(&[1])?;
        first::run(device, 1, &mut x)?;
        assert_eq!(x.to_vec()?, [2]);
        device.sync()
    });
}

#[test]
fn a_panic_in_a_flow_leaves_nothing_queued() {
    // Another test's `sync` would run the queue before the panic.
    each_alone(|device| {
        let mut x = device.upload(&[1])?;
        let mut y = device.upload(&[1, 1])?;
        let both =
            |flow: &ambidex::Flow| add::run(flow, 1, &mut x, 1).and(add::run(flow, 2, &mut y, 1));
        assert!(panicking_at("launch", "stop", || device.flow(both)).is_none());
        for buffer in [&x, &y] {
            assert_eq!(buffer.to_vec().unwrap_err().kind(), ErrorKind::Internal);
        }
        device.sync()?;
        x.fill(3)?;
        device.flow(|flow| add::run(flow, 1, &mut x, 1))?;
        assert_eq!(x.to_vec()?, [4]);
        Ok(())
    });
}

#[test]
fn no_launch_outlives_the_host_memory_that_it_was_lent() {
    each_alone(|device| {
        let a = device.upload(&[2.0f32])?;
        let mut b = vec![3.0f32];
        let mut c = device.zeros::<f32>(1)?;
        device.flow(|flow| {
            panicking_at("launch", "stop", || {
                ops::matmul(flow, &a, &b, &mut c, [1, 1, 1])
            })
            .transpose()?;
            b[0] = 100.0;
            Result::Ok(())
        })?;
        // A GPU has copied `b`, and so runs nothing until the flow ends.
        let want = if is_gpu(device) {
            Ok(vec![6.0])
        } else {
            Err(ErrorKind::Internal)
        };
        assert_eq!(c.to_vec().map_err(|error| error.kind()), want);
        Ok(())
    });
}
