//! Looking at a kernel.

use crate::common::*;
use ambidex::{DeviceKind, ParameterBinding, ParameterKind::*, prelude::*};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[kernel]
fn mixed(
    s: &Space,
    x: &f32,
    scale: f32,
    y: &mut [f32; 3],
    table: &[u8],
    sink: &mut [u32],
    counts: &[AtomicU32],
) {
    y[0] = (*x * scale).sqrt();
    sink[s.x] = counts[table[s.x] as usize].fetch_add(1, Relaxed);
}

#[test]
fn a_kernel_lists_its_arguments() -> ambidex::Result<()> {
    assert_eq!(mixed::kernel().name()?, "mixed");
    let arguments = mixed::kernel().arguments()?;
    let got: Vec<_> = arguments
        .iter()
        .map(|it| (&*it.name, it.kind, &*it.element, it.size))
        .collect();
    let want = [
        ("x", Point, "f32", 4),
        ("scale", Value, "f32", 4),
        ("y", PointMut, "[f32; 3]", 12),
        ("table", Slice, "u8", 1),
        ("sink", SliceMut, "u32", 4),
        ("counts", Atomic, "u32", 4),
    ];
    assert_eq!(got, want);
    assert_eq!(arguments[1].binding, ParameterBinding::Value { offset: 0 });
    assert!(matches!(
        arguments[2].binding,
        ParameterBinding::Buffer { .. }
    ));
    Ok(())
}

#[test]
fn an_argument_keeps_its_kind_when_it_is_not_used() -> ambidex::Result<()> {
    #[kernel]
    fn idle(_: &Space, _sink: &mut [u32], _counts: &[AtomicU32]) {}
    let kinds: Vec<_> = idle::kernel()
        .arguments()?
        .iter()
        .map(|it| it.kind)
        .collect();
    assert_eq!(kinds, [SliceMut, Atomic]);
    Ok(())
}

#[test]
fn a_listing_shows_the_ir_and_the_code() {
    each(|device| {
        let listing = mixed::kernel().listing(device)?;
        assert!(
            listing.ir.contains("mixed") && listing.ir.to_lowercase().contains("sqrt"),
            "{}",
            listing.ir
        );
        match device.kind() {
            DeviceKind::Check => assert_eq!(listing.code, ""),
            DeviceKind::Cpu => assert!(listing.code.contains("sqrt"), "{}", listing.code),
            _ => assert!(
                listing.code.contains("@compute") && listing.code.contains("sqrt("),
                "{}",
                listing.code
            ),
        }
        Ok(())
    });
}

#[test]
fn the_sine_and_the_cosine_of_one_angle_share_their_work() -> ambidex::Result<()> {
    #[kernel]
    fn one_angle(_: &Space, a: &f32, b: &f32, out: &mut f32) {
        *out = a.sin() * *b + a.cos();
    }
    #[kernel]
    fn two_angles(_: &Space, a: &f32, b: &f32, out: &mut f32) {
        *out = a.sin() * *b + b.cos();
    }
    let device = Device::check();
    let one = one_angle::kernel().listing(&device)?.ir.lines().count();
    let two = two_angles::kernel().listing(&device)?.ir.lines().count();
    assert!(one * 3 < two * 2, "{one} lines against {two}");
    Ok(())
}
