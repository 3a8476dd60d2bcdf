//! A body that does not parse is reported, and the kernel's callers are not.

use compute::prelude::*;

#[kernel]
fn double(_: &Space, x: &f32, y: &mut f32) {
    *y = x. * 2.0;
}

fn main() -> compute::Result<()> {
    double::run(&Device::check(), 1, &[1.0], &mut [0.0])
}
