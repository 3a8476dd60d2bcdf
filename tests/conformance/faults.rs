//! What panics in Rust is an `Err` that names the kernel, the line, the point and the values.

use crate::{common::*, counting, marked};
use ambidex::{ErrorKind, prelude::*};

#[track_caller]
fn assert_fault(device: &Device, launched: ambidex::Result<()>, texts: &[&str]) {
    let error = fault(device, launched);
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    assert_mentions(&error, texts);
}

#[portable]
fn look_up(table: &[u32], at: usize) -> u32 {
    table[at] // index
}

#[kernel]
fn gather(_: &Space, at: &usize, table: &[u32], out: &mut u32) {
    *out = look_up(table, *at);
}

#[test]
fn a_bad_index_names_the_innermost_line() {
    each(|device| {
        let table = device.upload(&counting(431))?;
        for (point, bad) in [
            (0, 431),
            (777, 98_765),
            (1002, (1 << 32) + 1),
            (64, usize::MAX),
        ] {
            let mut at = vec![3; 1003];
            at[point] = bad;
            let launched = gather::run(
                device,
                1003,
                &device.upload(&at)?,
                &table,
                &mut device.zeros(1003)?,
            );
            let point = format!("point {point}:");
            let bad = bad.to_string();
            assert_fault(
                device,
                launched,
                &[
                    "`gather`",
                    marked!("faults.rs", "index"),
                    &point,
                    &bad,
                    "431",
                ],
            );
        }
        let launched = gather::run(device, 1, &[0], &device.zeros(0)?, &mut device.zeros(1)?);
        assert_fault(device, launched, &["`gather`", "point 0"]);
        Ok(())
    });
}

#[test]
fn a_fault_names_its_point_in_the_whole_grid() {
    #[kernel]
    fn picky(space: &Space, out: &mut u32, bad: usize) {
        assert!(space.index() != bad, "{} is not welcome", bad); // assert
        *out = 1;
    }
    each(|device| {
        let cases = [
            (Grid::new([9, 8]), 72, 52, "(7, 5)"),
            (Grid::new([9, 8]).part(4..6), 18, 52, "(7, 5)"),
            (Grid::new([4, 3, 5]), 60, 43, "(3, 1, 3)"),
            (Grid::new(5000).part(4000..4100), 100, 4077, "point 4077"),
        ];
        for (grid, n, bad, point) in cases {
            let launched = picky::run(device, grid, &mut device.zeros(n)?, bad);
            let message = format!("{bad} is not welcome");
            assert_fault(
                device,
                launched,
                &["`picky`", marked!("faults.rs", "assert"), point, &message],
            );
        }
        Ok(())
    });
}

#[test]
fn bad_divisions_fault() {
    #[kernel]
    fn divide(_: &Space, a: &i32, b: &i32, out: &mut i32, remainder: bool) {
        if remainder {
            *out = *a % *b; // remainder
        } else {
            *out = *a / *b; // quotient
        }
    }
    each(|device| {
        for (remainder, line) in [
            (false, marked!("faults.rs", "quotient")),
            (true, marked!("faults.rs", "remainder")),
        ] {
            let launched = divide::run(
                device,
                3,
                &[6, 6, 6],
                &[3, 0, 1],
                &mut device.zeros(3)?,
                remainder,
            );
            assert_fault(device, launched, &["`divide`", line, "point 1", "zero"]);
            let launched = divide::run(
                device,
                2,
                &[6, i32::MIN],
                &[-1, -1],
                &mut device.zeros(2)?,
                remainder,
            );
            assert_fault(device, launched, &["`divide`", line, "point 1", "overflow"]);
        }
        Ok(())
    });
}

#[test]
fn every_way_to_panic_faults() {
    #[kernel]
    fn fail(space: &Space, how: &u32, out: &mut u32, table: &[u32]) {
        let local = [1, 2, 3];
        match *how {
            1 => assert_eq!(space.x + 1000, 4321),
            2 => panic!("gave up at {}", space.x as f32 + 0.5),
            3 => unreachable!(),
            4 => *out = table.get(9).copied().unwrap(),
            5 => *out = local[*how as usize],
            6 => *out = table[1..*how as usize].len() as u32,
            7 => _ = table[70],
            _ => *out = 1,
        }
    }
    let texts: [&[&str]; 7] = [
        &["1002", "4321"],
        &["gave up at 2.5"],
        &["unreachable"],
        &["None"],
        &["3", "5"],
        &["6", "2"],
        &["70"],
    ];
    each(|device| {
        for (how, texts) in (1..).zip(texts) {
            let error = fault(
                device,
                fail::run(device, 3, &[0, 0, how], &mut device.zeros(3)?, &[8, 9]),
            );
            assert_mentions(&error, &["`fail`", "faults.rs", "point 2"]);
            assert_mentions(&error, texts);
        }
        Ok(())
    });
}

