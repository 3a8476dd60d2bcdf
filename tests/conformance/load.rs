//! Memory over long runs. Each test has a process to itself. The `gpu` tests cover a GPU's own
//! memory.

use crate::common::*;
use ambidex::prelude::*;

#[kernel]
fn bump(_: &Space, x: &mut u32, by: u32) {
    *x = x.wrapping_add(by);
}

fn resident_mib() -> usize {
    resident_bytes() >> 20
}

/// How often a round repeats its work.
fn repeats(usual: u32) -> u32 {
    if is_emulated() { usual / 50 } else { usual }
}

/// Runs ten rounds on the CPU. After the first, memory must stay flat.
fn assert_flat(round: impl Fn(&Device) -> ambidex::Result<()>) {
    in_own_process(&[], || {
        each_where(
            |device| device.name() == "cpu",
            |device| {
                round(device)?;
                let start = resident_mib();
                (1..10).try_for_each(|_| round(device))?;
                assert!(
                    resident_mib() <= start + 4,
                    "from {start} MiB to {} MiB",
                    resident_mib()
                );
                Ok(())
            },
        );
    });
}

#[test]
fn a_million_launches_leave_memory_flat() {
    #[kernel]
    fn may_fault(_: &Space, x: &mut u32, table: &[u32], turn: u32) {
        *x = table[*x as usize] ^ (turn & 1);
    }
    assert_flat(|device| {
        let mut x = device.zeros(4)?;
        let table = device.upload(&[1, 0])?;
        (0..repeats(100_000)).try_for_each(|turn| may_fault::run(device, 4, &mut x, &table, turn))
    });
}

#[test]
fn a_hundred_thousand_buffers_leave_memory_flat() {
    assert_flat(|device| {
        (0..repeats(10_000))
            .try_for_each(|_| bump::run(device, 256, &mut device.upload(&[1; 256])?, 1))
    });
}

#[test]
fn a_fast_producer_is_held_back() {
    #[kernel]
    fn slow(_: &Space, x: &[u32], out: &mut u32) {
        for word in &x[..20_000] {
            *out = out.rotate_left(1) ^ word;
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
                    assert!(
                        resident_mib() < start + 500,
                        "from {start} MiB to {} MiB",
                        resident_mib()
                    );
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
