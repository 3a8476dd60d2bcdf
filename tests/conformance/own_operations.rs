//! The public parts that `ops` and `Compare` are built from, as a user would combine them.

use crate::common::*;
use ambidex::{Error, ErrorKind, Input, Output, Result, prelude::*};

#[kernel]
fn double(_: &Space, x: &u32, y: &mut u32) {
    *y = 2 * *x;
}

/// `y = 4 * x`, through a temporary.
fn quadruple(
    device: &Device,
    x: &(impl Input<u32> + ?Sized),
    y: &mut (impl Output<u32> + ?Sized),
) -> Result<()> {
    device.with_view(x, |x| {
        device.with_view_mut(y, |mut y| {
            // SAFETY: each point of the first launch writes its element.
            let mut half_way = unsafe { device.uninitialised(x.len())? };
            double::run(device, x.len(), &x, &mut half_way)?;
            double::run(device, x.len(), &half_way, &mut y)
        })
    })
}

#[test]
fn one_operation_takes_host_memory_buffers_and_views() {
    each(|device| {
        let mut host = [0; 3];
        quadruple(device, &[1, 2, 3], &mut host)?;
        assert_eq!(host, [4, 8, 12]);

        let mut buffer = device.upload(&[7; 5])?;
        device.flow(|flow| quadruple(flow, &host, &mut buffer.slice_mut(1..4)))?;
        assert_eq!(buffer.to_vec()?, [7, 16, 32, 48, 7]);

        quadruple(device, &buffer.slice(2..), &mut host)?;
        assert_eq!(host, [128, 192, 28]);
        Ok(())
    });
}

#[test]
fn an_operation_that_stops_halfway_poisons_its_output() {
    each(|device| {
        let refusal = || Error::new(ErrorKind::InvalidArgument, "too few");
        let x = device.upload(&[5])?;
        let mut y = device.upload(&[1])?;
        let refused: Result<()> = device.with_view_mut(&mut y, |_| Err(refusal()));
        assert_eq!(refused, Err(refusal()));
        assert_eq!(y.to_vec()?, [1]);

        let stopped: Result<()> = device.with_view_mut(&mut y, |mut y| {
            double::run(device, 1, &x, &mut y)?;
            Err(refusal())
        });
        let error = stopped.unwrap_err();
        assert_mentions(&error, &["halfway", "too few"]);
        assert_eq!(y.to_vec(), Err(error));
        Ok(())
    });
}

#[kernel]
fn count(_: &Space, y: &mut u32) {
    *y += 1;
}

#[test]
fn compiling_and_running_are_timed_apart() {
    each_compiled(|device| {
        let mut y = device.zeros(1000)?;
        let before = ambidex::compile_time();
        count::run(device, 1000, &mut y)?;
        let compiled = ambidex::compile_time();
        assert!(compiled > before);

        let time = device.gpu_time(|| count::run(device, 1000, &mut y))?;
        assert!(is_gpu(device) || time.is_none());
        assert_eq!(ambidex::compile_time(), compiled);
        assert_eq!(y.to_vec()?, [2; 1000]);

        let failure = Error::new(ErrorKind::InvalidArgument, "no work");
        assert_eq!(device.gpu_time(|| Err(failure.clone())), Err(failure));
        Ok(())
    });
}
