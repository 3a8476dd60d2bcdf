//! Work that a driver reports as done, but has not run, never passes for a result.
//!
//! The driver is `.ci/tools/stand-in`, whose library `STAND_IN` names.

use ambidex::{Result, prelude::*};
use libloading::Library;

#[kernel]
fn look_up(_: &Space, at: &u32, table: &[u32], out: &mut u32) {
    *out = table[*at as usize];
}

/// It cannot fault, so it has no status to leave unwritten.
#[kernel]
fn double(_: &Space, x: &mut u32) {
    *x = x.wrapping_mul(2);
}

/// Checks each result that comes without an error.
fn program(device: &Device) -> Result<()> {
    let at = device.upload(&[2, 0, 1])?;
    let table = device.upload(&[5, 6, 7])?;
    let mut out = device.upload(&[1; 3])?;
    look_up::run(device, 3, &at, &table, &mut out)?;
    device.sync()?;
    assert_eq!(out.to_vec()?, [7, 5, 6]);

    double::run(device, 3, &mut out)?;
    double::run(device, 3, &mut out)?;
    assert_eq!(out.to_vec()?, [28, 20, 24]);

    double::run(device, 3, &mut out)?;
    assert_eq!(pollster::block_on(out.to_vec_async())?, [56, 40, 48]);

    let mut on_host = [3, 4];
    double::run(device, 2, &mut on_host)?;
    assert_eq!(on_host, [6, 8]);
    device.sync()
}

/// Loses each piece of the program's work in turn, with this function of the driver's.
fn lose_each(function: &str) {
    // SAFETY: it is the library that Vulkan loads, and these are its functions' signatures.
    let (_driver, lose_after, stop_losing) = unsafe {
        let driver = Library::new(crate::setting("STAND_IN")).unwrap();
        let lose_after = *driver
            .get::<extern "C" fn(u32)>(function.as_bytes())
            .unwrap();
        let stop_losing = *driver
            .get::<extern "C" fn() -> bool>(b"stop_losing")
            .unwrap();
        (driver, lose_after, stop_losing)
    };
    let mut errors = 0;
    for position in 0.. {
        // A device that has lost work may be lost itself, and then this opens another.
        let device = Device::gpu().unwrap();
        let _ = device.sync();
        program(&device).unwrap();

        lose_after(position);
        let result = program(&device);
        if !stop_losing() {
            result.unwrap();
            break;
        }
        errors += u32::from(result.is_err());
    }
    assert!(
        errors >= 4,
        "{function} gave only {errors} errors, for a program that waits for the GPU five times"
    );
}

#[test]
#[ignore = "run by .ci/platforms"]
fn lost_work_is_an_error() {
    lose_each("lose_submission");
    lose_each("lose_dispatches");
}
