//! Long runs and large buffers. The tests that measure memory have a process to themselves.

use crate::common::*;
use ambidex::{ErrorKind, prelude::*};

#[kernel]
fn bump(_: &Space, x: &mut u32, by: u32) {
    *x = x.wrapping_add(by);
}

#[cfg(target_os = "linux")]
mod memory {
    use super::*;
    use crate::in_own_process;

    /// With a software adapter, this counts the GPU's memory too.
    fn resident_mib() -> usize {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() >> 10
    }

    /// Runs five rounds on each default device, or ten for each unit of `AMBIDEX_TEST_SCALE`. After the first two,
    /// memory must not grow by more than `slack` MiB.
    fn assert_flat(slack: usize, round: impl Fn(&Device) -> ambidex::Result<()>) {
        let rounds = std::env::var("AMBIDEX_TEST_SCALE").map_or(5, |scale| 10 * scale.parse::<usize>().unwrap());
        in_own_process(&[], || {
            let defaults = Device::all();
            each_where(
                |device| defaults.contains(device),
                |device| {
                    (0..2).try_for_each(|_| round(device))?;
                    let start = resident_mib();
                    for _ in 2..rounds {
                        round(device)?;
                        assert!(resident_mib() <= start + slack, "from {start} MiB to {} MiB", resident_mib());
                    }
                    eprintln!("{device}: from {start} MiB to {} MiB", resident_mib());
                    device.sync()
                },
            );
        });
    }

    #[test]
    fn launches_leave_it_flat() {
        #[kernel]
        fn may_fault(_: &Space, x: &mut u32, table: &[u32], turn: u32) {
            *x = table[*x as usize] ^ (turn & 1);
        }
        assert_flat(16, |device| {
            let (mut x, table) = (device.zeros(4)?, device.upload(&[1, 0])?);
            (0..10_000).try_for_each(|turn| may_fault::run(device, 4, &mut x, &table, turn))
        });
    }

    #[test]
    fn buffers_leave_it_flat() {
        assert_flat(24, |device| {
            (0..1000).try_for_each(|_| bump::run(device, 4096, &mut device.upload(&[1; 4096])?, 1))
        });
    }

    #[test]
    fn a_fast_producer_is_held_back() {
        #[kernel]
        fn slow(_: &Space, x: &[u32], out: &mut u32) {
            for i in 0..20_000 {
                *out = out.rotate_left(1) ^ x[i];
            }
        }
        let data = vec![1u32; 2 << 20];
        in_own_process(&[], || {
            let best = Device::gpu();
            each_where(
                |device| Ok(device) == best.as_ref(),
                |device| {
                    let mut out = device.zeros(256)?;
                    slow::run(device, 256, &data, &mut out)?;
                    let start = resident_mib();
                    for _ in 0..100 {
                        slow::run(device, 256, &device.upload(&data)?, &mut out)?;
                        assert!(resident_mib() < start + 500, "from {start} MiB to {} MiB", resident_mib());
                    }
                    device.sync()
                },
            );
        });
    }

    #[test]
    fn a_flow_frees_what_its_closure_drops() {
        let data = vec![1u32; 1 << 20];
        in_own_process(&[], || {
            each_cpu(|device| {
                let start = resident_mib();
                device.flow(|flow| {
                    for _ in 0..100 {
                        bump::run(flow, 1, &mut flow.upload(&data)?.slice_mut(..1), 1)?;
                        assert!(resident_mib() < start + 150);
                    }
                    Ok(())
                })
            });
        });
    }
}

#[test]
fn buffers_may_pass_the_binding_cap() {
    #[kernel]
    fn number(space: &Space, x: &mut [u32; 4]) {
        x[1] += space.x as u32;
    }
    #[kernel]
    fn last(_: &Space, all: &[[u32; 4]], out: &mut u32) {
        *out = all[all.len() - 1][1];
    }
    const N: usize = (200 << 20) / 16;
    each_where(
        |device| is_gpu(device) && !device.name().ends_with("minimal"),
        |device| {
            let mut x = device.zeros::<[u32; 4]>(N)?;
            x.fill([7, 1, 8, 9])?;
            number::run(device, N, &mut x)?;
            let got = x.to_device(device)?.to_vec()?;
            assert!((0..N).step_by(997).chain([N - 1]).all(|i| got[i] == [7, i as u32 + 1, 8, 9]));
            let mut out = [0];
            match last::run(device, 1, &x, &mut out) {
                Ok(()) => assert_eq!(out, [N as u32]),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::Unsupported);
                    assert_mentions(&error, &["`all`", "limit"]);
                }
            }
            Ok(())
        },
    );
}

#[test]
#[cfg(feature = "gpu")]
fn a_lost_device_is_an_error() {
    use ambidex::wgpu;
    use pollster::block_on;

    each_gpu(|device| {
        if device != &Device::gpu()? {
            return Ok(());
        }
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = block_on(instance.request_adapter(&Default::default())).unwrap();
        let (raw, queue) = block_on(adapter.request_device(&Default::default())).unwrap();
        let doomed = Device::from_wgpu(&raw, &queue)?;
        let mut x = doomed.upload(&[1, 2])?;
        bump::run(&doomed, 2, &mut x, 1)?;
        assert_eq!(x.to_vec()?, [2, 3]);
        raw.destroy();
        let launched = bump::run(&doomed, 2, &mut x, 1).and_then(|()| doomed.sync());
        assert_eq!(launched.unwrap_err().kind(), ErrorKind::Device);
        assert_eq!(x.to_vec().unwrap_err().kind(), ErrorKind::Device);
        assert_eq!(device.upload(&[4])?.to_vec()?, [4]);
        Ok(())
    });
}
