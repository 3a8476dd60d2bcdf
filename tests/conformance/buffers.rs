//! Buffers, views and transfers.

use crate::{ODD_SIZES, common::*, counting, random_words};
use ambidex::{Element, ErrorKind, prelude::*};
use pollster::block_on;
use std::{
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind},
    thread,
};

#[kernel]
fn add(_: &Space, x: &u32, y: &mut u32) {
    *y += *x;
}

#[test]
fn a_buffer_describes_itself() {
    each(|device| {
        let mut buffer = device.zeros::<[u16; 3]>(5)?;
        assert_eq!(
            (
                buffer.len(),
                buffer.byte_size(),
                buffer.is_empty(),
                buffer.device()
            ),
            (5, 30, false, device)
        );
        let text = format!("{buffer:?}");
        assert!(
            ["[u16; 3]", "len: 5", device.name()]
                .iter()
                .all(|part| text.contains(part)),
            "{text}"
        );
        let view = buffer.slice_mut(1..=2);
        assert_eq!(
            (view.len(), view.byte_size(), view.device()),
            (2, 12, device)
        );
        assert!(view.slice(2..).is_empty());
        Ok(())
    });
}

#[test]
fn odd_sizes_make_the_round_trip() {
    each(|device| {
        for n in ODD_SIZES.into_iter().chain([(5 << 20) + 3]) {
            let words = counting(n.div_ceil(4));
            let bytes = &ambidex::bytemuck::cast_slice::<u32, u8>(&words)[..n];
            assert_same(&device.upload(bytes)?.to_vec()?, bytes);
            assert_same(&device.zeros::<u8>(n)?.to_vec()?, &vec![0; n]);
        }
        assert_eq!(device.upload(&[[0u8; 0]; 3])?.to_vec()?.len(), 3);
        Ok(())
    });
}

#[test]
fn fresh_memory_is_zero_after_other_memory_is_freed() {
    each(|device| {
        for _ in 0..20 {
            let mut buffer = device.zeros::<u32>(999)?;
            assert_same(&buffer.to_vec()?, &[0; 999]);
            buffer.fill(!0)?;
        }
        Ok(())
    });
}

/// Applies random transfers to ranges of a buffer and of a `Vec`, and compares them after each.
fn transfers_match_a_vec<T: Element + Debug>(device: &Device) -> ambidex::Result<()> {
    let mut rng = fastrand::Rng::with_seed(size_of::<T>() as u64);
    let mut model = vec![T::zeroed(); 41];
    let mut buffer = device.zeros::<T>(41)?;
    for _ in 0..60 {
        let mut fresh = model.clone();
        rng.fill(ambidex::bytemuck::cast_slice_mut(&mut fresh));
        let start = rng.usize(0..=41);
        let range = start..rng.usize(start..=41);
        let from = rng.usize(0..=41 - range.len());
        let source = &fresh[from..][..range.len()];
        match rng.u32(0..5) {
            0 => buffer.slice_mut(range.clone()).write(source)?,
            1 => buffer.slice_mut(range.clone()).copy_from(source)?,
            2 => buffer
                .slice_mut(range.clone())
                .copy_from(&device.upload(&fresh)?.slice(from..from + range.len()))?,
            3 => {
                buffer.slice_mut(range.clone()).fill(fresh[0])?;
                model[range].fill(fresh[0]);
                continue;
            }
            _ => {
                let len = start.min(41 - start);
                let (low, mut high) = buffer.split_at_mut(start);
                high.slice_mut(..len).copy_from(&low.slice(..len))?;
                model.copy_within(..len, start);
                continue;
            }
        }
        model[range.clone()].copy_from_slice(source);
        assert_same(&buffer.to_vec()?, &model);
        assert_same(
            &buffer.slice(from..).slice(..range.len()).to_vec()?,
            &model[from..][..range.len()],
        );
    }
    Ok(())
}

#[test]
fn transfers_work_at_any_offset() {
    each(|device| {
        transfers_match_a_vec::<u8>(device)?;
        transfers_match_a_vec::<u16>(device)?;
        transfers_match_a_vec::<[u8; 3]>(device)?;
        transfers_match_a_vec::<u32>(device)?;
        transfers_match_a_vec::<u64>(device)?;
        transfers_match_a_vec::<[u32; 5]>(device)
    });
}