#[test]
fn a_faulting_point_leaves_every_loop() {
    #[kernel]
    fn search(space: &Space, table: &[u32], out: &mut usize) {
        let mut at = space.x;
        loop {
            while table[at] != 1 {
                at += 1;
            }
            if at.is_multiple_of(2) {
                break;
            }
            at += 1;
        }
        *out = at;
    }
    each(|device| {
        let launched = search::run(device, 6, &[0, 0, 0, 0, 1, 1, 0], &mut device.zeros(6)?);
        assert_fault(device, launched, &["`search`", "point 5", "7"]);
        Ok(())
    });
}

#[test]
fn when_every_point_faults_the_values_belong_together() {
    #[kernel]
    fn beyond(space: &Space, table: &[u32], out: &mut u32) {
        *out = table[space.x + 1_000_000];
    }
    each(|device| {
        let text = fault(
            device,
            beyond::run(device, 50_000, &[1], &mut device.zeros(50_000)?),
        )
        .to_string();
        let point: usize = text
            .split("point ")
            .nth(1)
            .unwrap()
            .split(':')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        assert!(text.contains(&(point + 1_000_000).to_string()), "{text}");
        Ok(())
    });
}

#[test]
fn a_check_that_one_launch_proved_still_guards_the_next() {
    #[kernel]
    fn shift(space: &Space, table: &[u32], out: &mut u32, by: usize) {
        *out = table[space.x + by];
    }
    each(|device| {
        let table = device.upload(&counting(100))?;
        for (n, len, by) in [
            (91, 100, 10),
            (90, 99, 10),
            (90, 100, 11),
            (90, 100, 1 << 32),
        ] {
            let mut out = device.zeros(90)?;
            shift::run(device, 90, &table, &mut out, 10)?;
            assert_eq!(out.to_vec()?, counting(100)[10..]);
            let launched = shift::run(device, n, &table.slice(..len), &mut device.zeros(n)?, by);
            assert_fault(device, launched, &["`shift`"]);
        }
        Ok(())
    });
}

#[test]
fn fast_math_keeps_its_checks() {
    #[kernel(fast_math)]
    fn fast(space: &Space, table: &[f32], out: &mut f32) {
        *out = table[space.x].sqrt();
    }
    each(|device| {
        assert_fault(
            device,
            fast::run(device, 3, &[1.0, 4.0], &mut device.zeros(3)?),
            &["`fast`", "point 2"],
        );
        Ok(())
    });
}

#[test]
fn only_the_checker_acts_as_a_debug_build() {
    #[kernel]
    fn sloppy(_: &Space, x: &mut u32) {
        debug_assert!(*x != 5); // debug
        *x -= 1; // overflow
    }
    each(|device| {
        for (x, line) in [
            (5u32, marked!("faults.rs", "debug")),
            (0, marked!("faults.rs", "overflow")),
        ] {
            let mut got = [x];
            let launched = sloppy::run(device, 1, &mut got);
            if device == &Device::check() {
                assert_fault(device, launched, &["`sloppy`", line]);
            } else {
                assert_eq!((launched, got), (Ok(()), [x.wrapping_sub(1)]));
            }
        }
        Ok(())
    });
}

#[test]
fn the_first_bad_index_of_a_chain_is_reported_and_none_is_followed() {
    #[kernel]
    fn chase(_: &Space, start: &u32, links: &[u32], end: &mut u32, steps: u32) {
        let mut at = *start;
        for _ in 0..steps {
            at = links[links[at as usize] as usize];
        }
        *end = at;
    }
    each(|device| {
        for length in [1, 2, 7, 8, 39] {
            let links: Vec<u32> = (1..length).chain([0x3fff_fff0]).collect();
            let launched = chase::run(
                device,
                1,
                &[0],
                &device.upload(&links)?,
                &mut device.zeros(1)?,
                21,
            );
            assert_fault(
                device,
                launched,
                &[&format!("the len is {length} but the index is 1073741808")],
            );
        }
        Ok(())
    });
}
