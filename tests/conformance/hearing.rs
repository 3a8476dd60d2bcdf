//! Who hears of a fault, and how often.

use crate::{common::*, marked};
use ambidex::{Compare, DeviceKind, ErrorKind, Result, prelude::*};
use pollster::block_on;
use std::thread;

#[kernel]
fn validate(_: &Space, x: &f32) {
    assert!(x.is_finite(), "bad input"); // validate
}

#[kernel]
fn divide(_: &Space, x: &u32, out: &mut u32) {
    *out = 60 / *x;
}

#[kernel]
fn copy(_: &Space, x: &u32, out: &mut u32) {
    *out = *x;
}

/// Leaves a fault that the calling thread has yet to hear of, on any device, and gives the buffer
/// that it poisons.
fn leave_fault(device: &Device) -> Result<Buffer<u32>> {
    let zero = device.upload(&[0])?;
    let mut out = device.zeros(1)?;
    let refused = device.flow(|flow| {
        divide::run(flow, 1, &zero, &mut out)?;
        copy::run(flow, 2, &zero, &mut [0])
    });
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
    Ok(out)
}

fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[test]
fn a_launch_that_writes_nothing_gives_its_verdict_at_once() {
    each(|device| {
        let bad = device.upload(&[1.0, f32::NAN])?;
        assert_mentions(
            &validate::run(device, 2, &[1.0, f32::NAN]).unwrap_err(),
            &["bad input"],
        );
        assert_mentions(&validate::run(device, 2, &bad).unwrap_err(), &["bad input"]);
        validate::run(device, 1, &bad.slice(..1))?;
        device.flow(|flow| {
            assert_mentions(&validate::run(flow, 2, &bad).unwrap_err(), &["bad input"]);
            Ok(())
        })?;
        device.sync()
    });
}

#[test]
fn a_verdict_follows_the_launches_that_make_its_input() {
    #[kernel]
    fn look(_: &Space, x: &u32) {
        let _ = *x;
    }
    each(|device| {
        let zero = device.upload(&[0])?;
        let mut out = device.zeros(1)?;
        let looked = device.flow(|flow| {
            divide::run(flow, 1, &zero, &mut out)?;
            Ok(look::run(flow, 1, &out))
        })?;
        assert_eq!(looked.unwrap_err().kernel(), Some("divide"));
        device.sync()
    });
}

#[test]
fn a_fault_waits_for_the_thread_that_launched() {
    each(|device| {
        let out = leave_fault(device)?;
        elsewhere(|| device.sync())?;
        let read = elsewhere(|| out.to_vec());
        assert_eq!(Err(fault(device, Ok(()))), read);
        Ok(())
    });
}

#[test]
fn a_fault_that_a_read_has_returned_does_not_come_again() {
    type Read = fn(&Buffer<u32>) -> Result<()>;
    let reads: [Read; 7] = [
        |out| out.to_vec().map(drop),
        |out| out.read_into(&mut [0]),
        |out| block_on(out.to_vec_async()).map(drop),
        |out| {
            let read = out.to_vec_async();
            elsewhere(|| block_on(read)).map(drop)
        },
        |out| out.to_device(&Device::split([Device::check()])?).map(drop),
        |out| copy::run(out.device(), 1, out, &mut [0]),
        |out| ambidex::ops::sum(out.device(), out).map(drop),
    ];
    each(|device| {
        for read in reads {
            assert_eq!(
                read(&leave_fault(device)?).unwrap_err().kernel(),
                Some("divide")
            );
            device.sync()?;
        }
        Ok(())
    });
}

#[test]
fn a_fault_outlives_its_poison() {
    each(|device| {
        let mut out = leave_fault(device)?;
        assert_eq!(out.to_vec_despite_poison()?.len(), 1);
        out.fill(1)?;
        assert_eq!(out.to_vec()?, [1]);
        drop(out);
        assert_eq!(fault(device, Ok(())).kernel(), Some("divide"));
        Ok(())
    });
}

#[test]
fn one_error_says_how_many_it_stands_for() {
    each(|device| {
        let outputs = (0..200)
            .map(|_| leave_fault(device))
            .collect::<Result<Vec<_>>>()?;
        outputs[7].to_vec().unwrap_err();
        drop(outputs);
        (0..100).try_for_each(|_| leave_fault(device).map(drop))?;
        let error = fault(device, Ok(()));
        assert_mentions(&error, &["`divide`", "299 launches failed"]);
        assert_eq!(error.point(), Some([0; 3]));
        Ok(())
    });
}

