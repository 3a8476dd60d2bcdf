//! What a fault does to buffers.

use crate::common::*;
use ambidex::{Error, Result, prelude::*};
use pollster::block_on;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[kernel]
fn divide(_: &Space, x: &u32, out: &mut u32) {
    *out = 60 / *x;
}

#[kernel]
fn copy(_: &Space, x: &u32, out: &mut u32) {
    *out = *x;
}

fn poisoned(device: &Device) -> Result<(Buffer<u32>, Error)> {
    let mut out = device.zeros(4)?;
    let error = fault(device, divide::run(device, 4, &[1, 2, 0, 4], &mut out));
    Ok((out, error))
}

#[test]
fn every_read_gives_the_fault() {
    each(|device| {
        let (buffer, error) = poisoned(device)?;
        assert_eq!(buffer.to_vec(), Err(error.clone()));
        assert_eq!(buffer.read_into(&mut [0; 4]), Err(error.clone()));
        assert_eq!(buffer.slice(..1).to_vec(), Err(error.clone()));
        assert_eq!(block_on(buffer.to_vec_async()), Err(error.clone()));
        assert_eq!(buffer.to_device(device).unwrap_err(), error);
        assert_eq!(buffer.to_device(&Device::check()).unwrap_err(), error);
        device.sync()
    });
}

#[test]
fn a_read_needs_no_sync_to_see_the_fault() {
    each(|device| {
        for read in [Buffer::to_vec, |buffer: &Buffer<u32>| {
            block_on(buffer.to_vec_async())
        }] {
            let mut out = device.zeros(2)?;
            let launched = divide::run(device, 2, &device.upload(&[1, 0])?, &mut out);
            let error = read(&out).unwrap_err();
            assert!(launched.is_ok() || launched == Err(error));
            device.sync()?;
        }
        Ok(())
    });
}

#[test]
fn only_what_the_launch_could_write_is_poisoned() {
    #[kernel]
    fn many(
        _: &Space,
        x: &u32,
        table: &[u32],
        own: &mut u32,
        scattered: &mut [u32],
        counts: &[AtomicU32],
    ) {
        *own = table[*x as usize];
        scattered[0] = counts[0].fetch_add(1, Relaxed);
    }
    each(|device| {
        let x = device.upload(&[5])?;
        let table = device.upload(&[1])?;
        let mut bystander = device.zeros(1)?;
        let [mut own, mut scattered, mut counts] =
            [device.zeros(1)?, device.zeros(1)?, device.zeros(1)?];
        let launched = many::run(device, 1, &x, &table, &mut own, &mut scattered, &mut counts);
        divide::run(device, 1, &x, &mut bystander)?;
        let error = fault(device, launched);
        assert!(
            [own, scattered, counts]
                .iter()
                .all(|buffer| buffer.to_vec() == Err(error.clone()))
        );
        assert_eq!(
            [x.to_vec()?, table.to_vec()?, bystander.to_vec()?],
            [[5], [1], [12]]
        );
        Ok(())
    });
}

#[test]
fn poison_spreads_through_launches_and_copies() {
    each(|device| {
        let [mut a, mut b, mut c, mut d] = [
            device.zeros(2)?,
            device.zeros(2)?,
            device.zeros(2)?,
            device.zeros(2)?,
        ];
        // On a GPU, all of these are queued before the fault is known.
        let launched = divide::run(device, 2, &device.upload(&[1, 0])?, &mut a);
        let later = [
            copy::run(device, 2, &a, &mut b),
            c.copy_from(&b),
            copy::run(device, 2, &c, &mut d),
        ];
        let error = fault(device, later.iter().cloned().fold(launched, Result::and));
        assert!(
            later
                .into_iter()
                .all(|result| result.is_ok() || result == Err(error.clone()))
        );
        assert!(
            [&b, &c, &d]
                .iter()
                .all(|buffer| buffer.to_vec() == Err(error.clone()))
        );

        let mut e = device.zeros(2)?;
        assert_eq!(copy::run(device, 2, &d, &mut e), Err(error.clone()));
        assert_eq!(e.to_vec(), Err(error.clone()));
        assert_eq!(copy::run(device, 2, &[1, 2], &mut e), Err(error));
        device.sync()
    });
}