#[test]
fn a_transfer_of_the_wrong_length_changes_nothing() {
    each(|device| {
        let mut buffer = device.upload(&[1u32; 17])?;
        let errors = [
            buffer.write(&[2; 23]),
            buffer.read_into(&mut [2; 23]),
            buffer.copy_from(&device.zeros::<u32>(23)?),
            buffer.copy_from(&vec![2; 23]),
        ];
        for error in errors.map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert_mentions(&error, &["17", "23"]);
        }
        assert_eq!(buffer.to_vec()?, [1; 17]);
        Ok(())
    });
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn bad_ranges_panic_as_they_do_for_slices() {
    let mut buffer = Device::check().zeros::<u32>(4).unwrap();
    let mut panics =
        |f: fn(&mut Buffer<u32>)| catch_unwind(AssertUnwindSafe(|| f(&mut buffer))).is_err();
    assert!(panics(|buffer| _ = buffer.slice(..5)));
    assert!(panics(|buffer| _ = buffer.slice(5..)));
    assert!(panics(|buffer| _ = buffer.slice(3..2)));
    assert!(panics(|buffer| _ = buffer.slice_mut(..=usize::MAX)));
    assert!(panics(|buffer| _ = buffer.slice(1..3).slice(..3)));
    assert!(panics(|buffer| _ = buffer.split_at_mut(5)));
    assert!(!panics(|buffer| _ = buffer.slice(4..)));
    assert!(!panics(|buffer| _ = buffer.split_at_mut(4)));
}

#[test]
fn an_allocation_that_is_too_large_is_an_error() {
    each(|device| {
        let kept = device.upload(&[7u32])?;
        for len in [usize::MAX, usize::MAX / 4, usize::MAX / 8, 1 << 50] {
            assert_eq!(
                device.zeros::<u32>(len).unwrap_err().kind(),
                ErrorKind::OutOfMemory,
                "{len}"
            );
        }
        assert_eq!(kept.to_vec()?, [7]);
        assert_eq!(device.zeros::<u32>(2)?.to_vec()?, [0, 0]);
        Ok(())
    });
}

#[test]
fn buffers_move_between_devices_only_on_request() {
    each(|device| {
        let words = random_words(33, 1);
        let buffer = device.upload(&words)?;
        for other in devices() {
            let mut moved = buffer.slice(3..).to_device(other)?;
            assert_eq!(moved.device(), other);
            assert_eq!(moved.to_vec()?, words[3..]);
            if other != device {
                let names = [&*device.to_string(), &other.to_string()];
                assert_mentions(&moved.copy_from(&buffer.slice(..30)).unwrap_err(), &names);
                let error = add::run(other, 30, &buffer.slice(..30), &mut moved).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::InvalidArgument);
                assert_mentions(&error, &names);
                assert_eq!(moved.to_vec()?, words[3..]);
            }
        }
        Ok(())
    });
}

#[test]
fn kernels_take_views_at_any_offset() {
    #[kernel]
    fn reverse(space: &Space, from: &[u8], to: &mut u8) {
        *to = from[from.len() - 1 - space.x];
    }
    each(|device| {
        let bytes: Vec<u8> = (0..200).collect();
        let source = device.upload(&bytes)?;
        let words = device.upload(&counting(200))?;
        for (from, to, n) in [
            (0, 1, 7),
            (1, 0, 64),
            (3, 2, 1),
            (65, 67, 131),
            (2, 3, 0),
            (199, 199, 1),
        ] {
            let mut got = device.upload(&[0xeeu8; 200])?;
            let mut want = [0xeeu8; 200];
            reverse::run(
                device,
                n,
                &source.slice(from..from + n),
                &mut got.slice_mut(to..to + n),
            )?;
            want[to..to + n].copy_from_slice(&bytes[from..from + n]);
            want[to..to + n].reverse();
            assert_same(&got.to_vec()?, &want);

            let mut got = device.upload(&[1000u32; 200])?;
            let mut want = [1000u32; 200];
            add::run(
                device,
                n,
                &words.slice(from..from + n),
                &mut got.slice_mut(to..to + n),
            )?;
            (0..n).for_each(|i| want[to + i] += (from + i) as u32);
            assert_same(&got.to_vec()?, &want);
        }
        Ok(())
    });
}

