//! Memory is used again without being cleared, and what it held never shows.

use crate::common::*;
use ambidex::{Result, prelude::*};

/// Enough for the CPU to keep its memory for reuse.
const LEN: usize = 70_000;
const SECRET: u32 = 0x5ec2e7;

#[kernel]
fn copy(_: &Space, a: &u32, out: &mut u32) {
    *out = *a;
}

#[kernel]
fn copy_if_odd(space: &Space, a: &u32, out: &mut u32) {
    if space.x % 2 == 1 {
        *out = *a;
    }
}

#[kernel]
fn set_first(_: &Space, a: &u32, out: &mut [u32; 2]) {
    out[0] = *a;
}

#[kernel]
fn refuse_ones(_: &Space, a: &u32, out: &mut u32) {
    assert!(*a != 1, "a one");
    *out = *a;
}

/// Leaves memory of this size to be reused.
fn litter(device: &Device, len: usize) -> Result<()> {
    let buffers = [(); 2].map(|()| device.upload(&vec![SECRET; len]));
    drop(buffers);
    device.sync()
}

#[test]
fn zeros_that_a_launch_leaves_are_zeros() {
    each_compiled(|device| {
        let ones = device.upload(&vec![1; LEN])?;
        litter(device, LEN)?;
        assert!(device.zeros::<u32>(LEN)?.to_vec()? == vec![0; LEN]);

        litter(device, LEN)?;
        let mut odd = device.zeros(LEN)?;
        copy_if_odd::run(device, LEN, &ones, &mut odd)?;
        assert!(odd.to_vec()? == [0, 1].repeat(LEN / 2));

        litter(device, LEN)?;
        let mut half = device.zeros(LEN)?;
        copy::run(
            device,
            LEN / 2,
            &ones.slice(..LEN / 2),
            &mut half.slice_mut(..LEN / 2),
        )?;
        assert!(half.to_vec()?[LEN / 2..] == vec![0; LEN / 2]);

        litter(device, 2 * LEN)?;
        let mut pairs = device.zeros(LEN)?;
        set_first::run(device, LEN, &ones, &mut pairs)?;
        assert!(pairs.to_vec()? == vec![[1, 0]; LEN]);
        Ok(())
    });
}

#[test]
fn a_launch_that_fails_shows_nothing_of_an_earlier_buffer() {
    each_compiled(|device| {
        let ones = device.upload(&vec![1; LEN])?;
        litter(device, LEN)?;
        let mut outputs = Vec::new();
        let ended = device.flow(|flow| {
            let (mut first, mut second) = (flow.zeros(LEN)?, flow.zeros(LEN)?);
            refuse_ones::run(flow, LEN, &ones, &mut first)?;
            // Another grid keeps the two apart.
            let copied = copy::run(flow, [LEN / 2, 2], &first, &mut second);
            outputs = vec![first, second];
            copied
        });
        assert_mentions(&ended.and(device.sync()).unwrap_err(), &["a one"]);
        for output in outputs {
            assert!(!output.to_vec_despite_poison()?.contains(&SECRET));
        }
        Ok(())
    });
}
