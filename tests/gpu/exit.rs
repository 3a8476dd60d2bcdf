//! The process ends cleanly, whatever its GPUs are doing.

use crate::common::*;
use ambidex::{Result, ops, prelude::*};
use std::{thread, time::Duration};

fn sort<T: ops::Scalar>(device: &Device) -> Result<()> {
    let mut keys = device.zeros::<T>(100_000)?;
    ops::sort(device, &mut keys)?;
    keys.to_vec().map(drop)
}

/// The delays find the other thread opening the device, compiling, and running.
#[test]
fn a_thread_may_be_busy_when_the_process_ends() {
    for millis in ["10", "60", "200", "700", "2000"] {
        for ends_by in ["return", "exit"] {
            let variables = [
                ("DELAY", millis),
                ("ENDS_BY", ends_by),
                ("MESA_SHADER_CACHE_DISABLE", "true"),
            ];
            in_own_process(&variables, || {
                // Only the main thread's end is known to come before a driver that is still
                // loading.
                let opened = (ends_by == "exit").then(Device::gpu);
                thread::spawn(move || {
                    let Ok(device) = opened.unwrap_or_else(Device::gpu) else {
                        return;
                    };
                    loop {
                        sort::<u32>(&device)
                            .and_then(|()| sort::<f32>(&device))
                            .unwrap();
                    }
                });
                thread::sleep(Duration::from_millis(millis.parse().unwrap()));
                if ends_by == "exit" {
                    println!("finished []");
                    std::process::exit(0);
                }
            });
        }
    }
}

#[test]
fn a_read_may_be_pending_when_the_process_ends() {
    in_own_process(&[], || {
        let Ok(device) = Device::gpu() else { return };
        let mut numbers = device.zeros::<u32>(1 << 22).unwrap();
        (0..20)
            .try_for_each(|seed| ops::random(&device, &mut numbers, seed))
            .unwrap();
        let unwanted = numbers.to_vec_async();
        thread::sleep(Duration::from_millis(1));
        std::mem::forget(unwanted);
    });
}

#[test]
fn a_fault_outlives_its_device() {
    #[kernel]
    fn divide(_: &Space, x: &mut u32) {
        *x = 60 / *x;
    }
    let stderr = in_own_process(&[], || {
        let Some(application) = crate::application::Application::plain() else {
            return;
        };
        let device = application.ambidex().unwrap();
        divide::run(&device, 1, &mut device.zeros(1).unwrap()).unwrap();
    });
    if let Some(stderr) = stderr.filter(|_| Device::gpu().is_ok()) {
        assert!(stderr.contains("`divide` faulted"), "{stderr}");
    }
}