#[test]
fn one_launch_takes_two_parts_of_one_buffer() {
    #[kernel]
    fn exchange(_: &Space, a: &mut u8, b: &mut u8) {
        (*a, *b) = (*b, *a);
    }
    #[kernel]
    fn difference(_: &Space, a: &u32, b: &u32, out: &mut u32) {
        *out = *b - *a;
    }
    each(|device| {
        let mut words = device.upload(&counting(14))?;
        let (low, mut high) = words.split_at_mut(7);
        add::run(device, 7, &low, &mut high)?;
        assert_eq!(
            words.to_vec()?,
            [0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 13, 15, 17, 19]
        );

        let mut steps = device.zeros::<u32>(13)?;
        difference::run(
            device,
            13,
            &words.slice(..13),
            &words.slice(1..),
            &mut steps,
        )?;
        assert_eq!(steps.to_vec()?, [1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2]);

        let mut bytes = device.upload(&[1u8, 2, 3, 4, 5, 6, 7, 8, 9, 10])?;
        let (mut low, mut high) = bytes.split_at_mut(5);
        exchange::run(device, 5, &mut low, &mut high)?;
        assert_eq!(bytes.to_vec()?, [6, 7, 8, 9, 10, 1, 2, 3, 4, 5]);
        Ok(())
    });
}

#[test]
fn transfers_and_launches_happen_in_order() {
    each(|device| {
        let mut x = device.zeros::<u32>(300)?;
        let mut y = device.zeros::<u32>(300)?;
        for turn in 1..=10 {
            x.write(&[turn; 300])?;
            add::run(device, 300, &x, &mut y)?;
            x.fill(100)?;
            add::run(device, 300, &x, &mut y)?;
            x.copy_from(&device.upload(&[10_000; 300])?)?;
            add::run(device, 300, &x, &mut y)?;
        }
        drop(x);
        assert_eq!(y.to_vec()?, [101_055; 300]);
        Ok(())
    });
}

#[test]
fn an_async_read_sees_the_launches_before_it() {
    each(|device| {
        let x = device.upload(&[1u32; 99])?;
        let mut y = device.zeros::<u32>(99)?;
        let mut reads = Vec::new();
        for _ in 0..5 {
            add::run(device, 99, &x, &mut y)?;
            reads.push(y.slice(2..).to_vec_async());
        }
        drop(y.to_vec_async());
        assert!(block_on(y.slice(..0).to_vec_async())?.is_empty());
        drop(y);
        for (turn, read) in (1..6).zip(reads).rev() {
            assert_eq!(
                thread::spawn(|| block_on(read)).join().unwrap()?,
                [turn; 97]
            );
        }
        let bytes = device.upload(&[1u8, 2, 3, 4, 5, 6, 7])?;
        assert_eq!(block_on(bytes.slice(1..6).to_vec_async())?, [2, 3, 4, 5, 6]);
        Ok(())
    });
}

#[test]
fn a_buffer_is_seen_as_another_type_in_place() {
    #[kernel]
    fn swap_channels(_: &Space, pixel: &mut [u8; 4]) {
        pixel.swap(0, 3);
    }
    #[kernel]
    fn add(_: &Space, word: &mut u32, amount: u32) {
        *word += amount;
    }
    each(|device| {
        let mut words = device.upload(&[0x0102_0304u32, 0x0506_0708, 9])?;
        // Each launch has to see what the one before wrote as the other type.
        device.flow(|flow| {
            add::run(flow, 3, &mut words, 0x10)?;
            swap_channels::run(flow, 3, &mut words.cast_mut()?)?;
            add::run(flow, 3, &mut words, 0x20)
        })?;
        assert_eq!(words.to_vec()?, [0x1402_0321, 0x1806_0725, 0x1900_0020]);
        let copy = words.try_clone()?;
        words.fill(0)?;
        assert_eq!(copy.slice(2..).cast::<u16>()?.to_vec()?, [0x20, 0x1900]);
        for refused in [copy.cast::<u64>(), copy.slice(1..).cast::<u64>()] {
            assert_mentions(
                &refused.unwrap_err(),
                &["..12", "`u32`", "`u64`", "8 bytes"],
            );
        }
        Ok(())
    });
}