#[test]
fn a_launch_that_takes_poison_does_not_run() {
    #[kernel]
    fn picky(_: &Space, x: &u32, out: &mut u32) {
        assert!(*x == 1, "it ran");
        *out = 1;
    }
    each(|device| {
        let mut a = device.zeros(2)?;
        let mut b = device.zeros(2)?;
        let launched = divide::run(device, 2, &device.upload(&[1, 0])?, &mut a);
        let _ = picky::run(device, 2, &a, &mut b);
        let mut host = [7; 2];
        let error = fault(device, launched.and(copy::run(device, 2, &a, &mut host)));
        assert_mentions(&error, &["`divide`"]);
        assert_eq!((b.to_vec(), host), (Err(error), [7; 2]));
        Ok(())
    });
}

#[test]
fn poison_never_reaches_host_memory() {
    type Taker = fn(&Buffer<u32>, &mut [u32]) -> Result<()>;
    let takers: [Taker; 3] = [
        |buffer, host| buffer.read_into(host),
        |buffer, host| copy::run(buffer.device(), 2, buffer, host),
        |buffer, host| ambidex::ops::inclusive_sum(buffer.device(), buffer, host),
    ];
    each(|device| {
        let good = device.upload(&[1, 1])?;
        let bad = device.upload(&[1, 0])?;
        for take in takers {
            // With nothing left to compile, a GPU has not yet met the fault when the buffer is
            // taken.
            let mut buffer = device.zeros(2)?;
            divide::run(device, 2, &good, &mut buffer)?;
            take(&buffer, &mut [0; 2])?;
            let launched = divide::run(device, 2, &bad, &mut buffer);
            let mut host = [7; 2];
            let taken = take(&buffer, &mut host);
            assert_eq!(
                (Err(fault(device, launched.and(taken.clone()))), host),
                (taken, [7; 2])
            );
        }
        Ok(())
    });
}

#[test]
fn overwriting_the_whole_buffer_clears_poison() {
    type Cure = fn(&mut Buffer<u32>) -> Result<()>;
    let cures: [Cure; 4] = [
        |buffer| buffer.write(&[3; 4]),
        |buffer| buffer.fill(3),
        |buffer| buffer.copy_from(&buffer.device().upload(&[3; 4])?),
        |buffer| buffer.slice_mut(..).fill(3),
    ];
    each(|device| {
        for cure in cures {
            let (mut buffer, error) = poisoned(device)?;
            buffer.slice_mut(1..).fill(3)?;
            assert_eq!(buffer.slice(1..).to_vec(), Err(error));
            cure(&mut buffer)?;
            assert_eq!(buffer.to_vec()?, [3; 4]);

            // Here the cure comes before the fault is known.
            let launched = divide::run(device, 4, &device.zeros(4)?, &mut buffer);
            cure(&mut buffer)?;
            let mut out = device.zeros(4)?;
            divide::run(device, 4, &buffer, &mut out)?;
            assert_eq!(out.to_vec()?, [20; 4]);
            assert_mentions(&fault(device, launched), &["zero"]);
        }
        Ok(())
    });
}

#[test]
fn a_fault_in_a_view_poisons_its_buffer() {
    each(|device| {
        let mut buffer = device.zeros(4)?;
        let error = fault(
            device,
            divide::run(device, 1, &[0], &mut buffer.slice_mut(3..)),
        );
        assert_eq!(buffer.slice(..1).to_vec(), Err(error));
        Ok(())
    });
}

#[test]
fn each_buffer_keeps_its_own_fault() {
    each(|device| {
        let mut outputs = Vec::new();
        for bad in 0..300 {
            let x = device.upload(&(0..200).map(|i| (i != bad) as u32).collect::<Vec<_>>())?;
            let mut out = device.zeros(200)?;
            let _ = divide::run(device, 200, &x, &mut out);
            outputs.push(out);
        }
        for (bad, out) in outputs.iter().enumerate() {
            match out.to_vec() {
                Ok(got) => assert!(bad >= 200 && got == [60; 200]),
                Err(error) => assert_mentions(&error, &[&format!("point {bad}:")]),
            }
        }
        Ok(())
    });
}
