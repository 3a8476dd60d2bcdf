//! A fault's message says what Rust's panic says, on the line where Rust would say it.

use crate::common;
use ambidex::{
    glam::{Affine2, BVec2},
    prelude::*,
};

/// Point 3 of the kernel faults on the macro's own line, with this in its message.
macro_rules! faults {
    ($($name:ident($x:ident) $body:block => $message:literal;)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            fn kernel(_: &Space, input: &u32, output: &mut u32) {
                let $x = *input;
                *output = $body;
            }
            let place = format!("messages.rs:{}", first_line_of(stringify!($name)));
            common::each_alone(|device| {
                let error =
                    common::fault(device, kernel::run(device, 4, &[0, 1, 2, 3], &mut [0; 4]));
                common::assert_mentions(&error, &[&place, "point 3", $message]);
                Ok(())
            });
        }
    )*};
}

/// The line of this file on which the body of a case begins.
fn first_line_of(case: &str) -> usize {
    let (line, number) = std::iter::zip(include_str!("messages.rs").lines(), 1..)
        .find(|(line, _)| line.trim_start().starts_with(&format!("{case}(")))
        .expect("the case is in this file");
    number + usize::from(line.ends_with('{'))
}

#[portable]
#[derive(Debug, PartialEq)]
enum Reading {
    Missing,
    Level { value: f32, raw: [i8; 2] },
}

#[portable]
fn reading(x: u32) -> Reading {
    if x < 3 {
        Reading::Missing
    } else {
        Reading::Level {
            value: 0.5,
            raw: [-1, 2],
        }
    }
}

faults! {
    unwrap(x) { (x < 3).then_some(x).unwrap() } => "called `Option::unwrap()` on a `None` value";
    expect(x) { u8::try_from(x + 253).expect("fits a byte").into() }
        => "fits a byte: TryFromIntError(())";
    assertion(x) { assert!(x * 2 < 5); x } => "assertion failed: x * 2 < 5";
    formatted(x) {
        assert!(
            x < 3,
            "{x:#04x} is {:>6.2} of {all:?}",
            x as f32 / 4.0,
            all = (1u8, true)
        );
        x
    } => "0x03 is   0.75 of (1, true)";
    a_mask(x) {
        assert!(x < 3, "{0:?} {0}", BVec2::new(x == 3, false));
        x
    } => "BVec2(0xffffffff, 0x0) [true, false]";
    a_transform(x) {
        assert!(x < 3, "{0} {0:?}", Affine2::IDENTITY);
        x
    } => "[[1, 0], [0, 1], [0, 0]] Affine2 { matrix2: Mat2 { x_axis";
    lazy_message(x) { assert!(x < 3, "{}", 12 / x); x } => ": 4";
    equality(x) {
        assert_eq!(reading(x), Reading::Missing, "at {}", x);
        x
    } => "at 3 (left: Level { value: 0.5, raw: [-1, 2] }, right: Missing)";
    unreachable_arm(x) { match x { 0..3 => x, _ => unreachable!("{x}") } }
        => "entered unreachable code: 3";
    slice_end(x) { [1, 2][..x as usize].len() as u32 }
        => "range end index 3 out of range for slice of length 2";
    slice_order(x) { [1, 2, 3, 4][x as usize..2].len() as u32 }
        => "slice index starts at 3 but ends at 2";
    negative_index(x) { [1, 2, 3][(2 - x as i32) as usize] }
        => "the len is 3 but the index is -1 (18446744073709551615 as a usize)";
    wrapped_index(x) { [1, 2, 3][..][2usize.wrapping_sub(x as usize)] } => "the index is -1 ";
    negative_start(x) { [1, 2, 3][(2 - x as i32) as usize..].len() as u32 }
        => "range start index -1 (";
    negative_end(x) {
        [1; 9][..=(4 - 2 * x as i64) as usize].len() as u32
    } => "range end index -2 (";
    negative_middle(x) { [1, 2, 3].split_at((2 - x as i32) as usize).0.len() as u32 }
        => "mid > len: -1 > 3";
    too_many_to_count(x) { (0..=u64::MAX - 3 + u64::from(x)).count() as u32 }
        => "count overflowed usize";
    inside_a_closure(x) { (0..x).map(|i| 8 / (2 - i)).sum() } => "attempt to divide by zero: 8 / 0";
    inside_the_library(x) { (0..9).step_by(3 - x as usize).sum() } => "step != 0";
    narrow_overflow(x) { (i8::MIN / (x as i8 - 4)) as u32 }
        => "attempt to divide with overflow: -128 / -1";
}

#[test]
fn only_the_check_device_acts_as_a_debug_build() {
    #[kernel]
    fn overflow(_: &Space, value: &mut u8, quiet: bool) {
        debug_assert!(quiet, "not quiet");
        *value += 200;
    }
    let check = Device::check();
    common::assert_mentions(
        &overflow::run(&check, 1, &mut [100], false).unwrap_err(),
        &["not quiet"],
    );
    common::assert_mentions(
        &overflow::run(&check, 1, &mut [100], true).unwrap_err(),
        &["attempt to add with overflow: 100 + 200"],
    );
    common::each_compiled(|device| {
        let mut value = [100];
        overflow::run(device, 1, &mut value, false)?;
        assert_eq!(value, [44]);
        Ok(())
    });
}

const PRINTS: &str = "AMBIDEX_TEST_PRINTS";

#[kernel]
fn talk(space: &Space, scale: f32) {
    let x = space.x;
    let reading = reading(space.x as u32);
    if x == 3 {
        println!(
            "[{x} {:.2} {:?} {reading:?} {:5}|{:?}]",
            scale,
            scale,
            -7i16,
            ambidex::glam::Vec2::X
        );
    }
}

#[kernel]
fn chatter(space: &Space) {
    println!("line {}", space.x);
}

/// The test runs itself again, to read what it prints.
#[test]
fn println_works_everywhere_and_is_bounded() {
    if std::env::var_os(PRINTS).is_some() {
        return common::each_alone(|device| {
            talk::run(device, 5, 2.0)?;
            device.sync()?;
            chatter::run(device, 300_000)?;
            device.sync()
        });
    }
    let mut again = common::own_binary();
    let output = again
        .env(PRINTS, "1")
        .args(["println_works_everywhere", "--nocapture"])
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let devices = common::devices().len();
    assert_eq!(
        text.matches("[3 2.00 2.0 Level { value: 0.5, raw: [-1, 2] }    -7|Vec2(1.0, 0.0)]\n")
            .count(),
        devices
    );
    assert_eq!(
        text.lines().filter(|line| line.contains("cut")).count(),
        devices
    );
    assert!(text.lines().count() < devices * 100_000);
}
