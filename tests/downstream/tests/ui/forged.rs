//! Safe code has no way to hand lowering or a device what our macros did not write.

use compute::{
    __private::{probe::*, Launcher},
    prelude::*,
};

#[kernel]
fn double(_: &Space, x: &mut u64) {
    *x *= 2;
}

struct Forged;

impl __Generated for Forged {}

impl __Nominal for Forged {
    fn __info() -> __TypeInfo {
        loop {}
    }
}

impl __Atomic for Forged {
    type Plain = u8;
}

struct Unproved;

impl __Callee for Unproved {}

fn main() {
    let _ = __type::<compute::__private::probe::__Library>();
    let _ = __define(__type::<Unproved>(), b"", &[], None, || ());
}

fn launch(device: &Device, bytes: &mut [u8]) {
    let mut launch = Launcher::new(device);
    launch.output::<u8>(bytes);
    let _ = launch.run(double::kernel(), 1.into());
    let _ = __kernel::<false, _, _, 0>(|| double::__portable(__any(), __any()), || []);
    let _ = __Registered::new(Vec::new);
}
