//! Host memory in the place of a buffer.

use crate::{ODD_SIZES, common::*, counting};
use ambidex::{Input, Output, prelude::*};

#[kernel]
fn add(_: &Space, x: &u32, y: &mut u32) {
    *y += *x;
}

#[test]
fn vecs_arrays_and_slices_stand_for_buffers() {
    each(|device| {
        let mut vec = vec![1u32; 3];
        let mut array = [10u32; 3];
        let mut boxed = Box::<[u32]>::from([100; 3]);
        add::run(device, 3, &[1, 2, 3], &mut vec)?;
        add::run(device, 3, &vec, &mut array)?;
        add::run(device, 3, &array, &mut boxed)?;
        add::run(device, 2, &boxed[1..], &mut vec[..2])?;
        assert_eq!(vec, [115, 117, 4]);
        Ok(())
    });
}

#[test]
fn host_memory_and_buffers_mix() {
    fn twice(
        device: &Device,
        x: &impl Input<u32>,
        y: &mut impl Output<u32>,
    ) -> ambidex::Result<()> {
        add::run(device, x.element_count(), x, y)?;
        add::run(device, x.element_count(), x, y)
    }
    each(|device| {
        for n in ODD_SIZES {
            let mut buffer = device.zeros::<u32>(n)?;
            let mut vec = vec![1; n];
            twice(device, &counting(n), &mut buffer)?;
            twice(device, &buffer, &mut vec)?;
            assert_same(
                &vec,
                &counting(n).iter().map(|i| 4 * i + 1).collect::<Vec<_>>(),
            );
        }
        Ok(())
    });
}

#[test]
fn a_scatter_leaves_other_elements_alone() {
    #[kernel]
    fn mark(space: &Space, bytes: &mut [u8], nothing: &[u32]) {
        bytes[space.x * 3] = 9 + nothing.len() as u8;
    }
    each(|device| {
        let mut bytes = [1u8; 9];
        mark::run(device, 3, &mut bytes[1..8], &[0u32; 0])?;
        assert_eq!(bytes, [1, 9, 1, 1, 9, 1, 1, 9, 1]);
        Ok(())
    });
}

#[test]
fn a_fault_comes_from_the_run_that_writes_host_memory() {
    #[kernel]
    fn look_up(_: &Space, table: &[u32], x: &mut u32) {
        *x = table[*x as usize];
    }
    each_alone(|device| {
        let error = look_up::run(device, 2, &[5, 6], &mut [1, 77]).unwrap_err();
        assert_mentions(&error, &["look_up", "77"]);
        device.sync()?;

        let mut poisoned = device.upload(&[88u32])?;
        let launched = look_up::run(device, 1, &[5, 6], &mut poisoned);
        let mut untouched = [3];
        let later = add::run(device, 1, &poisoned, &mut untouched);
        assert_mentions(later.as_ref().unwrap_err(), &["look_up", "88"]);
        assert_eq!(untouched, [3]);
        assert_mentions(&fault(device, launched.and(later)), &["look_up", "88"]);
        Ok(())
    });
}