#[test]
fn a_flow_ends_with_the_faults_of_its_own_launches() {
    each(|device| {
        let _earlier = leave_fault(device)?;
        let x = device.upload(&[1, 0])?;
        let mut y = device.zeros(2)?;
        let mut z = device.zeros(2)?;
        device.flow(|flow| copy::run(flow, 2, &x, &mut y))?;
        let ended = device.flow(|flow| {
            elsewhere(|| divide::run(flow, 2, &x, &mut y))?;
            divide::run(flow, 2, &x, &mut z)?;
            // After a wait, a GPU knows too.
            elsewhere(|| flow.sync())
        });
        assert_mentions(&ended.unwrap_err(), &["point 1", "2 launches failed"]);
        let earlier = fault(device, Ok(()));
        assert!(
            earlier.point() == Some([0; 3]) && !earlier.to_string().contains("launches failed"),
            "{earlier}"
        );
        Ok(())
    });
}

#[test]
fn a_comparison_blames_no_kernel_for_an_earlier_fault() {
    each(|device| {
        let compare = || {
            let make = |n| (vec![1u32; n], vec![0u32; n]);
            let comparison = Compare::new("copy", make, |device, n, x, y| {
                copy::run(device, Grid::new(n), x, y)
            });
            comparison
                .devices([device.clone()])
                .sizes([10])
                .time_per_row(Default::default())
                .run()
        };
        leave_fault(device)?.to_vec().unwrap_err();
        assert!(compare()?.agrees());
        leave_fault(device)?;
        assert_eq!(compare().unwrap_err().kernel(), Some("divide"));
        Ok(())
    });
}

#[test]
fn an_error_gives_its_place_as_values() {
    #[kernel]
    fn collide(space: &Space, out: &mut [usize]) {
        out[0] = space.x; // collide
    }
    let place =
        |error: &ambidex::Error| format!("{}:{}", error.file().unwrap(), error.line().unwrap());
    each(|device| {
        let mut x = [0.0; 24];
        x[17] = f32::INFINITY;
        let error = validate::run(device, [2, 3, 4], &x).unwrap_err();
        assert_eq!(
            (error.kernel(), error.point()),
            (Some("validate"), Some([1, 2, 2]))
        );
        assert!(place(&error).ends_with(marked!("hearing.rs", "validate")));

        let refusal = validate::run(device, 1, &x).unwrap_err();
        assert_eq!(
            (
                refusal.kernel(),
                refusal.file(),
                refusal.line(),
                refusal.point()
            ),
            (None, None, None, None)
        );
        if device.kind() == DeviceKind::Check {
            let race = collide::run(device, 2, &mut [0]).unwrap_err();
            assert_eq!(
                (race.kernel(), race.point()),
                (Some("collide"), Some([1, 0, 0]))
            );
            assert!(place(&race).ends_with(marked!("hearing.rs", "collide")));
        }
        Ok(())
    });
}

#[test]
fn a_poisoned_buffer_can_be_read_on_purpose() {
    each(|device| {
        let mut buffer = device.upload(&[7, 8, 9])?;
        let error = fault(
            device,
            divide::run(device, 1, &[0], &mut buffer.slice_mut(..1)),
        );
        assert_eq!(buffer.slice(1..).to_vec_despite_poison()?, [8, 9]);
        assert_eq!(buffer.to_vec(), Err(error));
        Ok(())
    });
}

#[test]
fn a_fault_that_nobody_heard_of_is_printed_at_exit() {
    let stderr = in_own_process(&[], || {
        each(|device| {
            // Each thread ends without a `sync`, and leaves one fault heard, one heard elsewhere,
            // and two unheard.
            let handed_over = elsewhere(|| {
                leave_fault(device)?.to_vec().unwrap_err();
                leave_fault(device)
            })?;
            handed_over.to_vec().unwrap_err();
            Ok(())
        });
        for device in devices() {
            elsewhere(|| [leave_fault(device).unwrap(), leave_fault(device).unwrap()]);
        }
    });
    let Some(stderr) = stderr else { return };
    let lines: Vec<_> = stderr
        .lines()
        .filter(|line| line.starts_with("ambidex:"))
        .collect();
    assert_eq!(lines.len(), devices().len(), "{stderr}");
    assert!(
        lines
            .iter()
            .all(|line| line.contains("`divide` faulted") && line.contains("2 launches")),
        "{stderr}"
    );
}
