//! Rust's meaning in kernels: each case runs on every device and is compared with the plain
//! function.

// The cases spell things in every way that users do, not only in the best.
#![allow(unused_braces, clippy::style, clippy::complexity, clippy::perf)]

#[path = "../common/mod.rs"]
mod common;

/// Checks that a function from `u32` to `$out` gives the same in a kernel as it does when called.
macro_rules! same {
    ($name:ident($input:ident) -> $out:ty $body:block) => {
        #[test]
        fn $name() {
            #[ambidex::portable]
            fn function($input: u32) -> $out $body

            #[ambidex::kernel]
            fn kernel(_: &ambidex::Space, input: &u32, output: &mut $out) {
                *output = function(*input);
            }

            let inputs: Vec<u32> = (0..67).map(|point| point * 7 % 23).collect();
            let expected: Vec<$out> = inputs.iter().map(|&input| function(input)).collect();
            crate::common::each(|device| {
                let mut outputs =
                    vec![<$out as ambidex::bytemuck::Zeroable>::zeroed(); inputs.len()];
                kernel::run(device, inputs.len(), &inputs, &mut outputs)?;
                assert_eq!(outputs, expected);
                Result::Ok(())
            });
        }
    };
}

/// Checks that each body is refused at its line, with the message.
macro_rules! refused {
    ($($name:ident($x:ident) $body:block => $kind:ident $message:literal;)*) => {$(
        #[test]
        fn $name() {
            #[ambidex::kernel]
            fn $name(_: &ambidex::Space, value: &mut u32) {
                let $x = *value;
                let result: u32 = $body;
                *value = result;
            }
            let device = ambidex::Device::check();
            let error = $name::prepare(&device).unwrap_err();
            crate::common::assert_mentions(&error, &[concat!(file!(), ":"), $message]);
            assert_eq!(
                (error.kind(), $name::run(&device, 1, &mut [0])),
                (ambidex::ErrorKind::$kind, Err(error))
            );
        }
    )*};
}

mod control;
mod depth;
mod ends;
mod everyday;
mod hidden;
mod iterators;
mod messages;
mod names;
mod packed;
mod parameters;
mod references;
mod refusals;
mod rivals;
mod traits;
mod turns;
mod types;
