//! Deep and long kernels give a result or an `Err`, however small the caller's stack is.

use crate::common;
use ambidex::{ErrorKind, Result, prelude::*};
use std::thread;

/// Enough for a launch of a shallow kernel in a debug build.
const SMALL_STACK: usize = 128 << 10;

fn on_a_small_stack(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(SMALL_STACK)
            .spawn_scoped(scope, work);
        thread
            .expect("a thread starts")
            .join()
            .expect("the work does not panic")
    })
}

/// Functions that each call the next from inside the same code.
macro_rules! nested {
    ($wrap:ident: $first:ident $second:ident $($rest:ident)*) => {
        $wrap!($first $second);
        nested!($wrap: $second $($rest)*);
    };
    ($wrap:ident: $last:ident) => {
        #[portable]
        fn $last(x: u32, _: &mut [u32]) -> u32 {
            x
        }
    };
}

/// Twelve levels. The stores keep the branches from becoming selects.
macro_rules! branches {
    ($name:ident $next:ident) => {
        branches!($name x marks [$next(x, marks)] 1 2 3 4 5 6 7 8 9 10 11 12);
    };
    ($name:ident $x:ident $marks:ident [$($inner:tt)*] $level:literal $($rest:literal)*) => {
        branches!($name $x $marks [
            if $x % 1000 == $level { 0 } else {
                let $x = $x.wrapping_mul(3) ^ 1; let y = $($inner)*; $marks[0] ^= y; y ^ $x
            }
        ] $($rest)*);
    };
    ($name:ident $x:ident $marks:ident [$($body:tt)*]) => {
        #[portable]
        fn $name($x: u32, $marks: &mut [u32]) -> u32 {
            $($body)*
        }
    };
}

nested!(
    branches: b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 b10 b11 b12 b13 b14 b15 b16 b17 b18 b19 b20 b21 b22
);

#[kernel]
fn deep(_: &Space, value: &mut [u32; 1]) {
    value[0] ^= b1(value[0], value);
}

#[kernel]
fn too_deep(_: &Space, value: &mut [u32; 1]) {
    value[0] ^= b0(value[0], value);
}

#[test]
fn branches_up_to_the_limit() {
    let mut wanted = [[5], [77]];
    wanted
        .iter_mut()
        .for_each(|value| deep(&Space::cpu_x(0, 1), value));
    // No GPU takes branches this deep, and it says so.
    let is_refused = |error: &ambidex::Error| error.kind() == ErrorKind::Unsupported;
    common::each(|device| {
        let outcome = on_a_small_stack(|| {
            let mut values = [[5], [77]];
            deep::run(device, 2, &mut values)?;
            assert_eq!(values, wanted);
            assert!(format!("{:?}", deep::kernel().listing(device)?).contains("deep"));

            let mut buffer = device.upload(&[[0u32]; 2])?;
            device.flow(|flow| {
                deep::run(flow, 2, &mut buffer).and_then(|()| deep::run(flow, 2, &mut buffer))
            })?;
            buffer.to_vec().map(drop)
        });
        if common::is_gpu(device) && outcome.as_ref().is_err_and(is_refused) {
            Ok(())
        } else {
            outcome
        }
    });
    on_a_small_stack(|| {
        assert_eq!(deep::kernel().arguments()?.len(), 1);
        #[cfg(feature = "gpu")]
        assert!(
            deep::kernel()
                .export(64, ambidex::wgpu::Features::empty())
                .err()
                .is_none_or(|error| is_refused(&error))
        );
        Ok(())
    })
    .unwrap();
}

#[test]
fn branches_around_the_limit_of_llvmpipe() {
    #[kernel]
    fn sixty(_: &Space, value: &mut [u32; 1]) {
        value[0] ^= b17(value[0], value);
    }
    #[kernel]
    fn ninety_six(_: &Space, value: &mut [u32; 1]) {
        value[0] ^= b14(value[0], value);
    }
    let start: [[u32; 1]; 500] = std::array::from_fn(|x| [x as u32]);
    let plain = |kernel: fn(&Space, &mut [u32; 1])| {
        let mut values = start;
        values
            .iter_mut()
            .for_each(|value| kernel(&Space::cpu_x(0, 1), value));
        values
    };
    common::each(|device| {
        let mut values = start;
        sixty::run(device, 500, &mut values)?;
        assert_eq!(values, plain(sixty));
        values = start;
        match ninety_six::run(device, 500, &mut values) {
            Ok(()) => assert_eq!(values, plain(ninety_six)),
            Err(error) => common::assert_mentions(&error, &["nested", "limit is 72"]),
        }
        Ok(())
    });
}

#[test]
fn branches_past_the_limit() {
    let error = on_a_small_stack(|| too_deep::prepare(&Device::check())).unwrap_err();
    common::assert_mentions(&error, &["limit of 256"]);
}
