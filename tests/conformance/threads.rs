//! Many threads on one device.

use crate::{common::*, counting};
use ambidex::{Result, prelude::*};
use rayon::prelude::*;
use std::{
    sync::{Barrier, Mutex},
    thread,
};

#[kernel]
fn add(_: &Space, x: &u32, y: &mut u32, times: u32) {
    *y += *x * times;
}

/// Large enough for the CPU to share among threads, but not on the slow checker.
fn size(device: &Device) -> usize {
    if device == &Device::check() {
        100
    } else {
        200_003
    }
}

fn multiples(n: usize, of: u32) -> Vec<u32> {
    (0..n as u32).map(|i| i * of).collect()
}

#[test]
fn eight_threads_compile_launch_and_read_at_once() {
    #[kernel]
    fn first_use(_: &Space, x: &u32, y: &mut u32, times: u32) {
        *y += *x * times;
    }
    each(|device| {
        let x = device.upload(&counting(333))?;
        let start = Barrier::new(8);
        let work = |id: u32| {
            let mut y = device.zeros(333)?;
            start.wait();
            for turn in 1..=20 {
                first_use::run(device, 333, &x, &mut y, id)?;
                match turn % 5 {
                    0 => assert_same(&y.to_vec()?, &multiples(333, id * turn)),
                    1 => device.sync()?,
                    _ => {}
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..8).map(|id| scope.spawn(move || work(id))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn launches_nest_inside_rayon() {
    each(|device| {
        let n = size(device);
        let x = counting(n);
        let total = Mutex::new(device.zeros::<u32>(n)?);
        (1..=12u32).into_par_iter().try_for_each(|times| {
            let mut y = vec![0; n];
            add::run(device, n, &x, &mut y, times)?;
            // A launch that ran other jobs while it waited would deadlock here.
            add::run(device, n, &y, &mut *total.lock().unwrap(), 1)
        })?;
        assert_same(&total.into_inner().unwrap().to_vec()?, &multiples(n, 78));
        Ok(())
    });
}

#[test]
fn any_pool_will_do() {
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        each(|device| {
            let n = size(device);
            let mut y = device.zeros(n)?;
            pool.install(|| add::run(device, n, &device.upload(&counting(n))?, &mut y, 2))?;
            assert_same(&pool.install(|| y.to_vec())?, &multiples(n, 2));
            Ok(())
        });
    }
}

#[test]
fn threads_write_the_halves_of_one_buffer() {
    #[kernel]
    fn bump(_: &Space, x: &mut u8) {
        *x += 1;
    }
    each(|device| {
        let mut buffer = device.zeros::<u8>(14)?;
        let (mut low, mut high) = buffer.split_at_mut(7);
        let (low, high) = rayon::join(
            || (0..30).try_for_each(|_| bump::run(device, 7, &mut low)),
            || (0..30).try_for_each(|turn| high.write(&[turn; 7])),
        );
        low.and(high)?;
        assert_eq!(buffer.to_vec()?, [[30; 7], [29; 7]].concat());
        Ok(())
    });
}

#[test]
fn one_threads_fault_leaves_the_others_results_alone() {
    #[kernel]
    fn divide(_: &Space, x: &mut u32, by: u32) {
        *x /= by;
    }
    each(|device| {
        let work = |by: u32| -> Result<Vec<u32>> {
            let mut x = device.upload(&[60; 50])?;
            divide::run(device, 50, &mut x, by)?;
            x.to_vec()
        };
        (0..40u32)
            .into_par_iter()
            .for_each(|i| match 60u32.checked_div(i % 4) {
                Some(want) => assert_eq!(work(i % 4), Ok(vec![want; 50])),
                None => assert_mentions(&work(0).unwrap_err(), &["zero"]),
            });
        Ok(())
    });
}

#[test]
fn threads_share_a_flow_or_have_their_own() {
    each(|device| {
        let n = size(device);
        let x = device.upload(&counting(n))?;
        let work = |device: &Device, times: u32| {
            let mut t = device.zeros(n)?;
            let mut y = device.zeros(n)?;
            add::run(device, n, &x, &mut t, times)?;
            add::run(device, n, &t, &mut y, 2)?;
            assert_same(&y.to_vec()?, &multiples(n, 2 * times));
            Ok(())
        };
        (0..6u32)
            .into_par_iter()
            .try_for_each(|times| device.flow(|flow| work(flow, times)))?;
        device.flow(|flow| {
            (0..6u32)
                .into_par_iter()
                .try_for_each(|times| work(flow, times))
        })
    });
}
